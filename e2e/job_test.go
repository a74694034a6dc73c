//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/belay/belay/internal/llm/llmtest"
	"github.com/belay/belay/internal/state/store"
)

// jobBox is a box whose jobs use its provider, and do not outlive the test.
type jobBox struct{ *box }

func newJobBox(t *testing.T, steps ...llmtest.Step) jobBox {
	b := jobBox{newBox(t, steps...)}
	b.env = append(b.env, "BELAY_PROVIDER=anthropic", "BELAY_BASE_URL="+b.url)
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		// The test's context has ended by now.
		for _, j := range b.jobsAfterTheEnd() {
			if pid, err := strconv.Atoi(lookup(j, "runner.pid")); err == nil && pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	})
	return b
}

func (b jobBox) jobsAfterTheEnd() (jobs []any) {
	cmd := exec.Command(binary, "job", "list", "--active", "--json", "-n", "0")
	cmd.Dir, cmd.Env = b.repo, b.env
	out, _ := cmd.Output()
	_ = json.Unmarshal(out, &jobs)
	return jobs
}

// try runs a program, and returns its two outputs and its exit code.
func (b jobBox) try(program string, args ...string) (stdout, stderr string, code int) {
	var out, errs bytes.Buffer
	cmd := b.command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil || errors.Is(err, exec.ErrWaitDelay) {
		b.Errorf("%s %q: %v", program, args, err)
	}
	return strings.TrimSpace(out.String()), errs.String(), cmd.ProcessState.ExitCode()
}

func (b jobBox) run(program string, args ...string) string {
	b.Helper()
	stdout, stderr, code := b.try(program, args...)
	if code != 0 {
		b.Errorf("%s %q exited %d: %s%s", filepath.Base(program), args, code, stdout, stderr)
	}
	return stdout
}

func (b jobBox) job(args ...string) string {
	b.Helper()
	return b.run(binary, append([]string{"job"}, args...)...)
}

// refused runs a job command that must fail, and looks for parts in its message.
func (b jobBox) refused(args []string, parts ...string) {
	b.Helper()
	_, stderr, code := b.try(binary, append([]string{"job"}, args...)...)
	if b.contains(stderr, parts...); code != 2 {
		b.Errorf("job %q exited %d", args, code)
	}
}

// document is some JSON, to be read by path.
type document struct {
	*testing.T
	value any
}

func (b jobBox) parse(src string) document {
	b.Helper()
	d := document{T: b.T}
	if err := json.Unmarshal([]byte(src), &d.value); err != nil {
		b.Fatalf("%v in %.500q", err, src)
	}
	return d
}

func (d document) get(path string) string { return lookup(d.value, path) }

// want compares fields, given as path and value in turn.
func (d document) want(pairs ...string) document {
	d.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := d.get(pairs[i]); got != pairs[i+1] {
			whole, _ := json.Marshal(d.value)
			d.Fatalf("%s is %.300s, want %.300s, in %.4000s", pairs[i], got, pairs[i+1], whole)
		}
	}
	return d
}

// verdict waits for a job, and holds its exit code and its log to its result.
func (b jobBox) verdict(id string) document {
	b.Helper()
	stdout, stderr, code := b.try(binary, "job", "wait", id, "--json")
	if stdout == "" {
		b.Fatalf("wait exited %d: %s", code, stderr)
	}
	d := b.parse(stdout).want("lifecycle", "finished", "exitCode", strconv.Itoa(code))
	schema, err := eventSchema()
	b.must(err)
	logs, err := filepath.Glob(filepath.Join(b.home, ".belay/projects/*/jobs", id, "events.jsonl"))
	b.must(err)
	log, err := os.ReadFile(logs[0])
	b.must(err)
	var last document
	for line := range strings.Lines(string(log)) {
		if last.get("type") == "result" {
			b.Errorf("%s follows the result", line)
		}
		last = b.parse(line)
		b.must(schema.Validate(last.value))
	}
	last.want("receipt.outcome", d.get("outcome"))
	return d
}

