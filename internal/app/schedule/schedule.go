// Package schedule starts jobs at the times of cron expressions. A run's job is named for its time, so a kill at any
// step starts none twice.
package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/app/jobs"
	"github.com/belay/belay/internal/app/launch"
	"github.com/belay/belay/internal/spec"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/safefile"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/work/job"
)

const (
	// maxSchedules limits the schedules of one home.
	maxSchedules = 100
	lockLimit    = 2 * time.Minute
	// overlapPoll is how often a schedule that is due looks whether its last run has ended.
	overlapPoll = 2 * time.Second
	// roomPoll is how often a run that waits for the budget, or for a pull request to close, tries again.
	roomPoll = 10 * time.Minute
)

// Schedule is a job that recurs. Its JSON form is stored, and is public.
type Schedule struct {
	ID   string    `json:"schedule_id"`
	Cron string    `json:"cron"`
	Zone string    `json:"time_zone"`
	Next time.Time `json:"next"`
	Last *Run      `json:"last,omitempty"`
	Task
}

// Task is what each run is asked.
type Task struct {
	Prompt   string    `json:"prompt"`
	Spec     spec.Spec `json:"spec"`
	Worktree bool      `json:"worktree,omitempty"`
	Propose  bool      `json:"pr,omitempty"`
	Attempts int       `json:"attempts,omitempty"`
	Models   []string  `json:"models,omitempty"`
	Workers  []string  `json:"workers,omitempty"`
}

func (t Task) request(requestedBy string) launch.Request {
	r := launch.Request{
		Spec: t.Spec, Prompt: t.Prompt, Worktree: t.Worktree, Propose: t.Propose,
		Attempts: t.Attempts, Models: t.Models, Workers: t.Workers, RequestedBy: requestedBy,
		FromRemote: true, // by then the checkout may be weeks behind, or on any branch
	}
	r.DefaultTimeout(launch.Deadline)
	return r
}

