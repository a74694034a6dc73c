//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/llm/llmtest"
)

// holdsFifo is a command that ignores SIGTERM, leaves its process group, and keeps the project's named pipe open.
const holdsFifo = `echo x >>started; timeout 3000 sh -c 'trap "" TERM; sleep 3000 3>fifo' | cat`

// startHolding runs exec until holdsFifo has begun. The function that it returns waits until every
// process of that command is dead.
func (b *box) startHolding(args ...string) (*running, func()) {
	path := filepath.Join(b.repo, "fifo")
	b.must(syscall.Mkfifo(path, 0o600))
	r := b.start(b.execCommand(args...))
	fifo, err := os.Open(path)
	b.must(err)
	return r, func() {
		defer fifo.Close()
		_, err := io.ReadAll(fifo)
		b.must(err)
	}
}

func TestASignalGivesOneResultAndLeavesNoProcess(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) { // under nohup, which Belay would inherit and honour
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			b := newBox(t, calls(bash(holdsFifo), bash("touch late")), done)
			r, awaitDeath := b.startHolding("--verify", "true", "go")
			b.must(r.cmd.Process.Signal(sig))
			r.wait().want("exitCode", strconv.Itoa(128+int(sig)), "stopReason", "interrupted", "receipt.outcome", "canceled", "receipt.contract", "unknown")
			b.contains(r.all("tool_result", "output")[1], "not run")
			awaitDeath()
			b.exec("-c", "again").want("exitCode", "0")
		})
	}
}

func TestAfterSIGKILLTheSessionResumesAndNothingRunsTwice(t *testing.T) {
	eachWire(t, func(b *box) {
		b.mock.Append(calls(bash("echo first"), bash(holdsFifo), bash("echo x >late")), done)
		r, awaitDeath := b.startHolding("--session-id", "s", "go")

		out, _ := b.execCommand("--session-id", "s", "me too").CombinedOutput()
		b.contains(string(out), fmt.Sprintf(`belay: session_busy: "s" is held by pid %d`, r.cmd.Process.Pid), "--fork")

		b.must(r.cmd.Process.Kill())
		_ = r.cmd.Wait()
		awaitDeath()
		b.contains(b.exec("--session-id", "s", "go on").want("exitCode", "0").result("receipt.warnings"), "effects are unknown")
		results := b.lastRequest().Messages[2].Results
		for i, want := range []string{"first", "effects are unknown", "before this call had any effect"} {
			b.contains(results[i].Text, want)
		}
		if b.read("started") != "x\n" || b.read("late") != "" || len(b.mock.PrefixBreaks()) > 0 {
			b.Errorf("started %q, late %q, breaks %q", b.read("started"), b.read("late"), b.mock.PrefixBreaks())
		}
	})
}

func TestABackgroundCommandEndsWithTheRun(t *testing.T) {
	b := newBox(t, calls(call("bash", "command", holdsFifo, "background", true), bash("cat gate")), done)
	b.must(syscall.Mkfifo(filepath.Join(b.repo, "gate"), 0o600))
	r, awaitDeath := b.startHolding("go")
	b.write("gate", "open")
	r.wait().want("exitCode", "0", "receipt.commands.0.exit", "null")
	awaitDeath()
}

func TestASessionThatCannotBeWrittenStopsBeforeAnyEffect(t *testing.T) {
	b := newBox(t, llmtest.Step{Text: strings.Repeat("long ", 100_000), Calls: []llmtest.Call{bash("echo x >effect")}}, done)
	cmd := b.execCommand("--session-id", "s", "go")
	// A limit on file size fails a write half-way, as a full disk does.
	limited := b.command("sh", append([]string{"-c", `ulimit -f 100; exec "$@"`, "sh"}, cmd.Args...)...)
	b.start(limited).wait().want("exitCode", "1", "error.code", "session_write_failed")
	b.exec("--resume", "s", "again").want("exitCode", "0")
	if first := b.lastRequest().Messages[0].Text; first != "go" {
		t.Errorf("the first message is %q", first)
	}
	if b.read("effect") != "" {
		t.Error("the call ran")
	}
}

