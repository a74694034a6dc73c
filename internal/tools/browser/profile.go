package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// profileName holds the id of the process that owns the profile.
const profileName = "belay-browser-%d-"

// newProfile makes an empty profile folder, and removes those of processes that were killed before they could.
func newProfile() (string, error) {
	entries, _ := os.ReadDir(os.TempDir()) // MkdirTemp reports a folder that cannot be used
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), profileName, &pid); err == nil && pid > 0 && entry.IsDir() && isDead(pid) {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())) // it may be another user's
		}
	}
	return os.MkdirTemp("", fmt.Sprintf(profileName, os.Getpid()))
}

func isDead(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return runtime.GOOS == "windows" && !errors.Is(err, os.ErrPermission)
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// removeProfile tries for a while, because Chromium's helpers write to the folder just after it exits.
func removeProfile(dir string) {
	for tries := 0; os.RemoveAll(dir) != nil && tries < 100; tries++ {
		time.Sleep(20 * time.Millisecond)
	}
}
