package dialog

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/editor"
	"github.com/belay/belay/internal/front/tui/look"
)

const fieldRows = 5

// feedback is a field for the words that go with a refusal. Closing it keeps them.
type feedback struct {
	editor editor.Editor
	open   bool
}

// update reports whether the person has sent what they wrote.
func (f *feedback) update(msg tea.Msg) (sent bool) {
	switch KeyName(msg) {
	case "enter":
		return true
	case "esc":
		f.open = false
	case "up":
		f.editor.Up()
	case "down":
		f.editor.Down()
	default:
		f.editor.Update(msg)
	}
	return false
}

func (f *feedback) text() string { return strings.TrimSpace(f.editor.Text()) }

func (f *feedback) keys() []string { return []string{"enter", "send", "esc", "back"} }

func (f *feedback) view(t *look.Theme, question string, width, height int) look.Frame {
	var frame look.Frame
	if height > 1 {
		frame.Add(t.Bold.Paint(question))
	}
	frame.Attach(Field(t, t.Accent.Paint(t.Pointer)+" ", &f.editor, width, min(height-len(frame.Rows), fieldRows)))
	return frame
}
