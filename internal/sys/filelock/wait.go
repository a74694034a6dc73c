package filelock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/sys/sleep"
)

// The kernel's own wait cannot be canceled, so this one polls.
const pollEvery = 5 * time.Millisecond

// Wait locks path, making the file and its folder if need be. It returns [ErrHeld] if another
// still holds the lock after limit.
func Wait(ctx context.Context, path string, limit time.Duration) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return OpenWithin(ctx, path, os.O_CREATE|os.O_RDWR, limit)
}

// OpenWithin is [Open], which tries until limit has passed.
func OpenWithin(ctx context.Context, path string, flag int, limit time.Duration) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrHeld)
	defer cancel()
	for ctx.Err() == nil {
		if f, err := Open(path, flag); !errors.Is(err, ErrHeld) {
			return f, err
		}
		sleep.For(ctx, pollEvery)
	}
	return nil, context.Cause(ctx)
}
