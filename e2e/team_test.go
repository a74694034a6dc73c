//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/llmtest"
)

// parts has the turns of each conversation, by a word of its first message. A turn is a step, or a
// function that may wait before it returns one. The last is repeated.
type parts map[string][]any

func (b *box) cast(all parts) {
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		turn := 0
		for _, m := range r.Messages {
			if m.Role == llm.RoleAssistant {
				turn++
			}
		}
		for word, turns := range all {
			if !strings.Contains(opening(r), word) {
				continue
			}
			next := turns[min(turn, len(turns)-1)]
			if later, ok := next.(func() llmtest.Step); ok {
				return later()
			}
			return next.(llmtest.Step)
		}
		b.Errorf("nobody plays %.200q", opening(r))
		return done
	})
}

// opening returns what a conversation says before the model's first turn.
func opening(r llmtest.Request) (said string) {
	for _, m := range r.Messages {
		if m.Role != llm.RoleUser {
			break
		}
		said += m.Text
	}
	return said
}

// cue lets one part wait for another.
type cue struct {
	*box
	given chan struct{}
	give  func()
}

func (b *box) cue() cue {
	given := make(chan struct{})
	return cue{b, given, sync.OnceFunc(func() { close(given) })}
}

func (c cue) wait() {
	select {
	case <-c.given:
	case <-c.Context().Done():
	}
}

func (c cue) gives(step llmtest.Step) func() llmtest.Step {
	return func() llmtest.Step { c.give(); return step }
}

func (c cue) then(step llmtest.Step) func() llmtest.Step {
	return func() llmtest.Step { c.wait(); return step }
}

// heard returns the last request of the conversation that began with word, and the text of its messages and results.
func (b *box) heard(word string) (last llmtest.Request, all string) {
	for _, r := range b.mock.Requests() {
		if strings.Contains(opening(r), word) {
			last = r
		}
	}
	for _, m := range last.Messages {
		all += m.Text + "\n"
		for _, result := range m.Results {
			all += result.Text + "\n"
		}
	}
	return last, all
}

func (b *box) hears(word string, want ...string) {
	b.Helper()
	_, all := b.heard(word)
	b.contains(all, want...)
}

func says(text string) llmtest.Step { return llmtest.Step{Text: text} }

func assign(role, name, task string) map[string]string {
	return map[string]string{"role": role, "name": name, "task": task}
}

func direct(pairs ...any) llmtest.Step {
	return calls(call("delegate_task", append([]any{"mode", "direct"}, pairs...)...))
}

func blocking(role, task string) llmtest.Call { return call("task", "role", role, "task", task) }

func writes(path string) llmtest.Call { return call("write_file", "path", path, "content", "x\n") }

var (
	waiting   = says("I will wait.")
	succeeded = says("All set.\n```json\n" + `{"outcome":"succeeded","answer":"Wrote {it}."}` + "\n```")
)

func TestFiveChildrenRunAtOnceAndOneFollowUpHasTheirAnswersInOrder(t *testing.T) {
	b := newJobBox(t)
	var running, most atomic.Int32
	five := b.cue()
	all := parts{"@lead": nil}
	var tasks []map[string]string
	for i := range 7 {
		word := fmt.Sprint("@scout", i)
		tasks = append(tasks, assign("scout", "", word))
		all[word] = []any{func() llmtest.Step {
			defer running.Add(-1)
			if n := running.Add(1); n >= 5 {
				most.Add(n - 5)
				five.give()
			}
			five.wait()
			return llmtest.Step{Text: fmt.Sprint("answer ", i), Usage: llm.Usage{Input: 1000, Output: 100}}
		}}
	}
	all["@lead"] = []any{direct("tasks", tasks), waiting, done}
	b.cast(all)
	r := b.exec("@lead").want("exitCode", "0", "result", "Done.", "turns", "3").wantAll("user", "source", "caller", "team")
	results := r.all("user", "text")[1]
	var at []int
	for i := range 7 {
		at = append(at, strings.Index(results, fmt.Sprint("succeeded\nanswer ", i)))
	}
	if !slices.IsSorted(at) || at[0] < 0 || most.Load() > 0 {
		t.Errorf("%d too many ran at once, and the results are %s", most.Load(), results)
	}
	if ends := strings.Count(strings.Join(r.all("team", "outcome"), " "), "success_unverified"); ends != 7 || len(r.result("usage.inputTokens")) < 5 {
		t.Errorf("%d children ended well, and the usage is %s", ends, r.result("usage"))
	}
	if scout, _ := b.heard("@scout0"); strings.Join(scout.Tools, " ") != "read_file list_dir glob grep bash git_read team_send team_wait" {
		t.Errorf("a scout has the tools %v", scout.Tools)
	}

	id := r.all("team", "jobId")[0]
	b.contains(b.job("attach", id), "answer ")
	b.contains(b.job("list", "--json"), `"lead_session_id": "`+r.result("sessionId"))
}

