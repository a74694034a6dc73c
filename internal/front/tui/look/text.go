package look

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/sys/text"
)

const tab = "    "

// Width returns how many cells a row takes.
func (t *Theme) Width(row string) int { return t.Method.StringWidth(row) }

// Clip shortens a row to width cells, and shows that it did.
func (t *Theme) Clip(row string, width int) string {
	if t.Width(row) <= width {
		return row
	}
	if width <= t.Width(t.Ellipsis) {
		return t.truncate(row, width, "")
	}
	return t.truncate(row, width-t.Width(t.Ellipsis), t.Ellipsis)
}

// truncate keeps width cells of a row, and adds tail. The library's own counts joined emoji and
// keycaps otherwise than it measures them.
func (t *Theme) truncate(row string, width int, tail string) string {
	end, closing := 0, ""
	for end < len(row) {
		piece, cells := t.next(row[end:])
		if width -= cells; width < 0 {
			break
		}
		if end += len(piece); piece == reset {
			closing = ""
		} else if piece[0] == ansi.ESC {
			closing = reset
		}
	}
	return row[:end] + tail + closing
}

// Pad makes a row exactly width cells wide.
func (t *Theme) Pad(row string, width int) string {
	row = t.Clip(row, width)
	return row + strings.Repeat(" ", max(width-t.Width(row), 0))
}

// Line turns outside text into one row of at most width cells.
func (t *Theme) Line(s string, width int) string {
	return t.Clip(text.Line(s, 8*max(width, 1)+len(t.Ellipsis)), width)
}

// Wrap turns outside prose into rows of at most width cells, broken between words.
func (t *Theme) Wrap(s string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(Plain(s), "\n") {
		rows = append(rows, t.Fold(line, width)...)
	}
	return rows
}

// Verbatim is like [Theme.Wrap] for text that a person must see exactly, such as a command to
// approve: it keeps every space, and spells out whatever would be invisible.
func (t *Theme) Verbatim(s string, width int) []string {
	var rows []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text.Visible(s), "\t", tab), "\n") {
		rows = append(rows, t.Chop(line, width)...)
	}
	return rows
}

// Plain removes from outside text all that is not text, so that each of its lines is a row.
func Plain(s string) string { return strings.ReplaceAll(text.Clean(s), "\t", tab) }

// Fold breaks a row between its words into rows of at most width cells.
func (t *Theme) Fold(row string, width int) []string { return t.split(row, width, true) }

// Chop breaks a row wherever it reaches width cells.
func (t *Theme) Chop(row string, width int) []string { return t.split(row, width, false) }

// split closes the styles at the end of each row that it makes, and opens them again on the next.
func (t *Theme) split(row string, width int, words bool) []string {
	type place struct {
		at, cells int
		style     string
	}
	var (
		rows             []string
		start, word, now place // of this row, of its last word, and of the next character
	)
	cut := func(end place) {
		part := row[start.at:end.at]
		if words && end.at < len(row) {
			part = strings.TrimRight(part, " ")
		}
		if end.style != "" {
			part += reset
		}
		rows, start = append(rows, start.style+part), end
	}
	for now.at < len(row) {
		piece, cells := t.next(row[now.at:])
		space := words && piece == " "
		for !space && now.cells > start.cells && now.cells+cells-start.cells > width && cells > 0 {
			if word.at > start.at {
				cut(word)
			} else {
				cut(now)
			}
		}
		now.at, now.cells = now.at+len(piece), now.cells+cells
		switch {
		case piece == reset:
			now.style = ""
		case piece[0] == ansi.ESC:
			now.style += piece
		case space:
			word = now
		}
	}
	cut(now)
	for i := 0; words && i < len(rows); i++ {
		rows[i] = t.truncate(rows[i], max(width, 2), "") // of the spaces at its end
	}
	return rows
}

// next returns the style or the grapheme that row starts with, and its width.
func (t *Theme) next(row string) (string, int) {
	if row[0] == ansi.ESC {
		return row[:max(strings.IndexByte(row, 'm'), 0)+1], 0
	}
	if row[0] < 0x80 && (len(row) == 1 || row[1] < 0x80) {
		return row[:1], 1
	}
	cluster, _ := ansi.FirstGraphemeCluster(row, t.Method)
	return cluster, t.Width(cluster)
}
