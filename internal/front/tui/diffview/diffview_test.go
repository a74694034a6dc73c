package diffview

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/front/tui/look/looktest"
)

func TestMain(m *testing.M) { looktest.Main(m) }

const several = `diff --git a/a b.go b/a b.go
index 1..2 100644
--- a/a b.go
+++ b/a b.go
@@ -9,2 +9,2 @@ func f() {
 same
-old
+new
@@ -100 +100,0 @@ func g() {
-gone
\ No newline at end of file
diff --git a/run.sh b/run.sh
new file mode 100755
--- /dev/null
+++ b/run.sh
@@ -0,0 +1 @@
+echo
diff --git a/x b/y
similarity index 100%
rename from x
rename to y
diff --git "a/caf\303\251.png" "b/caf\303\251.png"
deleted file mode 100644
Binary files differ
`

func TestDiffsShowFilesAndLineNumbers(t *testing.T) {
	for name, c := range map[string][2]string{
		"Git's": {several, `a b.go · +1 -2
  9   same
 10 - old
 10 + new
  …   func g() {
100 - gone
\ No newline at end of file

run.sh · new · +1
new file mode 100755
 1 + echo

x → y

café.png · deleted
Binary files differ`},
		"plain": {
			"--- a.txt\t2026-01-01\n+++ a.txt\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n--- b\n+++ b\n@@ -1,0 +2 @@\n+c",
			"a.txt · +1 -1\n 1 - a\n 1 + b\n\nb · +1\n 2 + c",
		},
		"lines like headers": {"--- a\n+++ a\n@@ -1 +1 @@\n--- x\n+++ y\n", "a · +1 -1\n 1 - -- x\n 1 + ++ y"},
		"no headers":         {"-a\n+b\nsomething else", "- a\n+ b\nsomething else"},
		"invisible":          {"+a\u202eb\x1b[2J\r\n", `+ a\u202eb\x1b[2J\r`},
		"empty":              {"", ""},
	} {
		if got := looktest.Bare(Render(looktest.Colour(), c[0], 40)); got != c[1] {
			t.Errorf("%s:\n%s\nwant\n%s", name, got, c[1])
		}
	}
}

func TestCountLeavesOutHeaders(t *testing.T) {
	if added, removed := Count(several); added != 2 || removed != 2 {
		t.Errorf("got +%d -%d", added, removed)
	}
}

func TestLongLinesAreNeverCut(t *testing.T) {
	diff := "--- a.go\n+++ a.go\n@@ -1,0 +1000 @@\n+" + strings.Repeat("x ", 150)
	for width := 1; width < 50; width++ {
		if got := strings.Count(looktest.Bare(Render(looktest.Colour(), diff, width)), "x"); got != 150 {
			t.Errorf("at width %d, %d of 150 are left", width, got)
		}
	}
}

func TestPreviewSaysWhetherThereIsMore(t *testing.T) {
	const diff = "--- a\n+++ a\n@@ -0,0 +1,2 @@\n+x\n+y\n"
	if rows, more := Preview(looktest.Colour(), diff, 40, 1); looktest.Bare(rows) != " 1 + x" || !more {
		t.Errorf("got %q, %v", rows, more)
	}
	if rows, more := Preview(looktest.Colour(), diff, 40, 2); len(rows) != 2 || more {
		t.Errorf("got %q, %v", rows, more)
	}
}

func TestAnyDiffFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		theme, width := looktest.Theme(t), looktest.Width(t)
		diff := looktest.Text(t, "\n+", "\n-", "\n ", "\n@@ -1,2 +99,2 @@", "\n@@", "\n--- a/x.go\n+++ b/x.go", "\ndiff --git ", "\ndiff --git a \"b/\\n\"\n", "/*")
		looktest.Check(t, theme, Render(theme, diff, width), width)
	})
}
