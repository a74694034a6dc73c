package team

import (
	"errors"
	"fmt"
	"sync"
)

// Lease makes a direct request the one writer of its lead's checkout. It is safe for concurrent use,
// and its zero value is free.
type Lease struct {
	mu      sync.Mutex
	refusal error // nil while it is free
	kept    bool  // its holder has ended
}

// Refusal says why nobody else may write now, or returns nil.
func (l *Lease) Refusal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refusal
}

// Release frees a lease that was kept after a failure.
func (l *Lease) Release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.refusal == nil:
		return errors.New("nobody holds the writer lease")
	case !l.kept:
		return l.refusal
	}
	l.refusal, l.kept = nil, false
	return nil
}

func (l *Lease) take(holder string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return l.refusal
	}
	l.refusal = fmt.Errorf("the checkout's writer lease is held for %s; only read until the results arrive, or end your turn to wait for them", holder)
	return nil
}

// keep holds on to the lease, because what a writer left is not known to be whole.
func (l *Lease) keep(writer string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept, l.refusal = true, fmt.Errorf(`the writer lease is kept, because %s did not succeed and may have left work half done; `+
		`inspect the checkout, then call delegate_task with {"mode":"direct","release":true}`, writer)
	return l.refusal
}

func (l *Lease) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal = nil
}
