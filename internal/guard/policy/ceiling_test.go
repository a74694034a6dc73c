package policy

import (
	"slices"
	"strings"
	"testing"
)

func TestOrdinaryCommandsAreNotAskedAbout(t *testing.T) {
	p, _, err := newPolicy(t, Developer, noSandbox).Narrow(Request{Allow: rules("command(go test)", "command(tail|head|grep)", "command(git diff)")})
	if err != nil {
		t.Fatal(err)
	}
	expectShell(t, p, Allow, "cd pkg && go test ./... 2>&1 | tail -20", "grep 'a|b' f 2>/dev/null", "git diff | head")
}

func TestAQuestionNamesTheUncoveredPartAndOffersARule(t *testing.T) {
	p := newPolicy(t, Developer, noSandbox)
	d := p.Decide(sh("go test ./... && terraform plan -out x | tail"))
	if d.Verdict != Ask || !strings.Contains(d.Reason, "terraform plan") || strings.Contains(d.Reason, "go test") ||
		!slices.Equal(d.Scopes, []string{"command(terraform plan)"}) {
		t.Fatalf("got %+v", d)
	}
	expectShell(t, p.Grant(rules(d.Scopes...)...), Allow, "terraform plan")
}

func TestNoPrefixOrFlagDefeatsADenyRule(t *testing.T) {
	deny := rules("command(git push)", "command(kubectl delete)", "command(rm -rf)", "command(git commit --amend|-n)", "command(npm install)", "command(python)")
	for _, profile := range Profiles() {
		p := newPolicy(t, profile, noSandbox, ceiling(Ceiling{Deny: deny, Allow: deny, Exceptions: deny})).Grant(deny...)
		expectShell(t, p, Deny,
			"CI=1 git push", "git -C . push", "cd sub && git push", "git -c a=b --no-pager push", "/usr/bin/git push", "./git push",
			"g=git; $g push", `c="git push"; $c`, "kubectl -n prod delete pod x", "rm x -fR", "git commit -m x --amen", "git commit -anm x",
			"npm i", "python3.12 x.py", "sudo -u root git push")
	}
	p := newPolicy(t, Developer, ceiling(Ceiling{Deny: deny}))
	expectShell(t, p, Allow, "git -C . status", "git stash push", "git commit -m push", "echo git push", "rm -r build", `git add "$F"`)
	expectShell(t, p, Ask, "git $VERB", "$(echo git) push", "git -c alias.p=push p", "cat script | sh")
	expectShell(t, newPolicy(t, Developer, func(s *Spec) { s.Confirm = true }), Ask, "git diff --")

	p = newPolicy(t, Unrestricted, ceiling(Ceiling{Deny: rules("command(git push --force)")}))
	expectShell(t, p, Deny, "git push -f", "git push origin main --force", "git push origin +main")
	expectShell(t, p, Allow, "git push origin main")
}

func TestDenyRulesForFilesHostsAndTools(t *testing.T) {
	p := newPolicy(t, Unrestricted, ceiling(Ceiling{Deny: rules(
		"read_file(.env)", "read_file(**/*.pem)", "read_file(outward/private)", "write_file({workspace}/docs)", "fetch(*.example.com)", "mcp(db/drop_*)", "tool(process)")}))
	expect(t, p, Deny, read(workspace+"/web/.env"), read("/etc/a.pem"), read(home+"/notes/private/a"), write(workspace+"/docs/a/b"), sh("cat .env"),
		sh("echo > docs/a"), sh("curl https://A.example.com.:444/"), Action{Host: "a.example.com"}, Action{MCP: "db/drop_table"}, Action{Tool: "process"})
	expect(t, p, Allow, read(workspace+"/.env.example"), read(workspace+"/docs/a"), Action{Host: "example.com"}, Action{MCP: "db/query"})
	if p.Readable(workspace+"/.env") || !p.Readable(workspace+"/main.go") {
		t.Error("a search does not follow the deny rules")
	}
}