func TestAChainPassesEachAnswerOnAndStopsAtTheFirstFailure(t *testing.T) {
	needFullSandbox(t)
	b := newBox(t)
	b.cast(parts{
		"@lead": {calls(call("task", "chain", []any{
			assign("scout", "a", "@first"), assign("scout", "b", "@second given {previous}"), assign("scout", "c", "@third"),
		})), done},
		"@first":  {says("forty-two")},
		"@second": {llmtest.Step{Text: "It is cut", Stop: llm.StopMaxTokens}},
	})
	r := b.exec("@lead").wantAll("tool_result", "isError", "true").wantAll("warning", "code", "child_failed")
	b.hears("@second", "given forty-two")
	b.contains(r.all("tool_result", "output")[0], "failed: the answer was cut off", "## c: not started")
}

func TestAWriterHoldsTheLeaseAndItsWorkIsCheckedAndUndoneWithTheLeads(t *testing.T) {
	b := newJobBox(t).committed()
	b.write("mine", "uncommitted")
	tried := b.cue()
	b.cast(parts{
		"@lead": {
			direct("role", "implementer", "task", "@writer"),
			calls(writes("lead"), bash("touch lead"), blocking("implementer", "@other"), call("read_file", "path", "mine"), bash("git status --short")),
			tried.gives(waiting), calls(writes("after")), done,
		},
		"@writer": {tried.then(calls(writes("child"))), succeeded},
	})
	r := b.exec("--verify", "test -f child", "@lead").want("receipt.outcome", "verified_success", "receipt.changes.0.path", "after", "receipt.changes.1.path", "child")
	r.wantAll("tool_result", "isError", "false", "true", "true", "true", "false", "false", "false").wantAll("check", "attempt", "1")
	b.hears("@lead", "writer lease is held for implementer", "Files that Belay saw change (1): child\nWrote {it}.")
	writer, _ := b.heard("@writer")
	if b.contains(writer.System, "Leave unrelated and staged edits", "Do not commit"); slices.Contains(writer.Tools, "delegate_task") {
		t.Errorf("a child may delegate: %v", writer.Tools)
	}
	b.run(binary, "undo", "--yes")
	b.is(b.sh("git status --short"), "?? mine")
}

func TestAWriterThatDoesNotSucceedKeepsTheLeaseUntilItIsReleased(t *testing.T) {
	b := newBox(t)
	b.cast(parts{
		"@lead": {
			direct("tasks", []any{assign("implementer", "one", "@one"), assign("implementer", "two", "@two")}), waiting,
			calls(writes("early")), direct("release", true), calls(writes("late")), done,
		},
		"@one": {calls(writes("half")), says("I think that is it.")},
	})
	b.exec("@lead").want("exitCode", "0").wantAll("tool_result", "isError", "false", "true", "false", "false")
	b.hears("@lead", "does not end with", "## two: not started", "write_file was refused: the writer lease is kept")
	if b.read("half") == "" || b.read("early") != "" || b.read("late") == "" {
		t.Error("the wrong files were written")
	}
}