// script writes steps for the script provider, in which the model runs commands and then claims success.
func (b jobBox) script(name string, commands ...string) string {
	var steps []any
	for _, command := range commands {
		steps = append(steps, map[string]any{"tool_calls": []any{map[string]any{"name": "bash", "input": map[string]string{"command": command}}}})
	}
	data, err := json.Marshal(append(steps, map[string]string{"text": "Done."}))
	b.must(err)
	b.write("../"+name+".json", string(data))
	return filepath.Join(b.repo, "..", name+".json")
}

// gate makes a named pipe in the project. What it returns waits until a command opens that for writing,
// and gives a function that waits until all such commands are dead.
func (b jobBox) gate() func() func() {
	path := filepath.Join(b.repo, "fifo")
	b.must(syscall.Mkfifo(path, 0o600))
	return func() func() {
		fifo, err := os.Open(path)
		b.must(err)
		return func() {
			defer fifo.Close()
			_, err := io.ReadAll(fifo)
			b.must(err)
		}
	}
}

// awaitLine follows a job's log until a line holds part.
func (b jobBox) awaitLine(id, part string) {
	b.Helper()
	cmd := b.command(binary, "job", "logs", "-f", id)
	stdout, err := cmd.StdoutPipe()
	b.must(errors.Join(err, cmd.Start()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), part) {
			return
		}
	}
	b.Fatalf("the log of %s ended without %q: %s", id, part, b.job("logs", id))
}

func (b jobBox) status(id string) document { return b.parse(b.job("result", "--json", id)) }

// pid refuses what is no process's id, since a signal to 0 would go to the tests' own process group.
func (b jobBox) pid(text string) int {
	pid, err := strconv.Atoi(text)
	if err != nil || pid <= 0 {
		b.Fatalf("%q is no pid", text)
	}
	return pid
}

func (b jobBox) signal(id string, signal syscall.Signal) {
	b.must(syscall.Kill(b.pid(b.status(id).get("runner.pid")), signal))
}

var hang = llmtest.Step{Hang: true}

func TestAJobIsJudgedByBelayWhateverTheModelClaims(t *testing.T) {
	b := newJobBox(t, calls(bash("git push origin main")), done, done, calls(call("write_file", "path", "a.txt", "content", "a\n")), done)
	blocked := b.verdict(b.job("start", "--profile", "general_worker", "push")).want("outcome", "blocked", "exitCode", "5", "result", "Done.")
	if n := strings.Count(blocked.get("receipt.warnings"), "policy.json"); n != 1 {
		t.Errorf("the missing ceiling is named %d times in %s", n, blocked.get("receipt.warnings"))
	}
	id := b.job("start", "--verify", "test -f a.txt", "--verify-retries", "0", "write")
	b.verdict(id).want("outcome", "failed", "contract_status", "violated", "exitCode", "4", "result", "Done.", "profile", "developer", "timeout_ms", "3600000")
	b.verdict(b.job("start", "--session-id", id, "--verify", "test -f a.txt", "really")).want("outcome", "verified_success", "session_id", id)
	b.contains(b.lastRequest().Messages[0].Text, "write")
}

func TestOneWriterForACheckoutAndOneJobForASession(t *testing.T) {
	b := newJobBox(t, hang, done, done)
	writer := b.sh("belay job start --session-id s write 3>&1 | cat") // which ends only if the job holds no pipe of its caller's
	_, err := b.mock.Wait(t.Context(), 1)
	b.must(err)
	b.refused([]string{"start", "me too"}, "LOCK_CONFLICT", writer, "worktree")
	b.refused([]string{"start", "--profile", "research_readonly", "--session-id", "s", "me too"}, "LOCK_CONFLICT", writer, "session")
	b.verdict(b.job("start", "--profile", "research_readonly", "read")).want("outcome", "success_unverified")

	// A dead holder keeps nobody out.
	b.signal(writer, syscall.SIGKILL)
	b.verdict(writer).want("outcome", "process_error")
	b.verdict(b.job("start", "--session-id", "s", "go on")).want("outcome", "success_unverified")
	b.parse(b.job("list", "--json")).want("len", "3")
}

