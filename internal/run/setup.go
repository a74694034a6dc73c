package run

import (
	"context"

	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
)

// setUp runs the person's own command, before the model and so before the first snapshot.
func (r *run) setUp(ctx context.Context) error {
	if r.Setup == "" {
		return nil
	}
	if err := r.Session.Sync(); err != nil {
		return err
	}
	ran := r.runCommand(ctx, &r.services, r.Shell.CallersCommand(policy.Widening{Outside: true}), r.Setup)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ran.Passed:
		return fault.New("setup_failed", "--setup exited %d, so the model was not started:\n%s", ran.Exit, text.Tail(ran.Output, 2000))
	}
	return nil
}