func TestOnlyAnExceptionLiftsANamedDenial(t *testing.T) {
	listed := rules("command(terraform plan)", "command(git push)", "command(rm -rf)", "command(npm install)", "command(curl)")
	named := []string{"git push origin main", "rm -fr build", "npm i", "curl localhost:8080"}

	p := newPolicy(t, GeneralWorker, ceiling(Ceiling{Allow: listed}))
	expectShell(t, p, Allow, "terraform plan -out x")
	expectShell(t, p, Deny, append(named, "terraform apply", "./terraform plan", `terraform plan "$X"`, "PATH=. terraform plan")...)

	p = newPolicy(t, GeneralWorker, ceiling(Ceiling{Exceptions: listed}))
	expectShell(t, p, Allow, named...)
	expectShell(t, p, Deny, "rm -rf ../other", "rm -rf .git", "curl example.com")

	p = newPolicy(t, GeneralWorker, ceiling(Ceiling{Denylist: true, Deny: rules("command(terraform apply)")}))
	expectShell(t, p, Allow, "terraform plan", "./app $FLAGS")
	expectShell(t, p, Deny, append(named, "terraform apply", "$CMD", "git $VERB", "touch ../x")...)

	p = newPolicy(t, ResearchReadonly, ceiling(Ceiling{Denylist: true, Allow: listed, Exceptions: listed}))
	expectShell(t, p, Deny, append(named, "terraform plan")...)
}

func TestABroadAllowRuleIsNoLeaveToPush(t *testing.T) {
	p := newPolicy(t, Developer, ceiling(Ceiling{Allow: rules("command(*)", "command(git)", "command(git -C)", "command(git reset)", "command(docker)")}))
	expectShell(t, p, Ask, "git push", "git -C . push", "git reset --hard", "sudo ls")
	expectShell(t, p, Allow, "docker run image")
}

func TestNothingRidesOutsideWithAnAllowedCommand(t *testing.T) {
	push := rules("command(git push)", "command(ssh)")
	for name, p := range map[string]*Policy{
		"allow":     newPolicy(t, Developer, ceiling(Ceiling{Allow: push})),
		"exception": newPolicy(t, GeneralWorker, ceiling(Ceiling{Exceptions: push})),
		"grant":     newPolicy(t, Developer).Grant(push...),
	} {
		for _, script := range []string{"git push", "cd pkg && git push origin main 2>&1 | tail -3", "timeout 9 git -C pkg push", "ssh example.com 'cat /etc/os-release'"} {
			if d := p.Decide(sh(script)); d.Verdict != Allow || !d.Widening.Outside {
				t.Errorf("%s: %s: got %+v", name, script, d)
			}
		}
		for _, script := range []string{
			"git -c core.sshCommand=./evil push", "git -c user.name=x push", "git --git-dir=bare push", "GIT_SSH=./evil git push", "A=1 git push",
			"env A=1 git push", "A=1 bash -c 'git push'", "git push --exec=./evil", "git push --receive-pack ./evil", "git push --rece=./evil",
			"git push origin $(./evil)", "git push $(echo --exec=./evil)", "git push $REMOTE", "git push bare", "cd pkg && git push bare", "git push a/b:c", "git push ./bare", "git push ext::evil",
			"cd nested && git push", "git -C bare push", "cd /tmp/x && git push", "./git push", "git push && ./evil", "git push <(./evil)",
			"ls | xargs git push", "ssh -o ProxyCommand=./evil example.com", "ssh -F evil example.com", "git push | grep -r x ~", "git push | sort -o x",
		} {
			if d := p.Decide(sh(script)); d.Verdict == Allow || d.Scopes != nil {
				t.Errorf("%s: %s: got %+v", name, script, d)
			}
		}
	}
	if d := newPolicy(t, Developer).Decide(sh("make && git push")); !strings.Contains(d.Remedy, "run `git push` by itself") {
		t.Errorf("got %+v", d)
	}
}

