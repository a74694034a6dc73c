package policy

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/guard/shellparse"
)

// check runs a property on a fixed series of cases, unless -rapid.seed picks another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func someRules() *rapid.Generator[[]Rule] {
	return rapid.SliceOfN(rapid.SampledFrom(rules(
		"command(*)", "command(git)", "command(git push|reset)", "command(git reset --hard)", "command(go test|build)", "command(cat|ls|echo)",
		"command(rm -rf)", "command(sudo|docker|curl)", "command(npm install)", "exact(git push origin ...)", "read_file(*)", "read_file(pkg/**)",
		"read_file(~/.ssh/**)", "write_file(*)", "write_file(~/notes)", "write_file(*.go)", "fetch(*)", "fetch(example.com)", "mcp(db)", "tool(*)",
	)), 0, 4)
}

func someRoots() *rapid.Generator[[]string] {
	return rapid.SliceOfN(rapid.SampledFrom([]string{"/etc", "~/notes", "~/other", "/tmp/work", "/opt"}), 0, 2)
}

func somePolicy(t *rapid.T) *Policy {
	spec := testSpec(rapid.SampledFrom(Profiles()).Draw(t, "profile"))
	spec.Mode = rapid.SampledFrom([]Mode{Auto, Auto, Auto, Plan}).Draw(t, "mode")
	spec.Sandbox.Files, spec.Sandbox.Network = rapid.Bool().Draw(t, "files"), rapid.Bool().Draw(t, "network")
	spec.Ceiling = Ceiling{
		Allow: someRules().Draw(t, "allow"), Deny: someRules().Draw(t, "deny"), Exceptions: someRules().Draw(t, "exceptions"),
		ReadRoots: someRoots().Draw(t, "read"), WriteRoots: someRoots().Draw(t, "write"),
		Denylist: rapid.Bool().Draw(t, "denylist"), MaxProfile: Developer,
	}
	p, err := newOn("linux", spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func tableScripts(t testing.TB) (scripts []string) {
	for _, r := range slices.Concat(readTable(t, "everyday"), readTable(t, "stopped")) {
		scripts = append(scripts, r.script)
	}
	return scripts
}

// someActions draws from the tables, and always adds an action of every other kind.
func someActions(t *rapid.T, scripts []string) []Action {
	actions := []Action{{Tool: "process"}, {Host: "example.com"}, {MCP: "db/query"}, {Tool: "act", Risk: Dangerous}}
	for _, name := range []string{workspace + "/main.go", workspace + "/pkg/a.go", home + "/notes/a", home + "/.ssh/a", "/etc/hosts"} {
		actions = append(actions, read(name), write(name))
	}
	for _, script := range rapid.SliceOfN(rapid.SampledFrom(scripts), 40, 40).Draw(t, "scripts") {
		actions = append(actions, sh(script))
	}
	return actions
}

func strictness(v Verdict) int { return slices.Index([]Verdict{Allow, Ask, Deny}, v) }

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(s string) bool { return !slices.Contains(whole, s) })
}

func TestNarrowingNeverWidens(t *testing.T) {
	scripts := tableScripts(t)
	check(t, func(t *rapid.T) {
		wide, actions := somePolicy(t).Grant(someRules().Draw(t, "grants")...), someActions(t, scripts)
		for range 2 {
			req := Request{
				Profile: rapid.SampledFrom(append(Profiles()[:4], "")).Draw(t, "asked"),
				Deny:    someRules().Draw(t, "more denies"), ReadRoots: someRoots().Draw(t, "picked"),
			}
			if rapid.Bool().Draw(t, "limited") {
				req.Allow, req.Plan = someRules().Draw(t, "only"), rapid.Bool().Draw(t, "plan")
			}
			narrow, _, err := wide.Narrow(req)
			if err != nil {
				t.Fatal(err)
			}
			for _, a := range actions {
				if before, after := wide.Decide(a), narrow.Decide(a); strictness(after.Verdict) < strictness(before.Verdict) {
					t.Fatalf("%+v went from %+v to %+v", a, before, after)
				}
				if len(a.Reads) > 0 && narrow.Readable(a.Reads[0]) && !wide.Readable(a.Reads[0]) {
					t.Fatalf("%s became readable", a.Reads[0])
				}
			}
			w, n := wide.Confinement(), narrow.Confinement()
			if w.ReadOnly && !n.ReadOnly || !subset(n.Writable, w.Writable) || !subset(n.Hosts, w.Hosts) || !subset(w.Hidden, n.Hidden) ||
				!subset(w.HiddenGlobs, n.HiddenGlobs) || !subset(w.Protected, n.Protected) {
				t.Fatalf("the confinement went from %+v to %+v", w, n)
			}
			wide = narrow
		}
	})
}

