//go:build unix

package safefile

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a default, which the command line overrides
	m.Run()
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// sample enters a new folder that holds a/b/f and links of every kind, and returns its path.
func sample(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.WriteFile("a/b/f", []byte("old"), 0o644))
	for link, target := range map[string]string{
		"deep": "a/b", "abs": dir + "/a", "a/b/up": "..", "file": "deep/f", "dangling": "deep/../new", "loop": "loop",
	} {
		must(t, os.Symlink(target, link))
	}
	return dir
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %.40q", path, got, err, want)
	}
}

func names(t *testing.T, dir string) string {
	entries, err := ReadDir(dir)
	must(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}

func TestResolveAgreesWithTheKernel(t *testing.T) {
	dir := sample(t)
	part := rapid.SampledFrom([]string{"a", "b", "f", "deep", "abs", "up", "file", "..", ".", ""})
	rapid.Check(t, func(t *rapid.T) {
		name := "."
		for _, p := range rapid.SliceOfN(part, 10, 30).Draw(t, "parts") {
			if _, err := os.Stat(name + "/" + p); err == nil {
				name += "/" + p
			}
		}
		want, err := os.Stat(name)
		must(t, err)
		path, err := Resolve(dir, name)
		must(t, err)
		got, err := os.Lstat(path)
		must(t, err)
		if plain, _ := filepath.EvalSymlinks(path); !os.SameFile(got, want) || plain != path {
			t.Fatalf("%s resolves to %s", name, path)
		}
	})
}

// A "." in a path keeps it from the shortcut, which is for clean ones.
func TestTheShortcutAgreesWithResolvingStepByStep(t *testing.T) {
	dir := sample(t)
	must(t, os.Symlink("/proc/self/cwd", "magic"))
	must(t, os.Mkdir("closed", 0))
	covers := func(path string) bool { return filepath.Base(path) != "b" }
	views := []View{{}, {At: dir + "/a", Dir: dir + "/a/b", Covers: covers}, {At: dir + "/none", Dir: dir + "/a", Covers: covers}}
	parts := []string{"", "a", "b", "f", "deep", "abs", "up", "file", "dangling", "magic", "closed", "none", strings.Repeat("n", 300)}
	for _, view := range views {
		for i := range len(parts) * len(parts) * len(parts) {
			name := filepath.Join(dir, parts[i%len(parts)], parts[i/len(parts)%len(parts)], parts[i/len(parts)/len(parts)])
			for _, followLast := range []bool{true, false} {
				want, err := view.resolve(dir, "/."+name, followLast)
				must(t, err)
				if got, err := view.resolve(dir, name, followLast); got != want {
					t.Fatalf("%s resolves to %s (%v), want %s", name, got, err, want)
				}
			}
		}
	}
}

func TestResolvePathsThatDoNotExist(t *testing.T) {
	dir := sample(t)
	for name, want := range map[string]string{
		"dangling": "/a/new", "dangling/x": "/a/new/x", "deep/x/y": "/a/b/x/y", "none/../deep": "/a/b", "~x": "/~x",
		"none/x": "/none/x", "a/b/none": "/a/b/none", "none/../a//b/": "/a/b",
	} {
		if got, err := Resolve(dir, name); got != dir+want {
			t.Errorf("%s resolves to %s (%v), want %s", name, got, err, want)
		}
	}
	if got, _ := ResolveParent(dir, "deep/up"); got != dir+"/a/b/up" {
		t.Errorf("the link itself resolves to %s", got)
	}
	for _, name := range []string{"loop", "a\x00", strings.Repeat("a/", 3000)} {
		if _, err := Resolve(dir, name); err == nil {
			t.Errorf("%.20q resolves", name)
		}
	}
}

func TestNothingFollowsALink(t *testing.T) {
	dir := sample(t)
	closing := func(f *os.File, err error) error {
		if err == nil {
			f.Close()
		}
		return err
	}
	opening := func(open func(string) (*os.File, fs.FileInfo, error)) func(string) error {
		return func(path string) error { f, _, err := open(path); return closing(f, err) }
	}
	for name, op := range map[string]func(string) error{
		"Open":         opening(Open),
		"OpenListed":   opening(OpenListed),
		"openStepwise": func(path string) error { return closing(openStepwise(path)) },
		"Write":        func(path string) error { return Write(path, []byte("old")) },
	} {
		must(t, op(dir+"/a/b/f"))
		for _, path := range []string{"/file", "/deep/f", "/abs/b/f", "/dangling"} {
			if err := op(dir + path); !errors.Is(err, ErrLink) {
				t.Errorf("%s(%s) = %v", name, path, err)
			}
		}
	}
	must(t, closing(openFolderStepwise(dir+"/a/b")))
	for i, err := range []error{
		closing(openFolderStepwise(dir + "/deep")),
		closing(openFolder(dir + "/abs/b")),
		Change(func(b *Batch) error { return b.Remove(dir + "/deep/f") }),
		Change(func(b *Batch) error { return b.Move(dir+"/a/b/f", dir+"/abs/g") }),
	} {
		if !errors.Is(err, ErrLink) {
			t.Errorf("operation %d gave %v", i, err)
		}
	}
}

func TestBatchStaysWithTheFolderThatItOpened(t *testing.T) {
	dir := sample(t)
	must(t, os.Mkdir("other", 0o755))
	must(t, Change(func(b *Batch) error {
		return errors.Join(b.Write(dir+"/a/b/f", []byte("new")), os.Rename("a/b", "moved"), os.Symlink("../other", "a/b"))
	}))
	holds(t, "moved/f", "new")
	if got := names(t, dir+"/other"); got != "" {
		t.Errorf("the write was redirected: %s", got)
	}
}

func TestWriteKeepsModeAndOwner(t *testing.T) {
	path := sample(t) + "/a/b/f"
	if os.Getuid() == 0 {
		must(t, os.Chown(path, 1234, 5678))
	}
	must(t, os.Chmod(path, 0o751|fs.ModeSetuid))
	before, _ := os.Stat(path)
	must(t, Write(path, []byte("new")))
	after, _ := os.Stat(path)
	was, is := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
	if after.Mode() != before.Mode() || is.Uid != was.Uid || is.Gid != was.Gid {
		t.Errorf("%v %d:%d became %v %d:%d", before.Mode(), was.Uid, was.Gid, after.Mode(), is.Uid, is.Gid)
	}
	if os.SameFile(before, after) {
		t.Error("the file was written in place, which a crash could interrupt")
	}
	holds(t, path, "new")
}

func TestWriteWorksInAFolderThatIsNotWritable(t *testing.T) {
	dir := sample(t)
	must(t, os.Chmod("a/b", 0o555))
	defer os.Chmod(dir+"/a/b", 0o755) //nolint:errcheck // the test's own clean-up reports it
	must(t, Write(dir+"/a/b/f", []byte("n")))
	holds(t, "a/b/f", "n")
}

// A limit on file size fails a write partway, just as a full disk does.
func TestFullDiskChangesNothing(t *testing.T) {
	dir := sample(t) + "/a/b/"
	for _, name := range []string{"linked", "doomed", "moving", "small"} {
		must(t, os.WriteFile(dir+name, []byte("old"), 0o644))
	}
	must(t, os.Link(dir+"linked", "twin"))
	must(t, os.Link(dir+"small", "small twin"))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()

	before := names(t, dir)
	for _, victim := range []string{"f", "linked", "new/folder/file"} {
		err := Change(func(b *Batch) error {
			must(t, errors.Join(b.Remove(dir+"doomed"), b.Move(dir+"moving", dir+"x/moved")))
			must(t, errors.Join(b.Write(dir+"x/moved", nil), b.Write(dir+"small", []byte("longer")), b.Write(dir+"y", nil)))
			return b.Write(dir+victim, make([]byte, 2<<20))
		})
		if !errors.Is(err, syscall.EFBIG) || names(t, dir) != before {
			t.Errorf("writing %s gave %v, and left %s", victim, err, names(t, dir))
		}
		for _, name := range []string{"f", "linked", "doomed", "moving", "small"} {
			holds(t, dir+name, "old")
		}
	}
}
