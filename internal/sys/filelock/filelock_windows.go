package filelock

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// Windows locks keep readers out, so this one covers a byte far past the end of the file.
func tryLock(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrHeld
	}
	return err
}

// Remove closes and deletes a locked file. Windows refuses if somebody opens it in between.
func Remove(f *os.File) error {
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Release closes a locked file, which frees the lock.
func Release(f *os.File) { f.Close() }
