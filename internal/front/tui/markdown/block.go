package markdown

import (
	"strings"

	"github.com/belay/belay/internal/front/tui/highlight"
	"github.com/belay/belay/internal/front/tui/look"
)

type kind uint8

const (
	none kind = iota
	paragraph
	heading
	rule
	code
	table
)

// The marks of a task list.
const (
	unchecked = "[_]"
	checked   = "[x]"
)

// minContent is how many cells the margins of lists and quotes must leave.
const minContent = 8

// Block is a line of the source, or a table. It can be drawn by itself, in any theme and at any width.
type Block struct {
	kind       kind
	within     []container
	gap        bool // a blank row comes first
	unfinished bool

	text   string
	level  int // of a heading
	code   highlight.Line
	cells  [][]string // the head first
	aligns []align
}

func (c container) isQuote() bool   { return c.mark == ">" }
func (c container) opensItem() bool { return c.opens && !c.isQuote() }

func (b Block) rows(t *look.Theme, width int) (rows []string) {
	var gap, first, further string
	for _, c := range b.within {
		mark := c.paint(t) + " "
		under := mark
		if !c.isQuote() {
			under = strings.Repeat(" ", t.Width(mark))
		}
		if !c.opens {
			mark, gap = under, gap+under
		}
		first, further = first+mark, further+under
	}
	if b.gap {
		rows = append(rows, strings.TrimRight(gap, " "))
	}
	if width-t.Width(first) < minContent {
		if first, further = strings.TrimLeft(first, " "), ""; t.Width(first) > width/2 {
			first = ""
		}
	}
	for _, row := range b.content(t, width-t.Width(first)) {
		rows, first = append(rows, first+row), further
	}
	return rows
}

func (c container) paint(t *look.Theme) string {
	switch c.mark {
	case ">":
		return t.Faint.Paint(t.Vertical)
	case "-":
		return t.Muted.Paint(t.Bullet)
	case unchecked:
		return t.Muted.Paint("[ ]")
	case checked:
		if t.ASCII {
			return t.Good.Paint(checked)
		}
		return t.Good.Paint("[" + t.Done + "]")
	}
	return t.Muted.Paint(c.mark)
}

func (b Block) content(t *look.Theme, width int) []string {
	switch b.kind {
	case rule:
		return []string{t.Faint.Paint(strings.Repeat(t.Horizontal, max(width, 0)))}
	case code:
		// A margin of spaces leaves code fit to be selected and pasted.
		margin := strings.Repeat(" ", min(max(width-minContent, 0), 2))
		return t.Hang(margin, t.Chop(b.code.Paint(t), width-len(margin)))
	case table:
		return b.table(t, width)
	}
	row := inline(t, b.text, b.unfinished)
	switch {
	case b.kind != heading:
	case t.Bold == "":
		row = strings.Repeat("#", b.level) + " " + row
	case b.level <= 2:
		row = t.Heading.Paint(row)
	default:
		row = t.Bold.Paint(row)
	}
	return t.Fold(row, width)
}
