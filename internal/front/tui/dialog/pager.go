package dialog

import (
	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/look"
)

// Pager shows rows until the person closes it.
type Pager struct {
	title  string
	render func(*look.Theme, int) []string
	body   drawing
	scroll Scroll
}

// NewPager returns a pager that calls render only when the theme or the width changes.
func NewPager(title string, render func(t *look.Theme, width int) []string) *Pager {
	return &Pager{title: title, render: render}
}

// Update implements [Dialog].
func (p *Pager) Update(msg tea.Msg) (bool, tea.Cmd) {
	p.scroll.browse(msg)
	name := KeyName(msg)
	return name == "esc" || name == "q" || name == "enter", nil
}

// View implements [Dialog].
func (p *Pager) View(t *look.Theme, width, maxHeight int) look.Frame {
	panel := Panel{Title: p.title, Color: t.Accent, Scroll: &p.scroll, Keys: []string{t.UpDown, "scroll", "esc", "close"}}
	inner, room := panel.Room(t, width, maxHeight)
	if panel.Body = p.body.of(t, inner, p.render); len(panel.Body) <= room {
		panel.Keys = panel.Keys[2:]
	}
	return panel.View(t, width, maxHeight)
}