func TestCancelEndsEveryProcessOfAJob(t *testing.T) {
	for name, frozen := range map[string]bool{"in order": false, "by force": true} {
		t.Run(name, func(t *testing.T) {
			b := newJobBox(t, calls(bash(holdsFifo)))
			opened := b.gate()
			id := b.job("start", "--verify", "true", "go")
			awaitDeath, grace := opened(), "1m"
			if frozen {
				b.awaitLine(id, "call")
				b.signal(id, syscall.SIGSTOP)
				grace = "0"
			}
			b.contains(b.job("cancel", id, "--reason", "enough", "--grace", grace), "canceled: enough")
			awaitDeath()
			b.verdict(id).want("outcome", "canceled", "contract_status", "unknown", "exitCode", "143")
		})
	}
}

func TestARunnerThatIsKilledInAnyStateLeavesAVerdict(t *testing.T) {
	needFullSandbox(t)
	t.Parallel()
	for _, c := range []struct {
		name, lifecycle, outcome string
		reach                    func(jobBox) (id string, awaitDeath func())
	}{
		{"queued", "queued", "process_error", func(b jobBox) (string, func()) {
			b.env = append(b.env, "BELAY_MAX_RUNNING_JOBS=1")
			b.mock.Append(hang)
			first := b.job("start", "--profile", "research_readonly", "first")
			return b.job("start", "second"), func() { b.job("cancel", first) }
		}},
		{"starting", "starting", "process_error", func(b jobBox) (string, func()) {
			opened := b.gate()
			b.write("../mcp.json", `{"mcpServers": {"mute": {"command": "sh", "args": ["-c", "exec sleep 3000 3>fifo"]}}}`)
			return b.job("start", "--mcp-config", "../mcp.json", "go"), opened()
		}},
		{"running", "running", "process_error", func(b jobBox) (string, func()) {
			opened := b.gate()
			b.mock.Append(calls(bash(holdsFifo)))
			return b.job("start", "go"), opened()
		}},
		{"checking", "running", "process_error", func(b jobBox) (string, func()) {
			opened := b.gate()
			b.mock.Append(done)
			return b.job("start", "--verify", holdsFifo, "go"), opened()
		}},
		{"canceling", "canceling", "canceled", func(b jobBox) (string, func()) {
			b.mock.Append(hang)
			id := b.job("start", "go")
			b.awaitLine(id, "input")
			b.signal(id, syscall.SIGSTOP)
			cancel := b.command(binary, "job", "cancel", "--grace", "5m", id)
			b.must(cancel.Start())
			for b.status(id).get("lifecycle") != "canceling" { // each look is a process, which is pause enough
				b.must(b.Context().Err())
			}
			return id, func() { b.must(cancel.Wait()) }
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newJobBox(t)
			id, awaitDeath := c.reach(b)
			b.status(id).want("lifecycle", c.lifecycle)
			b.signal(id, syscall.SIGKILL)
			b.verdict(id).want("outcome", c.outcome, "isError", "true")
			awaitDeath()
		})
	}
}

func TestAJobWhosePidWasReusedIsOrphanedAndTheStrangerIsSpared(t *testing.T) {
	b := newJobBox(t, hang)
	id := b.job("start", "go")
	b.awaitLine(id, "input")
	pid := b.pid(b.status(id).get("runner.pid"))
	// The test itself plays the process that has been given the pid.
	_, err := store.With(t.Context(), filepath.Join(b.home, ".belay"), func(db *store.DB) (any, error) {
		return nil, db.UpdateJob(t.Context(), id, func(record []byte) (store.Job, error) {
			return store.Job{ID: id, Lifecycle: "running", Record: bytes.Replace(record, fmt.Appendf(nil, `"pid":%d`, pid), fmt.Appendf(nil, `"pid":%d`, os.Getpid()), 1)}, nil
		})
	})
	b.must(errors.Join(err, syscall.Kill(pid, syscall.SIGKILL)))
	b.verdict(id).want("outcome", "orphaned", "exitCode", "1")
	b.contains(b.job("cancel", "--grace", "0", id), "orphaned")
}

