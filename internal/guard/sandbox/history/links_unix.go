//go:build unix

package history

import (
	"io/fs"
	"syscall"
)

// soleName reports whether a file has no other hard link.
func soleName(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1
}
