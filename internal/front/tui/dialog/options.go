package dialog

import (
	"slices"

	"github.com/belay/belay/internal/front/tui/look"
)

const recommended = "(recommended)"

// detail is how much of a question's options there is room to draw.
type detail int

const (
	describeAll detail = iota
	describeCurrent
	labelsOnly
)

// fill gives a panel the question, and its options in as much detail as fits. The detail and the
// height suit every option, so that nothing jumps as the pointer moves.
func (q *question) fill(p *Panel, t *look.Theme, width, room int) {
	p.Body = Prose(t, t.Bold, q.Question.Question, width)
	level, need := describeAll, 0
	for ; level < labelsOnly; level++ {
		if need = q.height(t, level, width); len(p.Body)+1+need <= room {
			break
		}
	}
	if level == labelsOnly {
		need = 0
		p.Body = append(p.Body, q.aside(t, width)...)
	}
	p.Controls = func(width, height int) look.Frame {
		var f look.Frame
		var first, last int
		for i := range q.menu.choices {
			start := len(f.Rows)
			if i < len(q.Options) {
				f.Add(q.option(t, i, level, i == q.menu.at, width)...)
			} else {
				f.Attach(q.field(t, width, min(max(height-start, 1), fieldRows)))
			}
			if i == q.menu.at {
				first, last = start, len(f.Rows)-1
			}
		}
		f.Add(make([]string, max(need-len(f.Rows), 0))...)
		return around(f, first, last, height)
	}
}

// height returns the most rows that the options and a row for the field take at a level of detail.
func (q *question) height(t *look.Theme, level detail, width int) int {
	rows, extra := 1, 0
	for i := range q.Options {
		plain := len(q.option(t, i, level, false, width))
		rows, extra = rows+plain, max(extra, len(q.option(t, i, level, true, width))-plain)
	}
	return rows + extra
}

func (q *question) option(t *look.Theme, i int, level detail, current bool, width int) []string {
	o := q.Options[i]
	lead, style := q.menu.lead(t, i)
	width = max(width-t.Width(lead), 1)
	mark := ""
	if o.Recommended {
		mark = " " + t.Good.Paint(recommended)
	}
	if level == labelsOnly {
		return []string{lead + style.Paint(t.Line(o.Label, max(width-t.Width(mark), width/2))) + mark}
	}
	rows := t.Fold(style.Paint(t.Line(o.Label, len(o.Label)))+mark, width)
	if level == describeAll || current {
		rows = append(rows, Prose(t, t.Muted, o.Description, width)...)
	}
	return t.Hang(lead, rows)
}

// aside returns the whole of the current option, to scroll with the question, padded to the longest.
func (q *question) aside(t *look.Theme, width int) (rows []string) {
	longest := 0
	for i, o := range q.Options {
		whole := slices.Concat([]string{""}, Prose(t, t.Accent, o.Label, width), Prose(t, t.Muted, o.Description, width))
		if longest = max(longest, len(whole)); i == q.menu.at {
			rows = whole
		}
	}
	return append(rows, make([]string, longest-len(rows))...)
}

func (q *question) field(t *look.Theme, width, height int) look.Frame {
	lead, _ := q.menu.lead(t, len(q.Options))
	if q.writing() {
		return Field(t, lead, &q.own, width, height)
	}
	width -= t.Width(lead)
	if written := t.Line(q.own.Text(), width); written != "" {
		return look.Frame{Rows: []string{lead + written}}
	}
	return look.Frame{Rows: []string{lead + t.Muted.Paint(t.Line(q.own.Placeholder, width))}}
}
