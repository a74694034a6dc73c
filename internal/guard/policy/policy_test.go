package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestHardDeniesHoldForFileToolsWhateverIsAllowed(t *testing.T) {
	all := rules("read_file(*)", "write_file(*)")
	for _, profile := range Profiles() {
		p := newPolicy(t, profile, ceiling(Ceiling{Allow: all, Exceptions: all, ReadRoots: []string{"/"}})).Grant(all...)
		hard := func(a Action) {
			if d := p.Decide(a); d.Verdict != Deny || d.Source != SourceHardDeny || d.Actionable {
				t.Errorf("%s: %+v: got %+v", profile, a, d)
			}
		}
		for _, name := range append(credentials(), ".belay", ".belay/sessions/a.jsonl", ".ssh/deep/key") {
			hard(read(home + "/" + name))
			hard(write(home + "/" + name))
			if p.Readable(home + "/" + name) {
				t.Errorf("%s: a search would show %s", profile, name)
			}
		}
		for _, name := range append(projectControls(), ".git", ".git/hooks/pre-commit", "web/.mcp.json") {
			hard(write(workspace + "/" + name))
			expect(t, p, Allow, read(workspace+"/"+name))
		}
		hard(write("/opt/bin/belay"))
		hard(write(home + "/.belay/spill/1.txt"))
		expect(t, p, Allow, read(home+"/.belay/spill/1.txt"), read(home+"/.sshx"), read(home))
	}
}

func TestFileToolsByProfile(t *testing.T) {
	actions := []Action{read(workspace + "/a"), read("/etc/hosts"), write(workspace + "/a"), write("/tmp/a"), read("/data/a"), write("/data/a"), write("/out/a")}
	for profile, want := range map[Profile][]Verdict{
		Developer:        {Allow, Allow, Allow, Ask, Allow, Ask, Allow},
		GeneralWorker:    {Allow, Deny, Allow, Deny, Allow, Deny, Allow},
		ResearchReadonly: {Allow, Deny, Deny, Deny, Allow, Deny, Deny},
		Assistant:        {Allow, Ask, Ask, Ask, Allow, Ask, Ask},
		Unrestricted:     {Allow, Allow, Allow, Allow, Allow, Allow, Allow},
	} {
		p := newPolicy(t, profile, ceiling(Ceiling{ReadRoots: []string{"/data"}, WriteRoots: []string{"/out/**"}}))
		for i, a := range actions {
			expect(t, p, want[i], a)
		}
		if got := p.Readable("/etc/hosts"); got != (want[1] != Deny) {
			t.Errorf("%s: Readable outside the roots = %v", profile, got)
		}
	}
}

func TestOtherToolsByProfile(t *testing.T) {
	actions := []Action{
		{Tool: "todo_write", Risk: Safe}, {Tool: "process"}, {Tool: "fetch", Host: "example.com"},
		{Tool: "fetch", Host: "localhost:22"}, {Tool: "fetch", Host: "docs.example.org"}, {Tool: "m", MCP: "db/query"}, {Tool: "act", Risk: Dangerous},
	}
	for profile, want := range map[Profile][]Verdict{
		Developer:        {Allow, Allow, Ask, Ask, Allow, Ask, Ask},
		GeneralWorker:    {Allow, Allow, Deny, Deny, Allow, Deny, Ask},
		ResearchReadonly: {Allow, Allow, Deny, Deny, Allow, Deny, Deny},
		Assistant:        {Allow, Ask, Ask, Ask, Allow, Ask, Ask},
		Unrestricted:     {Allow, Allow, Allow, Allow, Allow, Allow, Ask},
	} {
		p := newPolicy(t, profile, func(s *Spec) { s.AllowHosts = []string{"*.example.org", "localhost:5432"} })
		for i, a := range actions {
			expect(t, p, want[i], a)
		}
	}
}