func TestNoDelegationGetsRoundTheLeadsLimits(t *testing.T) {
	needFullSandbox(t)
	escapes := calls(writes("a"), bash("cat >b <<EOF\nx\nEOF"), bash("git commit --amend -m changed"), bash("sh -c 'echo x >c'"), bash("git log --oneline"))
	for name, c := range map[string]struct {
		args    []string
		config  string
		lastRan string
	}{
		"plan":       {args: []string{"--permission-mode", "plan"}, lastRan: "plan mode is read-only"},
		"plan shell": {args: []string{"--permission-mode", "plan"}, config: `{"planModeShell": true}`, lastRan: " the start\n"},
		"deny-tool":  {args: []string{"--deny-tool", "write_file", "--deny-tool", "bash"}, lastRan: `no tool "bash"`},
		"strict":     {args: []string{"--permission-mode", "strict", "--allow-tool", "task", "--allow-tool", "grep"}, lastRan: "the tools are: grep\n"},
		"profile":    {args: []string{"--profile", "research_readonly"}, lastRan: " the start\n"},
		"lead agent": {args: []string{"--agent", "reader"}, lastRan: " the start\n"},
		"skill":      {args: []string{"--skill", "history"}, lastRan: " the start\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newJobBox(t).committed()
			b.sh("git commit -q --allow-empty -m 'the start'")
			b.agent("reader", "profile: research_readonly")
			b.skill("history", "allowed-tools: Task, Bash(git log:*)")
			if c.config != "" {
				b.define("config.json", c.config)
			}
			before := b.sh("git rev-parse HEAD")
			b.cast(parts{"@lead": {calls(blocking("implementer", "@child")), done}, "@child": {escapes, succeeded}})
			b.exec(append(c.args, "@lead")...)
			b.hears("@child", c.lastRan)
			b.is(b.sh("git rev-parse HEAD; git status --short"), before)
		})
	}
}

func TestChildrensSpendCountsTowardsTheLeadsLimitAsItHappens(t *testing.T) {
	b := newBox(t)
	b.define("config.json", `{"prices": {"claude-sonnet-5-6": {"input": 1, "output": 1}}}`)
	var n atomic.Int32
	costly := func() llmtest.Step {
		step := calls(call("glob", "pattern", fmt.Sprint(n.Add(1))))
		step.Usage = llm.Usage{Output: 400_000}
		return step
	}
	lead := calls(blocking("scout", "@child"), call("task", "role", "scout", "task", "@child", "model", "unpriced"))
	lead.Usage = llm.Usage{Output: 300_000}
	b.cast(parts{"@lead": {lead}, "@child": {costly}})
	r := b.exec("--max-cost", "1", "@lead").want("stopReason", "max_cost", "cost.amount", "1.1", "usage.outputTokens", "1100000", "turns", "1")
	b.contains(strings.Join(r.all("tool_result", "output"), "|"), "reached its limit, max_cost", "unpriced has no known price")
}

func TestAChildsQuestionWithNobodyToAskBlocksTheLead(t *testing.T) {
	b := newBox(t)
	b.cast(parts{
		"@lead":   {calls(blocking("scout", "@scout")), calls(blocking("implementer", "@writer")), done},
		"@scout":  {calls(bash("touch x")), says("My role cannot.")},
		"@writer": {calls(writes("../outside")), succeeded},
	})
	r := b.exec("@lead").want("exitCode", "5", "receipt.outcome", "blocked", "receipt.blockers.0.blocking", "false", "receipt.blockers.1.blocking", "true")
	b.contains(r.wantAll("tool_result", "isError", "false", "true").result("error.message"), "for the agent implementer", "nobody was there")
}

func TestChildrensQuestionsComeOneAtATimeWithTheirNames(t *testing.T) {
	b := newBox(t)
	b.write("../outside/notes", "from outside")
	b.agent("reader", "tools: [read]")
	b.cast(parts{
		"@lead":  {direct("tasks", []any{assign("reader", "ada", "@child"), assign("reader", "ada2", "@child")}), waiting, done},
		"@child": {calls(call("read_file", "path", "../outside/notes")), done},
	})
	r, screen := b.attended([]string{"s"}, "--profile", "assistant", "@lead") // which answers for the other too
	r.want("exitCode", "0")
	b.contains(screen, "read_file for the agent ada")
	b.hears("@child", "from outside")
}

