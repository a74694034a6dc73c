package dialog

import (
	"slices"

	"github.com/belay/belay/internal/front/tui/look"
)

// menu is a few choices, each with a key of its own.
type menu struct {
	choices []choice
	at      int
}

type choice struct{ key, label string }

// press takes the name of a key, and returns the key of the choice that it makes, if it makes one.
func (m *menu) press(name string) string {
	switch name {
	case "up":
		m.at = (m.at + len(m.choices) - 1) % len(m.choices)
	case "down":
		m.at = (m.at + 1) % len(m.choices)
	case "enter":
		return m.choices[m.at].key
	}
	i := slices.IndexFunc(m.choices, func(c choice) bool { return c.key == name })
	if i < 0 {
		return ""
	}
	m.at = i
	return name
}

// lead returns what goes before the label of a choice, and the style of the label.
func (m *menu) lead(t *look.Theme, i int) (string, look.Style) {
	if i == m.at {
		return t.Selected.Paint(t.Pointer+" "+m.choices[i].key) + "  ", t.Selected
	}
	return "  " + t.Muted.Paint(m.choices[i].key) + "  ", ""
}

// view draws a row for each choice, or for as many as fit.
func (m *menu) view(t *look.Theme, height int) look.Frame {
	var f look.Frame
	for i, c := range m.choices {
		lead, style := m.lead(t, i)
		f.Add(lead + style.Paint(c.label))
	}
	return around(f, m.at, m.at, height)
}
