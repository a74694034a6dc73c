package policy

import "testing"

func TestFileToolsCannotDiscardHistoryUnasked(t *testing.T) {
	head := write(workspace + "/.git/HEAD")
	ordinary := []Action{write(workspace + "/.git/info/exclude"), write(workspace + "/.git/index.lock"), write(workspace + "/.github/x.yml")}
	for profile, want := range map[Profile]Verdict{Developer: Ask, GeneralWorker: Deny, Unrestricted: Allow} {
		expect(t, newPolicy(t, profile), want, head, write(workspace+"/nested/.git/refs/heads/main"))
		expect(t, newPolicy(t, profile), Allow, ordinary...)
	}
}

func TestOnlyARuleThatNamesGitOpensItsDirectory(t *testing.T) {
	head, p := write(workspace+"/.git/HEAD"), newPolicy(t, Developer)
	expect(t, p.Grant(rules("write_file({workspace}/**)")...), Ask, head)
	expect(t, p.Grant(rules(p.Decide(head).Scopes...)...), Allow, head)
	expectShell(t, p.Grant(rules("command(git gc)", "command(git rm)", "command(rm)")...), Ask, "git gc --prune=now", "git rm -f main.go", "rm .git/index")

	named := rules("write_file(.git/HEAD)")
	expect(t, newPolicy(t, GeneralWorker, ceiling(Ceiling{Allow: named})), Deny, head)
	expect(t, newPolicy(t, GeneralWorker, ceiling(Ceiling{Exceptions: named})), Allow, head)
}
