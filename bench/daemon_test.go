//go:build linux

package bench

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	sessions = 500
	deltas   = 200 // in each reply, 20 a second
)

// chorus is a provider that starts no reply until every session is waiting for one.
func chorus() *httptest.Server {
	var arrived sync.WaitGroup
	arrived.Add(sessions)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived.Done()
		arrived.Wait()
		w.Header().Set("Content-Type", "text/event-stream")
		for i := range deltas {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"%d "}}]}`+"\n\n", i)
			w.(http.Flusher).Flush()
			time.Sleep(50 * time.Millisecond)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
}

func BenchmarkDaemon(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		provider, home := chorus(), b.TempDir()
		cmd := exec.Command(binary, "serve", "--api-port", "0", "--no-events", "--provider", "openai-compatible", "--model", "m", "--base-url", provider.URL)
		cmd.Dir, cmd.Env = b.TempDir(), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		out, err := cmd.StdoutPipe()
		if err := cmp.Or(err, cmd.Start()); err != nil {
			b.Fatal(err)
		}
		var base string
		for lines := bufio.NewScanner(out); base == "" && lines.Scan(); {
			_, _ = fmt.Sscanf(lines.Text(), "The API is at %s", &base)
		}
		token, _ := os.ReadFile(filepath.Join(home, ".belay", "gateway-token"))
		b.ReportMetric(megabytes(cmd.Process.Pid, "VmRSS"), "before-MB")
		streamAll(b, strings.TrimSuffix(base, ","), http.Header{"Authorization": {"Bearer " + strings.TrimSpace(string(token))}})
		b.ReportMetric(megabytes(cmd.Process.Pid, "VmHWM"), "peak-MB")

		time.Sleep(3 * time.Second)
		b.ReportMetric(megabytes(cmd.Process.Pid, "VmRSS"), "after-MB")
		before := cpuOf(cmd)
		time.Sleep(3 * time.Second)
		b.ReportMetric(milliseconds(cpuOf(cmd)-before)/3, "idle-cpu-ms/s")
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		provider.Close()
	}
}

// streamAll fails if any event is lost or out of order.
func streamAll(b *testing.B, base string, header http.Header) {
	conn, _, err := websocket.Dial(b.Context(), base+"/events", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // the connection owns it
	if err != nil {
		b.Fatal(err)
	}
	defer conn.CloseNow() //nolint:errcheck // the daemon is about to be killed
	go func() {
		for i := range sessions {
			req, _ := http.NewRequest(http.MethodPost, fmt.Sprintf("%s/sessions/s%d/messages", base, i), strings.NewReader(`{"text":"count"}`))
			req.Header = header
			if resp, err := http.DefaultClient.Do(req); err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusAccepted {
				b.Errorf("session %d: %v, %v", i, resp, err)
			}
		}
	}()
	var last int64
	heard := map[string]int{}
	for ended := 0; ended < sessions; {
		var e struct {
			SessionID string
			Seq       int64
			Event     struct {
				Type, Text string
				Error      json.RawMessage
			}
		}
		if err := wsjson.Read(b.Context(), conn, &e); err != nil || last != 0 && e.Seq != last+1 {
			b.Fatalf("after event %d came %+v, %v", last, e, err)
		}
		switch last = e.Seq; {
		case e.Event.Type == "text_delta" && e.Event.Text == fmt.Sprint(heard[e.SessionID], " "):
			heard[e.SessionID]++
		case e.Event.Type == "result" && heard[e.SessionID] != deltas:
			b.Fatalf("%s ended after %d deltas in order: %s", e.SessionID, heard[e.SessionID], e.Event.Error)
		case e.Event.Type == "result":
			ended++
		}
	}
}

// megabytes reads a field of a process's status.
func megabytes(pid int, field string) (kB float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(value, &kB)
	return kB / 1024
}
