//go:build unix

package fs_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSpecialFilesFailAtOnce(t *testing.T) {
	s := newSession(t, files{"f": "x\n"})
	must(t, unix.Mkfifo(s.path("pipe"), 0o644))
	must(t, unix.Mkfifo(s.path(".gitignore"), 0o644))
	const want = "pipe, socket or device"
	s.fails("read_file", at("pipe"), want)
	s.fails("read_file", at(os.DevNull), want)
	s.fails("write_file", writing("pipe", "x"), want)
	s.fails("edit_file", replacing("pipe", "x", "y"), want)
	s.fails("grep", args{"pattern": "x", "path": "pipe"}, want)
	s.fails("apply_patch", patching("*** Delete File: pipe"), want)
	s.fails("list_dir", at("pipe"), "not a folder")
	s.gives("list_dir", args{}, ".gitignore (special)", "f", "pipe (special)")
	s.gives("grep", args{"pattern": "x"}, "f:1:x")
}

func TestScriptStaysExecutable(t *testing.T) {
	s := newSession(t, files{"run": "a\n"})
	must(t, os.Chmod(s.path("run"), 0o755))
	s.ok("edit_file", replacing("run", "a", "b"))
	s.ok("write_file", writing("run", "c\n"))
	s.ok("apply_patch", patching("*** Delete File: run", "*** Add File: run", "+d"))
	s.ok("apply_patch", patching("*** Update File: run", "*** Move to: bin/run", "-d", "+e"))
	s.holds(files{"bin/run": "e\n"})
	if info, _ := os.Stat(s.path("bin/run")); info.Mode() != 0o755 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestSearchSaysWhatItCouldNotRead(t *testing.T) {
	s := newSession(t, files{"a": "x\n", "gone/f": "x\n", "odd\nname": "x\n"})
	s.readable = func(path string) bool { return path != s.path("gone") || os.RemoveAll(path) == nil }
	s.says("grep", args{"pattern": "x"}, "a:1:x\nodd\\x0aname:1:x\n[1 path could not be read. The first: gone does not exist")
}
