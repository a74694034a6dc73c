package run

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/run/compact"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
)

// maxOverflows is how many times one request is shortened before the run gives up.
const maxOverflows = 4

// relievePressure compacts the history before it fills the window.
func (r *run) relievePressure(ctx context.Context) error {
	limit := int(r.CompactAt * float64(r.Model.Window))
	if limit == 0 || compact.Used(&r.Session.State) < limit || !compact.Helps(&r.Session.State, limit) {
		return nil
	}
	_, err := r.compact(ctx, "pressure", r.Model.Window, true)
	return err
}

// relieveOverflow compacts a history that the provider refused. The refusal shows that the window
// is smaller than the request, whatever the catalogue says, and each further one halves the guess.
func (r *run) relieveOverflow(ctx context.Context, attempt int, refusal *llm.Error) error {
	if attempt <= maxOverflows && compact.Helps(&r.Session.State, r.Model.Window*2) {
		window := min(r.Model.Window, compact.Estimate(&r.Session.State)) >> (attempt - 1)
		if applied, err := r.compact(ctx, "overflow", window, attempt == 1); applied || err != nil {
			return err
		}
	}
	return fault.New(string(llm.FailOverflow), "the request is too long for %s and cannot be shortened further (%v); %s",
		r.Model.ID, refusal, compact.Largest(&r.Session.State))
}

func (r *run) compact(ctx context.Context, trigger string, window int, useModel bool) (applied bool, err error) {
	state := &r.Session.State
	e := event.Compaction{Turn: r.turns + 1, Subtype: "start", Trigger: trigger, TokensBefore: compact.Used(state)}
	r.emit(new(e))
	e.Subtype, e.Mode = "end", "none"
	defer func() { r.emit(&e) }()

	plan, summary, mode := compact.NewPlan(state, window), "", "truncated"
	if useModel {
		// Any failure here leaves the summary empty, and the plan then writes its own.
		if reply, err := r.request(ctx, plan.Request(), func(llm.Delta) {}); err == nil && reply.Stop != llm.StopRefusal {
			summary = reply.Message.Text()
		}
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if text.Line(summary, 10) != "" {
		mode = "summarized"
	}
	notes := r.standingNotes()
	for _, p := range r.Processes.Running() {
		notes = append(notes, fmt.Sprintf("Process %d is running in the background: %s", p.ID, text.Line(p.Script, 200)))
	}
	compaction := plan.Apply(summary, notes)
	if !useModel && compact.Tokens(compaction.Messages) >= compact.Tokens(state.Messages) {
		return false, nil
	}
	if err := r.Session.Append(session.Record{Compaction: compaction}); err != nil {
		return false, err
	}
	e.Applied, e.Mode, e.TokensAfter = true, mode, compact.Used(state)
	return true, nil
}
