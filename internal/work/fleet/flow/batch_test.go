package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/work/fleet"
)

// forgetful is a Temporal that no longer has a batch's first page. The second has had some of the slots.
type forgetful struct {
	client.Client
	slots      int
	terminated bool
}

func (f *forgetful) GetWorkflow(_ context.Context, id, _ string) client.WorkflowRun {
	return pageRun{forgotten: id == "b.page-1"}
}

func (f *forgetful) QueryWorkflow(_ context.Context, _, _, name string, _ ...any) (converter.EncodedValue, error) {
	if name == slotsChannel {
		return answer(fmt.Sprint(f.slots)), nil
	}
	return answer("[]"), nil
}

func (f *forgetful) TerminateWorkflow(context.Context, string, string, string, ...any) error {
	f.terminated = true
	return nil
}

type answer string

func (a answer) HasValue() bool  { return true }
func (a answer) Get(v any) error { return json.Unmarshal([]byte(a), v) }

type pageRun struct {
	client.WorkflowRun
	forgotten bool
}

func (r pageRun) Get(ctx context.Context, rows any) error {
	if r.forgotten {
		return serviceerror.NewNotFound("no such workflow")
	}
	sleep.For(ctx, time.Minute)
	return answer(`[{"job_id": "50", "outcome": "verified_success"}]`).Get(rows)
}

func TestABatchGoesOnOnceItsFirstPageIsPastRetention(t *testing.T) {
	for slots, want := range map[int]event.Outcome{4: event.VerifiedSuccess, 3: event.ProcessError} {
		synctest.Test(t, func(t *testing.T) {
			run := fleet.Run{ID: "b", Concurrency: 4, Seen: []fleet.Row{{ID: "0", Outcome: event.VerifiedSuccess}, {ID: "1"}}}
			for i := range pageJobs + 1 {
				run.Requests = append(run.Requests, fleet.Request{ID: fmt.Sprint(i)})
			}
			server := &forgetful{slots: slots}
			rows, err := NewBatch(server, run).Follow(t.Context(), func([]fleet.Row, bool) {})
			if err != nil || len(rows) != pageJobs+1 || rows[0].Outcome != event.VerifiedSuccess || rows[1].Outcome != event.ProcessError {
				t.Fatalf("%v: %+v", err, rows)
			}
			// A page that went with one of its slots leaves the next waiting for ever.
			if rows[pageJobs].Outcome != want || server.terminated != (slots < 4) {
				t.Errorf("with %d slots the last job is %s, and terminated is %t", slots, rows[pageJobs].Outcome, server.terminated)
			}
		})
	}
}
