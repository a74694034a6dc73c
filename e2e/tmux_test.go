//go:build e2e && unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/sys/filelock"
)

// pane is Belay on a terminal of a private tmux server.
type pane struct {
	*box
	socket string
}

// ui starts the interactive agent against the box's provider, and waits until it takes a prompt.
func (b *box) ui(width, height int, args ...string) *pane {
	b.Helper()
	p := b.terminal(width, height, append([]string{"--provider", b.provider, "--model", wires[b.provider], "--base-url", b.url}, args...)...)
	p.see("sandboxed")
	return p
}

// terminal runs belay, and then says how it exited and in what state it left the terminal.
func (b *box) terminal(width, height int, args ...string) *pane {
	b.Helper()
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	b.must(err)
	p := &pane{b, filepath.Join(dir, "s")}
	held := filepath.Join(dir, "held") // by Belay, for as long as it lives
	words := slices.Concat([]string{"flock", "--no-fork", held, "env", "-i", "TERM=tmux-256color", "LANG=C.UTF-8"}, b.env, []string{binary}, args)
	for i := range words {
		words[i], err = syntax.Quote(words[i], syntax.LangPOSIX)
		b.must(err)
	}
	script := `before=$(stty -g); ` + strings.Join(words, " ") + `; code=$?; [ "$before" = "$(stty -g)" ] && echo "exited $code, restored"; exec cat`
	p.tmux("set", "-g", "status", "off", ";", "set", "-g", "history-limit", "5000", ";",
		"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", b.repo, "sh", "-c", script)
	b.Cleanup(func() {
		// The test's context has ended, and Belay must have too before its home is removed.
		kill := exec.Command("tmux", "-S", p.socket, "kill-server")
		kill.Env = b.env
		_ = kill.Run()
		if gone, err := filelock.Wait(context.Background(), held, time.Minute); err == nil {
			gone.Close()
		}
		os.RemoveAll(dir)
	})
	return p
}

func (p *pane) tmux(args ...string) string {
	p.Helper()
	out, err := p.command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.socket}, args...)...).CombinedOutput()
	if err != nil {
		p.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

func (p *pane) format(f string) string { return strings.TrimSpace(p.tmux("display", "-p", f)) }

func (p *pane) screen() string { return p.tmux("capture-pane", "-p") }

// scrollback includes the screen.
func (p *pane) scrollback() string { return p.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (p *pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

func (p *pane) typeIn(text string) { p.tmux("send-keys", "-l", "--", text) }

func (p *pane) send(text string) {
	p.typeIn(text)
	p.press("Enter")
}

func (p *pane) paste(text string) {
	p.write("../paste", text)
	p.tmux("load-buffer", filepath.Join(p.repo, "../paste"), ";", "paste-buffer", "-p")
}

func (p *pane) resize(width, height int) {
	p.tmux("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

// until polls, since tmux tells of output but not of what it has made of it.
func (p *pane) until(what string, holds func() bool) {
	p.Helper()
	deadline := time.After(2 * time.Minute)
	for look := time.Tick(40 * time.Millisecond); !holds(); {
		select {
		case <-look:
		case <-deadline:
			p.Fatalf("never saw %s:\n%s", what, p.scrollback())
		}
	}
}

// see waits for a screen that shows all of parts, or lacks those that start with "!", and returns it.
func (p *pane) see(parts ...string) (screen string) {
	p.Helper()
	p.until(fmt.Sprintf("%q", parts), func() bool {
		screen = p.screen()
		return !slices.ContainsFunc(parts, func(part string) bool {
			part, absent := strings.CutPrefix(part, "!")
			return strings.Contains(screen, part) == absent
		})
	})
	return screen
}

// idle is like see, once the run has ended.
func (p *pane) idle(parts ...string) string {
	p.Helper()
	return p.see(append(parts, "/ commands", "!esc to stop")...)
}

// leave exits as a person would, and checks that the terminal is as it was.
func (p *pane) leave() string {
	p.Helper()
	p.press("C-c", "C-c")
	return p.exited(0)
}

func (p *pane) exited(code int) string {
	p.Helper()
	screen := p.see(fmt.Sprintf("exited %d, restored", code))
	if modes := p.format("#{alternate_on}#{mouse_any_flag}#{cursor_flag}"); modes != "001" {
		p.Errorf("the alternate screen, the mouse and the cursor are left as %s", modes)
	}
	return screen
}

// said returns the text of the last request's user messages.
func (b *box) said() (texts []string) {
	for _, m := range b.lastRequest().Messages {
		if m.Role == "user" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// told returns the results in the last request.
func (b *box) told() (results []string) {
	for _, m := range b.lastRequest().Messages {
		for _, r := range m.Results {
			results = append(results, fmt.Sprintf("error=%t %s", r.IsError, r.Text))
		}
	}
	return results
}
