package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/view"
)

// ProviderWait is a job's wait for its provider.
type ProviderWait struct {
	Until  time.Time `json:"until"`
	Reason string    `json:"reason" jsonschema:"the errorType of the retry, such as rate_limit"`
	Over   bool      `json:"over,omitempty" jsonschema:"the time has come, and it now waits for a slot"`
}

// String words the wait for a person.
func (w *ProviderWait) String() string {
	if w.Over {
		return "waiting for a slot, after waiting for the provider"
	}
	return view.Waiting(w.Reason, w.Until)
}

// State returns the job's outcome, or else where it stands, as one word.
func (j *Job) State() string {
	if j.Waiting != nil && j.Lifecycle == Running {
		return "waiting"
	}
	return cmp.Or(string(j.Outcome), string(j.Lifecycle))
}

// needsSlot reports whether the job counts among the project's running ones while it works.
func (j *Job) needsSlot() bool { return j.Attempts == nil && !j.Attached && j.Fleet == nil }

// takeSlot waits until few enough jobs hold a slot or have an earlier claim to one, and then records, by take, that this
// one holds one too. So jobs start in order, and never too many.
func (r *runner) takeSlot(ctx context.Context, take func(*Job)) error {
	for {
		// Looking finishes dead jobs, and spares the database a write for each poll.
		ahead, err := r.live(ctx, store.JobFilter{Project: r.Project, AheadOf: r.Job.ID, Limit: r.MaxRunning})
		if err == nil && len(ahead) < r.MaxRunning {
			err = r.DB.ClaimSlot(ctx, r.Job.ID, r.MaxRunning, func(record []byte) (store.Job, error) {
				j, err := decode(record)
				if err != nil {
					return store.Job{}, err
				}
				take(j)
				return j.row()
			})
			if !errors.Is(err, store.ErrNoSlot) {
				return err
			}
		} else if err != nil {
			return err
		}
		if !sleep.For(ctx, pollEvery) {
			return context.Cause(ctx)
		}
	}
}

// Pause implements [run.Supervisor]. It puts the wait on record, which lets a queued job work meanwhile.
func (r *runner) Pause(retry *event.Retry) {
	// If this fails it waits with its slot, which is no reason to end the run.
	_ = r.recordWait(func(j *Job) {
		j.Waiting = &ProviderWait{Until: time.UnixMilli(retry.Until).UTC(), Reason: retry.ErrorType}
	})
}

// Resume implements [run.Supervisor]. It waits for a slot, if the job gave one up.
func (r *runner) Resume(ctx context.Context) error {
	lacksSlot := false
	err := r.recordWait(func(j *Job) {
		if lacksSlot = j.Waiting != nil && j.needsSlot(); lacksSlot {
			j.Waiting.Over = true
		} else {
			j.Waiting = nil
		}
	})
	if err != nil || !lacksSlot {
		return err
	}
	return r.takeSlot(ctx, func(j *Job) { j.Waiting = nil })
}

func (r *runner) recordWait(change func(*Job)) error {
	_, err := r.update(context.Background(), r.Job.ID, func(j *Job) error { change(j); return nil })
	return err
}
