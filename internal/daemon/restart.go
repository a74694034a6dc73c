package daemon

import (
	"encoding/json"

	"github.com/belay/belay/internal/app"
	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/fault"
)

// TakeUp deals with the turns that the last daemon did not finish. It comes before any message, and
// after all else that could keep this one from starting, since a stop answers parked turns with a no.
func (d *Daemon) TakeUp() error {
	open, err := d.DB.OpenTurns(d.ctx)
	seen := map[string]bool{} // only a session's first can have begun
	for _, stored := range open {
		t := d.newTurn(stored)
		if t.State == store.TurnQueued && (seen[t.Session] || !t.begun()) || t.State == store.TurnParked && t.unpark() {
			d.enqueue(t)
		} else {
			t.bury()
		}
		seen[t.Session] = true
	}
	return err
}

// begun reports whether the kill came between the journal's record of the message and the turn's own.
func (t *turn) begun() (told bool) {
	t.reread(func(r session.Record) { told = r.Input != nil && r.Input.FromCaller() && r.Input.Text == t.Text })
	return told
}

func (t *turn) reread(each func(session.Record)) {
	path, _ := app.Sessions(t.d.Home).Find(t.Session)
	_ = session.Read(path, each) // with no journal, nothing happened
}

// unpark asks a stored approval again, so that it can be answered before its turn is back. It fails
// if the question came from inside a call that had started.
func (t *turn) unpark() bool {
	s, err := app.Sessions(t.d.Home).Open(session.Choice{Resume: t.Session})
	if err != nil {
		return false
	}
	defer s.Close()
	var asked Approval
	if s.Pending() == nil || json.Unmarshal(t.Approval, &asked) != nil || asked.For != "" {
		return false
	}
	t.parked.Store(t.d.ask(asked))
	return true
}

// bury ends a turn that was running when the last daemon was killed. It is not run again, since it may
// have had effects.
func (t *turn) bury() {
	defer t.cancel(nil)
	var ended *event.Result
	t.reread(func(r session.Record) {
		if r.Start != nil || r.End != nil {
			ended = r.End
		}
	})
	if ended != nil { // the kill came just after
		event.Stamp(ended, t.Session, 1)
		t.finish(ended)
		return
	}
	result := t.failure(event.ProcessError, fault.New("daemon_restarted",
		"the daemon stopped while this turn was running, and it was not run again; the session has all that it did, so send another message to go on"))
	if s, err := app.Sessions(t.d.Home).Open(session.Choice{Resume: t.Session}); err == nil {
		_ = s.Append(session.Record{End: result}) // the turn's own record has the reason too
		s.Close()
	}
	t.finish(result)
}