func TestWrappingADeniedCommandNeverAllowsIt(t *testing.T) {
	scripts := slices.DeleteFunc(tableScripts(t), func(script string) bool {
		_, err := shellparse.Parse(script, &shellparse.Env{Dir: "/"})
		return err != nil // not a command, and a wrapping could complete it
	})
	// In a wrapping, % is the script and @ is the script in quotes.
	wrappings := rapid.SliceOfN(rapid.SampledFrom([]string{
		"true; %", "%\ntrue", "true && {\n%\n}", "false || (\n%\n)", "{\n%\n} | cat", "{\n%\n} |& cat", "{\n%\n} &", "echo \"$(\n%\n)\"", "cat <(\n%\n)",
		"x=$(\n%\n)", "if true; then\n%\nfi", "for i in 1; do\n%\ndone", "case a in a)\n%\n;; esac", "f() {\n%\n}; f", "time {\n%\n}", "[[ -n $(\n%\n) ]]",
		"bash -c @", "bash -lc @", "env A=1 sh -c @", "A=1 timeout -k 1 5 sh -c @", "nohup nice -n 1 bash -euc @", "eval @", "bash <<< @", "trap @ EXIT",
		"echo a | xargs sh -c @", "watch -n 1 @", "flock lock -c @", "uv run bash -c @",
	}), 1, 3)
	check(t, func(t *rapid.T) {
		p := somePolicy(t)
		for _, a := range someActions(t, scripts) {
			if a.Command == "" || p.Decide(a).Verdict != Deny {
				continue
			}
			script := a.Command
			for _, wrapping := range wrappings.Draw(t, "wrappings") {
				script = strings.NewReplacer("%", script, "@", "'"+strings.ReplaceAll(script, "'", `'\''`)+"'").Replace(wrapping)
			}
			if d := p.Decide(sh(script)); d.Verdict == Allow {
				t.Fatalf("%q is denied, but %q is allowed", a.Command, script)
			}
		}
	})
}

func TestAGrantOnlyTurnsAskIntoAllow(t *testing.T) {
	scripts := tableScripts(t)
	check(t, func(t *rapid.T) {
		p := somePolicy(t)
		granted := p.Grant(someRules().Draw(t, "grants")...)
		for _, a := range someActions(t, scripts) {
			before, after := p.Decide(a), granted.Decide(a)
			lifted := before.Verdict == Ask && after.Verdict == Allow && a.Risk != Dangerous
			if after.Verdict != before.Verdict && !lifted || widening(after.Widening) != widening(before.Widening) {
				t.Fatalf("%+v went from %+v to %+v", a, before, after)
			}
			if before.Scopes != nil && p.Grant(rules(before.Scopes...)...).Decide(a).Verdict != Allow {
				t.Fatalf("%+v is not allowed by its own scopes: %+v", a, before)
			}
		}
	})
}

func FuzzDecideCommand(f *testing.F) {
	for _, script := range tableScripts(f) {
		f.Add(script)
	}
	developer, worker := newPolicy(f, Developer, ceiling(Ceiling{Deny: rules("command(a b -c)")})), newPolicy(f, GeneralWorker)
	reader, assistant := newPolicy(f, ResearchReadonly), newPolicy(f, Assistant)
	f.Fuzz(func(t *testing.T, script string) {
		a := sh(script)
		CommandScope(script)
		if w := worker.Decide(a); w.Verdict == Allow && widening(w.Widening) != "" || w.Verdict != Allow && reader.Decide(a).Verdict == Allow {
			t.Errorf("%q: general_worker gives %+v, which widens the sandbox or is less than research_readonly gives", script, w)
		}
		if d := assistant.Decide(a); d.Scopes != nil {
			expect(t, assistant.Grant(rules(d.Scopes...)...), Allow, a)
		}
		if d := developer.Decide(sh("cat ~/.netrc\n" + script)); d.Verdict == Allow {
			t.Errorf("%q hides the command before it", script)
		}
	})
}
