package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/sys/filestat"
)

// errCannotReplace means that a new file could not pass for the old one.
var errCannotReplace = errors.New("cannot be replaced")

// Write creates the file at path, and its folders, or gives new content to one that is not
// read-only. It keeps the file's mode, owner and hard links, and a full disk leaves it as it was.
//
// Where it can, it renames a new file over the old, so that a crash leaves one or the other.
// Otherwise it writes in place: when the file has hard links or is a mount point, its folder is not
// writable, or its owner and attributes cannot be given to a new file.
func (b *Batch) Write(path string, data []byte) error {
	dir, err := b.makeDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	old, info, err := openIn(dir, path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return pathError(path, b.create(dir, path, data))
	} else if err != nil {
		return err
	}
	b.files = append(b.files, old)
	if !hardLinked(old, info) {
		err := b.replace(dir, path, old, info, data)
		if !errors.Is(err, errCannotReplace) && !errors.Is(err, fs.ErrPermission) {
			return pathError(path, err)
		}
	}
	if slices.ContainsFunc(b.inPlace, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return pathError(path, errors.New("is a hard link to another file in the same change"))
	}
	b.inPlace = append(b.inPlace, info)
	s, err := overwrite(old, data)
	if err == nil {
		b.steps = append(b.steps, s)
	}
	return pathError(path, err)
}

func (b *Batch) create(dir *os.Root, path string, data []byte) error {
	temp, err := writeTemp(dir, data, 0o666, func(*os.File) error { return nil })
	if err != nil {
		return err
	}
	// Taking the name at once shows any clash with a later change while it can still be undone.
	name := filepath.Base(path)
	if err := dir.Rename(temp, name); err != nil {
		_ = dir.Remove(temp) // the first failure is the one to report
		return err
	}
	b.steps = append(b.steps, step{done, func() error { return dir.Remove(name) }})
	return nil
}

func (b *Batch) replace(dir *os.Root, path string, old *os.File, info fs.FileInfo, data []byte) error {
	temp, err := writeTemp(dir, data, 0o600, func(f *os.File) error {
		// The mode comes last, because a change of owner clears the set-ID bits.
		if errors.Join(filestat.CopyOwner(f, info), copyXattrs(f, old), f.Chmod(info.Mode())) != nil {
			return errCannotReplace
		}
		return nil
	})
	if err != nil {
		return err
	}
	discard := func() error { return dir.Remove(temp) }
	b.steps = append(b.steps, step{undo: discard, finish: func() error {
		if dir.Rename(temp, filepath.Base(path)) == nil {
			return nil
		}
		// A file that is mounted by itself into a container shows that only by refusing the rename.
		_ = discard() // a stray temporary file is no reason to fail
		s, err := overwrite(old, data)
		if err == nil {
			err = s.finish()
		}
		return pathError(path, err)
	}})
	return nil
}

// writeTemp puts data in a new file, lets dress set its attributes, and syncs it.
func writeTemp(dir *os.Root, data []byte, perm fs.FileMode, dress func(*os.File) error) (string, error) {
	name := tempName()
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if _, err = f.Write(data); err == nil {
		err = dress(f)
	}
	if err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = dir.Remove(name) // the first failure is the one to report
	}
	return name, err
}

// overwrite begins a write in place. It first adds whatever lies beyond the file's present end, so
// that a full disk shows itself before any old byte has changed.
func overwrite(f *os.File, data []byte) (step, error) {
	old, err := io.ReadAll(f)
	if err != nil {
		return step{}, err
	}
	shrink := func() error { return f.Truncate(int64(len(old))) }
	shared := min(len(old), len(data))
	if err := writeAt(f, data[shared:], shared); err != nil {
		_ = shrink() // the first failure is the one to report
		return step{}, err
	}
	return step{undo: shrink, finish: func() error {
		if err := writeAt(f, data[:shared], 0); err != nil {
			return errors.Join(err, shrink(), writeAt(f, old[:shared], 0))
		}
		return errors.Join(f.Truncate(int64(len(data))), f.Sync())
	}}, nil
}

func writeAt(f *os.File, data []byte, offset int) error {
	if _, err := f.WriteAt(data, int64(offset)); err != nil {
		return err
	}
	return f.Sync()
}
