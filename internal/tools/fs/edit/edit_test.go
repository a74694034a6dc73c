package edit

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a default, which the command line overrides
	m.Run()
}

// script parses lines that start with their operation, separated by "|".
func script(s string) (lines []Line) {
	for l := range strings.SplitSeq(s, "|") {
		lines = append(lines, Line{Op(l[0]), l[1:]})
	}
	return lines
}

func TestReplaceLoosely(t *testing.T) {
	for _, c := range []struct{ text, from, to, want string }{
		{"a:\n    b\n", "\tb", "\tif c:\n\t\tb", "a:\n    if c:\n        b\n"},
		{"a:\n  b\n", "    b\n", "    b\n\nc\n", "a:\n  b\n\nc\n"},
		{"\tif a {\n\t\tb\n\t}\n", "if a {\n        b\n    }", "if a {\n        c\n    }\n    d", "\tif a {\n\t\tc\n\t}\n\td\n"},
		{"\ta  \n\t\n\tb", "  a\n\n  b\n", "  a\n\n  c\n", "\ta  \n\t\n\tc"},
		{"a\n\tb\nc\n", "  b\n", "", "a\nc\n"},
		{"a\n\tb\nc\n", "  b", "", "a\n\nc\n"},
	} {
		if got, err := Replace(c.text, c.from, c.to, false); got.Text != c.want || !got.Reindented {
			t.Errorf("%q to %q in %q gave %q (%v), want %q", c.from, c.to, c.text, got.Text, err, c.want)
		}
	}
}

func TestAmbiguousTextIsRefused(t *testing.T) {
	for _, c := range []struct {
		text, from, to string
		all            bool
	}{{"a\na\na\n", "a\na\n", "b\n", false}, {"\ta\n\t\ta\n", "  a", "  b", true}} {
		_, err := Replace(c.text, c.from, c.to, c.all)
		if e, ok := errors.AsType[*AmbiguousError](err); !ok || e.First != 1 || e.Second != 2 {
			t.Errorf("%q in %q gave %v", c.from, c.text, err)
		}
	}
}

