// Package definetest builds folders of agents, skills and plugins for tests, and checks results.
package definetest

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Files maps names to content. Content that starts with "-> " makes a link, and with "#!" a script.
type Files map[string]string

// Tree writes files to a new folder and returns its path, with links resolved.
func Tree(t testing.TB, files Files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	Write(t, dir, files)
	return dir
}

// Write adds files to dir.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			Must(t, os.Symlink(target, path))
		case strings.HasPrefix(content, "#!"):
			Must(t, os.WriteFile(path, []byte(content), 0o755))
		default:
			Must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Skill returns the text of a SKILL.md with a description and any further lines of front matter.
func Skill(description string, lines ...string) string {
	return "---\ndescription: " + description + "\n" + strings.Join(append(lines, "---\n"), "\n") + "Do " + description + "."
}

// Must ends the test if err is set.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal tells a nil slice from an empty one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

// Contains checks that got holds every part.
func Contains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

// Fails checks that err is set, and holds every part.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}
