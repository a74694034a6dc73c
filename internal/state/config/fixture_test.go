package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/fault"
)

// The files of a fixture, relative to its root.
const (
	ownFile     = "home/.belay/config.json"
	keysFile    = "home/.belay/credentials.json"
	projectFile = "repo/belay.config.json"
	dotenvFile  = "repo/.env"
)

type files = map[string]string

// fixture is a home and a Git repository, with an environment built from nothing.
type fixture struct {
	testing.TB
	root string
	env  map[string]string
	src  Sources
}

func setup(t testing.TB, content files) *fixture {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{TB: t, root: root}
	f.env = map[string]string{"HOME": f.path("home"), "USERPROFILE": f.path("home")}
	f.src = Sources{Getenv: func(name string) string { return f.env[name] }, Cwd: f.path("repo")}
	f.write("repo/.git", "gitdir: elsewhere")
	for name, text := range content {
		f.write(name, text)
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, text string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *fixture) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(data)
}

func (f *fixture) flag(key, value string) {
	f.src.Flags = append(f.src.Flags, Flag{Name: "--" + key, Key: key, Value: value})
}

func (f *fixture) load() *Loaded {
	f.Helper()
	l, err := Load(f.src)
	f.must(err)
	return l
}

func (f *fixture) store() *Store {
	f.Helper()
	s, err := Locate(f.src)
	f.must(err)
	return s
}

func (f *fixture) trust() {
	f.Helper()
	project, err := f.store().Project(f.src.Cwd)
	f.must(err)
	f.must(f.store().Trust(project))
}

func providerCalled(id string) catalog.Provider {
	p, _ := catalog.FindProvider(id)
	return p
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func fails(t testing.TB, err error, code string, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %s", code)
	}
	equal(t, "code", fault.Code(err), code)
	contains(t, err.Error(), parts...)
}

// warns checks that the warnings hold every part, or that there are none if no part is given.
func warns(t testing.TB, warnings []string, parts ...string) {
	t.Helper()
	if len(parts) == 0 && len(warnings) > 0 {
		t.Errorf("unexpected warnings: %q", warnings)
	}
	contains(t, strings.Join(warnings, "\n"), parts...)
}
