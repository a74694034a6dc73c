package safefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Write gives the file at path new content, as by [Batch.Write].
func Write(path string, data []byte) error {
	return Change(func(b *Batch) error { return b.Write(path, data) })
}

// Batch is a set of changes that are made together. Its methods do all that can be expected to
// fail, for want of space or permission, and only in ways that can be undone without either.
type Batch struct {
	steps   []step
	dirs    map[string]*os.Root
	files   []*os.File
	inPlace []fs.FileInfo
}

// step is a change that has been begun. Exactly one of its functions is called.
type step struct{ finish, undo func() error }

// Change calls stage, and completes the changes that it asked for. If stage fails, none is made.
func Change(stage func(*Batch) error) error {
	b := &Batch{dirs: map[string]*os.Root{}}
	defer b.close()
	if err := stage(b); err != nil {
		return withUndo(err, b.steps)
	}
	for i, s := range b.steps {
		if err := s.finish(); err != nil {
			if i > 0 {
				err = fmt.Errorf("%w (the changes before it were made)", err)
			}
			return withUndo(err, b.steps[i+1:])
		}
	}
	return nil
}

// withUndo undoes steps because of err, and returns err with any further failure.
func withUndo(err error, steps []step) error {
	for _, s := range slices.Backward(steps) {
		if undoErr := s.undo(); undoErr != nil {
			err = fmt.Errorf("%w (and undoing a change failed: %w)", err, undoErr)
		}
	}
	return err
}

func (b *Batch) close() {
	for _, f := range b.files {
		f.Close()
	}
	for _, dir := range b.dirs {
		dir.Close()
	}
}

func done() error { return nil }

// Remove deletes a regular file that is not read-only, or a symbolic link.
func (b *Batch) Remove(path string) error {
	dir, info, err := b.entry(path)
	if err != nil {
		return err
	}
	if readOnly(info) {
		return pathError(path, ErrReadOnly)
	}
	name, aside := filepath.Base(path), tempName()
	if err := dir.Rename(name, aside); err != nil {
		return pathError(path, err)
	}
	b.steps = append(b.steps, step{
		finish: func() error { return dir.Remove(aside) },
		undo:   func() error { return dir.Rename(aside, name) },
	})
	return nil
}

// Move renames a regular file or a symbolic link, making folders as needed. Nothing may exist at
// the new path. Later calls find the file there.
func (b *Batch) Move(from, to string) error {
	fromDir, _, err := b.entry(from)
	if err != nil {
		return err
	}
	toDir, err := b.makeDir(filepath.Dir(to))
	if err != nil {
		return err
	}
	if _, err := toDir.Lstat(filepath.Base(to)); err == nil {
		return pathError(to, fs.ErrExist)
	}
	if err := rename(fromDir, from, toDir, to); err != nil {
		return pathError(from, err)
	}
	b.steps = append(b.steps, step{done, func() error { return rename(toDir, to, fromDir, from) }})
	return nil
}

// entry finds the regular file or link at path.
func (b *Batch) entry(path string) (*os.Root, fs.FileInfo, error) {
	dir, err := b.dir(filepath.Dir(path))
	if err != nil {
		return nil, nil, err
	}
	info, err := dir.Lstat(filepath.Base(path))
	if err == nil && info.Mode().Type()&^fs.ModeSymlink != 0 {
		err = notRegular(path, info)
	}
	return dir, info, pathError(path, err)
}

func (b *Batch) dir(path string) (*os.Root, error) {
	if b.dirs[path] == nil {
		dir, err := openRoot(path)
		if err != nil {
			return nil, err
		}
		b.dirs[path] = dir
	}
	return b.dirs[path], nil
}

func (b *Batch) makeDir(path string) (*os.Root, error) {
	dir, err := b.dir(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return dir, err
	}
	parent, err := b.makeDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	if err := parent.Mkdir(name, 0o777); err == nil {
		b.steps = append(b.steps, step{done, func() error { return parent.Remove(name) }})
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, pathError(path, err)
	}
	return b.dir(path)
}

func tempName() string { return ".belay-" + rand.Text()[:12] + ".tmp" }
