package dialog

import (
	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/look"
)

// Confirm asks for a yes or a no.
type Confirm struct {
	Yes bool

	title, body string
	menu        menu
	scroll      Scroll
}

// NewConfirm returns a dialog that points at no.
func NewConfirm(title, body string) *Confirm {
	return &Confirm{title: title, body: body, menu: menu{choices: []choice{{"y", "Yes"}, {"n", "No"}}, at: 1}}
}

// Update implements [Dialog].
func (c *Confirm) Update(msg tea.Msg) (bool, tea.Cmd) {
	c.scroll.Update(msg)
	name := KeyName(msg)
	chosen := c.menu.press(name)
	c.Yes = chosen == "y"
	return chosen != "" || name == "esc", nil
}

// View implements [Dialog].
func (c *Confirm) View(t *look.Theme, width, maxHeight int) look.Frame {
	p := Panel{
		Title: c.title, Color: t.Warn, Scroll: &c.scroll, Keys: []string{t.UpDown, "move", "enter", "choose", "esc", "no"},
		Controls: func(_, height int) look.Frame { return c.menu.view(t, height) },
	}
	inner, _ := p.Room(t, width, maxHeight)
	p.Body = Prose(t, "", c.body, inner)
	return p.View(t, width, maxHeight)
}
