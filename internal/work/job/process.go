package job

import "os"

// Process names a process for good: a pid alone may be given to another.
type Process struct {
	PID   int    `json:"pid"`
	Start string `json:"start" jsonschema:"when it started, in the system's own terms"`
}

func self() Process { return Process{os.Getpid(), startOf(os.Getpid())} }

// reused reports whether another process now has p's pid.
func (p Process) reused() bool {
	start := startOf(p.PID)
	return start != "" && start != p.Start
}

// kill ends p, and never a stranger.
func (p Process) kill() {
	// Where the system has handles, this one is taken first, so the pid cannot change hands after the check.
	if found, err := os.FindProcess(p.PID); err == nil {
		if p.Start != "" && startOf(p.PID) == p.Start {
			_ = found.Kill() // it may have just ended
		}
		_ = found.Release()
	}
}
