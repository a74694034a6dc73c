package flow

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/work/fleet"
)

// lease implements [fleet.Lease]. It sends its own heartbeats because the SDK's do not say whether they
// arrived, and end the activity at the first that does not.
type lease struct {
	client  client.Client
	info    activity.Info
	stop    context.CancelCauseFunc
	changed chan struct{}

	sending sync.Mutex // so that no heartbeat overtakes a later one
	heard   time.Time  // when one last arrived

	mu     sync.Mutex
	report fleet.Report
}

func (l *lease) Note(report fleet.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report = report
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *lease) Confirm(ctx context.Context, report fleet.Report) error {
	for l.Note(report); ; {
		if err := l.beat(ctx); err == nil || errors.Is(err, fleet.ErrLost) {
			return err
		}
		if !sleep.For(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// keep beats at most once a second while there is news, and otherwise often enough to hear of a cancel.
func (l *lease) keep(ctx context.Context) {
	quiet := min(l.info.HeartbeatTimeout/4, 3*time.Second)
	for sleep.For(ctx, min(quiet, time.Second)) && !errors.Is(l.beat(ctx), fleet.ErrLost) {
		select {
		case <-l.changed:
		case <-time.After(quiet - time.Second):
		case <-ctx.Done():
		}
	}
}

func (l *lease) beat(ctx context.Context) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	report := l.report
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, min(callLimit, l.info.HeartbeatTimeout))
	defer cancel()
	err := l.client.RecordActivityHeartbeat(ctx, l.info.TaskToken, report)
	_, superseded := errors.AsType[*serviceerror.NotFound](err)
	switch {
	case temporal.IsCanceledError(err):
		l.stop(fleet.ErrCanceled)
	case superseded || err != nil && time.Since(l.heard) > l.info.HeartbeatTimeout:
		l.stop(fleet.ErrLost) // another worker may have the job by now
		return fleet.ErrLost
	case err != nil:
		return err
	}
	l.heard = time.Now()
	return nil
}

func (l *lease) Turn(ctx context.Context, n int) (turn *fleet.Turn, err error) {
	err = query(ctx, l.client, l.info.WorkflowExecution.ID, &turn, turnChannel, n)
	return turn, err
}