func TestAJobsWorktreeIsOpenInsideBelaysHome(t *testing.T) {
	tree := home + "/.belay/projects/p/worktrees/job"
	p := newPolicy(t, GeneralWorker, func(s *Spec) { s.Workspace = tree })
	expect(t, p, Allow, write(tree+"/a.go"), sh("go test ./... > log && git commit -am x"))
	expect(t, p, Deny, write(tree+"/.git"), write(tree+"/.belay/x"), read(tree+"/../other/a.go"), sh("cat ../../policy.json"))

	p = newPolicy(t, Developer, func(s *Spec) { s.Workspace = home })
	expect(t, p, Allow, write(home+"/a.go"))
	expect(t, p, Deny, read(home+"/.belay/credentials.json"), write(home+"/.ssh/config"))
}

func TestLetterCaseIsIgnoredWhereTheDiskIgnoresIt(t *testing.T) {
	for goos, want := range map[string]Verdict{"darwin": Deny, "windows": Deny, "linux": Allow} {
		spec := testSpec(Unrestricted)
		spec.Protect, spec.Ceiling.Deny = []string{"Tests/**"}, rules("read_file(Secret.txt)")
		p, err := newOn(goos, spec)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, p, want, read(home+"/.SSH/id"), read(home+"/.ſsh/id"), sh("cat ~/.NETRC"), write(workspace+"/.GIT/Config"),
			write(workspace+"/tests/a"), read(workspace+"/SECRET.txt"))
	}
}

func TestTheRealNeighboursOfAWorkspaceUnderTmpAreOutside(t *testing.T) {
	p := newPolicy(t, Developer, func(s *Spec) { s.Workspace = "/tmp/run/app" })
	expectShell(t, p, Allow, "touch /tmp/x", "touch $TMPDIR/x", "touch /tmp/run/app/x")
	expectShell(t, p, Ask, "touch ../x", "touch /tmp/run/x")
	expectShell(t, p, Deny, "touch .git/config", "rm -r /tmp")

	p = newPolicy(t, Developer, func(s *Spec) {
		s.Workspace = "/tmp/app"
		s.ReadDir = func(dir string) ([]fs.DirEntry, error) {
			if dir == "/tmp/sibling" {
				return nil, nil
			}
			return nil, fs.ErrNotExist
		}
	})
	expectShell(t, p, Allow, "touch /tmp/x")
	expectShell(t, p, Ask, "touch ../x", "touch /tmp/sibling/x")
}

func TestPlanModeOnlyReads(t *testing.T) {
	for _, profile := range []Profile{Developer, GeneralWorker, Unrestricted} {
		p := newPolicy(t, profile, inPlan).Grant(rules("command(*)", "write_file(*)")...)
		expect(t, p, Allow, read(workspace+"/a"))
		for _, a := range []Action{
			sh("git log | head"), sh("rg TODO 2>/dev/null"),
			write(workspace + "/a"), write("/etc/a"), {Tool: "process"}, sh("cat > a <<END\nx\nEND"), sh("git commit --amend"),
			sh("python3 write.py"), sh("git push"), sh("ls > /tmp/a"), sh("ls '"),
		} {
			if d := p.Decide(a); d.Verdict != Deny || d.Source != SourceMode || d.Reason != "plan mode is read-only" {
				t.Errorf("%s: %+v: got %+v", profile, a, d)
			}
		}
	}
}

func TestPlanModesShellStaysInAReadOnlySandbox(t *testing.T) {
	p := newPolicy(t, Developer).Grant(rules("command(git push)", "write_file(*)", "fetch(example.com)")...).InPlan(true)
	expect(t, p, Allow, sh("git log | head"), sh("go test ./..."))
	expect(t, p, Deny, write(workspace+"/a"), sh("echo x > a"), sh("git push"), sh("curl https://example.com"), sh("cat ~/.netrc"))
	if c := p.Confinement(); !c.ReadOnly || c.Writable != nil {
		t.Errorf("got %+v, want nothing writable", c)
	}
}

