package proc

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Windows has no process groups to watch: a command's tree is ended only while its shell runs.
type watchdog struct{}

func (*watchdog) start(cmd *exec.Cmd) (Group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return group{cmd}, cmd.Start()
}

func (*watchdog) close() {}

type group struct{ cmd *exec.Cmd }

func (g group) Wait() int {
	_ = g.cmd.Wait() // the status says the same
	return g.cmd.ProcessState.ExitCode()
}

func (group) Alive() bool  { return false }
func (g group) Terminate() { g.Kill() }

func (g group) Kill() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.cmd.Process.Pid)).Run()
}
