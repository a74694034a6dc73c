package markdown

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/front/tui/look"
)

// align is how many halves of a cell's spare room go before its text.
type align int

const (
	left align = iota
	centre
	right
)

const (
	gutter    = "  "
	minColumn = 10 // a table that needs narrower columns is drawn as a list
)

// cells splits a line of a table at the bars that are not escaped.
func cells(line string) []string {
	const escaped = "\x00" // no line holds a control character
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escaped)
	row := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range row {
		row[i] = strings.ReplaceAll(strings.TrimSpace(cell), escaped, "|")
	}
	return row
}

// alignments reads the line under a table's head. It returns nil for any other line.
func alignments(line string) (aligns []align) {
	for _, cell := range cells(line) {
		switch dashes := strings.Trim(cell, ":"); {
		case dashes == "" || runOf(dashes, '-') < len(dashes):
			return nil
		case !strings.HasSuffix(cell, ":"):
			aligns = append(aligns, left)
		case strings.HasPrefix(cell, ":"):
			aligns = append(aligns, centre)
		default:
			aligns = append(aligns, right)
		}
	}
	return aligns
}

func (b Block) table(t *look.Theme, width int) (rows []string) {
	painted, widths := make([][]string, len(b.cells)), make([]int, len(b.aligns))
	for i, row := range b.cells {
		for j, cell := range row {
			if cell = inline(t, cell, b.unfinished && i == len(b.cells)-1); i == 0 {
				cell = t.Bold.Paint(cell)
			}
			painted[i], widths[j] = append(painted[i], cell), max(widths[j], t.Width(cell), 1)
		}
	}
	folded, fits := shrink(widths, width)
	if !fits {
		return records(t, painted, width)
	}
	var rules []string
	for _, w := range widths {
		rules = append(rules, strings.Repeat(t.Horizontal, w))
	}
	for i, row := range painted {
		if i > 1 && folded {
			rows = append(rows, "")
		}
		if rows = append(rows, b.tableRow(t, row, widths)...); i == 0 {
			rows = append(rows, t.Faint.Paint(strings.Join(rules, gutter)))
		}
	}
	return rows
}

// shrink narrows the widest columns until all of them fit.
func shrink(widths []int, width int) (shrunk, fits bool) {
	excess := len(gutter)*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for range excess {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minColumn {
			return true, false
		}
		widths[widest]--
	}
	return excess > 0, true
}

func (b Block) tableRow(t *look.Theme, row []string, widths []int) (rows []string) {
	start := 0
	for j, cell := range row {
		for i, part := range t.Fold(cell, widths[j]) {
			if i == len(rows) {
				rows = append(rows, "")
			}
			if part != "" {
				rows[i] = t.Pad(rows[i], start+(widths[j]-t.Width(part))*int(b.aligns[j])/2) + part
			}
		}
		start += widths[j] + len(gutter)
	}
	return rows
}

// records draws each row of a table as a list of its cells, named by the head.
func records(t *look.Theme, painted [][]string, width int) (rows []string) {
	if len(painted) == 1 {
		return t.Fold(t.Facts(painted[0]...), width)
	}
	for i, row := range painted[1:] {
		if i > 0 {
			rows = append(rows, "")
		}
		for j, cell := range row {
			if name := painted[0][j]; name != "" {
				cell = name + ": " + cell
			}
			rows = append(rows, t.Fold(cell, width)...)
		}
	}
	return rows
}
