package patch

import (
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/tools/fs/edit"
)

const sample = `*** Begin Patch
*** Add File: a b.txt
+*** End Patch
+

*** Update File: src/a.py
*** Move to: src/b.py
-first
@@ class A
@@   def f():
 kept

+new
*** End of File

*** Delete File: old
*** End Patch
`

func TestParse(t *testing.T) {
	want := []Section{
		{Kind: Add, Path: "a b.txt", Content: "*** End Patch\n\n"},
		{Kind: Update, Path: "src/a.py", MoveTo: "src/b.py", Hunks: []edit.Hunk{
			{Lines: []edit.Line{{Op: edit.Remove, Text: "first"}}},
			{
				Anchors: []string{"class A", "  def f():"}, AtEnd: true,
				Lines: []edit.Line{{Op: edit.Keep, Text: "kept"}, {Op: edit.Keep}, {Op: edit.Add, Text: "new"}},
			},
		}},
		{Kind: Delete, Path: "old"},
	}
	for _, input := range []string{sample, "\n" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		if got, err := Parse(input); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	}
}

func TestErrorsNameTheFault(t *testing.T) {
	wrap := func(body string) string { return begin + "\n" + body + end }
	for input, want := range map[string]string{
		"":                                   "must start",
		begin + "\n*** Add File: a\n+cut":    "must finish",
		wrap(""):                             "empty",
		wrap("--- a/f\n"):                    `line 2 of the patch, "--- a/f": expected`,
		wrap("*** Add File: \n"):             "path is missing",
		wrap("*** Add File: a\n+a\n\n+b\n"):  "line 4",
		wrap("*** Update File: a\n-a\nb\n"):  "space, - or +",
		wrap("*** Update File: a\n@@\n a\n"): "changes nothing",

		wrap(strings.Repeat("*** Delete File: a\n", MaxFiles+1)): "at most 200",
	} {
		if _, err := Parse(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", input, err, want)
		}
	}
}

// A patch that parses loses none of the lines that it adds or removes, and applies or fails cleanly.
func FuzzParse(f *testing.F) {
	f.Add(sample, "first\nclass A:\n  def f():\n\tkept\n\n")
	f.Fuzz(func(t *testing.T, input, text string) {
		sections, err := Parse(input)
		if err != nil {
			return
		}
		changed := 0
		for _, s := range sections {
			changed += strings.Count(s.Content, "\n")
			res, err := edit.Patch(t.Context(), text, s.Hunks)
			if err == nil && (res.Count != len(s.Hunks) || res.Count == 0 && res.Text != text) {
				t.Fatalf("%d hunks made %d changes, giving %q", len(s.Hunks), res.Count, res.Text)
			}
			for _, h := range s.Hunks {
				for _, l := range h.Lines {
					if l.Op != edit.Keep {
						changed++
					}
				}
			}
		}
		if want := strings.Count(input, "\n+") + strings.Count(input, "\n-"); changed != want {
			t.Fatalf("parsed %d changed lines of %d", changed, want)
		}
	})
}
