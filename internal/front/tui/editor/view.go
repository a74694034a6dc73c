package editor

import (
	"image"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/front/tui/look"
)

const tab = "    "

// View returns as many rows as the text has, up to maxHeight, and scrolls to keep the cursor in them.
func (e *Editor) View(t *look.Theme, width, maxHeight int) look.Frame {
	if width < 1 || maxHeight < 1 {
		return look.Frame{}
	}
	if width != e.width || t.Method != e.method {
		e.width, e.method = width, t.Method
		e.forgetRows(0)
	}
	row, rows := e.row(), e.Rows()
	height := min(rows, maxHeight)
	e.top = min(max(e.top, row-height+1), row, rows-height)

	f := look.Frame{Cursor: new(image.Pt(min(e.cells(e.starts[row], e.at), width-1), row-e.top))}
	if e.text == "" {
		f.Add(t.Muted.Paint(t.Line(e.Placeholder, width)))
		return f
	}
	for i := e.top; i < e.top+height; i++ {
		from, to := e.span(i)
		shown := strings.ReplaceAll(e.text[from:to], "\t", tab)
		if e.Masked {
			shown = strings.Repeat(t.Dot, e.cells(from, to))
		}
		f.Add(t.Clip(shown, width)) // One grapheme may be wider than the row.
	}
	return f
}

// Rows returns how many rows the text takes at the width of the last view.
func (e *Editor) Rows() int {
	e.layOut()
	return len(e.starts)
}

// Top returns how many rows lay above the last view.
func (e *Editor) Top() int { return e.top }

// Up moves the cursor up a row, and reports whether there was one.
func (e *Editor) Up() bool { return e.climb(-1) }

// Down moves the cursor down a row, and reports whether there was one.
func (e *Editor) Down() bool { return e.climb(1) }

// ToFirstRow moves the cursor to the end of the first row.
func (e *Editor) ToFirstRow() {
	e.layOut()
	e.moveTo(0, math.MaxInt)
}

func (e *Editor) climb(by int) bool {
	row := e.row()
	if row+by < 0 || row+by >= e.Rows() {
		return false
	}
	if e.last != climbing {
		e.column, e.last = e.cells(e.starts[row], e.at), climbing
	}
	e.moveTo(row+by, e.column)
	return true
}

// moveTo puts the cursor in a row, as near to a column as it can be without passing it.
func (e *Editor) moveTo(row, column int) {
	from, to := e.span(row)
	if row+1 < len(e.starts) && to == e.starts[row+1] {
		to = e.before(to) // The end of a wrapped row is the start of the next.
	}
	for e.at = from; e.at < to; {
		next, cells := e.measure(e.at)
		if column -= cells; column < 0 {
			return
		}
		e.at = next
	}
}

// row returns the row that the cursor is in.
func (e *Editor) row() int {
	e.layOut()
	next, _ := slices.BinarySearch(e.starts, e.at+1)
	return next - 1
}

// span returns the offsets of a row's text, without its line break.
func (e *Editor) span(row int) (from, to int) {
	from, to = e.starts[row], len(e.text)
	if row+1 < len(e.starts) {
		to = e.starts[row+1]
	}
	return from, from + len(strings.TrimSuffix(e.text[from:to], "\n"))
}

// forgetRows drops the rows that a change at an offset can reshape, so that typing after a long
// paste does not lay it all out again. A word that shrinks moves up, even from a row that it filled.
func (e *Editor) forgetRows(at int) {
	row, _ := slices.BinarySearch(e.starts, at)
	e.starts, e.whole = e.starts[:max(row-3, 0)], false
}

func (e *Editor) layOut() {
	if len(e.starts) == 0 {
		e.starts = append(e.starts, 0)
	}
	for !e.whole {
		next := e.nextRow(e.starts[len(e.starts)-1])
		if e.whole = next > len(e.text); !e.whole {
			e.starts = append(e.starts, next)
		}
	}
}

// nextRow returns where the row after the one at start begins, which is past the text if there is
// none. The end of a line takes a cell, for the cursor.
func (e *Editor) nextRow(start int) int {
	used, word := 0, start
	for i := start; ; {
		ends := i == len(e.text) || e.text[i] == '\n'
		next, cells := i+1, 1
		if !ends {
			next, cells = e.measure(i)
		}
		if cells > 1 {
			word = i // Wide scripts have no spaces, and break anywhere.
		}
		switch used += cells; {
		case used > e.width && e.width > 0 && word > start:
			return word
		case used > e.width && e.width > 0 && i > start:
			return i
		case ends:
			return next
		case cells > 1 || e.text[i] == ' ' && !e.Masked:
			word = next
		}
		i = next
	}
}

// measure returns the end and the width of the grapheme at i.
func (e *Editor) measure(i int) (next, cells int) {
	switch {
	case e.Masked:
		return e.after(i), 1
	case e.text[i] == '\t':
		return i + 1, len(tab)
	case e.plainBreak(i + 1):
		return i + 1, 1
	}
	grapheme, cells := ansi.FirstGraphemeCluster(e.text[i:], e.method)
	return i + len(grapheme), cells
}

func (e *Editor) cells(from, to int) (total int) {
	for from < to {
		next, cells := e.measure(from)
		from, total = next, total+cells
	}
	return total
}
