package look

import (
	"testing"
	"time"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

func TestClipCountsEmojiAsWidthDoes(t *testing.T) {
	for _, method := range []ansi.Method{ansi.WcWidth, ansi.GraphemeWidth} {
		theme := New(Options{Method: method})
		for width := range 10 {
			if row := theme.Clip("1\ufe0f\u20e3👨‍👩‍👧 and more", width); theme.Width(row) > width {
				t.Errorf("%q is wider than %d", row, width)
			}
		}
	}
}

func TestMutedTextIsGreyInSixteenColours(t *testing.T) {
	for _, name := range Names() {
		if got := New(Options{Name: name, Profile: colorprofile.ANSI}).Muted; got != "\x1b[90m" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestFiguresAreShortAndNeverHideACost(t *testing.T) {
	for _, c := range [][2]string{
		{Amount(950), "950"}, {Amount(1000), "1k"}, {Amount(1240), "1.2k"}, {Amount(48_200), "48k"}, {Amount(999_900), "1M"},
		{Duration(400 * time.Millisecond), "0.4s"}, {Duration(12 * time.Second), "12s"},
		{Duration(185 * time.Second), "3m 05s"}, {Duration(80 * time.Minute), "1h 20m"},
		{Dollars(0.0012), "$0.0012"}, {Dollars(1.5), "$1.50"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
