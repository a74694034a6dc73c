package filelock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitEndsAtItsLimitOnCancelOrOnRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "new", "lock")
		held, err := Wait(t.Context(), path, time.Second)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Wait(t.Context(), path, time.Second); !errors.Is(err, ErrHeld) {
			t.Errorf("at the limit: %v, want %v", err, ErrHeld)
		}

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second/2, cancel)
		if _, err := Wait(ctx, path, time.Second); !errors.Is(err, context.Canceled) {
			t.Errorf("canceled: %v, want %v", err, context.Canceled)
		}

		time.AfterFunc(time.Second/2, func() { held.Close() })
		next, err := Wait(t.Context(), path, time.Second)
		if err != nil {
			t.Fatalf("after the release: %v", err)
		}
		next.Close()
	})
}
