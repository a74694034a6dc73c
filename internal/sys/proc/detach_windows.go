package proc

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached starts a process that outlives this one.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
