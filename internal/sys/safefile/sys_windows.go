package safefile

import (
	"io/fs"
	"os"
	"syscall"
)

func hardLinked(f *os.File, _ fs.FileInfo) bool {
	var info syscall.ByHandleFileInformation
	err := syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info)
	return err != nil || info.NumberOfLinks > 1
}

// rename goes by path, as package os cannot rename from one root to another.
func rename(_ *os.Root, from string, _ *os.Root, to string) error { return os.Rename(from, to) }
