package look

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

func TestFoldBreaksBetweenWordsAndCarriesStyles(t *testing.T) {
	theme := New(Options{Profile: colorprofile.TrueColor})
	got := theme.Fold("one "+theme.Bold.Paint("two three")+" extraordinary", 8)
	want := []string{"one " + theme.Bold.Paint("two"), theme.Bold.Paint("three"), "extraord", "inary"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRowsFitAndLoseNoText(t *testing.T) {
	const sample = "漢字かな한글 e\u0301 👨‍👩‍👧   a-very-long-word-indeed  \tend "
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for _, method := range []ansi.Method{ansi.WcWidth, ansi.GraphemeWidth} {
		theme := New(Options{Method: method})
		for width := 6; width < 40; width++ {
			rows := theme.Wrap(sample, width)
			if got := squeeze(strings.Join(rows, "")); got != squeeze(sample) {
				t.Errorf("at width %d the text became %q", width, got)
			}
			for _, row := range slices.Concat(rows, theme.Verbatim(sample, width), []string{theme.Line(sample, width)}) {
				if theme.Width(row) > width {
					t.Errorf("%q is wider than %d", row, width)
				}
			}
		}
	}
}

func TestOutsideTextKeepsNoControlSequence(t *testing.T) {
	const hostile = "a\x1b[2Jb\x1b]0;title\ac\u009b1md\re\x00f"
	theme := New(Options{})
	for _, row := range slices.Concat(theme.Wrap(hostile, 80), theme.Verbatim(hostile, 80), []string{theme.Line(hostile, 80)}) {
		if strings.ContainsAny(row, "\x1b\a\r\x00\u009b") {
			t.Errorf("%q holds a control character", row)
		}
	}
}

func TestNoColourKeepsBold(t *testing.T) {
	theme := New(Options{Profile: colorprofile.ASCII})
	if got := theme.Heading.Paint("x") + theme.Added.Paint("y"); got != "\x1b[1mx\x1b[my" {
		t.Errorf("got %q", got)
	}
}

func TestBoxMovesTheCursor(t *testing.T) {
	box := New(Options{ASCII: true}).Box("", "Hi", Frame{Rows: []string{"abc"}, Cursor: &image.Point{X: 3}}, 12)
	want := []string{"+- Hi -----+", "| abc      |", "+----------+"}
	if !slices.Equal(box.Rows, want) || *box.Cursor != image.Pt(5, 1) {
		t.Errorf("got %q with the cursor at %v", box.Rows, box.Cursor)
	}
}