// Run is the latest run of a schedule.
type Run struct {
	Time time.Time `json:"time"`
	Job  string    `json:"job_id,omitempty"`
	// Outcome is the job's, or its lifecycle until it has one, or else not_started.
	Outcome  string `json:"outcome"`
	Headline string `json:"headline,omitempty"`
	// URL is that of its pull request, and Problem says why one that was asked for is missing.
	URL     string `json:"url,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Kept says that the outcome is stored here, and so outlasts the job.
	Kept     bool `json:"kept,omitempty"`
	finished bool
}

// Book is the schedules of a home.
type Book struct {
	// Jobs is a view of every project's.
	*jobs.Jobs
}

// Add checks a schedule as far as a job of the project js can be, and stores it. An empty zone is the person's own.
func (b Book) Add(ctx context.Context, js *jobs.Jobs, expression, zone string, t Task) (s *Schedule, err error) {
	named, expression := splitZone(expression)
	s = &Schedule{ID: "s-" + strings.TrimPrefix(job.NewID(), "job-")[:6], Cron: expression, Zone: cmp.Or(named, zone, localZone(b.Environ)), Task: t}
	if s.Next, err = next(s.Cron, s.Zone, time.Now()); err != nil {
		return nil, err
	}
	if t.Spec.APIKey != "" {
		return nil, fault.New("invalid_schedule", "a schedule does not keep --api-key; store the key with `belay config set apiKey`")
	}
	if _, err := launch.Prepare(ctx, js, t.request("")); err != nil {
		return nil, err
	}
	return s, b.change(ctx, func(all []*Schedule) error {
		if len(all) >= maxSchedules {
			return fault.New("invalid_schedule", "there are %d schedules, which is the limit; remove one", len(all))
		}
		return b.save(ctx, s)
	})
}

// List returns the schedules, oldest first, with how their latest runs stand.
func (b Book) List(ctx context.Context) ([]*Schedule, error) {
	records, err := b.DB.Schedules(ctx)
	all := make([]*Schedule, len(records))
	for i := 0; err == nil && i < len(records); i++ {
		if err = json.Unmarshal(records[i], &all[i]); err != nil || all[i].Last == nil {
			continue
		}
		last := all[i].Last
		last.finished = true
		if j, err := b.Get(ctx, last.Job); err == nil { // or else it has been pruned, or never began
			last.Outcome, last.Headline, last.finished = cmp.Or(string(j.Outcome), string(j.Lifecycle)), j.Headline, j.Finished()
			if d := j.Delivery; d != nil {
				last.URL, last.Problem = d.URL, d.Problem
			}
		}
	}
	return all, err
}

// change calls do with the schedules, while no other process changes any.
func (b Book) change(ctx context.Context, do func([]*Schedule) error) error {
	lock, err := filelock.Wait(ctx, filepath.Join(b.Root.Home, "schedules.lock"), lockLimit)
	if err != nil {
		return err
	}
	defer lock.Close()
	all, err := b.List(ctx)
	if err != nil {
		return err
	}
	return do(all)
}

// changeOne is change for the one schedule whose id starts as typed.
func (b Book) changeOne(ctx context.Context, typed string, do func(*Schedule) error) error {
	return b.change(ctx, func(all []*Schedule) error {
		all = slices.DeleteFunc(all, func(s *Schedule) bool {
			return typed == "" || !strings.HasPrefix(s.ID, typed) && !strings.HasPrefix(s.ID, "s-"+typed)
		})
		if len(all) != 1 {
			return fault.New("schedule_not_found", "%.80q starts the id of %d schedules; `belay schedule list` shows them", typed, len(all))
		}
		return do(all[0])
	})
}

func (b Book) save(ctx context.Context, s *Schedule) error {
	record, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return b.DB.SaveSchedule(context.WithoutCancel(ctx), s.ID, record)
}

// Remove deletes a schedule. A run that has begun goes on.
func (b Book) Remove(ctx context.Context, typed string) (id string, err error) {
	err = b.changeOne(ctx, typed, func(s *Schedule) error {
		id = s.ID
		return b.DB.RemoveSchedule(ctx, s.ID)
	})
	return id, err
}

// RunNow starts a run besides those that are due, and returns the id of its job. A person asks for it, so it waits for no budget.
func (b Book) RunNow(ctx context.Context, typed string) (id string, err error) {
	id = job.NewID()
	return id, b.changeOne(ctx, typed, func(s *Schedule) error {
		if s.Last != nil && !s.Last.finished {
			return fault.New("schedule_busy", "its last run, %s, has not ended; wait for that, or cancel it", s.Last.Job)
		}
		return b.start(ctx, s, id, launch.Prepare)
	})
}

// preparer plans a run's job.
type preparer func(context.Context, *jobs.Jobs, launch.Request) (*launch.Plan, error)

// start records a run, and then starts it, so that no run is ever unknown to its schedule.
func (b Book) start(ctx context.Context, s *Schedule, id string, prepare preparer) error {
	s.Last = &Run{Time: time.Now(), Job: id, Outcome: "not_started"}
	if err := b.save(ctx, s); err != nil {
		return err
	}
	err := b.launch(ctx, s, id, prepare)
	if err != nil {
		s.Last.Job, s.Last.Headline = "", err.Error()
	} else {
		s.Last.Outcome = "unknown" // should the job be pruned before its outcome is seen
	}
	return errors.Join(err, b.save(ctx, s))
}

func (b Book) launch(ctx context.Context, s *Schedule, id string, prepare preparer) error {
	if !safefile.IsFolder(s.Spec.Cwd) {
		return fault.New("invalid_cwd", "%s is no longer a folder; remove the schedule", s.Spec.Cwd)
	}
	js, err := jobs.Open(ctx, s.Spec.Cwd, proc.Without(b.Environ, "BELAY_PROJECT"))
	if err != nil {
		return err
	}
	defer js.Close()
	r := s.request(requester + s.ID)
	r.Name = id
	plan, err := prepare(ctx, js, r)
	if err == nil {
		_, err = js.Start(context.WithoutCancel(ctx), plan.Order)
	}
	return err
}

// Serve starts the runs that are due until ctx ends. However many were missed, one is made up.
func (b Book) Serve(ctx context.Context, say func(string)) {
	for ctx.Err() == nil {
		// A schedule that another process adds is due at the turn of a minute, at the earliest.
		wake := time.Now().Truncate(time.Minute).Add(time.Minute)
		err := b.change(ctx, func(all []*Schedule) (err error) {
			for _, s := range all {
				err = errors.Join(err, b.tend(ctx, s, say))
				if soonest := time.Now().Add(overlapPoll); s.Next.Before(time.Now()) && soonest.Before(wake) {
					wake = soonest
				} else if s.Next.After(time.Now()) && s.Next.Before(wake) {
					wake = s.Next
				}
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			say(err.Error())
		}
		sleep.For(ctx, time.Until(wake))
	}
}

// tend starts a schedule's run if that is due and the last has ended. It also keeps the last one's outcome.
func (b Book) tend(ctx context.Context, s *Schedule, say func(string)) (err error) {
	id, now := job.IDFor(s.ID, s.Next.UTC().String()), time.Now()
	_, unknown := b.DB.Job(ctx, id)
	var waits bool
	switch begun := unknown == nil; {
	case s.Last != nil && s.Last.finished && !s.Last.Kept && s.Next.After(now):
		s.Last.Kept = true
		return b.save(ctx, s)
	case s.Next.After(now), !begun && s.Last != nil && !s.Last.finished:
		return nil
	case !begun:
		if err := b.start(ctx, s, id, prepareIfRoom); ctx.Err() != nil {
			return err
		} else if err != nil {
			say(fmt.Sprintf("the schedule %s could not start: %v", s.ID, err))
			waits = lacksRoom(err)
		} else {
			say(fmt.Sprintf("the schedule %s started %s", s.ID, id))
		}
	}
	if s.Next, err = next(s.Cron, s.Zone, now); err != nil {
		return err
	}
	if waits {
		s.Next = now.Add(roomPoll).Truncate(time.Second).In(s.Next.Location())
	}
	return b.save(ctx, s)
}
