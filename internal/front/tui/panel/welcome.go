package panel

import (
	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/look"
)

// The widths of the greeting.
const (
	labelWidth = 9
	minBox     = 28 // below which it has no border and no labels
	maxBox     = 72
)

// Welcome is the greeting at the top of a session. What is empty is left out.
type Welcome struct {
	Version, Model, Dir, Agent, Profile string
	Sandbox                             event.Sandbox
}

// Rows returns the greeting.
func (w Welcome) Rows(t *look.Theme, width int) []string {
	title := t.Heading.Paint("Belay")
	if w.Version != "" {
		title += " " + t.Muted.Paint(t.Line(w.Version, maxName))
	}
	room := min(width, maxBox) - look.BoxSides - labelWidth - 2
	if width < minBox {
		room = width
	}
	sandbox, weak := sandboxFact(t, w.Sandbox)
	if !weak {
		sandbox = t.Line(w.Sandbox.Backend, room)
	}
	facts := [][2]string{
		{"model", t.Line(w.Model, room)}, {"folder", clipPath(t, w.Dir, room)},
		{"agent", t.Line(w.Agent, room)}, {"profile", t.Line(w.Profile, room)}, {"sandbox", sandbox},
	}
	bare, inner, widest := []string{title}, look.Frame{}, t.Width(title)+2
	for _, fact := range facts {
		if fact[1] != "" {
			row := " " + t.Muted.Paint(t.Pad(fact[0], labelWidth)) + fact[1] + " "
			inner.Add(row)
			bare, widest = append(bare, fact[1]), max(widest, t.Width(row))
		}
	}
	if width < minBox {
		return t.Fit(bare, width)
	}
	return t.Fit(t.Box(t.Faint, title, inner, min(max(widest+look.BoxSides, 44), width)).Rows, width)
}
