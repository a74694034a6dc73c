package git

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/belay/belay/internal/tool"
)

type project struct {
	*testing.T
	dir string
	env []string
}

// newProject has two commits, a staged change and one that is not.
func newProject(t *testing.T) project {
	if runtime.GOOS == "windows" {
		t.Skip("the fixture is a shell script")
	}
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	p := project{t, dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	p.sh(`git init -q -b main; git config user.name Ada; git config user.email ada@example.com
		mkdir sub; echo one >a; echo same >sub/b; echo old-key >secret; git add .; git commit -qm first
		echo two >>a; echo new-key >secret; git commit -qam second
		echo staged >>a; git add a; echo unstaged >>a; touch -d 2001-01-01T00:00:00 sub/b`)
	return p
}

func (p project) sh(script string) string {
	p.Helper()
	cmd := exec.CommandContext(p.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = p.dir, p.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// wants requires each part in the answer or the error, or its absence if it starts with "!".
func (p project) wants(arguments string, parts ...string) (got string) {
	p.Helper()
	call, err := Tool(p.dir, p.env).Prepare([]byte("{" + arguments + "}"))
	var result tool.Result
	if err == nil {
		result, err = call.Run(p.Context(), tool.Env{Readable: func(path string) bool { return filepath.Base(path) != "secret" }})
	}
	if got = result.Text; err != nil {
		got = "error: " + err.Error()
	}
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(got, part) == absent {
			p.Errorf("%s: wrong about %q in %.1000q", arguments, part, got)
		}
	}
	return got
}

func TestEachOperationAnswers(t *testing.T) {
	p := newProject(t)
	p.wants(`"operation":"status"`, "## main", "MM a", "!sub/b")
	p.wants(`"operation":"diff"`, "+unstaged", "!+staged", "!sub/b")
	p.wants(`"operation":"diff","mode":"staged"`, "+staged", "!unstaged")
	p.wants(`"operation":"diff","mode":"committed","base":"main~1","path":"a"`, "+two", "!staged")
	p.wants(`"operation":"show","revision":"HEAD^1"`, "first", "+one", "!two")
	p.wants(`"operation":"log","maxCount":1`, "Ada: second", "!first")
	p.wants(`"operation":"log","path":"sub"`, "first", "!second")
	p.wants(`"operation":"blame","path":"a","startLine":2,"endLine":2`, ") two", "!) one", "!staged")
	p.wants(`"operation":"rev-parse"`, p.sh("git rev-parse HEAD"))
	p.wants(`"operation":"show","revision":"nowhere"`, "there is no commit nowhere")
	p.dir = filepath.Join(p.dir, "sub")
	p.wants(`"operation":"show","revision":"HEAD~"`, "+same", "!+one")
}

func TestAPatchLeavesOutWhatMayNotBeRead(t *testing.T) {
	p := newProject(t)
	p.wants(`"operation":"show"`, "+two", "!-key", "left out: 1 file")
	p.wants(`"operation":"diff","base":"HEAD~"`, "+two", "!-key")
}

func TestAnythingButOneCommitAndOnePlainPathIsRefused(t *testing.T) {
	p := newProject(t)
	for _, revision := range []string{"main..HEAD", "a...b", "HEAD@{1}", "@", "--all", "-p", "HEAD:secret", ":/first", "HEAD^{tree}", "HEAD^!", "^HEAD", "a b"} {
		p.wants(fmt.Sprintf(`"operation":"show","revision":%q`, revision), "is not one commit")
		p.wants(fmt.Sprintf(`"operation":"diff","base":"HEAD","tip":%q`, revision), "is not one commit")
	}
	for _, path := range []string{"../x", "sub/../a", "/etc", ".git/config", "sub/.GIT", "--output=x", ":(top)a", "*.go", "a\nb"} {
		p.wants(fmt.Sprintf(`"operation":"log","path":%q`, path), "is not one plain path")
	}
	p.wants(`"operation":"log","maxCount":101`, "maxCount is 1 to 100")
	p.wants(`"operation":"diff","mode":"committed"`, "needs a base")
}

func TestNothingThatTheRepositoryNamesIsRun(t *testing.T) {
	p := newProject(t)
	p.sh(`printf '#!/bin/sh\ntouch %s/ran; cat' "$PWD" >.git/run; chmod +x .git/run; cp .git/run .git/hooks/post-index-change
		echo '* filter=a=b diff=d' >.git/info/attributes
		for key in filter.a=b.clean filter.a=b.smudge filter.a=b.process diff.d.textconv diff.d.command diff.external core.pager core.fsmonitor gpg.program; do
			git config "$key" "$PWD/.git/run"
		done
		git config filter.a=b.required true; git config log.showSignature true; cp .git/index .git/before`)
	for _, operation := range []string{"status", "diff", "show", "log", "blame"} {
		p.wants(fmt.Sprintf(`"operation":%q,"path":"a"`, operation), "!error")
	}
	p.wants(`"operation":"diff"`, "+unstaged")
	p.sh("test ! -e ran; cmp .git/index .git/before")
}

func TestLongOutputKeepsItsEndAndSaysSo(t *testing.T) {
	p := newProject(t)
	p.sh("seq 100000 >>a")
	if got := p.wants(`"operation":"diff"`, "[truncated", "+100000\n", "!+unstaged"); len(got) > maxOutput+200 {
		t.Errorf("it has %d bytes", len(got))
	}
}
