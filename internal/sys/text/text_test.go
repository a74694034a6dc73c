package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCleanRemovesWhatWouldWreckAScreen(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext\n":                 "plain\ttext\n",
		"a\x1b[2Jb\x1b[1;31mc":          "abc",
		"a\x1b]0;title\ab":              "ab",
		"a\x1b]8;;http://x\x1b\\b":      "ab",
		"a\x1b]0;never ends\nnext line": "a\nnext line",
		"10%\r50%\r100%\ndone":          "100%\ndone",
		"dos\r\nlines\r\n":              "dos\nlines\n",
		"last state\r":                  "last state",
		"nul\x00 bell\a c1\u009b.":      "nul bell c1.",
		"bad \xff byte":                 "bad \ufffd byte",
		"\x1b(Bcharset\x1b":             "charset",
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLineIsOneBoundedLine(t *testing.T) {
	if got := Line("  one\n\ttwo  three ", 9); got != "one two …" {
		t.Errorf("got %q", got)
	}
}

func TestLatin1IsTextAndNULsAreNot(t *testing.T) {
	if IsBinary([]byte(strings.Repeat("the word \xfcber is German\n", 50))) || !IsBinary(make([]byte, 100)) {
		t.Error("misjudged")
	}
}

func FuzzCleanAndClip(f *testing.F) {
	f.Add(strings.Repeat("😀", 40), 61)
	f.Add("a\x1b[\xff\r\x1b]", 3)
	f.Fuzz(func(t *testing.T, s string, n int) {
		n = int(uint(n) % 500)
		clean := Clean(s)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, isControl) || Clean(clean) != clean {
			t.Fatalf("Clean(%q) = %q", s, clean)
		}
		for _, cut := range []string{Head(clean, n), Tail(clean, n), Clip(clean, n)} {
			if len(cut) > n || !utf8.ValidString(cut) {
				t.Fatalf("cutting %q to %d gave %q", clean, n, cut)
			}
		}
	})
}
