package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// These errors come wrapped in a [*fs.PathError].
var (
	ErrLink      = errors.New("has a symbolic link where none was approved")
	ErrFolder    = errors.New("is a folder")
	ErrNotFolder = errors.New("is not a folder")
	ErrSpecial   = errors.New("is a pipe, socket or device")
	ErrReadOnly  = errors.New("is read-only")
)

// gently keeps open from waiting for a pipe's other end, or adopting a terminal.
const gently = syscall.O_NONBLOCK | syscall.O_NOCTTY

// Open opens a regular file for reading, and returns its description too.
func Open(path string) (*os.File, fs.FileInfo, error) {
	// Merely opening a device or a pipe can disturb it, so look first.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, notRegular(path, info)
	}
	return OpenListed(path)
}

// OpenListed is a quicker [Open], for a path that [ReadDir] has just called a regular file.
func OpenListed(path string) (*os.File, fs.FileInfo, error) {
	f, err := open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(path, info)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	if info.Size() == 0 {
		// Some of the kernel's files pass for regular, yet wait for data as a pipe does. No other
		// regular file takes a deadline.
		_ = f.SetReadDeadline(time.Now().Add(2 * time.Second))
	}
	return f, info, nil
}

// ReadDir returns a folder's entries, sorted by name.
func ReadDir(path string) ([]fs.DirEntry, error) {
	f, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// openRoot returns a handle that stays with the folder now at path, whatever is renamed later.
func openRoot(path string) (*os.Root, error) {
	f, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	want, err := f.Stat()
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path + separator + ".")
	return sameRoot(root, err, want, path)
}

// sameRoot passes on the result of opening a root, unless it is not the folder that was wanted.
func sameRoot(root *os.Root, err error, want fs.FileInfo, path string) (*os.Root, error) {
	if err != nil {
		return nil, pathError(path, err)
	}
	if got, err := root.Stat("."); err != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, pathError(path, ErrLink)
	}
	return root, nil
}

// descend opens a folder one step at a time, on any system. A root follows links that stay inside
// it, so each step checks that it opened the entry that it had looked at.
func descend(path string) (*os.Root, error) {
	if filepath.Dir(path) == path {
		return os.OpenRoot(path)
	}
	parent, err := descend(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	name := filepath.Base(path)
	want, err := parent.Lstat(name)
	switch {
	case err != nil:
		return nil, pathError(path, err)
	case want.Mode()&fs.ModeSymlink != 0:
		return nil, pathError(path, ErrLink)
	case !want.IsDir():
		return nil, pathError(path, ErrNotFolder)
	}
	root, err := parent.OpenRoot(name + separator + ".")
	return sameRoot(root, err, want, path)
}

func openStepwise(path string) (*os.File, error) {
	dir, err := descend(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, _, err := openIn(dir, path, os.O_RDONLY)
	return f, err
}

func openFolderStepwise(path string) (*os.File, error) {
	dir, err := descend(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Open(".")
}

// openIn opens the regular file at path through dir, a handle on its folder.
func openIn(dir *os.Root, path string, flag int) (*os.File, fs.FileInfo, error) {
	want, err := dir.Lstat(filepath.Base(path))
	switch {
	case err != nil:
		return nil, nil, pathError(path, err)
	case !want.Mode().IsRegular():
		return nil, nil, notRegular(path, want)
	case flag != os.O_RDONLY && readOnly(want):
		return nil, nil, pathError(path, ErrReadOnly)
	}
	f, err := dir.OpenFile(filepath.Base(path), flag|gently, 0)
	if err != nil {
		return nil, nil, pathError(path, err)
	}
	got, err := f.Stat()
	if err != nil || !os.SameFile(want, got) {
		f.Close()
		return nil, nil, pathError(path, ErrLink)
	}
	return f, got, nil
}

// readOnly goes by the mode, because the kernel lets root write to anything.
func readOnly(info fs.FileInfo) bool { return info.Mode()&0o222 == 0 }

func notRegular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return pathError(path, ErrFolder)
	case info.Mode()&fs.ModeSymlink != 0:
		return pathError(path, ErrLink)
	}
	return pathError(path, ErrSpecial)
}

// pathError blames path for err, in place of any relative or temporary name that err gives.
func pathError(path string, err error) error {
	switch e := err.(type) { //nolint:errorlint // only the outermost layer is replaced
	case nil:
		return nil
	case *fs.PathError:
		err = e.Err
	case *os.LinkError:
		err = e.Err
	}
	return &fs.PathError{Op: "access", Path: path, Err: err}
}
