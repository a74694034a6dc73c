package policy

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	home      = "/home/ann"
	workspace = home + "/app"
)

// testSpec describes a sandboxed run on a small disk that exists only in memory.
func testSpec(profile Profile) Spec {
	disk := fstest.MapFS{}
	for name := range strings.FieldsSeq(`
		.ssh/id_ed25519 .aws/credentials .netrc .bashrc .belay/credentials.json notes/todo.txt other/.git/HEAD
		app/.git/HEAD app/.git/config app/.git/hooks/pre-commit app/go.mod app/main.go app/README.md app/package.json app/key
		app/pkg/a.go app/pkg/a_test.go app/web/index.js app/docs/guide.md app/build/out app/nested/.git/HEAD app/bare/HEAD`) {
		disk[home[1:]+"/"+name] = &fstest.MapFile{}
	}
	links := map[string]string{
		workspace + "/key":     home + "/.ssh/id_ed25519",
		workspace + "/keys":    home + "/.ssh",
		workspace + "/hooks":   workspace + "/.git/hooks",
		workspace + "/outward": home + "/notes",
	}
	resolve := func(name string) string {
		at := "/"
		for part := range strings.SplitSeq(filepath.ToSlash(name), "/") {
			if at = path.Join(at, part); links[at] != "" {
				at = links[at]
			}
		}
		return at
	}
	spec := Spec{
		Profile: profile, Workspace: workspace, UserHome: home, BelayHome: home + "/.belay",
		Controls: []string{"/opt/bin/belay"}, Readable: []string{home + "/.belay/spill"},
		Resolve: resolve,
		ReadDir: func(dir string) ([]fs.DirEntry, error) { return disk.ReadDir(path.Join(".", resolve(dir))) },
	}
	spec.Sandbox.Files, spec.Sandbox.Network = true, true
	return spec
}

func newPolicy(t testing.TB, profile Profile, changes ...func(*Spec)) *Policy {
	t.Helper()
	spec := testSpec(profile)
	for _, change := range changes {
		change(&spec)
	}
	p, err := newOn("linux", spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func noSandbox(s *Spec) { s.Sandbox.Files, s.Sandbox.Network = false, false }
func inPlan(s *Spec)    { s.Mode = Plan }

func ceiling(c Ceiling) func(*Spec) { return func(s *Spec) { s.Ceiling = c } }

func rules(texts ...string) []Rule {
	parsed := make([]Rule, len(texts))
	for i, text := range texts {
		var err error
		if parsed[i], err = ParseRule(text); err != nil {
			panic(err)
		}
	}
	return parsed
}

func sh(script string) Action  { return Action{Tool: "bash", Command: script} }
func read(path string) Action  { return Action{Tool: "read_file", Risk: Safe, Reads: []string{path}} }
func write(path string) Action { return Action{Tool: "write_file", Writes: []string{path}} }

func expect(t *testing.T, p *Policy, want Verdict, actions ...Action) {
	t.Helper()
	for _, a := range actions {
		if d := p.Decide(a); d.Verdict != want {
			t.Errorf("%s: %+v: got %s (%s: %s), want %s", p.Profile(), a, d.Verdict, d.Rule, d.Reason, want)
		}
	}
}

func expectShell(t *testing.T, p *Policy, want Verdict, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		expect(t, p, want, sh(script))
	}
}
