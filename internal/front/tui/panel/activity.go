package panel

import (
	"time"

	"github.com/belay/belay/internal/front/tui/look"
)

// Activity is the one spinner of a run.
type Activity struct {
	Verb    string
	Elapsed time.Duration
	Frame   int
	// Still makes the row the same at every Frame and Elapsed.
	Still bool
	Hint  string
}

// Row returns the spinner, what is going on and for how long, and the hint if it fits.
func (a Activity) Row(t *look.Theme, width int) string {
	mark, elapsed := t.Active, ""
	if !a.Still {
		mark = t.Spinner[max(a.Frame, 0)%len(t.Spinner)]
		if a.Elapsed >= time.Second {
			elapsed = look.Duration(a.Elapsed.Truncate(time.Second))
		}
	}
	row := t.Facts(t.Accent.Paint(mark+" "+t.Line(a.Verb, width)), t.Muted.Paint(elapsed))
	if hinted := t.Facts(row, t.Muted.Paint(t.Line(a.Hint, width))); t.Width(hinted) <= width {
		return hinted
	}
	return t.Clip(row, width)
}
