package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/run/receipt"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/sleep"
)

// relayRetryLimit is how long a relay goes on trying to reach the fleet. A later reader of the job starts
// another, perhaps with better credentials.
const relayRetryLimit = time.Minute

// unclaimedWait is how long a job that was canceled before any worker had it waits to hear from one. Its
// queue may have none, and the cancel is on record for whichever comes.
const unclaimedWait = 3 * time.Second

// Fleet says where a job runs that is not on this machine. Its runner here is only a relay, so the job
// outlives that.
type Fleet struct {
	Address    string `json:"address" jsonschema:"Temporal's"`
	Namespace  string `json:"namespace"`
	Queue      string `json:"queue"`
	Repository string `json:"repository"`
	Digest     string `json:"digest" jsonschema:"of its prompt, checks and artifacts"`
	Worker     string `json:"worker,omitempty"`
	Attempt    int    `json:"attempt,omitempty"`
	Ignored    string `json:"ignored_commit,omitempty" jsonschema:"adds the files that Git ignores to its work"`
}

// Remote is a job that runs on another machine.
type Remote interface {
	// Look returns the job's latest progress. It waits a moment for the job to end.
	Look(context.Context) (Progress, error)
	// Send passes on the nth further turn, counted from 0, so that sending one twice does no harm.
	Send(ctx context.Context, n int, text string) error
	// Close says that no turn follows the first n.
	Close(ctx context.Context, n int) error
	Cancel(context.Context) error
}

// Progress says how far a [Remote] job has come.
type Progress struct {
	Worker  string // the machine that runs it; empty until one has taken the job
	Attempt int
	// Base is the commit that the work started from. Commit holds the work, if there is any, and Ignored adds
	// the files that Git ignores to that.
	Base, Commit, Ignored string
	Log                   []json.RawMessage // the latest events, whose numbers rise across attempts
	Result                *event.Result     // nil until the job has ended
}

// restartRelay starts a relay for a fleet job that has lost its own. The caller does not hold the job's lock.
func (s *Store) restartRelay(ctx context.Context, j *Job) error {
	_, err := s.spawn(ctx, Order{Version: orderVersion, Job: *j})
	return err
}

// Relay is [Store.Serve] for a fleet job. It keeps the record and the log up with the job, and passes on
// what it is sent. An order with a task is new, and one without is already on record.
func (s *Store) Relay(ctx context.Context, o Order, caller io.Writer, connect func() (Remote, error)) error {
	// The job is submitted before it is recorded, so that a record always stands for one.
	remote, err := connect()
	var lock *os.File
	if err == nil && o.Task != nil {
		lock, err = s.register(ctx, &o.Job)
	} else if err == nil {
		lock, err = filelock.Wait(ctx, s.path(&o.Job, lockFile), time.Second)
	}
	if errors.Is(err, filelock.ErrHeld) { // by another relay for the same id
		return reply(caller, &o.Job, nil)
	}
	if err := reply(caller, &o.Job, err); err != nil {
		return err
	}
	defer lock.Close()

	r := &relay{Store: s, remote: remote, id: o.Job.ID}
	path := s.path(&o.Job, eventsFile)
	if r.log, r.seq, err = reopenLog(path); err != nil {
		return err
	}
	defer r.log.Close()
	j, err := s.update(ctx, r.id, func(j *Job) error { j.Runner = self(); return nil })
	for lastContact := time.Now(); err == nil && !j.Finished() && loggedResult(path) == nil; j, err = s.load(ctx, r.id) {
		switch failed := r.step(ctx, j); {
		case failed == nil:
			lastContact = time.Now()
		case ctx.Err() != nil:
			return nil
		case fault.Code(failed) != "":
			return r.end(ctx, failed)
		case time.Since(lastContact) > relayRetryLimit && j.Lifecycle == Canceling:
			r.warn(ctx, "the fleet could not be told to cancel the job, so it may still be running: "+failed.Error())
			return r.end(ctx, failed)
		case time.Since(lastContact) > relayRetryLimit:
			return failed
		default:
			sleep.For(ctx, pollEvery)
		}
	}
	return cmp.Or(err, r.end(ctx, nil))
}

// relay is the state of one call to [Store.Relay].
type relay struct {
	*Store
	remote Remote
	id     string
	log    *logWriter

	seq, sent int // the last event that was logged, and how many turns were passed on
	closed    bool
	canceled  time.Time // when the fleet was told to
}

func (r *relay) end(ctx context.Context, cause error) error {
	if cause == nil && loggedResult(r.log.Name()) == nil {
		return nil
	}
	_, err := r.finish(ctx, r.id, cause)
	return err
}

