//go:build unix

package filelock

import (
	"errors"
	"os"
	"syscall"
)

func tryLock(f *os.File) error {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

// Remove deletes and closes a locked file, so that nobody can take it over in between.
func Remove(f *os.File) error {
	return errors.Join(os.Remove(f.Name()), f.Close())
}

// Release closes a locked file, and frees the lock at once. After a plain Close, any process that is
// being started at that moment still holds it, until its program begins.
func Release(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) // closing it frees the lock in the end
	f.Close()
}
