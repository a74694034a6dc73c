//go:build unix

package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// SessionAlive reports whether any process of the session id still runs.
//
// A command is followed by its session, not its process group, because `timeout` and shells with job
// control make groups of their own. Where there is no /proc, only the leader's group can be seen.
func SessionAlive(id int) bool {
	if groups, ok := sessionGroups(id); ok {
		return len(groups) > 0
	}
	return syscall.Kill(-id, 0) == nil
}

// SignalSession sends signal to every process of the session id.
func SignalSession(id int, signal syscall.Signal) {
	groups, _ := sessionGroups(id)
	groups[id] = true
	for group := range groups {
		_ = syscall.Kill(-group, signal) // it may have just ended
	}
}

// sessionGroups returns the process groups of a session's members. It leaves out zombies, which last
// for ever in a container whose first process does not reap.
func sessionGroups(id int) (groups map[int]bool, ok bool) {
	groups = map[int]bool{}
	dir, err := os.Open("/proc")
	if err != nil {
		return groups, false
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if name[0] < '1' || name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if session, err := unix.Getsid(pid); err != nil || session != id {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		group, err := syscall.Getpgid(pid)
		if err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z")) {
			groups[group] = true
		}
	}
	return groups, err == nil && len(names) > 0
}
