package proc

import (
	"os"
	"os/exec"

	"github.com/belay/belay/internal/sys/spill"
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

// Start starts a program, not a script, that does not outlive Belay either. The caller gives cmd its
// folder, its environment and files for its streams, so [Process.Output] stays empty.
func (h *Host) Start(cmd *exec.Cmd) (*Process, error) {
	group, err := h.watchdog.start(cmd)
	if err != nil {
		return nil, err
	}
	p := follow(group, cmd.Path, new(spill.Buffer))
	close(p.quiet)
	return p, nil
}

// Close kills any command that is still running.
func (h *Host) Close() { h.watchdog.close() }
