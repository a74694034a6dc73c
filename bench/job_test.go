//go:build linux

package bench

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/belay/belay/internal/llm/llmtest"
)

func BenchmarkJob(b *testing.B) {
	binary := build(b)
	for _, c := range []struct {
		name    string
		measure func(project) map[string]float64
		history int
	}{
		{"wait", project.waitForTheEnd, 0},
		{"memory", project.holdWaitingJobs, 0},
		{"list100", project.list, 100},
		{"list10000", project.list, 10_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := project{B: b, binary: binary, dir: b.TempDir(), home: b.TempDir(), mock: llmtest.Start()}
			defer p.mock.Close()
			p.remember(c.history)
			figures := map[string][]float64{}
			for b.Loop() {
				for unit, value := range c.measure(p) {
					figures[unit] = append(figures[unit], value)
				}
			}
			for unit, values := range figures {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}

// project is a folder with a home and a provider of its own.
type project struct {
	*testing.B
	binary, dir, home string
	mock              *llmtest.Server
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.binary, args...)
	cmd.Dir, cmd.Stderr = p.dir, os.Stderr
	cmd.Env = []string{
		"HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_API_KEY=dummy",
		"BELAY_PROVIDER=anthropic", "BELAY_BASE_URL=" + p.mock.URL, "BELAY_MAX_RUNNING_JOBS=1",
	}
	return cmd
}

func (p project) job(args ...string) string {
	p.Helper()
	out, err := p.command(append([]string{"job"}, args...)...).Output()
	p.must(err)
	return strings.TrimSpace(string(out))
}

// remember runs one job, and copies its record until there are n.
func (p project) remember(n int) {
	p.mock.Append(llmtest.Step{Text: "done"})
	p.job("wait", "--json", p.job("start", "Do the task."))
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(p.home, ".belay", "belay.db"))
	p.must(err)
	_, err = db.Exec(`WITH RECURSIVE copies (n) AS (SELECT 2 WHERE 2 <= ?1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?1)
		INSERT INTO jobs SELECT NULL, id || n, project, session || n, cwd, writes, lifecycle, slot, keep, created, finished, replace(record, id, id || n)
		FROM jobs, copies`, n)
	p.must(errors.Join(err, db.Close()))
}

func (p project) list() map[string]float64 {
	started := time.Now()
	if listed := p.job("list"); strings.Count(listed, "\n") != 20 {
		p.Fatal(listed)
	}
	return map[string]float64{"list-ms": milliseconds(time.Since(started))}
}

// waitForTheEnd times from the provider's last reply to the answer of a wait over MCP, and so includes
// all that the runner does to finish.
func (p project) waitForTheEnd() map[string]float64 {
	p.mock.Append(llmtest.Step{Text: "ready"}, llmtest.Step{Text: "done"})
	started := time.Now()
	id := p.job("start", "--session-mode", "session", "Get ready.")
	figures := map[string]float64{"start-ms": milliseconds(time.Since(started))}

	server := p.command("mcp", "serve")
	in, err := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	p.must(errors.Join(err, outErr, server.Start()))
	lines := bufio.NewReader(out)
	read := func(part string) {
		for line := ""; !strings.Contains(line, part); {
			line, err = lines.ReadString('\n')
			p.must(err)
		}
	}
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	read("serverInfo")
	fmt.Fprintf(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"belay_wait","arguments":{"job_id":%q},"_meta":{"progressToken":1}}}`+"\n", id)
	read("notifications/progress")

	fmt.Fprintf(in, `{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"belay_send","arguments":{"job_id":%q,"text":"Finish.","close":true}}}`+"\n", id)
	read("success_unverified")
	returned, requests := time.Now(), p.mock.Requests()
	figures["wait-ms"] = milliseconds(returned.Sub(requests[len(requests)-1].Finished))
	p.must(errors.Join(in.Close(), server.Wait()))
	return figures
}

// holdWaitingJobs weighs a job that waits for its provider, and one that is queued behind it.
func (p project) holdWaitingJobs() map[string]float64 {
	p.mock.Append(llmtest.Step{Hang: true})
	next := len(p.mock.Requests()) + 1
	running, queued := p.job("start", "Wait."), p.job("start", "--profile", "research_readonly", "Queue.")
	_, err := p.mock.Wait(p.Context(), next)
	p.must(err)
	time.Sleep(3 * time.Second) // of polling, which is what might grow
	figures := map[string]float64{"running-MB": p.peak(running), "queued-MB": p.peak(queued)}
	p.job("cancel", queued)
	p.job("cancel", running)
	return figures
}

func (p project) peak(id string) float64 {
	var j struct{ Runner struct{ PID int } }
	p.must(json.Unmarshal([]byte(p.job("result", "--json", id)), &j))
	return megabytes(j.Runner.PID, "VmHWM")
}
