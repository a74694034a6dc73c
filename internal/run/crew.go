package run

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/session"
)

// dismissLimit is how long a run that ends waits for its crew, each of whom may take a last snapshot.
const dismissLimit = lastSnapshotLimit + 5*time.Second

// Crew ties a session's runs to what works for them on other goroutines. None of that outlives the
// run that started it. It shares nothing with the run, but leaves news, which the run takes between
// its steps. A crew is safe for concurrent use, and its zero value is ready.
type Crew struct {
	// Lead is the crew that this session itself works in, if any.
	Lead *Crew
	// MaxCost, unless 0, bounds what the run and all below it spend together.
	MaxCost float64
	// Leased, if set, says why the run may not write now, or returns nil.
	Leased func() error
	// Watch, if set, gets the events for which there is no run, one at a time.
	Watch func(event.Event)

	mu      sync.Mutex
	shift   *shift // nil between runs
	usage   event.Usage
	dollars float64
	unknown bool // something had no price
}

// shift is a crew's work for one run. The crew's lock guards it.
type shift struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	inbox   *Inbox
	bell    chan struct{}
	working int
	news    []func(*run)
	reports []string

	narrowings []narrowing // only ever added to
}

// Join counts the caller among those whom the run waits for, until it calls leave. The context that it
// returns also ends when the run does.
func (c *Crew) Join(ctx context.Context) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := func() bool { return false }
	joined := c.change(func(s *shift) {
		s.working++
		stop = context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	})
	return ctx, func() {
		stop()
		cancel(nil)
		c.change(func(s *shift) {
			if s == joined {
				s.working--
			}
		})
	}
}

// Go runs work in the background, for a tool of the current run. Its text is a follow-up: the model
// reads it when it is next idle, and the run does not end before that.
func (c *Crew) Go(work func(context.Context) string) {
	ctx, leave := c.Join(context.Background())
	go func() {
		defer leave()
		report := work(ctx)
		c.change(func(s *shift) { s.reports = append(s.reports, report) })
	}()
}

// Tell has the run emit e.
func (c *Crew) Tell(e event.Event) {
	if !c.post(func(r *run) { r.emit(e) }) && c.Watch != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		event.Stamp(e, "", 0)
		c.Watch(e)
	}
}

// Warn adds a warning to the run's receipt.
func (c *Crew) Warn(code, message string) { c.post(func(r *run) { r.warn(code, "%s", message) }) }

// Blame adds what stood in a child's way to the run's receipt.
func (c *Crew) Blame(child string, blockers []event.Blocker) {
	c.post(func(r *run) {
		for _, b := range blockers {
			b.Message = "for the agent " + child + ", " + b.Message
			r.evidence.Blockers = append(r.evidence.Blockers, b)
			r.emit(&event.Denial{Turn: r.turns, Blocker: b})
		}
	})
}

// Spent returns what the latest run has used so far, with all who work for it.
func (c *Crew) Spent() (event.Usage, event.Cost) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unknown {
		return c.usage, event.Cost{Currency: "USD"}
	}
	return c.usage, event.Cost{Amount: math.Round(c.dollars*1e9) / 1e9, Currency: "USD", Known: true}
}

func (c *Crew) charge(used event.Usage, cost event.Cost) {
	for ; c != nil; c = c.Lead {
		c.mu.Lock()
		c.usage, c.dollars, c.unknown = c.usage.Plus(used), c.dollars+cost.Amount, c.unknown || !cost.Known
		c.mu.Unlock()
	}
}

// overspent returns the limit that has been reached, here or further up, or 0.
func (c *Crew) overspent() float64 {
	for ; c != nil; c = c.Lead {
		if _, cost := c.Spent(); c.MaxCost > 0 && cost.Amount >= c.MaxCost {
			return c.MaxCost
		}
	}
	return 0
}

func (c *Crew) post(news func(*run)) bool {
	return c.change(func(s *shift) { s.news = append(s.news, news) }) != nil
}

// change applies f to the shift, if there is one, and wakes its run.
func (c *Crew) change(f func(*shift)) *shift {
	c.mu.Lock()
	s := c.shift
	if s != nil {
		f(s)
	}
	c.mu.Unlock()
	if s == nil {
		return nil
	}
	select {
	case s.bell <- struct{}{}:
	default:
	}
	s.inbox.wake()
	return s
}

// pending reports whether there is anything for the run to take, and whether more may come.
func (c *Crew) pending() (now, later bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.shift.news)+len(c.shift.reports) > 0, c.shift.working > 0
}

// muster begins the run's shift.
func (r *run) muster(ctx context.Context) {
	if r.Crew == nil {
		r.Crew = &Crew{MaxCost: r.Limits.Cost}
	}
	if r.inbox == nil {
		r.inbox = NewInbox()
	}
	r.shift = &shift{inbox: r.inbox, bell: make(chan struct{}, 1)}
	r.shift.ctx, r.shift.cancel = context.WithCancelCause(ctx)
	c := r.Crew
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shift, c.usage, c.dollars, c.unknown = r.shift, event.Usage{}, 0, r.Model.Price == nil
}

// takeNews leaves the conversation alone, so it may be called in the middle of a turn.
func (r *run) takeNews() {
	r.Crew.mu.Lock()
	news := r.shift.news
	r.shift.news = nil
	r.Crew.mu.Unlock()
	for _, apply := range news {
		apply(r)
	}
	if len(news) > 0 {
		r.meter()
	}
}

func (r *run) nextReport() (in *session.Input) {
	r.Crew.mu.Lock()
	defer r.Crew.mu.Unlock()
	if s := r.shift; len(s.reports) > 0 {
		in, s.reports = &session.Input{Source: event.SourceTeam, Text: s.reports[0]}, s.reports[1:]
	}
	return in
}

// dismiss stops whoever is still working and waits for them, so that the checks and the last snapshot
// see a tree that nobody is changing. What they report is kept for the session's next run.
func (r *run) dismiss() error {
	r.shift.cancel(halt(event.StopInterrupted, "the run that it worked for ended"))
	r.fast.running.Wait()
	deadline := time.NewTimer(dismissLimit)
	defer deadline.Stop()
	for _, working := r.Crew.pending(); working; {
		select {
		case <-r.shift.bell:
			_, working = r.Crew.pending()
		case <-deadline.C:
			r.warn("team_abandoned", "some of the run's agents did not stop in %s; `belay job list` shows them", dismissLimit)
			working = false
		}
	}
	r.Crew.mu.Lock()
	r.Crew.shift = nil
	r.Crew.mu.Unlock()
	r.takeNews()
	for in := r.nextReport(); in != nil; in = r.nextReport() {
		if err := r.Session.Append(session.Record{Input: in}); err != nil {
			return err
		}
	}
	return nil
}