func TestProtectedFilesCannotBeWritten(t *testing.T) {
	p := newPolicy(t, Unrestricted, func(s *Spec) { s.Protect = []string{"*_test.go", "docs", workspace + "/web/lib/**"} })
	expect(t, p, Deny, write(workspace+"/pkg/a_test.go"), write(workspace+"/docs/new/a.md"),
		sh("sed -i s/a/b/ pkg/*.go"), sh("rm -rf web"), sh("mv docs old"), sh("cp a_test.go pkg"), sh("git rm pkg/a_test.go"))
	expect(t, p, Allow, write(workspace+"/pkg/a.go"), read(workspace+"/pkg/a_test.go"), sh("cd docs && git commit -m x"), sh("cp main.go web"))
}

func TestConfirmAsksEveryTime(t *testing.T) {
	p := newPolicy(t, Developer, func(s *Spec) { s.Confirm = true }).Grant(rules("command(ls)", "write_file(*)")...)
	expect(t, p, Ask, sh("ls"), write(workspace+"/a"))
	expect(t, p, Allow, read(workspace+"/a"), Action{Tool: "process"})
	expect(t, p, Deny, sh("cat ~/.netrc"))
	if d := p.Decide(sh("git push origin main")); d.Scopes != nil || !d.Widening.Outside {
		t.Errorf("got %+v, want no scope and the widening", d)
	}
}

func TestASandboxWithoutNetworkControlStillAsksAboutHosts(t *testing.T) {
	p := newPolicy(t, Developer, func(s *Spec) { s.Sandbox.Network = false })
	expectShell(t, p, Allow, "npm ci", "./app $FLAGS", "curl localhost:8080")
	expectShell(t, p, Ask, "curl example.com", `curl "$URL"`)
}

func TestUnrestrictedIsGivenItsWidening(t *testing.T) {
	for script, want := range map[string]string{"git push": "outside", "curl example.com": "example.com", "touch /etc/a": "writable", "ls": ""} {
		if d := newPolicy(t, Unrestricted).Decide(sh(script)); d.Verdict != Allow || widening(d.Widening) != want {
			t.Errorf("%s: got %+v", script, d)
		}
		if d := newPolicy(t, Unrestricted, noSandbox).Decide(sh("make && " + script)); d.Verdict != Allow || widening(d.Widening) != "" {
			t.Errorf("%s with no sandbox: got %+v", script, d)
		}
	}
}

func TestNewRefusesWhatWouldBeUnsafeOrMeaningless(t *testing.T) {
	for want, changes := range map[string][]func(*Spec){
		"name a narrower folder": {
			ceiling(Ceiling{WriteRoots: []string{"/"}}), ceiling(Ceiling{WriteRoots: []string{"~"}}), ceiling(Ceiling{WriteRoots: []string{"/home"}}),
			ceiling(Ceiling{WriteRoots: []string{"{workspace}/.."}}), ceiling(Ceiling{WriteRoots: []string{"~/.belay/projects"}}),
			ceiling(Ceiling{WriteRoots: []string{"keys"}}),
			func(s *Spec) { s.BelayHome, s.Ceiling.WriteRoots = "/srv/belay", []string{"/srv"} },
		},
		"without wildcards":   {ceiling(Ceiling{ReadRoots: []string{"/a/*/b"}}), ceiling(Ceiling{WriteRoots: []string{""}})},
		"cannot protect":      {func(s *Spec) { s.Protect = []string{"a["} }, func(s *Spec) { s.Protect = []string{"../a"} }},
		"is not a host":       {func(s *Spec) { s.AllowHosts = []string{"https://example.com"} }},
		"there is no profile": {func(s *Spec) { s.Profile = "root" }, ceiling(Ceiling{MaxProfile: "root"})},
		"absolute":            {func(s *Spec) { s.UserHome = "" }},
		"ReadDir":             {func(s *Spec) { s.ReadDir = nil }},
	} {
		for i, change := range changes {
			spec := testSpec(Developer)
			change(&spec)
			if _, err := New(spec); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s, case %d: got %v", want, i, err)
			}
		}
	}
}

