package settings

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/dialog"
	"github.com/belay/belay/internal/front/tui/editor"
	"github.com/belay/belay/internal/front/tui/look"
)

const fieldRows = 3

// step is the dialog that is on show, and what follows when it is done. A flow is over when a step
// is followed by no other.
type step struct {
	shown dialog.Dialog
	then  func()
}

func (s *step) show(d dialog.Dialog, then func()) { s.shown, s.then = d, then }

func (s *step) update(msg tea.Msg) (over bool) {
	if s.shown == nil {
		return true
	}
	if done, _ := s.shown.Update(msg); done {
		then := s.then
		*s = step{}
		then()
	}
	return s.shown == nil
}

func (s *step) view(t *look.Theme, width, maxHeight int) look.Frame {
	if s.shown == nil {
		return look.Frame{}
	}
	return s.shown.View(t, width, maxHeight)
}

// pick shows a picker, and calls chosen with the value that is chosen, or else back.
func (s *step) pick(p *dialog.Picker, chosen func(value string), back func()) {
	s.show(p, func() {
		if p.Chosen == nil {
			back()
		} else {
			chosen(p.Chosen.Value)
		}
	})
}

// ask shows a prompt until accept takes its text, or the person goes back.
func (s *step) ask(p *prompt, accept func(text string) error, back func()) {
	p.field.OneLine = true
	s.show(p, func() {
		if !p.entered {
			back()
		} else if err := accept(strings.TrimSpace(p.field.Text())); err != nil {
			p.problem = err.Error()
			if p.field.Masked {
				p.field.Reset("") // What cannot be seen cannot be corrected.
			}
			s.ask(p, accept, back)
		}
	})
}

// warn shows why the settings cannot be read, and calls retry if the person asks for that.
func (s *step) warn(err error, retry func()) {
	w := &warning{err: err}
	s.show(w, func() {
		if w.retry {
			retry()
		}
	})
}

// prompt asks for one line of text.
type prompt struct {
	title, help, problem string
	field                editor.Editor
	entered              bool
	scroll               dialog.Scroll
}

func (p *prompt) Update(msg tea.Msg) (bool, tea.Cmd) {
	name := dialog.KeyName(msg)
	if p.entered = name == "enter"; !p.scroll.Update(msg) {
		p.field.Update(msg)
	}
	return p.entered || name == "esc", nil
}

func (p *prompt) View(t *look.Theme, width, maxHeight int) look.Frame {
	panel := dialog.Panel{
		Title: p.title, Color: t.Accent, Scroll: &p.scroll, Keys: []string{"enter", "accept", "esc", "back"},
		Controls: func(width, height int) look.Frame {
			return dialog.Field(t, t.Accent.Paint(t.Pointer)+" ", &p.field, width, min(height, fieldRows))
		},
	}
	inner, _ := panel.Room(t, width, maxHeight)
	panel.Body = slices.Concat(marked(t, t.Bad, t.Fail, p.problem, inner), dialog.Prose(t, t.Muted, p.help, inner))
	return panel.View(t, width, maxHeight)
}

// marked wraps a message after a symbol, which says what it is where there is no colour.
func marked(t *look.Theme, style look.Style, symbol, message string, width int) []string {
	return t.Hang(style.Paint(symbol)+" ", dialog.Prose(t, style, message, width-2))
}

// warning stands in for settings that cannot be read. Nothing is saved while it shows.
type warning struct {
	err    error
	retry  bool
	scroll dialog.Scroll
}

func (w *warning) Update(msg tea.Msg) (bool, tea.Cmd) {
	w.scroll.Update(msg)
	name := dialog.KeyName(msg)
	w.retry = name == "r"
	return w.retry || name == "esc", nil
}

func (w *warning) View(t *look.Theme, width, maxHeight int) look.Frame {
	panel := dialog.Panel{Title: "The settings cannot be read", Color: t.Warn, Scroll: &w.scroll, Keys: []string{"r", "read again", "esc", "close"}}
	inner, _ := panel.Room(t, width, maxHeight)
	panel.Body = slices.Concat(marked(t, t.Warn, t.Caution, w.err.Error(), inner), []string{""},
		t.Wrap("Belay has left the file as it is. `belay config edit` opens your own config file in your editor.", inner))
	return panel.View(t, width, maxHeight)
}
