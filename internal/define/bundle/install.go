package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/sys/fault"
)

// Install puts a copy of a bundle at dest, private to its owner, and returns warnings about what it
// left out. The copy appears whole or not at all. Unless nil, keep chooses the files.
func Install(ctx context.Context, fsys fs.FS, dest string, replace bool, keep func(name string) bool) (warnings []string, err error) {
	files, others, err := List(fsys)
	if err != nil {
		return nil, err
	}
	for _, name := range others {
		warnings = append(warnings, fmt.Sprintf("left out %q, which is neither a file nor a link to one in the same folder", name))
	}
	err = Place(dest, replace, func(dir string) error {
		for _, f := range files {
			if keep != nil && !keep(f.Name) {
				warnings = append(warnings, fmt.Sprintf("left out %q, which may not be read", f.Name))
			} else if err := errors.Join(ctx.Err(), copyInto(dir, fsys, f)); err != nil {
				return err
			}
		}
		return nil
	})
	return warnings, err
}

func copyInto(dir string, fsys fs.FS, f File) error {
	path, mode := filepath.Join(dir, f.Name), fs.FileMode(0o600)
	if f.Executable {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(CopyFile(out, fsys, f.Name), out.Close())
}

// Place has fill make a folder out of sight, then moves it to dest. What was there is kept until
// the new folder is in its place.
func Place(dest string, replace bool, fill func(dir string) error) error {
	if _, err := os.Lstat(dest); err == nil && !replace {
		return fault.New("already_installed", "%s is already installed; add --force to replace it", filepath.Base(dest))
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o700); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(filepath.Dir(dest), ".install-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	fresh, old := filepath.Join(stage, "new"), filepath.Join(stage, "old")
	if err := os.Mkdir(fresh, 0o700); err != nil {
		return err
	}
	if err := fill(fresh); err != nil {
		return err
	}
	moved := replace && os.Rename(dest, old) == nil
	if err = os.Rename(fresh, dest); err != nil && moved {
		err = errors.Join(err, os.Rename(old, dest))
	}
	return err
}

// Remove deletes the bundle called name from dir, and reports whether it was there. If it is a link,
// what it leads to stays.
func Remove(dir, name string) (found bool, err error) {
	path := filepath.Join(dir, name)
	if _, err := os.Lstat(path); err != nil || name != filepath.Base(path) || !filepath.IsLocal(name) {
		return false, nil
	}
	return true, os.RemoveAll(path)
}
