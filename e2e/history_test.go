//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/llmtest"
)

// work runs a worktree job of some commands to its end.
func (b jobBox) work(commands ...string) (id string) {
	b.Helper()
	id = b.job("start", "--worktree", "--script", b.script("steps", commands...), "go")
	b.verdict(id).want("outcome", "success_unverified")
	return id
}

func (b jobBox) fails(script string, parts ...string) {
	b.Helper()
	stdout, stderr, code := b.try("sh", "-ec", script)
	if b.contains(stderr, parts...); code == 0 || strings.Contains(stdout, "Applied") {
		b.Errorf("%s exited %d: %s", script, code, stdout)
	}
}

func TestAnyEntryOfTheHistoryCanBeShownAndUndone(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh("belay exec --script " + b.script("older", "echo older >older.txt; echo kept >kept.txt") + " first")
	id := b.work("echo applied >a.txt")
	b.job("apply", id)
	list := b.parse(b.sh("belay undo --list --json")).want("len", "2", "0.kind", "apply", "0.job", id, "1.title", "first")
	older := list.get("1.id")
	b.contains(b.sh("belay undo --list"), older, "apply")
	b.contains(b.sh("belay diff --stat "+older), "older.txt", "2 files changed, +2 -0")

	b.sh("belay undo --yes")
	b.is(b.sh("cat a.txt older.txt"), "one\nolder")
	b.status(id).want("worktree.state", "unapplied")
	b.fails("belay undo --yes "+older+" -- a.txt", "path_not_changed")
	b.sh("mkdir sub; cd sub; belay undo --yes " + older + " -- ../older.txt")
	b.is(b.sh("git status --short"), "?? kept.txt")
}

func TestAnEditBetweenCallsIsNotTheRuns(t *testing.T) {
	b := newJobBox(t).committed()
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		switch len(r.Messages) {
		case 1:
			return calls(bash("rm -rf data/*"))
		case 3:
			b.write("a.txt", "person\n")
			return calls(call("write_file", "path", "secrets/new.yml", "content", "key"), bash("git checkout -qb topic; git commit -q --allow-empty -m mine"))
		}
		return done
	})
	b.sh(`printf 'data/\nsecrets/\n' >.git/info/exclude; mkdir data; echo precious >data/a.db`)
	b.exec("go").want("receipt.changes.len", "2", "receipt.changes.0.path", "data/a.db", "receipt.changes.1.path", "secrets/new.yml",
		"receipt.git.switchedTo", "topic", "receipt.git.commits.0.subject", "mine")
	b.contains(b.sh("belay undo --yes 2>&1"), "leave    a.txt", "switched from main to topic", "so does a push")
	b.is(b.sh("cat a.txt data/a.db; test ! -e secrets"), "person\nprecious")
}

func TestUndoMendsARepositoryThatARunWiped(t *testing.T) {
	needFullSandbox(t)
	b := newJobBox(t, calls(bash("find . -type f -delete; true")), done).committed()
	head := b.sh("git rev-parse HEAD")
	r := b.exec("--verify", "true", "go").want("receipt.outcome", "needs_review", "receipt.proof.doubts.0.kind", "damaged")
	b.contains(r.result("receipt.warnings"), "puts them back: .git")
	b.sh("belay undo --yes")
	b.is(b.sh("git fsck; git status --short; git rev-parse HEAD"), head)
}

func TestTheStoreHoldsNoHiddenFileAndNothingOfARemovedSession(t *testing.T) {
	b := newJobBox(t, calls(bash("rm notes")), done)
	b.sh(`echo HIDDEN >.env; echo NOTED >notes; echo '{"deny": ["read_file(.env)"]}' >"$(belay policy path)"`)
	b.exec("--session-id", "s", "go").want("receipt.changes.0.path", "notes")
	const held = `grep -rhoa -e HIDDEN -e NOTED ~/.belay/projects || true` // small files are not compressed
	b.is(b.sh(held), "NOTED")
	b.sh("belay sessions rm s --yes")
	b.is(b.sh(held), "")
}

func TestGitShowsTheModelNothingThatADenyRuleHides(t *testing.T) {
	b := newJobBox(t, calls(bash("git show HEAD:notes.txt; git log -p")), done).committed()
	b.sh(`mkdir .claude; echo '{"permissions": {"deny": ["Read(notes.txt)"]}}' >.claude/settings.json; echo the plain words >notes.txt; git add .; git commit -qm notes`)
	b.exec("go").want("exitCode", "0")
	sent := string(b.mock.Requests()[1].Body)
	if b.contains(sent, "a line of notes.txt"); strings.Contains(sent, "plain words") {
		t.Error("the file reached the model")
	}
}

