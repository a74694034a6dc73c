package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// groups lists the folders of internal, from the bottom up.
var groups = []string{"sys", "llm", "event", "view", "state", "guard", "spec", "define", "tool", "verify", "run", "feature", "work", "tools", "app", "report", "daemon", "front", "cli"}

func TestOnlyTheFleetsProgramLinksTemporal(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", "../cmd/belay").Output()
	if err != nil || strings.Contains(string(linked), "go.temporal.io") {
		t.Errorf("belay links Temporal, or its packages cannot be listed (%v)", err)
	}
}

func TestJobsKnowNothingOfTheFleetsPackages(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", "./work/job").Output()
	if err != nil || strings.Contains(string(linked), "/internal/work/fleet") {
		t.Errorf("work/job imports work/fleet, or its packages cannot be listed (%v)", err)
	}
}

func TestImportsPointDown(t *testing.T) {
	rank := func(path string) int {
		group, _, _ := strings.Cut(path, "/")
		return slices.Index(groups, group)
	}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if path = filepath.ToSlash(path); err != nil || !strings.HasSuffix(path, ".go") || !strings.Contains(path, "/") {
			return err
		}
		if rank(path) < 0 {
			t.Errorf("%s is in no known group", path)
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if _, imported, ours := strings.Cut(strings.Trim(spec.Path.Value, `"`), "/belay/internal/"); ours && rank(imported) > rank(path) {
				t.Errorf("%s imports %s, which is above it", path, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// With more imports it would be initialised later, and save nothing.
func TestPrefaultImportsOnlyWhatIsReadyFirst(t *testing.T) {
	imports, err := exec.Command("go", "list", "-f", `{{join .Imports "\n"}}`, "./sys/prefault").Output()
	late := slices.DeleteFunc(strings.Fields(string(imports)), func(name string) bool {
		return slices.Contains([]string{"runtime", "syscall", "unsafe"}, name)
	})
	if err != nil || len(late) > 0 {
		t.Errorf("sys/prefault imports %v, or its imports cannot be listed (%v)", late, err)
	}
}
