// Package proc runs shell commands that never wait for a person, print without bound or outlive Belay.
package proc

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/belay/belay/internal/sys/spill"
)

const (
	// Linger is how long output is awaited after the shell exits, from children that share its pipe.
	Linger = 2 * time.Second
	// Grace is how long a command has between being asked to stop and being killed.
	Grace = 2 * time.Second
)

// Launcher starts shell scripts, on the host or in a sandbox.
type Launcher interface {
	// Launch starts script with no terminal and an empty input, writing to output.
	Launch(script string, output *os.File) (Group, error)
}

// Group is a shell and the processes that it starts.
type Group interface {
	// Wait returns the shell's exit code, or 128 plus the signal that ended it. It is called once.
	Wait() int
	// Alive reports whether any process of the group remains. It is called only after Wait.
	Alive() bool
	// Terminate asks every process to stop, and Kill makes them.
	Terminate()
	Kill()
}

// Process is a command that has been started.
type Process struct {
	ID       int
	Script   string
	Started  time.Time
	Launcher Launcher

	group  Group
	output *spill.Buffer
	exit   int           // set before exited is closed
	exited chan struct{} // the shell has exited
	quiet  chan struct{} // nothing holds the output pipe
	gone   chan struct{} // the group is empty
}

func start(l Launcher, script string, output *spill.Buffer) (*Process, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	group, err := l.Launch(script, w)
	if err != nil {
		r.Close()
		return nil, err
	}
	p := follow(group, script, output)
	p.Launcher = l
	go func() {
		defer close(p.quiet)
		defer output.Close()
		defer r.Close()
		_, _ = io.Copy(output, r) // a failed read ends the output, as EOF does
	}()
	return p, nil
}

// follow leaves it to the caller to close quiet.
func follow(group Group, script string, output *spill.Buffer) *Process {
	p := &Process{
		Script: script, Started: time.Now(), group: group, output: output,
		exited: make(chan struct{}), quiet: make(chan struct{}), gone: make(chan struct{}),
	}
	go p.watch()
	return p
}

// watch polls, because no portable call waits for processes that are not our children.
func (p *Process) watch() {
	p.exit = p.group.Wait()
	alive := p.group.Alive()
	if !alive {
		close(p.gone)
	}
	close(p.exited)
	if alive {
		for pause := time.Millisecond; p.group.Alive(); pause = min(2*pause, 250*time.Millisecond) {
			time.Sleep(pause)
		}
		close(p.gone)
	}
}

// Wait waits for the shell to exit and its output to arrive. It reports false if ctx ended first.
func (p *Process) Wait(ctx context.Context) bool {
	if !await(ctx, p.exited) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, Linger)
	defer cancel()
	await(ctx, p.quiet)
	return true
}

// WaitAll is like [Process.Wait], and also waits for whatever the shell left running.
func (p *Process) WaitAll(ctx context.Context) bool {
	return await(ctx, p.gone) && p.Wait(ctx)
}

// Stop ends the shell and everything that it started.
func (p *Process) Stop() {
	for _, signal := range []func(){p.group.Terminate, p.group.Kill} {
		if !p.Running() {
			return
		}
		signal()
		ctx, cancel := context.WithTimeout(context.Background(), Grace)
		p.WaitAll(ctx)
		cancel()
	}
}

// Running reports whether the shell, or anything that it started, still runs.
func (p *Process) Running() bool { return !closed(p.gone) }

// Exit returns the shell's exit code, or false if it has not exited.
func (p *Process) Exit() (int, bool) {
	if !closed(p.exited) {
		return -1, false
	}
	return p.exit, true
}

// Output returns what the command has printed since the last call, as clean and bounded text.
func (p *Process) Output() string { return p.output.Take() }

func await(ctx context.Context, c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return closed(c)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