func TestARootThatHoldsBelaysHomeIsKeptWithoutThatOrCredentials(t *testing.T) {
	b := newJobBox(t)
	home := b.sh(`mkdir -p ~/.ssh ~/.belay; echo PRIVATE >~/.ssh/id_rsa; echo PRIVATE >~/.belay/own; cd; pwd -P`)
	b.mock.Append(calls(call("write_file", "path", home+"/todo", "content", "tea")), done)
	b.sh(`echo '{"plugins": {"fs": {"roots": ["~"]}}}' >~/.belay/config.json; echo '{"allow": ["write_file(~/todo)"]}' >"$(belay policy path)"`)
	b.exec("go").want("receipt.changes.len", "1", "receipt.changes.0.path", home+"/todo")
	b.is(b.sh(`cd; cat todo; grep -rla PRIVATE .belay/projects || true`), "tea") // small files are not compressed
	b.sh("cd; belay undo --yes; test ! -e todo")
}

func TestAWorktreeJobsIgnoredFilesArePartOfItsWork(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`printf 'lib/\n*.log\nnode_modules\n' >.gitignore; git add .; git commit -qm ignore; echo mine >test.log`)
	first := b.work("mkdir -p src/lib node_modules; echo util >src/lib/util.py; echo x >node_modules/x; echo job >test.log")
	b.fails("belay exec --resume "+first+" --script "+b.script("talk")+" more", "unapplied_work", "belay job apply "+first)
	second := b.job("start", "--session-id", first, "--script", b.script("more", "cp src/lib/util.py main.py"), "go on")
	b.verdict(second)
	b.is(b.sh("git diff --name-only HEAD belay-"+second), "main.py")
	b.contains(b.sh("belay job apply "+second+" 2>&1"), "left as they are: test.log", "to 2 files")
	b.is(b.sh("cat main.py src/lib/util.py test.log; test ! -e node_modules; rm test.log"), "util\nutil\nmine")
	b.contains(b.job("apply", second), "Applied")
	b.sh("belay exec --resume " + first + " --script " + b.script("talk") + " more")
}

func TestAFollowUpsSizeIsThatOfAllItsWork(t *testing.T) {
	b := newJobBox(t).committed()
	first := b.work("seq 3 >first.txt")
	second := b.job("start", "--session-id", first, "--script", b.script("more", "seq 2 >second.txt"), "go on")
	b.verdict(second).want("summary.files", "2", "summary.added", "5")
}

func TestApplyAfterAMergeBringsTheIgnoredFiles(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`echo lib/ >.gitignore; git add .; git commit -qm ignore`)
	id := b.work("mkdir -p src/lib; echo util >src/lib/util.py; echo job >a.txt")
	b.sh("git merge -q belay-" + id + "; echo later >a.txt")
	b.fails("belay exec --resume "+id+" --script "+b.script("talk")+" more", "unapplied_work")
	b.contains(b.job("apply", id), "to 1 file")
	b.is(b.sh("cat a.txt src/lib/util.py"), "later\nutil")
	b.status(id).want("worktree.state", "applied")
}

func TestAJobWithNoSnapshotKeepsItsIgnoredFiles(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`echo lib/ >.gitignore; git add .; git commit -qm ignore`)
	// A folder in the place of the store's lock makes every snapshot of the session's worktree fail.
	first := b.work("echo first >a.txt")
	b.sh(`for lock in ~/.belay/projects/*/snapshots/lock; do rm "$lock"; mkdir "$lock"; done`)
	id := b.job("start", "--session-id", first, "--script", b.script("more", "mkdir lib; echo util >lib/util.py"), "go on")
	b.verdict(id)
	path := b.status(id).want("worktree.kept", "true").get("worktree.path")
	b.is(b.sh("cat '"+path+"/lib/util.py'"), "util")
	b.contains(b.sh("belay job apply "+id+" 2>&1"), "are not applied; take them from "+path)
}

func TestApplyNeverLeavesOutASubmodulesPart(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`git init -q ../lib; echo lib >../lib/lib.txt; git -C ../lib add .; git -C ../lib commit -qm lib
		git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm two`)
	for _, inside := range []string{"echo edit >lib/lib.txt", "echo edit >lib/lib.txt; git -C lib commit -qam edit"} {
		b.fails("belay job apply "+b.work("echo two >a.txt; "+inside), "apply_incomplete", "lib")
		b.is(b.read("a.txt"), "one\n")
	}
}

