//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/llmtest"
	"github.com/belay/belay/internal/state/session"
)

// terminal is the UI on a pseudo-terminal.
type terminal struct {
	*testing.B
	cmd *exec.Cmd
	pty *os.File
}

func openUI(b *testing.B, binary, home string, args ...string) terminal {
	mock := llmtest.Start()
	b.Cleanup(mock.Close)
	cmd := exec.Command(binary, append([]string{"--provider", "anthropic", "--base-url", mock.URL}, args...)...)
	cmd.Dir, cmd.Env = b.TempDir(), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "ANTHROPIC_API_KEY=dummy"}
	f, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	if err != nil {
		b.Fatal(err)
	}
	return terminal{b, cmd, f}
}

// await reads until the UI has drawn some text.
func (t terminal) await(text string) {
	var seen []byte
	for block := make([]byte, 32<<10); !bytes.Contains(seen, []byte(text)); {
		n, err := t.pty.Read(block)
		if seen = append(seen, block[:n]...); err != nil {
			t.Fatalf("awaiting %q: %v after %q", text, err, seen)
		}
	}
}

// cpuOf returns how long all of a process's threads have run.
func cpuOf(cmd *exec.Cmd) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))
	for _, thread := range threads {
		var ran time.Duration
		stat, _ := os.ReadFile(thread)
		if _, err := fmt.Sscan(string(stat), &ran); err == nil {
			total += ran
		}
	}
	return total
}

func (t terminal) close() {
	_ = t.cmd.Process.Kill()
	_ = t.cmd.Wait()
	t.pty.Close()
}

func BenchmarkUI(b *testing.B) {
	binary := build(b)
	b.Run("first-frame", func(b *testing.B) {
		home := b.TempDir()
		var version, frame []time.Duration
		for b.Loop() {
			started := time.Now()
			if err := exec.Command(binary, "--version").Run(); err != nil {
				b.Fatal(err)
			}
			version, started = append(version, time.Since(started)), time.Now()
			t := openUI(b, binary, home)
			t.await("BUILD")
			frame = append(frame, time.Since(started))
			t.close()
		}
		b.ReportMetric(milliseconds(slices.Sorted(slices.Values(version))[len(version)/2]), "version-ms")
		b.ReportMetric(milliseconds(slices.Sorted(slices.Values(frame))[len(frame)/2]), "frame-ms")
	})
	for _, entries := range []int{50, 5000} {
		b.Run(fmt.Sprint("keystroke", entries), func(b *testing.B) {
			t := openUI(b, binary, homeWith(b, entries), "--resume", "long")
			defer t.close()
			t.await("sandbox")
			before := cpuOf(t.cmd)
			for b.Loop() {
				fmt.Fprint(t.pty, "¶")
				t.await("¶")
			}
			b.ReportMetric(milliseconds(cpuOf(t.cmd)-before)/float64(b.N), "cpu-ms/key")
		})
	}
	b.Run("idle", func(b *testing.B) {
		t := openUI(b, binary, b.TempDir())
		defer t.close()
		t.await("sandbox")
		time.Sleep(time.Second) // for the renderer to notice that nothing changes
		before := cpuOf(t.cmd)
		for b.Loop() {
			time.Sleep(time.Second)
		}
		b.ReportMetric(milliseconds(cpuOf(t.cmd)-before)/float64(b.N), "cpu-ms/s")
	})
}

// homeWith returns a home whose session "long" has so many messages.
func homeWith(b *testing.B, entries int) string {
	home := b.TempDir()
	s, err := session.Store{Dir: filepath.Join(home, ".belay", "sessions")}.Open(session.Choice{ID: "long"})
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	reply := llm.UserText(strings.Repeat("Some **words** of an `answer`. ", 10))
	reply.Role = llm.RoleAssistant
	for range entries / 2 {
		for _, r := range []session.Record{{Input: &session.Input{Source: event.SourceCaller, Text: "A question."}}, {Reply: &session.Reply{Message: reply}}} {
			if err := s.Append(r); err != nil {
				b.Fatal(err)
			}
		}
	}
	return home
}
