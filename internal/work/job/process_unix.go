//go:build unix

package job

import (
	"os"
	"strconv"
	"syscall"
)

// detached also keeps from the runner any pipe or lock that this process was handed by its own parent.
func detached() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
