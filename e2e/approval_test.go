//go:build unix

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/belay/belay/internal/llm/llmtest"
)

// attended runs exec on a terminal, gives each answer to a question in turn, and returns what the
// terminal showed. A question that it has no answer for fails the test.
func (b *box) attended(answers []string, args ...string) (*running, string) {
	b.Helper()
	person, terminal, err := pty.Open()
	b.must(err)
	defer person.Close()
	fmt.Fprintln(person, "y") // typed ahead, so it must answer nothing
	cmd := b.execCommand(args...)
	cmd.Stdin, cmd.Stderr = terminal, terminal
	stdout, err := cmd.StdoutPipe()
	b.must(errors.Join(err, cmd.Start(), terminal.Close()))

	shown := make(chan string)
	go func() {
		var screen strings.Builder
		for reader := bufio.NewReader(person); ; {
			part, err := reader.ReadString(':')
			if screen.WriteString(part); err != nil {
				shown <- screen.String()
				return
			}
			if !strings.HasSuffix(part, "a reason:") {
				continue
			}
			if len(answers) == 0 {
				b.Errorf("an unexpected question: %s", screen.String())
				answers = []string{"n"}
			}
			fmt.Fprintln(person, answers[0])
			answers = answers[1:]
		}
	}()
	r := (&running{box: b, cmd: cmd, stdout: bufio.NewReader(stdout)}).wait()
	screen := <-shown
	if len(answers) > 0 {
		b.Errorf("never asked for %q: %s", answers, screen)
	}
	return r, screen
}

func (b *box) sh(script string) string {
	b.Helper()
	out, err := b.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (b *box) gitInit() {
	b.sh("git init -q -b main . && git add -A && git commit -q --allow-empty -m first")
}

func TestAlwaysGrantsAScopeAndThePushRunsOutside(t *testing.T) {
	b := newBox(t, calls(bash("git push origin main")), done)
	b.gitInit()
	b.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git && git branch feature")

	r, screen := b.attended([]string{"a"}, "push")
	r.want("exitCode", "0", "receipt.commands.0.outside", "true")
	b.contains(screen, "git push origin main", "outside the sandbox")

	// The grant holds unattended, for the like of that command and no more.
	b.mock.Append(calls(bash("git push origin feature"), bash("git push --force origin main"), bash("git push origin :main"),
		bash("touch ../escaped && git push origin main")), done)
	b.exec("push more").want("exitCode", "5", "receipt.blockers.len", "3")
	if got := b.sh("git -C ../remote.git branch --format='%(refname:short)'; test ! -e ../escaped"); got != "feature\nmain" {
		t.Errorf("the remote has %q", got)
	}

	// Being told to run it alone is no blocker once the model has done so.
	b.mock.Append(calls(bash("git commit --allow-empty -m x && git push origin main")), calls(bash("git push origin main")), done)
	b.exec("commit and push").want("exitCode", "0", "receipt.blockers.0.blocking", "false")
}

func TestApprovalsWidenOneCommandAndANoIsNotABlocker(t *testing.T) {
	b := newBox(t)
	outside := filepath.Join(filepath.Dir(b.repo), "outside")
	b.must(os.Mkdir(outside, 0o700))
	write := func(name string) llmtest.Call { return bash("echo x >" + outside + "/" + name) }
	b.mock.Append(calls(write("once"), write("refused")), done)

	r, _ := b.attended([]string{"y", "n not there"}, "write")
	b.contains(r.want("exitCode", "0", "receipt.blockers", "[]").all("tool_result", "output")[1], "not there")
	if got := b.sh("ls ../outside"); got != "once" {
		t.Errorf("outside holds %q", got)
	}
}

func TestASessionGrantLastsForThatSessionOnly(t *testing.T) {
	write := calls(call("write_file", "path", "../note.txt", "content", "x"))
	b := newBox(t, write, done, write, done, write, done)
	r, _ := b.attended([]string{"s"}, "--session-id", "s", "write")
	r.want("exitCode", "0")
	b.exec("--resume", "s", "again").want("exitCode", "0")
	b.exec("--resume", "s", "--fork", "again").want("exitCode", "5")
}

func TestConfirmAsksBeforeWritesAndCommandsButNotReads(t *testing.T) {
	b := newBox(t, calls(call("list_dir", "path", "."), call("write_file", "path", "f", "content", "the content"), bash("ls")), done)
	r, screen := b.attended([]string{"y", "y"}, "--confirm", "go")
	r.wantAll("tool_result", "isError", "false", "false", "false")
	b.contains(screen, "the content")
}

func TestAnAssistantsGrantsBelongToItsAgent(t *testing.T) {
	work := calls(bash("git count-objects"))
	b := newBox(t, work, done, work, done, work, done)
	b.gitInit()
	b.agent("ada", "profile: assistant")
	b.agent("bob", "profile: assistant")
	b.attended([]string{"a"}, "--agent", "ada", "go")
	b.contains(b.read("../home/.belay/grants/ada.json"), "git count-objects")
	b.exec("--agent", "ada", "go").want("exitCode", "0")
	b.exec("--agent", "bob", "go").want("exitCode", "5")
}
