//go:build unix

// Package bench measures the built binary against a loopback provider, so that every figure is
// Belay's own cost. Run it with: go test ./bench -bench . -benchtime 5x
package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/llmtest"
)

// tiny keeps compaction out of the figures.
var tiny = llm.Usage{Input: 100, Output: 10}

func build(b *testing.B) (binary string) {
	binary = filepath.Join(b.TempDir(), "belay")
	cmd := exec.Command("go", "build", "-o", binary, "../cmd/belay")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

func BenchmarkExec(b *testing.B) {
	binary := build(b)
	for _, w := range []workload{
		{name: "text"},
		{name: "read100", turns: 100, call: read},
		{name: "read1000", turns: 1000, call: read},
		{name: "shell100", turns: 100, call: echo},
	} {
		b.Run(w.name, func(b *testing.B) { w.measure(b, binary) })
	}
}

type workload struct {
	name  string
	turns int
	call  func(b *testing.B, dir string, turn int) llmtest.Call
}

func read(b *testing.B, dir string, turn int) llmtest.Call {
	name := fmt.Sprintf("f%d.txt", turn)
	if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat(fmt.Sprintf("%063d\n", turn), 64)), 0o600); err != nil {
		b.Fatal(err)
	}
	return llmtest.Call{Name: "read_file", Input: fmt.Sprintf(`{"path":%q}`, name)}
}

func echo(_ *testing.B, _ string, turn int) llmtest.Call {
	return llmtest.Call{Name: "bash", Input: fmt.Sprintf(`{"command":"echo %d"}`, turn)}
}

func (w workload) measure(b *testing.B, binary string) {
	dir, home := b.TempDir(), b.TempDir()
	var steps []llmtest.Step
	for turn := range w.turns {
		steps = append(steps, llmtest.Step{Calls: []llmtest.Call{w.call(b, dir, turn)}, Usage: tiny})
	}
	steps = append(steps, llmtest.Step{Text: "done", Usage: tiny})

	figures := map[string][]float64{}
	add := func(unit string, value float64) { figures[unit] = append(figures[unit], value) }
	for b.Loop() {
		mock := llmtest.Start(steps...)
		mock.SkipChecks()
		cmd := exec.Command(binary, "exec", "--provider", "anthropic", "--base-url", mock.URL, "--output-format", "json", "Do the task.")
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_API_KEY=dummy"}
		started := time.Now()
		out, err := cmd.Output()
		mock.Close()
		var result struct{ Turns int }
		if err != nil || json.Unmarshal(out, &result) != nil || result.Turns != len(steps) {
			b.Fatalf("%v: %s", err, out)
		}

		requests := mock.Requests()
		add("start-ms", milliseconds(requests[0].Arrived.Sub(started)))
		add("first-request-B", float64(requests[0].Size))
		add("cpu-ms", milliseconds(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()))
		add("peak-MB", peakMegabytes(cmd.ProcessState))
		for i, next := range requests[1:] {
			add("gap-ms", milliseconds(next.Arrived.Sub(requests[i].Finished)))
		}
	}
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// peakMegabytes is an upper bound: a child's high-water mark starts at its parent's.
func peakMegabytes(state *os.ProcessState) float64 {
	usage, _ := state.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / (1 << 20)
	}
	return float64(usage.Maxrss) / (1 << 10)
}