func TestConfinementSaysTheSameToTheKernel(t *testing.T) {
	limits := func(s *Spec) {
		s.Protect, s.AllowHosts = []string{"tests/**"}, []string{"localhost:5432", "bad.example.com"}
		s.Ceiling = Ceiling{WriteRoots: []string{"~/out"}, Deny: rules("read_file(secrets/**)", "write_file(*.lock)", "write_file(~/out/keep)", "fetch(bad.example.com)")}
	}
	c := newPolicy(t, Developer, limits).Confinement()
	has := func(list []string, wants ...string) {
		t.Helper()
		for _, want := range wants {
			if !slices.ContainsFunc(list, func(got string) bool { return filepath.ToSlash(got) == want }) {
				t.Errorf("%s is not in %q", want, list)
			}
		}
	}
	has(c.Hidden, home+"/.ssh", home+"/.belay", workspace+"/secrets")
	has(c.Visible, home+"/.belay/spill")
	has(c.Writable, home+"/out")
	has(c.Protected, workspace+"/.git/hooks", workspace+"/.mcp.json", "/opt/bin/belay", home+"/out/keep")
	has(c.ProtectedGlobs, "tests/**", "**/*.lock")
	if c.ReadOnly || c.Workspace != workspace || !slices.Equal(c.Hosts, []string{"localhost:5432", "packages"}) {
		t.Errorf("developer: got %+v", c)
	}
	if hosts := newPolicy(t, GeneralWorker).Confinement().Hosts; hosts != nil {
		t.Errorf("general_worker reaches %q", hosts)
	}
	for _, p := range []*Policy{newPolicy(t, ResearchReadonly, limits), newPolicy(t, Developer, limits, inPlan)} {
		if c := p.Confinement(); !c.ReadOnly || c.Writable != nil {
			t.Errorf("%s in mode %s can write: %+v", p.Profile(), p.Mode, c)
		}
	}
}

func TestEnormousScriptsAreNotAllowed(t *testing.T) {
	expectShell(t, newPolicy(t, Unrestricted), Ask,
		strings.Repeat("x", 1<<20), strings.Repeat("(", 100_000), strings.Repeat("ls;", 10_000), " ", "ls\x00",
		strings.Repeat("env ", 200)+"ls", strings.Repeat("eval ", 2000)+"ls", "echo"+strings.Repeat(" {1..999}", 1000),
		"cat "+strings.Repeat("{", 60_000), "a="+strings.Repeat("x", 4000)+"; cat "+strings.Repeat("$a", 50_000))
}

func BenchmarkDecide(b *testing.B) {
	// The real disk, since a command's cost is mostly in looking at it.
	dir := b.TempDir()
	spec := testSpec(Developer)
	spec.Workspace, spec.ReadDir = dir, os.ReadDir
	spec.Resolve = func(name string) string {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			return resolved
		}
		return name
	}
	p, err := New(spec)
	if err != nil {
		b.Fatal(err)
	}
	for name, work := range map[string]func(){
		"new":      func() { _, _ = New(spec) },
		"readable": func() { p.Readable(dir) },
		"read":     func() { p.Decide(read(dir)) },
		"write":    func() { p.Decide(write(dir)) },
		"echo":     func() { p.Decide(sh("echo hello")) },
		"pipeline": func() { p.Decide(sh("cd pkg && go test ./... 2>&1 | tail -20")) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}

func TestFileToolsCannotWriteHuskyHooks(t *testing.T) {
	p := newPolicy(t, Unrestricted)
	expect(t, p, Deny, write(workspace+"/.husky/pre-push"), write(workspace+"/web/.husky/_/h"))
	expect(t, p, Allow, read(workspace+"/.husky/pre-push"))
}

func TestReadDenialsThatMatchManyPathsReachTheSandbox(t *testing.T) {
	deny := rules("read_file(.env)", "read_file(**/*.pem)", "read_file(conf/*.key)", "read_file(conf/one)", "read_file(~/notes/*)", "read_file(*)")
	got := newPolicy(t, Developer, ceiling(Ceiling{Deny: deny})).Confinement().HiddenGlobs
	if want := []string{"**/.env", "**/*.pem", "conf/*.key"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
