package look

import (
	"image"
	"strings"
)

// Frame is a part of the screen.
type Frame struct {
	Rows []string
	// Cursor is the cell where typing goes, counted from the frame's top left, or nil.
	Cursor *image.Point
}

// Add puts rows at the bottom.
func (f *Frame) Add(rows ...string) { f.Rows = append(f.Rows, rows...) }

// Attach puts another frame at the bottom, and takes its cursor if it has one.
func (f *Frame) Attach(below Frame) {
	if below.Cursor != nil {
		f.Cursor = new(below.Cursor.Add(image.Pt(0, len(f.Rows))))
	}
	f.Add(below.Rows...)
}

// BoxSides is how many cells of a row a [Theme.Box] takes for itself.
const BoxSides = 4

// Box draws a border around a frame, making it width cells wide and two rows taller. The title is a row.
func (t *Theme) Box(border Style, title string, inner Frame, width int) Frame {
	rule := func(n int) string { return strings.Repeat(t.Horizontal, max(n, 0)) }
	if title != "" {
		title = " " + t.Clip(title, width-6) + " "
	}
	box := Frame{Rows: []string{border.Paint(t.Corners[0]+rule(1)) + title + border.Paint(rule(width-3-t.Width(title))+t.Corners[1])}}
	if inner.Cursor != nil {
		box.Cursor = new(inner.Cursor.Add(image.Pt(BoxSides/2, 1)))
	}
	side := border.Paint(t.Vertical)
	for _, row := range inner.Rows {
		box.Add(side + " " + t.Pad(row, width-BoxSides) + " " + side)
	}
	box.Add(border.Paint(t.Corners[3] + rule(width-2) + t.Corners[2]))
	return box
}

// Hang puts first before the first of some rows, and as many spaces before the others.
func (t *Theme) Hang(first string, rows []string) []string {
	hung, prefix := make([]string, len(rows)), first
	for i, row := range rows {
		hung[i], prefix = prefix+row, strings.Repeat(" ", t.Width(first))
	}
	return hung
}

// Keys returns a row of hints from pairs of a key and what it does, leaving out the last that do not fit.
func (t *Theme) Keys(width int, pairs ...string) (row string) {
	for i := 0; i+1 < len(pairs); i += 2 {
		hint := pairs[i] + " " + t.Muted.Paint(pairs[i+1])
		if i > 0 {
			hint = t.Faint.Paint(" "+t.Sep+" ") + hint
		}
		if t.Width(row+hint) > width {
			break
		}
		row += hint
	}
	return row
}
