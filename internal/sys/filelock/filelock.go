// Package filelock locks a file that its holder keeps open and others may still read. The lock is
// the kernel's, so it ends when the file is closed or the holder dies.
package filelock

import (
	"errors"
	"io/fs"
	"os"
)

// ErrHeld reports that another open file holds the lock.
var ErrHeld = errors.New("the file is locked")

// Open opens path as [os.OpenFile] does, private to its owner, and locks it without waiting.
func Open(path string, flag int) (*os.File, error) {
	for {
		f, err := os.OpenFile(path, flag, 0o600)
		if err != nil {
			return nil, err
		}
		current, err := lockIfCurrent(f)
		if current {
			return f, nil
		}
		f.Close()
		if err != nil {
			return nil, err
		}
	}
}

// lockIfCurrent reports false if the previous holder removed the file between our open and our lock.
func lockIfCurrent(f *os.File) (bool, error) {
	if err := tryLock(f); err != nil {
		return false, err
	}
	held, err := f.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(f.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(held, named), err
}
