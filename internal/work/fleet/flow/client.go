package flow

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/work/fleet"
	"github.com/belay/belay/internal/work/job"
)

const (
	callLimit  = 10 * time.Second
	retryPause = 250 * time.Millisecond
	lookEvery  = 500 * time.Millisecond
)

func query(ctx context.Context, c client.Client, id string, answer any, name string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	value, err := c.QueryWorkflow(ctx, id, "", name, args...)
	if err != nil || !value.HasValue() {
		return err
	}
	return value.Get(answer)
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// begin starts a workflow, unless Temporal has or remembers one with that id.
func begin(ctx context.Context, c client.Client, queue, id, workflow string, input any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	options := client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE}
	if _, err := c.ExecuteWorkflow(ctx, options, workflow, input); err != nil {
		return fault.New("fleet_unreachable", "Temporal did not take %s: %w; submitting it again does no harm", id, err)
	}
	return nil
}

// await waits for a workflow through any outage. Its error is for one that will never have a result.
func await(ctx context.Context, c client.Client, id string, result any) error {
	for {
		err := c.GetWorkflow(ctx, id, "").Get(ctx, result)
		if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); err == nil || ended || notFound(err) {
			return err
		}
		if !sleep.For(ctx, time.Second) {
			return context.Cause(ctx)
		}
	}
}

// Submit puts a job on a queue. Doing that twice makes one job.
//
// Everyone in a namespace shares its ids, so it refuses one under which other work was submitted: that
// job's verdict would pass for this one's.
func Submit(ctx context.Context, c client.Client, queue string, r fleet.Request) error {
	if err := begin(ctx, c, queue, r.ID, jobWorkflow, r); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	history := c.GetWorkflowHistory(ctx, r.ID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return nil
	}
	started, err := history.Next()
	if err != nil {
		return fault.New("fleet_unreachable", "Temporal did not confirm %s: %w; submit it again with --job-id %[1]s, which does no harm", r.ID, err)
	}
	var first fleet.Request
	err = converter.GetDefaultDataConverter().FromPayloads(started.GetWorkflowExecutionStartedEventAttributes().GetInput(), &first)
	if err != nil || first.Repository != r.Repository || first.Digest() != r.Digest() {
		return r.Taken()
	}
	return nil
}

// Follow returns a submitted job, which can be watched and steered until ctx ends.
func Follow(ctx context.Context, c client.Client, id string) job.Remote {
	r := &remote{client: c, id: id, ended: make(chan struct{})}
	go func() {
		if err := await(ctx, c, id, &r.last); ctx.Err() != nil {
			return
		} else if err != nil || r.last.Result == nil {
			r.last = r.last.Ended(id, event.ProcessError, "job_lost", "Temporal has no result for the job: it was terminated, or is past the namespace's retention; any work is at "+fleet.Ref(id))
		}
		close(r.ended)
	}()
	return r
}

type remote struct {
	client client.Client
	id     string
	ended  chan struct{}
	last   fleet.Report // once it has ended
}

func (r *remote) Look(ctx context.Context) (job.Progress, error) {
	report, err := r.report(ctx)
	return job.Progress{
		Worker: report.Worker, Attempt: report.Attempt, Base: report.Base, Commit: report.Commit, Ignored: report.Ignored,
		Log: report.Log, Result: report.Result,
	}, err
}

func (r *remote) report(ctx context.Context) (report fleet.Report, err error) {
	select {
	case <-r.ended:
		return r.last, nil
	case <-time.After(lookEvery):
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	state, err := r.client.DescribeWorkflow(ctx, r.id, "")
	if err != nil {
		return report, err
	}
	for _, pending := range state.RawResponse.GetPendingActivities() {
		if details := pending.GetHeartbeatDetails(); details != nil {
			err = converter.GetDefaultDataConverter().FromPayloads(details, &report)
		}
	}
	report.Result = nil // only the workflow's own counts
	return report, err
}

// call treats a job that has ended as having been told.
func call(ctx context.Context, tell func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if err := tell(ctx); !notFound(err) {
		return err
	}
	return nil
}

func (r *remote) Send(ctx context.Context, n int, text string) error {
	return r.signal(ctx, fleet.Turn{N: n, Text: text})
}

func (r *remote) Close(ctx context.Context, n int) error {
	return r.signal(ctx, fleet.Turn{N: n, Close: true})
}

func (r *remote) signal(ctx context.Context, turn fleet.Turn) error {
	return call(ctx, func(ctx context.Context) error { return r.client.SignalWorkflow(ctx, r.id, "", turnChannel, turn) })
}

func (r *remote) Cancel(ctx context.Context) error {
	return call(ctx, func(ctx context.Context) error { return r.client.CancelWorkflow(ctx, r.id, "") })
}
