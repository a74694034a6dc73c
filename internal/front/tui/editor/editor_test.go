package editor

import (
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/front/tui/inputtest"
	"github.com/belay/belay/internal/front/tui/look"
)

const family = "👨‍👩‍👧"

func press(e *Editor, script string) {
	for _, msg := range inputtest.Keys(script) {
		e.Update(msg)
	}
}

func withCursor(e *Editor) string { return e.text[:e.at] + "|" + e.text[e.at:] }

func TestKeysWorkAsInReadline(t *testing.T) {
	for script, want := range map[string]string{
		"one two<ctrl+a>X<ctrl+e>Y":                     "Xone twoY|",
		"a<ctrl+j>bc<home>X<ctrl+b><ctrl+b><end>":       "a|\nXbc",
		"abc<ctrl+b><ctrl+b><ctrl+f><ctrl+h><ctrl+d>":   "a|",
		"one two-three<alt+b><ctrl+left>":               "one |two-three",
		"one two-three<home><alt+f><ctrl+right>":        "one two|-three",
		"one a/b.go <ctrl+w>":                           "one |",
		"one a/b.go<alt+backspace>":                     "one a/b.|",
		"one two<home><alt+d>":                          "| two",
		"one two<ctrl+w><ctrl+w>x <ctrl+y>":             "x one two|",
		"a<ctrl+j>b<ctrl+home><ctrl+k><ctrl+k><ctrl+k>": "|",
		"a<ctrl+j>b<ctrl+u><ctrl+u><ctrl+u><ctrl+y>":    "a\nb|",
		"one two<ctrl+_>":                               "one|",
		"one two<left><ctrl+u><ctrl+_>":                 "one tw|o",
		"a" + family + "e\u0301<backspace>":             "a" + family + "|",
		"a" + family + "b<left><left><delete>":          "a|b",
		"🇫🇷🇩🇪<backspace>":                               "🇫🇷|",
		"<backspace><delete><left><right><ctrl+k><ctrl+u><ctrl+w><alt+d><alt+b><alt+f><ctrl+y><ctrl+_><alt+x>": "|",
	} {
		var e Editor
		if press(&e, script); withCursor(&e) != want {
			t.Errorf("%s gives %q, want %q", script, withCursor(&e), want)
		}
	}
}

func TestPasteKeepsLinesAndTabsAndDropsControls(t *testing.T) {
	var e Editor
	e.Update(tea.PasteMsg{Content: "a\r\n\tb\rc\x1b[31md\x00\n"})
	if want := "a\n\tb\ncd\n"; e.Text() != want {
		t.Errorf("got %q, want %q", e.Text(), want)
	}
	line := Editor{OneLine: true}
	if line.Update(tea.PasteMsg{Content: "\na\r\nb\n"}); line.Text() != "a b" {
		t.Errorf("one line became %q", line.Text())
	}
}

func TestPasteOverTheLimitIsRefusedWhole(t *testing.T) {
	var e Editor
	press(&e, "kept")
	e.Update(tea.PasteMsg{Content: strings.Repeat("x", MaxBytes)})
	if e.Text() != "kept" || !strings.Contains(e.Problem(), "4 MiB") {
		t.Fatalf("the text has %d bytes, and the problem is %q", len(e.Text()), e.Problem())
	}
	if press(&e, "!"); e.Problem() != "" {
		t.Error("the problem outlasts the next key")
	}
}

func TestCursorCountsCells(t *testing.T) {
	theme := look.New(look.Options{Method: ansi.GraphemeWidth})
	var e Editor
	press(&e, "漢字かな한글e\u0301"+family+"漢字か")
	for width, want := range map[int]image.Point{20: {2, 1}, 21: {0, 1}, 22: {21, 0}} {
		if got := *e.View(theme, width, 5).Cursor; got != want {
			t.Errorf("at width %d the cursor is at %v, want %v", width, got, want)
		}
	}
}

func TestUpAndDownFollowWrappedRowsAndKeepTheColumn(t *testing.T) {
	var e Editor
	e.SetText("first row second\nx\nlast row")
	if got := inputtest.Screen(e.View, 12, 9); got != "first row \nsecond\nx\nlast row" {
		t.Fatalf("got %q", got)
	}
	moves := 0
	for e.Up() {
		moves++
	}
	if moves != 3 || withCursor(&e) != "first ro|w second\nx\nlast row" {
		t.Errorf("got %q", withCursor(&e))
	}
	if got := inputtest.Screen(e.View, 12, 2); got != "first row \nsecond" {
		t.Errorf("the view did not follow: %q", got)
	}
}

func TestMaskedTextIsNeverDrawn(t *testing.T) {
	e := Editor{Masked: true}
	press(&e, "s 漢")
	if got := inputtest.Screen(e.View, 20, 1); got != "●●●" {
		t.Errorf("got %q", got)
	}
}

func TestAnyTextFitsAnySize(t *testing.T) {
	e := Editor{Placeholder: inputtest.Hostile}
	inputtest.Fits(t, e.View)
	e.Insert(inputtest.Hostile)
	inputtest.Fits(t, e.View)
}

func TestRandomEditsAreDrawnAsIfFreshAndCanAllBeUndone(t *testing.T) {
	keys := inputtest.Keys("aaaabbbb    漢\u0301\u200d👨🇫<ctrl+j><left><left><right><backspace><delete><alt+b><alt+f><home><ctrl+w><alt+d><ctrl+y><ctrl+_>")
	theme := look.New(look.Options{Method: ansi.GraphemeWidth})
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		width := 1 + random.IntN(12)
		var e Editor
		for range 200 {
			if e.Update(keys[random.IntN(len(keys))]); random.IntN(9) == 0 {
				e.Up()
			}
			fresh := Editor{text: e.text, at: e.at}
			got, want := e.View(theme, width, 1<<20), fresh.View(theme, width, 1<<20)
			if !slices.Equal(got.Rows, want.Rows) || *got.Cursor != *want.Cursor || e.at != e.after(e.before(e.at)) && e.at > 0 {
				t.Fatalf("seed %d: %q is drawn as %q, want %q", seed, withCursor(&e), got.Rows, want.Rows)
			}
		}
		if press(&e, strings.Repeat("<ctrl+_>", 200)); e.text != "" {
			t.Fatalf("seed %d: undo leaves %q", seed, e.text)
		}
	}
}

func BenchmarkKeyAfterAPasteOf1MiB(b *testing.B) {
	var e Editor
	e.Insert(strings.Repeat("some words on a line of the log\n", 1<<15))
	theme, keys := look.New(look.Options{}), inputtest.Keys("x<backspace>")
	for i := 0; b.Loop(); i++ {
		e.Update(keys[i%2])
		e.View(theme, 80, 10)
	}
}
