//go:build unix

package drive

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/work/graph"
)

// mortal is a store that kills its process when left runs out. It counts the moments just before
// and just after each write, so that every intent is met without its effect, and every effect without its record.
type mortal struct {
	*bench
	left int
}

func (m *mortal) SaveGraph(ctx context.Context, project, id string, record []byte) error {
	m.tick()
	defer m.tick()
	return m.bench.SaveGraph(ctx, project, id, record)
}

func (m *mortal) tick() {
	if m.left--; m.left < 0 {
		m.must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	}
}

// saga gives the bench its workers: a and b conflict, and c depends on a.
func (b *bench) saga() graph.Request {
	r := request("g", b.changeset("a", "shared"), b.changeset("b", "shared"), b.changeset("c", "c", "a"))
	for id := range b.scripts {
		b.scripts[id] += "; git rev-parse HEAD >>~/commits"
	}
	b.scripts["a-resolve"], b.scripts["b-resolve"] = "echo both >shared", "echo both >shared"
	return r
}

// step takes the next step that the graph names, and reports whether there was one.
func (b *bench) step() bool {
	s, err := b.Get(b.Context(), "g")
	if b.must(err); len(s.Valid) > 0 {
		b.do(s.Valid[0].String() + ": keep both")
	}
	return len(s.Valid) > 0
}

func TestAKillAtAnyTransitionLosesNoCommitAndRepeatsNoMerge(t *testing.T) {
	if left, root, ok := strings.Cut(os.Getenv("GRAPH_VICTIM"), " "); ok {
		m := &mortal{bench: benchAt(t, root)}
		m.left, _ = strconv.Atoi(left)
		m.Store = m
		m.saga()
		m.step()
		return
	}
	b := newBench(t)
	_, err := b.Create(t.Context(), b.saga(), "")
	b.must(err)
	saved := t.TempDir()
	kills := 0
	// Each step is tried from the same files, with the kill one moment later, until it survives.
	for s, _ := b.Get(t.Context(), "g"); !s.Released; s, _ = b.Get(t.Context(), "g") {
		b.sh("rm -rf " + saved + "; cp -Rp ~ " + saved)
		for left := 0; b.killed(left); left++ {
			kills++
			b.checkRecovery(fmt.Sprint(s.Valid[0], " at ", left), kills%12 == 0)
			b.sh("cd /; rm -rf ~; cp -Rp " + saved + " ~")
		}
	}
	b.checkHistory("no kill", true)
	t.Logf("%d kills", kills)
}

// killed takes a step in a process of its own, and reports whether that was killed.
func (b *bench) killed(left int) bool {
	cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^"+b.Name()+"$")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", fmt.Sprintf("GRAPH_VICTIM=%d %s", left, b.root)}
	// What the victim started dies with it, as its sandbox's processes would.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.CombinedOutput()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // there may be nothing left
	if err != nil && cmd.ProcessState.ExitCode() != -1 {
		b.Fatalf("%v: %s", err, out)
	}
	return err != nil
}

// checkRecovery recovers, and takes the step that this names or else all the steps to the end.
func (b *bench) checkRecovery(when string, toTheEnd bool) {
	const traces = "cat ~/prompted 2>&1 || true; git cat-file --batch-all-objects --batch-check | grep commit"
	before := b.sh(traces)
	found, err := b.Recover(b.Context(), "g")
	if b.must(err); b.sh(traces) != before {
		b.Fatalf("%s: the recovery prompted or merged", when)
	}
	for _, id := range found[0].In(graph.Staged) {
		b.sh("git merge-base --is-ancestor " + found[0].Task(id).Commit + " " + found[0].Tip)
	}
	for steps := 0; b.step() && toTheEnd; steps++ {
		if steps == 20 {
			b.Fatalf("%s: the next steps lead nowhere", when)
		}
	}
	b.checkHistory(when, toTheEnd)
}

func (b *bench) checkHistory(when string, ended bool) {
	if got := b.sh("git log --all --merges --format=%s | sort | uniq -d; touch ~/commits; git rev-list --stdin --not --all <~/commits"); got != "" {
		b.Fatalf("%s: these are merged twice, or lost: %s", when, got)
	}
	if ended {
		b.is(b.sh("git log --no-merges --format=%s | sort; git status --short; git rev-list --merges --all --not HEAD"), "a\nb\nc\none")
	}
}