func TestTwentyStartsAtOnceLoseAndDoubleNothing(t *testing.T) {
	const n = 20
	b := newJobBox(t, slices.Repeat([]llmtest.Step{done}, n)...)
	ids := make([]string, n)
	var starts sync.WaitGroup
	for i := range ids {
		starts.Go(func() { ids[i] = b.job("start", "--profile", "research_readonly", fmt.Sprint("task ", i, ".")) })
	}
	starts.Wait()
	// Nothing asks after the jobs until the queue has emptied by itself.
	_, err := b.mock.Wait(t.Context(), n)
	b.must(err)
	var jobs []struct {
		ID       string `json:"job_id"`
		Outcome  string
		Started  time.Time `json:"started_at"`
		Finished time.Time `json:"finished_at"`
	}
	b.must(json.Unmarshal([]byte(b.job("list", "--json", "--active")), &jobs))
	for _, j := range jobs {
		b.verdict(j.ID)
	}
	b.must(json.Unmarshal([]byte(b.job("list", "--json", "-n", "0")), &jobs))
	var listed, prompts []string
	for _, j := range jobs {
		running := 0
		for _, other := range jobs {
			if !other.Started.After(j.Started) && other.Finished.After(j.Started) {
				running++
			}
		}
		if listed = append(listed, j.ID); j.Outcome != "success_unverified" || running > 3 {
			t.Errorf("%s ended %q, and began as one of %d", j.ID, j.Outcome, running)
		}
	}
	for _, request := range b.mock.Requests() {
		prompts = append(prompts, request.Messages[0].Text)
	}
	distinct := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	if !slices.Equal(distinct(ids), distinct(listed)) || len(listed) != n || len(prompts) != n || len(distinct(prompts)) != n {
		t.Errorf("started %q, listed %q, and ran %q", ids, listed, prompts)
	}
}

func TestAQueuedJobStartsWhenTheRunnerAheadOfItDies(t *testing.T) {
	b := newJobBox(t, hang, done)
	b.env = append(b.env, "BELAY_MAX_RUNNING_JOBS=1")
	first, second := b.job("start", "--profile", "research_readonly", "first"), b.job("start", "second")
	_, err := b.mock.Wait(t.Context(), 1)
	b.must(err)
	b.signal(first, syscall.SIGKILL)
	_, err = b.mock.Wait(t.Context(), 2)
	b.must(err)
	b.verdict(second).want("outcome", "success_unverified")
}

func TestAJobThatPrintsWithoutEndHasABoundedLogAndADeadline(t *testing.T) {
	b := newJobBox(t, calls(bash("yes"), bash("tr '\\0' x </dev/zero")),
		llmtest.Step{Text: "Done.", Thinking: strings.Repeat("Hmm. ", 1000)}, hang)
	b.write("../home/.belay/config.json", `{"jobs": {"maxLogBytes": 4096}}`)
	id := b.job("start", "--expect-artifact", ".", "--tool-timeout", "200ms", "go")
	b.verdict(id).want("outcome", "verified_success")
	log := b.job("logs", id, "--stream", "events")
	if b.contains(log, `"log_full"`); len(log) > 8192 {
		t.Errorf("the log has %d bytes", len(log))
	}
	b.verdict(b.job("start", "--max-duration", "200ms", "go")).want("outcome", "timed_out", "exitCode", "3")
}

// eventually polls what sends no event.
func (b jobBox) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); <-time.After(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s", what)
		}
	}
}
