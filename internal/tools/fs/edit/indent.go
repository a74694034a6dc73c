package edit

import (
	"cmp"
	"slices"
	"strings"
)

// reindent moves the lines that script adds to where they belong among old, the file's version of
// the lines that it expects. The file indents by unit, which is empty if that is not known.
func reindent(script []Line, old []string, unit string) []Line {
	texts := make([]string, len(script))
	for i, l := range script {
		texts[i] = l.Text
	}
	given := cmp.Or(indentUnit(texts), unit, "    ")
	unit = cmp.Or(unit, given)

	// actual says what each indentation in the script stands for. The latest line that showed it
	// counts; before there is one, the first that will.
	actual := map[string]string{}
	var ref string
	learn := func(expected, found string) {
		if trimmed(expected) != "" {
			ref = indentOf(expected)
			actual[ref] = indentOf(found)
		}
	}
	for i, l := range slices.Backward(expected(script)) {
		learn(l, old[i])
	}

	out := slices.Clone(script)
	for i, l := range script {
		if l.Op != Add {
			learn(l.Text, old[0])
			old = old[1:]
		} else if indent := indentOf(l.Text); indent != l.Text {
			want, known := actual[indent]
			if !known {
				want = shift(actual[ref], unit, ref, indent, given)
			}
			out[i].Text = want + l.Text[len(indent):]
		}
	}
	return out
}

// shift moves base by as many levels of unit as there are levels of given between from and to.
func shift(base, unit, from, to, given string) string {
	distance := width(to, given) - width(from, given)
	step := width(given, given)
	columns := width(base, unit) + distance/step*width(unit, unit) + distance%step
	columns = max(columns, 0)
	step = width(unit, unit)
	return strings.Repeat(unit, columns/step) + strings.Repeat(" ", columns%step)
}

// width measures indent in columns, taking a tab for one level of unit.
func width(indent, unit string) int {
	tab := len(unit)
	if unit == "\t" {
		tab = 4
	}
	return len(indent) + strings.Count(indent, "\t")*(tab-1)
}

// indentUnit returns one level of indentation as lines have it, or "" if they do not show it.
func indentUnit(lines []string) string {
	var tabs, spaces, previous int
	var steps [9]int // how often the indentation changes by each number of spaces
	started := false
	for _, l := range lines {
		indent := indentOf(l)
		switch {
		case strings.TrimSpace(l) == "":
			continue
		case strings.HasPrefix(indent, "\t"):
			tabs++
			continue
		case len(indent) > 1: // one space is the margin of a block comment
			spaces++
		}
		if step := max(len(indent)-previous, previous-len(indent)); started && step < len(steps) {
			steps[step]++
		}
		previous, started = len(indent), true
	}
	if tabs > spaces {
		return "\t"
	}
	best := slices.MaxFunc([]int{4, 2, 3, 8}, func(a, b int) int { return steps[a] - steps[b] })
	if steps[best] == 0 {
		return ""
	}
	return strings.Repeat(" ", best)
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