func TestTheRouteIsTheCallsThenTheRolesThenTheLeads(t *testing.T) {
	b := newBox(t)
	b.define("config.json", `{"models": {"fast": "quick", "frontier": {"model": "deep", "thinking": "high"}}}`)
	b.agent("hasty", "tools: [read]\nmodelClass: fast")
	task := func(role, word string, pairs ...any) llmtest.Call {
		return call("task", append([]any{"role", role, "task", word}, pairs...)...)
	}
	b.cast(parts{
		"@lead": {calls(call("agent_delegate", "agent", "scout", "prompt", "@c1"), task("hasty", "@c2"), task("hasty", "@c3", "modelClass", "frontier"),
			task("hasty", "@c4", "model", "other"), task("scout", "@c5", "modelClass", "fav"), task("nobody", "@c6"), call("delegate_task", "mode", "direct")), done},
		"@c": {done},
	})
	b.exec("@lead").wantAll("tool_result", "isError", "false", "false", "false", "false", "true", "true", "false")
	for word, want := range map[string]string{"@c1": wires["anthropic"], "@c2": "quick", "@c3": "deep", "@c4": "other"} {
		if r, _ := b.heard(word); r.Model != want {
			t.Errorf("%s ran on %q, want %s", word, r.Model, want)
		}
	}
	b.hears("@lead", "belay config set models.fav", `there is no agent "nobody"`, "- hasty: A test agent.")
}

func TestAChildOfAnotherProviderGetsNeitherTheLeadsAddressNorItsKey(t *testing.T) {
	b := newBox(t, calls(call("task", "role", "scout", "task", "look", "modelClass", "fast")), done)
	other := llmtest.Start(says("From elsewhere."))
	defer other.Close()
	b.define("config.json", fmt.Sprintf(`{"provider": "openai-compatible", "baseUrl": %q, "models": {"fast": "openai-compatible/quick"}}`, other.URL))
	b.exec("--api-key", "the-leads-key", "@lead").want("exitCode", "0")
	b.hears("@lead", "From elsewhere.")
	if asked := other.Requests(); len(asked) != 1 || asked[0].Model != "quick" || strings.Contains(fmt.Sprint(asked[0].Header), "the-leads-key") {
		t.Errorf("the other provider was sent %+v", asked)
	}
}

func TestDelegationGoesOnlyAsDeepAsItIsSet(t *testing.T) {
	b := newBox(t)
	b.define("config.json", `{"team": {"maxDepth": 2}}`)
	b.cast(parts{
		"@lead":   {calls(blocking("implementer", "@middle")), done},
		"@middle": {calls(blocking("implementer", "@leaf")), succeeded},
		"@leaf":   {calls(blocking("scout", "@nobody"), writes("deep")), succeeded},
	})
	b.exec("@lead").want("exitCode", "0", "receipt.changes.0.path", "deep").wantAll("tool_result", "isError", "false")
	b.hears("@leaf", `there is no tool "task"`)
}

func TestARunThatMayNotDelegateHasNoWayToAndOpensNoDatabase(t *testing.T) {
	b := newBox(t, calls(blocking("scout", "x"), call("agent_delegate", "agent", "scout", "prompt", "x")), done, done)
	b.exec("--deny-tool", "delegate_task", "go").wantAll("tool_result", "isError", "true", "true").wantAll("team", "subtype")
	if b.exec("go"); b.read("../home/.belay/belay.db") != "" {
		t.Error("a run that delegated nothing opened the database")
	}
}

func TestSiblingsPassMessages(t *testing.T) {
	b := newBox(t)
	b.cast(parts{
		"@lead": {direct("tasks", []any{assign("scout", "ada", "@ada"), assign("scout", "bo", "@bo")}), waiting, done},
		"@ada":  {calls(call("team_send", "to", "eve", "message", "x"), call("team_send", "to", "bo", "message", "look in db/")), done},
		"@bo":   {calls(call("team_wait"), call("team_wait")), done},
	})
	b.contains(strings.Join(b.exec("@lead").all("team", "activity"), "|"), "to bo: look in db/")
	b.hears("@ada", `no sibling "eve"`)
	b.hears("@bo", "From ada: look in db/", "No message came")
}

