package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/front/tui/markdown"
	"github.com/belay/belay/internal/sys/text"
)

const (
	promptRows   = 16
	thinkingRows = 8 // while it streams
)

// prompt is the person's own words.
type prompt struct{ text string }

func (p *prompt) draw(c *canvas) []string { return p.rows(c, c.limit(promptRows)) }

func (p *prompt) rows(c *canvas, limit int) []string {
	rows := c.Hang(c.Accent.Paint(c.Pointer)+" ", c.head(p.text, limit, c.inner(), c.prose("")))
	for i, row := range rows {
		if c.Prompt != "" {
			rows[i] = c.Prompt.Paint(c.Pad(row, c.width))
		} else {
			rows[i] = c.Bold.Paint(row)
		}
	}
	return rows
}

// reply is the model's text. Its entry has a part for each finished block, and then one for the rest.
type reply struct {
	source strings.Builder
	stream markdown.Stream
	begun  bool // a block is finished
}

func (r *reply) draw(c *canvas) []string { return replyRows(c, r.stream.Pending(), !r.begun) }

func replyRows(c *canvas, blocks []markdown.Block, first bool) []string {
	mark := " "
	if first {
		mark = c.Accent.Paint(c.Dot)
	}
	rows := c.Hang(mark+" ", markdown.Rows(c.Theme, blocks, c.inner()))
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return rows
}

// write adds to the text of the reply's entry.
func (r *reply) write(e *entry, more string) {
	r.source.WriteString(more)
	r.finish(e, r.stream.Add(more))
}

func (r *reply) finish(e *entry, blocks []markdown.Block) {
	for i := range blocks {
		first := !r.begun
		r.begun = true
		e.parts = slices.Insert(e.parts, len(e.parts)-1, part{draw: func(c *canvas) []string { return replyRows(c, blocks[i:i+1], first) }})
	}
	e.changed()
}

// discard leaves the reply's entry with nothing to draw.
func (r *reply) discard(e *entry) {
	*r = reply{}
	e.parts = []part{{draw: r.draw}}
}

// thought is the model's reasoning in one turn.
type thought struct {
	text      strings.Builder
	streaming bool
}

func (th *thought) draw(c *canvas) []string {
	words, style := strings.TrimSpace(th.text.String()), c.Muted.With(c.Italic)
	switch {
	case words == "":
		return nil
	case !c.thinking:
		hint := ""
		if c.width >= 60 {
			hint = c.Faint.Paint("ctrl+t to show")
		}
		row := c.Muted.Paint(c.Folded + " Thinking")
		first, _, _ := strings.Cut(words, "\n")
		gist := c.Line(strings.Trim(first, "*# "), min(c.width-c.Width(c.Facts(row, hint))-3, 60))
		return []string{c.Facts(row, style.Paint(gist), hint)}
	case th.streaming:
		words = text.Tail(words, 4096)
	}
	open := c.whole(c.width)
	rows := open.head(words, maxRows, c.inner(), c.prose(style))
	if th.streaming {
		rows = rows[max(len(rows)-thinkingRows, 0):]
	}
	return append([]string{c.Muted.Paint(c.Unfolded + " Thinking")}, c.Hang("  ", rows)...)
}

// Level says what kind of news a note is.
type Level int

// The levels of a note.
const (
	Info Level = iota
	Success
	Warn
	Error
)

// note is a message from Belay itself.
type note struct {
	level        Level
	text, detail string
}

func (n *note) draw(c *canvas) []string {
	mark, style := c.Muted.Paint(c.Sep), c.Muted
	switch n.level {
	case Success:
		mark, style = c.Good.Paint(c.Pass), ""
	case Warn:
		mark, style = c.Warn.Paint(c.Caution), c.Warn
	case Error:
		mark, style = c.Bad.Paint(c.Fail), c.Bad
	default:
		if c.ASCII {
			mark = c.Muted.Paint(c.Bullet)
		}
	}
	c = c.whole(c.width)
	return c.Hang(mark+" ", append(c.head(n.text, maxRows, c.inner(), c.prose(style)), c.head(n.detail, maxRows, c.inner(), c.prose(c.Muted))...))
}

// aside is one muted row, for what Belay tells the model.
type aside string

func (a aside) draw(c *canvas) []string {
	return []string{c.Muted.Paint(c.Folded + " " + c.Line(cmp.Or(string(a), "A note to the model"), c.inner()))}
}

// block is drawn by the caller.
type block func(t *look.Theme, width int) []string

func (b block) draw(c *canvas) []string {
	rows := b(c.Theme, c.width)
	if len(rows) > maxBlockRows {
		return append(slices.Clone(rows[:maxBlockRows]), c.whole(c.width).omitted(text.Count(len(rows)-maxBlockRows, "more row"), c.width))
	}
	return slices.Clone(rows)
}

// maxBlockRows is generous, since a block is something that the person asked to see, such as a diff.
const maxBlockRows = 10 * maxRows
