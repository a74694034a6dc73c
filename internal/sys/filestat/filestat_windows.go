package filestat

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is a folder.
type Dir struct{ path string }

// OpenDir returns the folder at path.
func OpenDir(path string) (Dir, error) { return Dir{path}, nil }

// Close does nothing.
func (Dir) Close() {}

// Names lists the folder.
func (d Dir) Names() (names []string, err error) {
	entries, err := os.ReadDir(d.path)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

// ReadStart returns as much of one of the folder's files as fits in buffer, or nothing after an error.
func (d Dir) ReadStart(name string, buffer []byte) []byte {
	f, err := os.Open(filepath.Join(d.path, name))
	if err != nil {
		return nil
	}
	defer f.Close()
	n, _ := f.Read(buffer)
	return buffer[:n]
}

// Lstat describes one of the folder's entries.
func (d Dir) Lstat(name string) (Stat, error) { return Lstat(filepath.Join(d.path, name)) }

// Lstat describes the file at path. The time of its last write stands in for its change time.
func Lstat(path string) (Stat, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Stat{}, err
	}
	written := info.ModTime().UnixNano()
	return Stat{Mode: info.Mode(), Size: info.Size(), Modified: written, Changed: written}, nil
}

// Shared takes every file to have one name.
func Shared(fs.FileInfo) bool { return false }

// CopyOwner does nothing, since a new file inherits its folder's permissions.
func CopyOwner(*os.File, fs.FileInfo) error { return nil }