func TestAnOpenStdinIsNotReadWhenThereIsAPrompt(t *testing.T) {
	b := newBox(t, llmtest.Step{Text: strings.Repeat("x", 1<<20)})
	cmd := b.execCommand("hi")
	_, err := cmd.StdinPipe()
	b.must(err)
	if n := len(b.start(cmd).wait().result("result")); n != 1<<20 {
		t.Errorf("the answer has %d bytes", n)
	}
}

func TestAClosedStdoutEndsTheRunInOrder(t *testing.T) {
	b := newBox(t)
	reader, writer, err := os.Pipe()
	b.must(err)
	defer writer.Close()
	reader.Close()
	cmd := b.execCommand("--session-id", "s", "hi")
	cmd.Stdout = writer
	_ = cmd.Run()
	out, _ := b.command(binary, "sessions", "list").Output()
	if b.contains(string(out), "canceled"); cmd.ProcessState.ExitCode() != 141 {
		t.Errorf("ended with %s", cmd.ProcessState)
	}
}

func TestStreamInputTakesTurnsAndSurvivesBadLines(t *testing.T) {
	b := newBox(t, llmtest.Step{Text: "one"}, llmtest.Step{Text: "two"})
	cmd := b.execCommand("--input-format", "stream-json")
	stdin, err := cmd.StdinPipe()
	b.must(err)
	r := b.start(cmd)
	fmt.Fprint(stdin, "\ufeff{\"type\":\"user\",\"text\":\"first\"}\r\n")
	r.until("assistant")
	fmt.Fprint(stdin, "not json\n\n{\"type\":\"future\",\"text\":7}\n{\"type\":\"user\"}\n"+strings.Repeat("x", 9<<20)+"\n",
		`{"type":"user","text":"second"}`+"\n"+`{"type":"end"}`+"\n")
	r.wait().want("exitCode", "0", "result", "two", "turns", "2").
		wantAll("user", "text", "first", "second").wantAll("error", "fatal", "false", "false", "false")
}

func TestABackgroundCommandCannotUndoCheckedWork(t *testing.T) {
	b := newBox(t, calls(
		call("bash", "command", "echo good >f; trap 'echo bad >f; exit' TERM; echo >ready; sleep 3000 & wait", "background", true),
		bash("cat ready")), done)
	b.must(syscall.Mkfifo(filepath.Join(b.repo, "ready"), 0o600))
	b.exec("--verify", "grep good f", "--verify-retries", "0", "go").want("exitCode", "4")
}

func TestAKillAfterAnyEventLosesNothingAndRepeatsNothing(t *testing.T) {
	needFullSandbox(t)
	for _, event := range []string{"system", "user", "tool_call", "tool_result", "assistant", "check"} {
		t.Run(event, func(t *testing.T) {
			b := newBox(t)
			b.write("work.json", `[{"tool_calls": [{"name": "bash", "input": {"command": "echo a >>log"}},
				{"name": "bash", "input": {"command": "echo b >>log"}}]}, {"text": "Done."}]`)
			r := b.start(b.command(binary, "exec", "--output-format", "stream-json", "--script", "work.json", "--session-id", "s",
				"--verify", "true", "--verify", "sleep 3000", "the task"))
			r.until(event)
			b.must(r.cmd.Process.Kill())
			_ = r.cmd.Wait()

			b.mock.Append(done)
			b.exec("--session-id", "s", "--no-verify", "go on").want("exitCode", "0")
			sent, log := string(b.lastRequest().Body), b.read("log")
			if !slices.Contains([]string{"", "a\n", "a\nb\n"}, log) || event != "system" && !strings.Contains(sent, "the task") || log != "" && !strings.Contains(sent, "echo a") {
				t.Errorf("the log is %q, and the request %s", log, sent)
			}
		})
	}
}
