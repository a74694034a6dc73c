package policy

import (
	"reflect"
	"strings"
	"testing"
)

func TestRulesAreClassified(t *testing.T) {
	for text, want := range map[string]RiskClass{
		"command(cat|rg)": ClassReadUtility, "command(go test)": ClassBuild, "command(python3)": ClassBuild,
		"command(git status|commit)": ClassVCSLocal, "command(git status|push)": ClassVCSRemote, "command(git)": ClassVCSRemote,
		"exact(git push origin ...)": ClassVCSRemote, "command(curl)": ClassNetwork, "fetch(*.example.com:443)": ClassNetwork,
		"command(npm i)": ClassInstall, "command(rm)": ClassDestructive, `exact(git reset --hard "a b")`: ClassDestructive,
		"command(ls|sudo)": ClassPrivilege, "command(docker ps)": ClassPrivilege, "command(cp)": ClassFilesystem,
		"write_file({workspace}/**)": ClassFilesystem, "command(terraform)": ClassOther, "command(*)": ClassOther,
		"mcp(db/*)": ClassOther, "tool(process)": ClassOther,
	} {
		if r := rules(text)[0]; Classify(r) != want || r.String() != text {
			t.Errorf("%s: got %s for %s, want %s", text, Classify(r), r, want)
		}
	}
}

func TestABadRuleIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"git push": "verb(pattern)", "command(ls": "verb(pattern)", "Bash(ls)": "the verbs are", "command( )": "command(*)",
		"command(a && b)": "one command", "command(a | b)": "between choices", "command(npm run:*)": "leave out :*",
		"command(regex:^ls)": "regular expressions", "command(a\nb)": "one line", `exact(echo "a)`: "must be closed",
		"read_file(a[)": "unclosed", "read_file(/a/{workspace})": "can only start", "fetch(https://example.com)": "no scheme",
		"fetch(example.com:http)": "is not a host", "mcp(/query)": "server/tool", "tool(a b)": "one tool",
	} {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestConflictsWithHardDenies(t *testing.T) {
	p := newPolicy(t, Developer)
	for text, want := range map[string]bool{
		"read_file(~/.ssh/**)": true, "read_file(~/.netrc)": true, "read_file(keys/*.pub)": true, "write_file(.git/hooks/*)": true,
		"write_file({workspace}/.mcp.json)": true, "command(cat ~/.aws/credentials)": true,
		"read_file(~/**)": false, "read_file(*)": false, "read_file(.git/config)": false, "write_file({workspace}/**)": false, "command(git push)": false,
	} {
		if why := p.Conflicts(rules(text)[0]); (why != "") != want {
			t.Errorf("%s: got %q", text, why)
		}
	}
}

func TestCommandScopeHoldsNoArgument(t *testing.T) {
	for script, want := range map[string]string{
		"git -C x push origin hunter && go test ./a | tail": "git push; go test; tail",
		"TOKEN=hunter curl -u ann:hunter example.com":       "curl",
		"login hunter; git hunter; npm hunter; echo hunter": "login; git; npm; echo",
		"bash -c 'mysql -phunter' > hunter":                 "bash; mysql",
		"p=hunter; $p; git $p":                              "(computed); git",
		"ls; echo 'hunter":                                  "ls; (unparsed)",
	} {
		if got := CommandScope(script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{
		"command(git status|log *)", `exact(echo "a\nb" ...)`, "read_file({workspace}/**/*.{a,b})", "write_file(~/a\\*)", "fetch([::1]:80)", "mcp(a/*)", "tool(a)",
	} {
		f.Add(seed)
	}
	base := newPolicy(f, Unrestricted)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRule(text)
		if err != nil {
			return
		}
		if again, err := ParseRule(r.String()); err != nil || !reflect.DeepEqual(again, r) {
			t.Fatalf("%q became %q, and then %+v, %v", text, r, again, err)
		}
		Classify(r)
		base.Conflicts(r)
		p, _, _ := base.Grant(r).Narrow(Request{Allow: []Rule{r}, Deny: []Rule{r}})
		p.Confinement()
		expect(t, p, Deny, sh("git push -f; cat ~/.netrc"), write(workspace+"/.git/config"))
	})
}

func TestAnySpaceSeparatesTheWordsOfARule(t *testing.T) {
	for _, rule := range []string{"command(rm\u00a0-r)", "exact(rm\u00a0-r\u2003build)", "exact(rm \"-r\"\u00a0...)"} {
		expectShell(t, newPolicy(t, Developer, ceiling(Ceiling{Deny: rules(rule)})), Deny, "rm -r build")
	}
	p, spaced := newPolicy(t, Assistant), sh("python3 a\u00a0b")
	p = p.Grant(rules(p.Decide(spaced).Scopes...)...)
	expect(t, p, Allow, spaced)
	expectShell(t, p, Ask, "python3 a b")
}
