package headless

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/belay/belay/internal/daemon"
	"github.com/belay/belay/internal/daemon/hub"
	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/sys/text"
)

// narrateLimit is how long a stalled output may hold up the daemon's exit.
const narrateLimit = 2 * time.Second

// Narrate prints a line for each of a daemon's events that an operator would care about, until stop is
// called. The lines go to service logs, so they hold nothing that was said.
func Narrate(events *hub.Hub, out io.Writer) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for batch, err := events.Read(ctx, 0); err == nil; batch, err = events.Read(ctx, batch.Cursor) {
			for _, e := range batch.Envelopes {
				if line := narration(e.Event); line != "" {
					fmt.Fprintln(out, time.Now().Format(time.TimeOnly), e.SessionID, text.Line(line, 400))
				}
			}
		}
	}()
	return func() {
		cancel()
		select {
		case <-done:
		case <-time.After(narrateLimit):
		}
	}
}

func narration(encoded []byte) string {
	var n daemon.Notice
	_ = json.Unmarshal(encoded, &n) // any event has a type
	switch n.Type {
	case "turn_queued":
		return "a message for " + n.Agent
	case "approval_requested":
		return fmt.Sprintf("%s waits for approval as %s: %s", n.Approval.Tool, n.Approval.ID, strings.Join(n.Approval.Scopes, ", "))
	case "approval_settled":
		return fmt.Sprintf("%s: %s", n.Approval.ID, n.Answer)
	case "denial", "result":
		switch e, _ := event.Decode(encoded); e := e.(type) {
		case *event.Denial:
			return fmt.Sprintf("refused %s: %s", cmp.Or(policy.CommandScope(e.Command), e.Tool), e.Remedy)
		case *event.Result:
			if e.Error != nil && e.Receipt.Outcome != event.Blocked {
				return fmt.Sprintf("%s: %s", e.Receipt.Outcome, e.Error.Message)
			}
			return string(e.Receipt.Outcome)
		}
	}
	return ""
}