func TestAJobLosesNothingThatItWroteInANestedRepository(t *testing.T) {
	b := newJobBox(t).committed()
	b.sh(`git init -q ../sub; echo '*.gen' >../sub/.gitignore; git -C ../sub add .; git -C ../sub commit -qm sub
		git -c protocol.file.allow=always submodule -q add ../sub sub; echo lib/ >.gitignore; git add .; git commit -qm two`)
	id := b.work("git init -q lib/new; echo code >lib/new/a.py")
	b.job("apply", id)
	b.is(b.read("lib/new/a.py"), "code\n")
	b.is(b.sh("git worktree list | grep -c ."), "1")

	id = b.work("echo made >sub/a.gen; git init -q lib/dep; cd lib/dep; echo dep >b.py; git add .; git commit -qm unpushed")
	path := b.status(id).want("worktree.kept", "true").get("worktree.path")
	b.contains(b.job("result", "--json", id), "nested repositories lib/dep, sub")
	b.contains(b.sh("belay job apply "+id+" 2>&1"), "take them from "+path)
	b.is(b.sh("cat lib/dep/b.py; cd '"+path+"'; cat sub/a.gen; git -C lib/dep log --format=%s"), "dep\nmade\nunpushed")
}

func TestWorktreesKeepTheRulesOfASparsePartialClone(t *testing.T) {
	b := newJobBox(t)
	b.sh(`git init -q -b main ../origin; (cd ../origin; mkdir in out; echo 1 >in/a; echo 2 >out/b; echo 3 >out/c; git add .; git commit -qm one
		git config uploadpack.allowFilter true); git clone -q --sparse --filter=blob:none "file://$PWD/../origin" .; git sparse-checkout set in`)
	id := b.work("ls >in/seen; echo edit >in/a; mkdir out; echo new >out/new; echo edit >out/b")
	b.is(b.sh("git diff --name-only HEAD belay-"+id), "in/a\nin/seen\nout/b\nout/new")
	b.job("apply", id)
	b.is(b.sh("cat in/seen in/a out/b out/new; test ! -e out/c; git sparse-checkout list"), "in\nedit\nedit\nnew\nin")
}

func TestAGraphsRevisionCannotCommitAProtectedFile(t *testing.T) {
	needFullSandbox(t)
	b := newGraphBox(t, nil)
	b.sh("echo kept >keep.txt; git add .; git commit -qm keep")
	b.write("../g.json", graphOf("g", changeset("left", "echo left >a.txt", "true", ""), changeset("right", "echo right >b.txt", "true", "")))
	b.graph(0, "run", "../g.json", "--protect", "keep.txt")
	b.graph(0, "stage", "g", "reject", "left") // which leaves the other ready, and no longer staged
	b.try(binary, "graph", "stage", "g", "revise", "right", "-m", "RUN echo changed >$(echo keep.txt); echo more >>b.txt; git commit -qam revised")
	commit := b.parse(b.graph(0, "status", "g", "--json")).get("tasks.1.commit")
	b.is(b.sh("git show "+commit+":b.txt "+commit+":keep.txt"), "right\nmore\nkept")
}

func TestAGraphsLaterWorkCannotCommitAProtectedFile(t *testing.T) {
	b := newGraphBox(t, nil)
	b.sh("echo kept >keep.txt; git add .; git commit -qm keep")
	b.write("../g.json", graphOf("g", changeset("left", "echo left >a.txt", "true", ""), changeset("right", "echo right >a.txt", "true", "")))
	s := b.parse(b.graph(4, "run", "../g.json", "--protect", "keep.txt", "--json"))
	integration := "'" + s.get("folder") + "/" + s.get("integration") + "'"
	b.sh("cd " + integration + "; echo both >a.txt; echo changed >keep.txt")
	b.contains(b.graph(4, "stage", "g", "resolve"), "protected_changed", "keep.txt")
	b.sh("cd " + integration + "; echo kept >keep.txt")
	b.graph(0, "stage", "g", "resolve", "-m", "RUN echo changed >keep.txt; git add a.txt")
	b.graph(0, "resume", "g", "--promote")
	b.is(b.sh("cat a.txt keep.txt"), "both\nkept")
	b.parse(b.sh("belay undo --list --json")).want("0.kind", "promotion")
	b.is(b.sh("belay undo --yes >/dev/null 2>&1; cat a.txt"), "one")
}
