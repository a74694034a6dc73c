package dialog

import (
	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/front/tui/markdown"
	"github.com/belay/belay/internal/tools/plan"
)

// Review shows a plan for the person to approve. Enter does not approve it, because it comes right
// after questions that Enter answers.
type Review struct {
	Verdict plan.Verdict
	Abort   bool

	plan      plan.Plan
	escAborts bool
	feedback  feedback
	scroll    Scroll
	body      drawing
}

// NewReview returns a dialog in which Esc sends the plan back, or sets Abort if escAborts is true.
func NewReview(p plan.Plan, escAborts bool) *Review { return &Review{plan: p, escAborts: escAborts} }

// Update implements [Dialog].
func (r *Review) Update(msg tea.Msg) (bool, tea.Cmd) {
	if r.feedback.open {
		sent := !r.scroll.Update(msg) && r.feedback.update(msg) && r.feedback.text() != ""
		if sent {
			r.Verdict.Feedback = r.feedback.text()
		}
		return sent, nil
	}
	switch KeyName(msg) {
	case "a":
		r.Verdict.Approved = true
		return true, nil
	case "esc":
		r.Abort = r.escAborts
		return true, nil
	case "r":
		r.feedback.open = true
	default:
		r.scroll.browse(msg)
	}
	return false, nil
}

// View implements [Dialog].
func (r *Review) View(t *look.Theme, width, maxHeight int) look.Frame {
	p := Panel{Title: "Review the plan", Color: t.Plan, Scroll: &r.scroll}
	p.Controls = func(width, height int) look.Frame {
		if r.feedback.open {
			return r.feedback.view(t, "What should change?", width, height)
		}
		esc := "have it revised"
		if r.escAborts {
			esc = "abort the run"
		}
		key := t.Plan.With(t.Bold).Paint
		rows := keyRows(t, width, []string{key("a"), "approve and build", key("r"), "give feedback", key("esc"), esc})
		return around(look.Frame{Rows: rows}, 0, 0, height)
	}
	if r.feedback.open {
		p.Keys = r.feedback.keys()
	}
	inner, _ := p.Room(t, width, maxHeight)
	p.Body = r.body.of(t, inner, r.render)
	return p.View(t, width, maxHeight)
}

func (r *Review) render(t *look.Theme, width int) []string {
	rows := markdown.Render(t, r.plan.Markdown(), width)
	if len(r.plan.Checks) > 0 {
		rows = append(append(rows, ""), Prose(t, t.Bold, "Checks that will run when the work is done", width)...)
	}
	for _, check := range r.plan.Checks {
		rows = append(rows, command(t, check, width)...)
	}
	return rows
}
