package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/sleep"
)

const (
	// pollEvery is how often a runner looks for its turn, for messages and for a cancellation.
	pollEvery = 100 * time.Millisecond
	// MaxLive limits the unfinished jobs of a project. Each is a process.
	MaxLive = 200
)

// RunFunc does a job's work. It emits the events of one run, the result last, or else returns why it
// could not begin.
type RunFunc func(ctx context.Context, inbox *run.Inbox, emit func(event.Event)) error

// runner is the state of one call to Serve.
type runner struct {
	*Store
	Order
	turn   func(context.Context) error // waits until the job may start
	log    *logWriter
	cancel context.CancelCauseFunc
	// idleSince is when the model last spoke, in Unix milliseconds, or 0 if anything has followed that.
	idleSince atomic.Int64
}

// Serve records the order's job, answers whoever started it, and runs the job until it has finished.
func (s *Store) Serve(ctx context.Context, o Order, caller io.Writer, work RunFunc) error {
	lock, err := s.register(ctx, &o.Job)
	if err := reply(caller, &o.Job, err); err != nil {
		return err
	}
	defer lock.Close()

	r := &runner{Store: s, Order: o}
	r.turn = func(ctx context.Context) error {
		return r.takeSlot(ctx, func(j *Job) {
			if j.Lifecycle == Queued {
				j.Lifecycle = Starting
			}
		})
	}
	_, err = r.runToEnd(ctx, work)
	return err
}

// runToEnd runs a job that is on record, and records how it ended.
func (r *runner) runToEnd(ctx context.Context, work RunFunc) (*Job, error) {
	cause := r.supervise(ctx, work)
	if cause == nil {
		cause = errors.New("the run ended with no result") // which counts only if that is so
	}
	return r.finish(ctx, r.Job.ID, cause)
}

// register takes the job's lock, and then its session and its checkout.
func (s *Store) register(ctx context.Context, j *Job) (*os.File, error) {
	lock, err := filelock.Wait(ctx, s.path(j, lockFile), time.Second)
	if err != nil {
		return nil, err
	}
	j.Lifecycle, j.CreatedAt, j.Runner = Queued, now(), self()
	if err := s.add(ctx, j); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

func (s *Store) add(ctx context.Context, j *Job) error {
	live, err := s.live(ctx, store.JobFilter{Project: s.Project})
	if len(live) >= MaxLive {
		return fault.New("too_many_jobs", "the project has %d unfinished jobs, which is the limit; wait for some, or cancel them", len(live))
	}
	row, rowErr := j.row()
	for err = errors.Join(err, rowErr); err == nil; {
		var record []byte
		if record, err = s.DB.AddJob(ctx, row); record == nil {
			break
		}
		var holder *Job
		if holder, err = decode(record); err == nil {
			holder, err = s.reconcile(ctx, holder)
		}
		if err == nil && !holder.Finished() {
			err = Conflict(j, holder)
		}
	}
	return err
}

// supervise returns what kept the job from giving a result.
func (r *runner) supervise(ctx context.Context, work RunFunc) (err error) {
	if r.log, err = createLog(r.path(&r.Job, eventsFile), r.MaxLogBytes); err != nil {
		return err
	}
	defer r.log.Close()
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	defer func() {
		if err != nil && ctx.Err() != nil && fault.Code(context.Cause(ctx)) == "" {
			err = context.Canceled
		}
	}()
	watchers.Go(func() { r.watch(ctx) })

	if _, err := r.Prune(ctx, PruneOptions{Age: r.Retention, Limit: maxPruned}); err != nil {
		r.warn("old jobs could not be pruned: %v", err)
	}
	if r.Attempts != nil {
		return r.race(ctx)
	}
	if err := r.turn(ctx); err != nil {
		return err
	}
	if err := r.advance(ctx, Starting); err != nil {
		return err
	}
	if r.Job.Worktree != nil {
		if err := r.git().Create(ctx, r.Job.Worktree.Tree); err != nil {
			return err
		}
	}
	inbox := run.NewInbox()
	inbox.FollowUp(r.Prompt)
	if r.Job.SessionMode == Conversation {
		go r.feed(ctx, inbox) // not awaited, since a full inbox blocks it
	} else {
		inbox.Close()
	}
	return work(run.WithSupervisor(ctx, r), inbox, func(e event.Event) { r.emit(ctx, e) })
}

// advance moves the job on, unless it is being canceled.
func (r *runner) advance(ctx context.Context, to Lifecycle) error {
	j, err := r.update(context.WithoutCancel(ctx), r.Job.ID, func(j *Job) error {
		if to == Running {
			j.StartedAt = now()
		}
		if j.Lifecycle != Canceling {
			j.Lifecycle = to
		}
		return nil
	})
	if err == nil && j.Lifecycle == Canceling {
		r.cancel(run.Interrupt(syscall.SIGTERM))
		return context.Cause(ctx)
	}
	return err
}

func (r *runner) emit(ctx context.Context, e event.Event) {
	var idleSince int64
	switch e.(type) {
	case *event.TextDelta:
		return
	case *event.System:
		// This is on record before anything runs, so a worktree without it can hold no work.
		if err := r.advance(ctx, Running); err != nil {
			r.cancel(err)
		}
	case *event.Assistant:
		idleSince = time.Now().UnixMilli()
	}
	r.idleSince.Store(idleSince)
	if err := r.log.write(e); err != nil {
		r.cancel(fault.New("log_write_failed", "cannot write the job's log (%w); make room on the disk", err))
	}
}

// watch stops the run once the record says to, or its owner has died.
func (r *runner) watch(ctx context.Context) {
	for sleep.For(ctx, pollEvery) {
		if r.Owner != 0 && r.Owner != os.Getppid() {
			r.cancel(run.Interrupt(syscall.SIGHUP))
		}
		if j, err := r.load(ctx, r.Job.ID); err == nil && (j.Lifecycle == Canceling || j.Finished()) {
			r.cancel(run.Interrupt(syscall.SIGTERM))
		}
	}
}

// warn adds a warning to the record, if it can.
func (r *runner) warn(format string, args ...any) {
	_, _ = r.update(context.Background(), r.Job.ID, func(j *Job) error {
		j.Warnings = append(j.Warnings, fmt.Sprintf(format, args...))
		return nil
	})
}
