package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/llmtest"
	"github.com/belay/belay/internal/sys/text"
)

const (
	turns       = 100
	runTimeout  = 90 * time.Second
	sampleEvery = 10 * time.Millisecond
)

// The figures. Those of reads and of commands come in the same order.
const (
	start = iota
	firstRequest
	readGap
	readResident
	readPrivate
	shellGap
	shellResident
	shellPrivate
	figureCount
)

func figureTitles() [figureCount]string {
	return [...]string{
		start: "Start to first request, ms", firstRequest: "First request, bytes",
		readGap: "Gap for a read turn, ms", readResident: "Peak memory, 100 reads, MB", readPrivate: "  not the program's file",
		shellGap: "Gap for a shell turn, ms", shellResident: "Peak memory, 100 shell turns, MB", shellPrivate: "  not the program's file",
	}
}

// figures has each figure's value in each run.
type figures [figureCount][]float64

func measure(a agent, tools string, runs int) (f figures, err error) {
	root, err := os.MkdirTemp("", "peers-")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(root)
	if err := uncache(a.binary); err != nil {
		return f, err
	}
	b := box{agent: a, root: root, tools: tools}
	if _, err := b.run(nil); err != nil { // an agent's first run sets up its home
		return f, err
	}
	add := func(first int, values ...float64) {
		for i, value := range values {
			f[first+i] = append(f[first+i], value)
		}
	}
	for range runs {
		r, err := b.run(nil)
		if err != nil {
			return f, err
		}
		add(start, milliseconds(r.requests[0].Arrived.Sub(r.started)), float64(r.requests[0].Size))
	}

	var reads, commands []llmtest.Call
	for turn := range turns {
		path := filepath.Join(root, "repo", fmt.Sprint("file", turn, ".txt"))
		err = errors.Join(err, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("%-63s\n", mark(turn)), 64)), 0o600))
		reads, commands = append(reads, a.read.call(path)), append(commands, a.shell.call(fmt.Sprintf("echo $((%d + %d))", firstMark, turn)))
	}
	if err := errors.Join(err, b.commit()); err != nil {
		return f, err
	}
	for range runs {
		for first, calls := range map[int][]llmtest.Call{readGap: reads, shellGap: commands} {
			r, err := b.run(calls)
			if err != nil {
				return f, err
			}
			add(first, r.medianGap(), r.peak.resident, r.peak.private)
		}
	}
	return f, nil
}

// uncache has the first run read a program from disk, as after a restart. The kernel caches a file that was just
// linked or copied in larger pieces, and counts all of a piece as resident, which adds several megabytes at random.
func uncache(program string) error {
	f, err := os.Open(program)
	if err != nil {
		return err
	}
	defer f.Close()
	return errors.Join(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
}

const firstMark = 7_000_000_000

// mark is what a turn's call must bring back. The call itself does not hold it.
func mark(turn int) string { return fmt.Sprint(firstMark + turn) }

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(10*time.Microsecond).Microseconds()) / 1000
}

// box is a home and a repository for one agent.
type box struct {
	agent
	root  string
	tools string // a folder with Node and ripgrep
}

func (b box) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = filepath.Join(b.root, "repo"), time.Second
	cmd.Env = []string{
		"HOME=" + filepath.Join(b.root, "home"), "TMPDIR=" + filepath.Join(b.root, "tmp"), "PATH=" + b.tools + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=dumb", "DO_NOT_TRACK=1", "ANTHROPIC_API_KEY=dummy",
	}
	return cmd
}

func (b box) commit() error {
	const script = "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.invalid commit -q --allow-empty -m files"
	if out, err := b.command(context.Background(), "/bin/sh", "-c", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// prepare makes the folders, and writes the agent's settings.
func (b box) prepare(fill *strings.Replacer) (err error) {
	_, missing := os.Stat(filepath.Join(b.root, "repo"))
	for _, folder := range []string{"home", "repo", "tmp"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(b.root, folder), 0o700))
	}
	for name, content := range b.files {
		path := filepath.Join(b.root, "home", name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(fill.Replace(content)), 0o600))
	}
	if missing != nil {
		err = errors.Join(err, b.commit())
	}
	return err
}

// result is one run of an agent.
type result struct {
	started  time.Time
	requests []llmtest.Request // that offered tools, which one for a title does not
	peak     memory
}

// run has the agent make each call in a turn of its own, and fails unless the last one's result comes back.
func (b box) run(calls []llmtest.Call) (r result, err error) {
	mock := llmtest.Start()
	defer mock.Close()
	mock.AcceptAll()
	usage := llm.Usage{Input: 100, Output: 10} // so small that no agent compacts
	for _, call := range calls {
		mock.Append(llmtest.Step{Calls: []llmtest.Call{call}, Usage: usage})
	}
	mock.Append(llmtest.Step{Text: "Done.", Usage: usage})
	fill := strings.NewReplacer("$URL", mock.URL)
	if err := b.prepare(fill); err != nil {
		return r, err
	}

	ctx, cancel := context.WithTimeout(context.Background(), runTimeout)
	defer cancel()
	var output bytes.Buffer
	cmd := b.command(ctx, b.binary, append(strings.Fields(fill.Replace(b.args)), "Do the task.")...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, strings.Fields(fill.Replace(b.env))...), &output, &output
	r.started = time.Now()
	r.peak, err = sampleWhile(cmd.Run)
	endLeftovers()

	r.requests = slices.DeleteFunc(mock.Requests(), func(q llmtest.Request) bool { return len(q.Tools) == 0 })
	if n := len(calls); err == nil && (len(r.requests) != n+1 || n > 0 && !bytes.Contains(r.requests[n].Body, []byte(mark(n-1)))) {
		err = errors.New("it did not do the work")
	}
	if err != nil {
		return r, fmt.Errorf("%w: %s", err, text.Tail(output.String(), 600))
	}
	return r, nil
}

// sampleWhile returns the most memory that it sees the agent hold while run runs.
func sampleWhile(run func() error) (peak memory, err error) {
	done := make(chan error)
	go func() { done <- run() }()
	for tick := time.Tick(sampleEvery); ; {
		select {
		case err := <-done:
			return peak, err
		case <-tick:
			now := agentMemory()
			peak = memory{max(peak.resident, now.resident), max(peak.private, now.private)}
		}
	}
}

// medianGap returns the usual time from a reply to the headers of the next request, in milliseconds.
func (r result) medianGap() float64 {
	var gaps []float64
	for i, next := range r.requests[1:] {
		gaps = append(gaps, milliseconds(next.Arrived.Sub(r.requests[i].Finished)))
	}
	return median(gaps)
}