func TestAScopeCoversItsLikeAndNoMore(t *testing.T) {
	for _, c := range []struct {
		profile         Profile
		approved        string
		covered, beyond []string
	}{
		{Developer, "git push origin main", []string{"git push origin feature", "git push -u origin fix/a", "git -C pkg push origin v1"}, []string{
			"git push origin main --force", "git push -f origin main", "git push origin :main", "git push origin +main", "git push origin a:main",
			"git push origin --delete main", "git push --mirror origin", "git push upstream main", "git push", "git push origin 'refs/*'",
		}},
		{Developer, "git push --force origin wip", nil, []string{"git push --force origin main"}},
		{Developer, "sudo systemctl restart web", nil, []string{"sudo systemctl stop web", "sudo systemctl restart web db", "sudo id"}},
		{Developer, "docker ps", []string{"docker ps -a"}, []string{"docker run image"}},
		{Developer, "docker run image", nil, []string{"docker run image sh", "docker run --privileged image"}},
		{Developer, "ssh example.com", nil, []string{"ssh example.com reboot", "echo reboot | ssh example.com"}},
		{Developer, "git checkout -- main.go", nil, []string{"git checkout .", "git reset --hard"}},
		{Developer, "curl https://example.com/a", []string{"wget example.com/b"}, []string{"curl example.org", "curl a.example.com"}},
		{Developer, "touch '/srv/a*'", []string{"rm '/srv/a*'"}, []string{"touch /srv/ab"}},
		{Assistant, "rm -rf build", nil, []string{"rm -rf docs", "rm -rf build docs"}},
		{Assistant, "rm main.go", nil, []string{"rm go.mod"}},
		{Assistant, `python3 -c 'print("a b")'`, nil, []string{"python3 -c 'evil()'", "python3 evil.py"}},
		{Assistant, "bash -c 'go test ./...'", []string{"go test ./pkg"}, []string{"bash evil.sh", "bash -c 'go run .'"}},
		{Assistant, "git reset --soft HEAD~1", []string{"git reset HEAD"}, []string{"git reset --hard"}},
		{Assistant, "find . -name x", []string{"find pkg"}, []string{"find . -delete", "find . -exec ./evil {} +"}},
		{Assistant, "git status | head", []string{"git status -s | head -3"}, []string{"git status | sh"}},
	} {
		p := newPolicy(t, c.profile)
		before := p.Decide(sh(c.approved))
		p = p.Grant(rules(before.Scopes...)...)
		if after := p.Decide(sh(c.approved)); before.Verdict != Ask || after.Verdict != Allow || after.Source != SourceGrant || widening(after.Widening) != widening(before.Widening) {
			t.Errorf("%s: got %+v, and then %+v", c.approved, before, after)
		}
		expectShell(t, p, Allow, c.covered...)
		expectShell(t, p, Ask, c.beyond...)
	}
}

func TestWhatCouldBeAnythingHasNoScope(t *testing.T) {
	p := newPolicy(t, Assistant)
	for _, a := range []Action{
		sh("python3 - <<END\nprint(1)\nEND"), sh("sudo make install"), sh("sudo ./setup.sh"), sh("npm publish"), sh("rm $F"), sh("ls '"), sh("chmod 700 ~"),
		{Tool: "act", Risk: Dangerous},
	} {
		if d := p.Decide(a); d.Verdict != Ask || d.Scopes != nil {
			t.Errorf("%+v: got %+v", a, d)
		}
	}
	expect(t, p.Grant(rules("tool(*)")...), Ask, Action{Tool: "act", Risk: Dangerous})
}

func TestNarrowKeepsWhatBothAllowAndReportsTheRest(t *testing.T) {
	base := newPolicy(t, Developer, ceiling(Ceiling{ReadRoots: []string{"/data", "/docs"}, Allow: rules("command(terraform plan)")}))
	p, rejected, err := base.Narrow(Request{
		Profile: GeneralWorker, ReadRoots: []string{"/data/public", "/etc"}, Deny: rules("command(go test -race)"),
		Allow: rules("command(go test)", "command(terraform plan)", "command(git push)", "command(pulumi up)", "write_file(pkg/**)"),
	})
	if err != nil {
		t.Fatal(err)
	}
	var values []string
	for _, r := range rejected {
		values = append(values, r.Value)
	}
	if want := []string{"/etc", "command(git push)", "command(pulumi up)"}; !slices.Equal(values, want) {
		t.Errorf("rejected %q, want %q", values, want)
	}
	expect(t, p, Allow, sh("cd pkg && go test"), sh("terraform plan"), read("/data/public/a"), read(workspace+"/a"), write(workspace+"/pkg/a"))
	expect(t, p, Deny, sh("go build"), sh("go test -race"), sh("git push"), read("/data/a"), read("/docs/a"), read("/etc/a"), write(workspace+"/a"))
	expect(t, base, Allow, sh("go test -race"), read("/docs/a"))
}

func TestAProgramPicksOnlyTheProfilesThatItMay(t *testing.T) {
	for _, c := range []struct{ base, max, asked, want Profile }{
		{Developer, "", GeneralWorker, GeneralWorker},
		{Developer, "", "", Developer},
		{Developer, "", Developer, ""},
		{Developer, Developer, Developer, Developer},
		{Developer, ResearchReadonly, GeneralWorker, ""},
		{Unrestricted, Unrestricted, Unrestricted, ""},
		{ResearchReadonly, "", GeneralWorker, ResearchReadonly},
		{Developer, "", "root", ""},
	} {
		var got Profile
		if p, _, err := newPolicy(t, c.base, ceiling(Ceiling{MaxProfile: c.max})).Narrow(Request{Profile: c.asked}); err == nil {
			got = p.Profile()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
