package proc

import (
	"os"
	"os/exec"
)

// Host is a [Launcher] that runs commands directly, with all of the user's rights.
type Host struct {
	Dir string
	Env []string

	watchdog watchdog
}

// Launch implements [Launcher].
func (h *Host) Launch(script string, output *os.File) (Group, error) {
	shell, err := Shell()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(shell, "-c", "--", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Dir, With(h.Env, "PWD="+h.Dir), output, output
	return h.watchdog.start(cmd)
}

// Close kills any command that is still running.
func (h *Host) Close() { h.watchdog.close() }
