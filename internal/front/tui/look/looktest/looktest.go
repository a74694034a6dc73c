// Package looktest holds rows to the rules of package look.
package looktest

import (
	"flag"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/front/tui/look"
)

// Main runs a package's tests with a fixed seed, which the command line overrides.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// Colour returns a theme with every style.
func Colour() *look.Theme { return look.New(look.Options{Profile: colorprofile.TrueColor}) }

// Bare returns the text of some rows, with no styles and no spaces at their ends.
func Bare(rows []string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.TrimRight(ansi.Strip(row), " ")
	}
	return strings.Join(lines, "\n")
}

// Theme draws a theme for any kind of terminal.
func Theme(t *rapid.T) *look.Theme {
	profiles := []colorprofile.Profile{colorprofile.TrueColor, colorprofile.ANSI256, colorprofile.ANSI, colorprofile.ASCII, colorprofile.NoTTY}
	return look.New(look.Options{
		Profile: rapid.SampledFrom(profiles).Draw(t, "profile"),
		Method:  rapid.SampledFrom([]ansi.Method{ansi.WcWidth, ansi.GraphemeWidth}).Draw(t, "method"),
		ASCII:   rapid.Bool().Draw(t, "ascii"),
	})
}

// Width draws a width, more often a narrow one.
func Width(t *rapid.T) int { return rapid.IntRange(1, 130).Draw(t, "width") }

// Text draws a text made of the given pieces, wide characters and control sequences.
func Text(t *rapid.T, pieces ...string) string {
	pieces = append(pieces, "word", " ", "\n", "\n", "\t", "\r", "a-rather-long-word-with-no-spaces", "漢字", "e\u0301", "\u0301", "👨‍👩‍👧", "❤️", "1\ufe0f\u20e3",
		"\x1b[2J", "\x1b[5m", "\x1b]0;title\a", "\x1b", "\u009b", "\x00", "\xff")
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "text"), "")
}

// Check fails unless every row fits, and has no control sequence but a theme's styles, all closed.
func Check(t rapid.TB, theme *look.Theme, rows []string, width int) {
	t.Helper()
	style := regexp.MustCompile(`\x1b\[([13479]|[39][0-7]|[34]8;[0-9;]+)?m`)
	for _, row := range rows {
		styles := style.FindAllString(row, -1)
		switch bare := style.ReplaceAllString(row, ""); {
		case theme.Width(row) > width:
			t.Fatalf("%q is wider than %d", row, width)
		case !utf8.ValidString(bare) || strings.ContainsFunc(bare, unicode.IsControl):
			t.Fatalf("%q holds a control character", row)
		case len(styles) > 0 && (theme.Bold == "" || styles[len(styles)-1] != ansi.ResetStyle):
			t.Fatalf("%q leaves a style on, or has one that the terminal lacks", row)
		}
	}
}
