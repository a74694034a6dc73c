package layout

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/sys/userfile"
)

const maxSmallFile = 1 << 20

// ReadSmall returns the first megabyte of a regular file, or "". It never waits on a named pipe that a
// command has put in the file's place.
func ReadSmall(path string) string {
	text, _ := ReadWhole(path)
	return text
}

// ReadWhole is [ReadSmall], and also reports whether that is all of the file.
func ReadWhole(path string) (text string, whole bool) { return userfile.Head(path, maxSmallFile) }

// RemoveTree removes dir even if it holds folders that their owner may not write or list, as Go's
// module cache and an overlay's work folder do.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), filepath.Base(dir), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // the removal reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}