func TestALeadThatIsAJobWaitsNeitherForItsOwnLockNorForASlot(t *testing.T) {
	b := newJobBox(t).committed()
	b.env = append(b.env, "BELAY_MAX_RUNNING_JOBS=1")
	b.cast(parts{"@lead": {direct("role", "implementer", "task", "@writer"), waiting, done}, "@writer": {calls(writes("child")), succeeded}})
	b.verdict(b.job("start", "--verify", "test -f child", "@lead")).want("outcome", "verified_success")
}

func TestCancelingAChildLeavesItsLeadRunning(t *testing.T) {
	b := newJobBox(t)
	working := b.cue()
	b.cast(parts{"@lead": {direct("role", "implementer", "task", "@writer"), waiting, done}, "@writer": {working.gives(llmtest.Step{Hang: true})}})
	r := b.start(b.execCommand("@lead"))
	r.until("team")
	working.wait()
	id := r.all("team", "jobId")[0]
	b.refused([]string{"start", "@second writer"}, "LOCK_CONFLICT", id)
	b.job("cancel", id)
	r.wait().want("exitCode", "0", "result", "Done.")
	b.hears("@lead", "failed: the run was interrupted")
}

func TestALeadThatIsStoppedLeavesNothingRunningAndIsToldOnResume(t *testing.T) {
	for signal, told := range map[syscall.Signal]string{syscall.SIGKILL: "was stopped before it finished", syscall.SIGTERM: "failed: the run"} {
		t.Run(signal.String(), func(t *testing.T) {
			b := newJobBox(t)
			idle := b.cue()
			b.cast(parts{
				"@lead":   {direct("chain", []any{assign("scout", "ada", "@scout"), assign("implementer", "bo", "@writer")}), waiting, done},
				"@scout":  {says("It is in db/.")},
				"@writer": {idle.then(calls(bash(holdsFifo)))},
			})
			b.must(syscall.Mkfifo(filepath.Join(b.repo, "fifo"), 0o600))
			r := b.start(b.execCommand("@lead"))
			r.until("assistant")
			idle.give()
			fifo, err := os.Open(filepath.Join(b.repo, "fifo"))
			b.must(err)
			defer fifo.Close()
			b.must(r.cmd.Process.Signal(signal))
			_ = r.cmd.Wait()
			_, err = io.ReadAll(fifo)
			b.must(err)

			b.exec("--continue", "go on").want("exitCode", "0", "result", "Done.")
			b.hears("@lead", told, "It is in db/.")
			b.is(b.job("list", "--active", "--json"), "[]")
			b.is(b.read("started"), "x\n")
		})
	}
}

func TestTwentyChildrenShareOneServerWhichEndsWithTheirLead(t *testing.T) {
	b := newBox(t)
	b.must(syscall.Mkfifo(filepath.Join(b.home, "fifo"), 0o600))
	wrapper := fmt.Sprintf(`echo x >>%s/starts; exec 3>%[1]s/fifo; %s mcp serve; sleep 3000`, b.home, binary) // which outlasts its input
	b.define("mcp.json", fmt.Sprintf(`{"mcpServers": {"jobs": {"command": "sh", "args": ["-c", %q]}}}`, wrapper))
	b.agent("lead", "tools: [task]")
	b.agent("user", "tools: []\nmcps: [jobs]")
	ten := call("task", "tasks", slices.Repeat([]any{assign("user", "", "@child")}, 10))
	b.cast(parts{"@lead": {calls(ten, ten), done}, "@child": {calls(call("mcp__jobs__belay_capabilities")), succeeded}})
	r := b.start(b.execCommand("--agent", "lead", "@lead"))
	fifo, err := os.Open(filepath.Join(b.home, "fifo"))
	b.must(err)
	defer fifo.Close()
	r.wait().wantAll("tool_result", "isError", "false", "false")
	_, err = io.ReadAll(fifo)
	b.must(err)
	if child, _ := b.heard("@child"); b.read("../home/starts") != "x\n" || child.Messages[2].Results[0].IsError {
		t.Errorf("the server started %q, and answered %v", b.read("../home/starts"), child.Messages[2].Results)
	}
}