func (r *relay) warn(ctx context.Context, warning string) {
	_, _ = r.update(ctx, r.id, func(j *Job) error { j.Warnings = append(j.Warnings, warning); return nil }) // it is only a warning
}

func (r *relay) step(ctx context.Context, j *Job) error {
	if err := r.forward(ctx, j); err != nil {
		return err
	}
	report, err := r.remote.Look(ctx)
	if err != nil {
		return err
	}
	if report.Result == nil && cmp.Or(report.Worker, j.Fleet.Worker) == "" && !r.canceled.IsZero() && time.Since(r.canceled) > unclaimedWait {
		report.Result = canceledUnclaimed(r.id)
	}
	if j, err = r.record(ctx, j, report); err != nil {
		return err
	}
	for _, line := range report.Log {
		if e := decodeLine(line); e != nil && e.Head().Seq > r.seq {
			if err := r.log.write(e); err != nil {
				return err
			}
			r.seq = e.Head().Seq
		}
	}
	if report.Result == nil {
		return nil
	}
	if err := r.fetch(ctx, j); err != nil {
		r.warn(ctx, err.Error())
	}
	report.Result.Seq = max(report.Result.Seq, r.seq+1)
	return r.log.write(report.Result)
}

// canceledUnclaimed returns the result of a job that was canceled before any worker took it.
func canceledUnclaimed(id string) *event.Result {
	why := event.Failure{Code: string(event.StopInterrupted), Message: "the job was canceled"}
	r := receipt.Substitute(id, event.Canceled, event.ExitSignal+int(syscall.SIGTERM), why)
	r.Receipt.Contract, r.Cost.Known = event.Unknown, true
	return r
}

// forward passes on what has been asked of the job. A new relay repeats it all, which does no harm.
func (r *relay) forward(ctx context.Context, j *Job) error {
	if j.Lifecycle == Canceling && r.canceled.IsZero() {
		err := r.remote.Cancel(ctx)
		if err == nil {
			r.canceled = time.Now()
		}
		return err
	}
	if r.sent < j.Sent {
		messages, err := r.DB.JobMessages(ctx, j.ID, r.sent)
		for i := 0; err == nil && i < len(messages); i++ {
			if err = r.remote.Send(ctx, r.sent, messages[i]); err == nil {
				r.sent++
			}
		}
		return err
	}
	if j.Closed && !r.closed {
		err := r.remote.Close(ctx, r.sent)
		r.closed = err == nil
		return err
	}
	return nil
}

// record brings the job's record up to a report, if that has news.
func (r *relay) record(ctx context.Context, j *Job, report Progress) (*Job, error) {
	if report.Attempt <= j.Fleet.Attempt && report.Result == nil {
		return j, nil
	}
	return r.update(ctx, j.ID, func(j *Job) error {
		if report.Attempt > max(j.Fleet.Attempt, 1) {
			j.Warnings = append(j.Warnings, fmt.Sprintf("an attempt was lost, so %s started the job again from its base commit", report.Worker))
		}
		if j.Fleet.Worker, j.Fleet.Attempt = report.Worker, report.Attempt; j.StartedAt.IsZero() && report.Worker != "" {
			j.StartedAt = now()
		}
		if j.Lifecycle == Queued && report.Worker != "" {
			j.Lifecycle = Running
		}
		if w := j.Worktree; report.Result != nil {
			// The base is another if someone else submitted this id first.
			w.Base, j.ModelID = cmp.Or(report.Base, w.Base), cmp.Or(report.Result.Model.ID, j.ModelID)
			if w.Start, w.Commit, w.State = w.Base, w.Base, Unchanged; report.Commit != "" {
				w.Commit, w.State, j.Fleet.Ignored = report.Commit, Unapplied, report.Ignored
			}
		}
		return nil
	})
}

// fetch brings a fleet job's work into the checkout's repository, if it is not there yet.
func (s *Store) fetch(ctx context.Context, j *Job) error {
	if j.Fleet == nil || !j.HasWork() {
		return nil
	}
	return s.git().Fetch(ctx, j.Worktree.Tree, j.Fleet.Repository, j.Worktree.Commit, j.Fleet.Ignored)
}

// reply answers whoever started a runner, who may have gone, and returns err.
func reply(caller io.Writer, j *Job, err error) error {
	a := answer{Job: j}
	if err != nil {
		a = answer{Error: &event.Failure{Code: fault.Code(err), Message: err.Error()}}
	}
	_ = json.NewEncoder(caller).Encode(a)
	return err
}
