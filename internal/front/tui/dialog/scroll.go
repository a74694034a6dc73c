package dialog

import (
	"fmt"
	"math"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/look"
)

const wheelRows = 3

// Scroll is how far the body of a [Panel] has been scrolled.
type Scroll struct {
	top        int
	page, last int // from the last view: how many rows it showed, and the highest top
}

// Update takes PgUp, PgDn, Shift with an arrow, and the wheel. It reports whether msg was one of them.
func (s *Scroll) Update(msg tea.Msg) bool {
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		rows := wheelRows
		if wheel.Mod.Contains(tea.ModShift) {
			rows = s.stride()
		}
		s.move(rows * wheelStep(wheel))
		return true
	}
	switch KeyName(msg) {
	case "pgup":
		s.move(-s.stride())
	case "pgdown":
		s.move(s.stride())
	case "shift+up":
		s.move(-1)
	case "shift+down":
		s.move(1)
	default:
		return false
	}
	return true
}

// browse also takes the keys of a pager, for a dialog that has no other use for them.
func (s *Scroll) browse(msg tea.Msg) {
	switch KeyName(msg) {
	case "up", "k":
		s.move(-1)
	case "down", "j":
		s.move(1)
	case "b":
		s.move(-s.stride())
	case "space":
		s.move(s.stride())
	case "home":
		s.move(-s.top)
	case "end":
		s.move(math.MaxInt32)
	default:
		s.Update(msg)
	}
}

func wheelStep(wheel tea.MouseWheelMsg) int {
	switch wheel.Button {
	case tea.MouseWheelUp:
		return -1
	case tea.MouseWheelDown:
		return 1
	}
	return 0
}

// stride leaves a row in view, to read on from.
func (s *Scroll) stride() int { return max(s.page-1, 1) }

func (s *Scroll) move(rows int) { s.top = max(s.top+min(rows, s.last-s.top), 0) }

// view returns at most height rows. If some are left out, the last says so.
func (s *Scroll) view(t *look.Theme, rows []string, width, height int) []string {
	if height < 1 {
		return nil
	}
	if len(rows) <= height {
		*s = Scroll{}
		return slices.Clone(rows)
	}
	s.page = max(height-1, 1)
	s.last = len(rows) - s.page
	s.top = min(s.top, s.last)
	shown := slices.Clone(rows[s.top : s.top+s.page])
	if height == 1 {
		return []string{t.Clip(shown[0]+" "+t.Ellipsis, width)}
	}
	more := t.Warn.Paint(fmt.Sprintf("%s %d more below", t.Ellipsis, s.last-s.top))
	keys := "pgup/pgdn"
	switch s.top {
	case 0:
		keys = "pgdn"
	case s.last:
		more, keys = t.Muted.Paint(fmt.Sprintf("%s %d more above", t.Ellipsis, s.top)), "pgup"
	}
	return append(shown, more+t.Muted.Paint(" "+t.Sep+" "+keys))
}

// drawing keeps rows that are costly to make until the theme or the width changes.
type drawing struct {
	theme *look.Theme
	width int
	rows  []string
}

func (d *drawing) of(t *look.Theme, width int, render func(*look.Theme, int) []string) []string {
	if width = max(width, 1); d.theme != t || d.width != width {
		*d = drawing{t, width, render(t, width)}
	}
	return d.rows
}
