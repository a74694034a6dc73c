//go:build unix

package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

func hardLinked(_ *os.File, info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

// rename moves a file between folders, through the handles on them.
func rename(fromDir *os.Root, from string, toDir *os.Root, to string) error {
	src, err := fromDir.Open(".")
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := toDir.Open(".")
	if err != nil {
		return err
	}
	defer dst.Close()
	return unix.Renameat(int(src.Fd()), filepath.Base(from), int(dst.Fd()), filepath.Base(to))
}
