// Package inline draws below the shell's prompt, and leaves finished rows to the terminal's own
// scrollback.
//
// Bubble Tea can print above a view too, but does so by counting rows below the cursor, which a
// resize may have removed; lines then land out of order. A [Painter] only ever goes up to the top of
// its own frame, and starts afresh from there.
package inline

import (
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/front/tui/look"
)

// erase clears from the cursor's row down. It steps aside first, because tmux takes an erase from the
// top left corner for a cleared screen, and keeps a copy.
const erase = ansi.EraseEntireLine + ansi.CUF1 + ansi.EraseScreenBelow + "\r"

// Painter keeps one frame at the end of a terminal's output.
type Painter struct {
	Out io.Writer

	above   []int // the width of each row above the cursor
	column  int
	painted string
}

// Paint adds finished rows to the scrollback, and replaces the frame. Width is the terminal's now.
func (p *Painter) Paint(t *look.Theme, width int, finished []string, f look.Frame) {
	var b strings.Builder
	b.WriteString(erase)
	for _, row := range finished {
		b.WriteString(row + "\r\n")
	}
	// The frame is drawn from the bottom up, without wrapping. So whenever the terminal narrows, the rows
	// between the cursor and the top are still blank, and their count holds.
	b.WriteString(strings.Repeat("\r\n", max(len(f.Rows)-1, 0)) + ansi.ResetModeAutoWrap)
	for i, row := range slices.Backward(f.Rows) {
		b.WriteString(row + "\r" + up(min(i, 1)))
	}
	b.WriteString(ansi.SetModeAutoWrap)

	back := p.top(width)
	p.above, p.column = nil, 0
	if f.Cursor != nil {
		for _, row := range f.Rows[:f.Cursor.Y] {
			p.above = append(p.above, t.Width(row))
		}
		p.column = f.Cursor.X
		b.WriteString(strings.Repeat("\n", f.Cursor.Y) + ansi.CursorHorizontalAbsolute(p.column+1) + ansi.ShowCursor)
	}
	if b.String() != p.painted || len(finished) > 0 {
		p.painted = b.String()
		p.write(ansi.SetModeSynchronizedOutput + ansi.HideCursor + back + p.painted + ansi.ResetModeSynchronizedOutput)
	}
}

// Clear removes the frame, and leaves the cursor to whatever uses the terminal next.
func (p *Painter) Clear(width int) {
	if p.painted != "" {
		p.write(p.top(width) + erase + ansi.ShowCursor)
		*p = Painter{Out: p.Out}
	}
}

// Forget has the next frame painted even if it is the same as the last.
func (p *Painter) Forget() { p.painted += " " }

// top moves to the frame's first cell. A terminal that has narrowed has wrapped the rows on the way.
func (p *Painter) top(width int) string {
	rows := p.column / width
	for _, cells := range p.above {
		rows += 1 + max(cells-1, 0)/width
	}
	return "\r" + up(rows)
}

func up(rows int) string {
	if rows <= 0 {
		return ""
	}
	return ansi.CursorUp(rows)
}

// write has nobody to tell of a failure: the terminal is gone, and a SIGHUP is on its way.
func (p *Painter) write(s string) { _, _ = io.WriteString(p.Out, s) }
