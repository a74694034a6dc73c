// Package inputtest presses keys for the tests of the terminal UI's components, and checks what they draw.
package inputtest

import (
	"image"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/front/tui/look"
)

// Hostile is text that would drive a terminal, and is hard to measure.
const Hostile = "a\x1b[2Jb\x1b]0;title\ac\u009b1m\x00 漢字かな e\u0301 1\ufe0f\u20e3 👨‍👩‍👧\tend\nnext\rover"

// View is a component's method of that name.
type View func(t *look.Theme, width, maxHeight int) look.Frame

// Keys returns a message for each character of a script, in which a name in angle brackets, such as
// <ctrl+a> or <enter>, is one key.
func Keys(script string) (msgs []tea.Msg) {
	for script != "" {
		if name, rest, ok := strings.Cut(script[1:], ">"); ok && script[0] == '<' {
			msgs, script = append(msgs, key(name)), rest
			continue
		}
		r, size := utf8.DecodeRuneInString(script)
		msgs, script = append(msgs, tea.KeyPressMsg{Code: unicode.ToLower(r), Text: script[:size]}), script[size:]
	}
	return msgs
}

func key(name string) (k tea.KeyPressMsg) {
	parts := strings.Split(name, "+")
	for _, mod := range parts[:len(parts)-1] {
		k.Mod |= map[string]tea.KeyMod{"ctrl": tea.ModCtrl, "alt": tea.ModAlt, "shift": tea.ModShift}[mod]
	}
	last := parts[len(parts)-1]
	k.Code = map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "backspace": tea.KeyBackspace, "delete": tea.KeyDelete,
		"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
		"home": tea.KeyHome, "end": tea.KeyEnd, "pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown,
	}[last]
	if len(last) == 1 {
		k.Code = rune(last[0])
	}
	if k.Keystroke() != name {
		panic("inputtest: no key is called " + name)
	}
	return k
}

// Screen returns what a component shows where there are no styles.
func Screen(view View, width, maxHeight int) string {
	return strings.Join(view(look.New(look.Options{Method: ansi.GraphemeWidth}), width, maxHeight).Rows, "\n")
}

// Shows fails the test unless a screen holds each of the texts.
func Shows(t testing.TB, screen string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Fatalf("%q is not on the screen:\n%s", text, screen)
		}
	}
}

// Fits fails the test if, at some size, a component draws nothing, draws or points outside its
// room, or lets through a control character that is not part of a style.
func Fits(t testing.TB, view View) {
	t.Helper()
	for _, o := range []look.Options{{Profile: colorprofile.TrueColor, Method: ansi.GraphemeWidth}, {ASCII: true}} {
		theme := look.New(o)
		for _, width := range []int{1, 2, 3, 5, 8, 12, 19, 20, 21, 40, 120} {
			for _, height := range []int{1, 2, 3, 4, 7, 8, 10, 13, 22} {
				f := view(theme, width, height)
				ok := 0 < len(f.Rows) && len(f.Rows) <= height && (f.Cursor == nil || f.Cursor.In(image.Rect(0, 0, width, len(f.Rows))))
				for _, row := range f.Rows {
					ok = ok && theme.Width(row) <= width && onlyStyles(row)
				}
				if !ok {
					t.Fatalf("at %d by %d the cursor is at %v, and the rows are %q", width, height, f.Cursor, f.Rows)
				}
			}
		}
	}
}

func onlyStyles(row string) bool {
	for i, part := range strings.Split(row, "\x1b[") {
		if i > 0 && !strings.HasPrefix(strings.TrimLeft(part, "0123456789;"), "m") || strings.ContainsFunc(part, unicode.IsControl) {
			return false
		}
	}
	return true
}
