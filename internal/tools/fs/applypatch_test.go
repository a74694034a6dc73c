package fs_test

import (
	"os"
	"slices"
	"testing"
)

func TestPatchAddsChangesMovesAndDeletes(t *testing.T) {
	s := newSession(t, files{"a": "\ufeffone\r\ntwo", "old": "x", "kept": "k\n", "link": "-> kept", "link2": "-> kept"})
	s.gives("apply_patch", patching(
		"*** Add File: new/f", "+$1", "+",
		"*** Update File: new/f", "@@ $1", "+again",
		"*** Update File: a", "*** Move to: sub/b", "@@", " one", "+half", " two", "*** End of File",
		"*** Delete File: old",
		"*** Delete File: link",
		"*** Update File: link2", "*** Move to: link3", "-k", "+K",
	),
		"Created new/f.", "Edited new/f.", "Edited a.", "Moved a to sub/b.", "Deleted old.", "Deleted link.",
		"Edited kept.", "Moved link2 to link3.")
	s.holds(files{"new/f": "$1\nagain\n\n", "sub/b": "\ufeffone\r\nhalf\r\ntwo", "kept": "K\n", "link3": "-> kept"})
	s.ok("write_file", writing("new/f", "the model knows what it added"))
}

func TestPatchAppliesWholeOrNotAtAll(t *testing.T) {
	content := files{"a": "a\n", "b": "b\n", "c": "c\n", "d": "one two\n", "locked": "l\n", "link": "-> d"}
	s := newSession(t, content)
	must(t, os.Chmod(s.path("locked"), 0o444))
	must(t, os.Link(s.path("a"), s.path("twin")))
	content["twin"] = "a\n"
	good := []string{
		"*** Update File: a", "-a", "+longer", "*** Delete File: b",
		"*** Update File: c", "*** Move to: deep/er/c", "*** Add File: e", "+e",
	}
	for _, c := range []struct {
		want string
		bad  []string
	}{
		{"d: hunk 1: the text to replace was not found; copy it exactly. The nearest lines are:\n1|one two", []string{"*** Update File: d", "-one 2"}},
		{"locked is read-only", []string{"*** Update File: locked", "-l", "+L"}},
		{"none does not exist", []string{"*** Delete File: none"}},
		{"locked already exists", []string{"*** Update File: d", "*** Move to: locked"}},
		{"e is not a folder", []string{"*** Add File: e/f", "+f"}},
		{"hard link", []string{"*** Update File: twin", "-a", "+b"}},
		{"separate patches", []string{"*** Update File: b", "-b", "+B"}},
		{"separate patches", []string{"*** Delete File: link", "*** Add File: link", "+x"}},
		{"line 10 of the patch", []string{"*** Rename File: d"}},
	} {
		s.fails("apply_patch", patching(slices.Concat(good, c.bad)...), c.want)
		s.holds(content)
	}
	if _, err := os.Stat(s.path("deep")); err == nil {
		t.Error("a folder was left behind")
	}
}