func TestPatchFindsItsPlace(t *testing.T) {
	const text = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"
	for want, hunks := range map[string][]Hunk{
		"y\nclass B:\n  def f():\n    x\n":       {{Lines: script("-    x|+    y")}},
		"y\nclass B:\n  def f():\n    z\n":       {{Lines: script("-    x|+    y")}, {Lines: script("-    x|+    z| ")}},
		"x\nclass B:\n  def f():\n    a\n":       {{Anchors: []string{"class B", "def f():"}, Lines: script("-\t\tx|+\t\ta")}},
		"x\nclass B:\n  def f():\n    e\n":       {{Lines: script("-    x|+    e"), AtEnd: true}},
		"x\nclass B:\n  i\n  def f():\n    x\n":  {{Anchors: []string{"class B:"}, Lines: script("+  i")}},
		"x\nclass C:\n  def f():\n    x\n":       {{Anchors: []string{"class B:"}, Lines: script("-class B:|+class C:")}},
		"x\nclass B:\n  def f():\n    x\nlast\n": {{Lines: script("+last")}},
	} {
		if got, err := Patch(t.Context(), text, hunks); got.Text != "class A:\n  def f():\n    "+want {
			t.Errorf("%q gave %q (%v)", want, got.Text, err)
		}
	}
	for want, hunks := range map[string][]Hunk{
		"more than once": {{Lines: script("-x")}},
		"@@ header":      {{Anchors: []string{"class C"}, Lines: script("-    x")}},
		"file order":     {{Lines: script("-class B:")}, {Lines: script("-class A:")}},
		"not found":      {{Lines: script("-class C:")}},
	} {
		if _, err := Patch(t.Context(), text, hunks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// However an edit is asked for, changing one line changes no byte outside it.
func TestOnlyTheChangedLineChanges(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(1, 12).Draw(rt, "lines") {
			lines = append(lines, strings.Repeat("\t", rapid.IntRange(0, 3).Draw(rt, "depth"))+fmt.Sprintf("<%d>", i)+
				rapid.SampledFrom([]string{"", " ", "\xfc", "$1", "\rx"}).Draw(rt, "tail")+
				rapid.SampledFrom([]string{lf, crlf}).Draw(rt, "ending"))
		}
		text := strings.Join(lines, "")
		if rapid.Bool().Draw(rt, "unended") {
			text, _ = chomp(text)
		}
		target := rapid.IntRange(0, len(lines)-1).Draw(rt, "target")
		first, last := rapid.IntRange(0, target).Draw(rt, "first"), rapid.IntRange(target, len(lines)-1).Draw(rt, "last")
		change := strings.NewReplacer(fmt.Sprintf("<%d>", target), "$& ${x}").Replace
		from, _ := chomp(toLF(strings.Join(lines[first:last+1], "")))
		from = strings.ReplaceAll(from, "\t", rapid.SampledFrom([]string{"\t", "  ", "    ", "\t\t"}).Draw(rt, "indent"))

		replaced, err1 := Replace(text, from, change(from), false)
		patched, err2 := Patch(t.Context(), text, []Hunk{{Lines: diff(wholeLines(from), wholeLines(change(from)))}})
		if want := change(text); replaced.Text != want || patched.Text != want {
			rt.Fatalf("replaced %q (%v), patched %q (%v), want %q", replaced.Text, err1, patched.Text, err2, want)
		}
	})
}

func TestLineEndingsDoNotAffectAnEdit(t *testing.T) {
	texts := rapid.StringOfN(rapid.SampledFrom([]rune("ab \t\n\n")), 0, 30, -1)
	rapid.Check(t, func(t *rapid.T) {
		text, to, all := "\n"+texts.Draw(t, "text"), texts.Draw(t, "to"), rapid.Bool().Draw(t, "all")
		start := rapid.IntRange(0, len(text)-1).Draw(t, "start")
		from := text[start:rapid.IntRange(start+1, len(text)).Draw(t, "end")]
		want, wantErr := Replace(text, from, to, all)
		got, err := Replace(strings.ReplaceAll(text, lf, crlf), from, to, all)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || got.Text != strings.ReplaceAll(want.Text, lf, crlf) {
			t.Fatalf("with CRLF: %q (%v); with LF: %q (%v)", got.Text, err, want.Text, wantErr)
		}
	})
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\nc", "a\nb", "x\n", true)
	f.Add("\tif a {\n\t\tb\n\t}\n", "  if a {\n    b", "  if a {\n      c\n d", false)
	f.Add("\xff\xfea\x00", "a", "b", false)
	f.Add("\xfc a\r", "  ü a", "", false)
	f.Fuzz(func(t *testing.T, data, from, to string, all bool) {
		text, enc, err := Decode([]byte(data))
		if err != nil {
			return
		}
		if back, err := enc.Encode(text); !bytes.Equal(back, []byte(data)) {
			t.Fatalf("decoding and encoding gave %q (%v)", back, err)
		}
		got, err := Replace(text, from, to, all)
		if err != nil {
			return
		}
		// Whatever matched, the visible characters are those of a plain replacement.
		ink := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace
		if !got.Reindented {
			if want := strings.ReplaceAll(toLF(text), toLF(from), toLF(to)); ink(got.Text) != ink(want) {
				t.Fatalf("got %q, want %q", got.Text, want)
			}
			return
		}
		lines := slices.Collect(strings.Lines(text))
		before := strings.Join(lines[:got.At.First-1], "")
		after := strings.Join(lines[got.At.First-1+len(wholeLines(toLF(from))):], "")
		if ink(got.Text) != ink(before+to+after) || !strings.HasSuffix(got.Text, after) {
			t.Fatalf("got %q, want %q between %q and %q", got.Text, to, before, after)
		}
	})
}
