//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/llm/llmtest"
	"github.com/belay/belay/internal/sys/filelock"
)

func lastWords(r llmtest.Request) string { return r.Messages[len(r.Messages)-1].Text }

func TestTurnsOfASessionAreOrderedAndSessionsRunSideBySide(t *testing.T) {
	b := newBox(t)
	b.agent("ada", "")
	release := make(chan struct{})
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		if lastWords(r) == "slow" {
			<-release
		}
		return llmtest.Step{Text: "re " + lastWords(r)}
	})
	d := b.serve()
	events := d.watch("")
	first, second := d.say("a", "ada", "slow"), d.say("a", "", "next")
	d.say("b", "default", "other")
	b.is(events.next("result"), "sessionId", "b", "event.result", "re other")
	b.is(d.api(409, "POST /sessions/a/messages", `{"agentId":"default","text":"mine"}`), "code", "session_taken")
	d.api(404, "POST /sessions/c/messages", `{"agentId":"nobody","text":"hello"}`)
	d.api(400, "POST /sessions/c/messages", `{"text":" "}`)
	d.api(400, "POST /sessions/c.jsonl/messages", `{"text":"hello"}`)
	b.is(d.api(200, "GET /health", ""), "turns.len", "2", "turns.1.state", "queued")
	close(release)
	ended := events.next("result")
	b.is(ended, "turnId", first)
	b.is(events.next("result"), "turnId", second, "event.result", "re next")

	// A client that comes back with its cursor misses nothing, and sees nothing twice.
	again := d.watch("cursor=" + lookup(ended, "seq"))
	if again.next("result"); fmt.Sprint(again.seen) != fmt.Sprint(events.seen[len(events.seen)-len(again.seen):]) || lookup(again.seen[0], "event.type") != "system" {
		t.Errorf("after the cursor came %v", again.seen)
	}
	b.is(again.seen[0], "event.profile", "assistant", "event.agent", "ada")
	b.is(d.api(200, "GET /sessions/a", ""), "agent", "ada", "events.0.text", "slow", "events.1.text", "re slow", "messages.len", "2")
	b.is(d.api(200, "GET /sessions?q=RE+OTHER", ""), "sessions.len", "1", "sessions.0.id", "b")
	b.is(d.api(200, "GET /usage", ""), "usage.0.agentId", "ada", "usage.0.turns", "2")
	if printed := d.stop(); !strings.Contains(printed, "a message for ada") || strings.Contains(printed, "slow") {
		t.Errorf("it printed %s", printed)
	}
}

func TestAbortEndsARunningTurnAndThoseBehindIt(t *testing.T) {
	b := newBox(t, llmtest.Step{Text: "Half", Hang: true}, done)
	d := b.serve()
	events := d.watch("sessionId=a")
	d.say("a", "", "one")
	d.say("a", "", "two")
	events.next("text_delta")
	b.is(d.api(200, "POST /sessions/a/abort", ""), "aborted", "2")
	for range 2 {
		b.is(events.next("result"), "event.receipt.outcome", "canceled")
	}
	d.say("a", "", "three")
	b.is(events.next("result"), "event.result", "Done.")
}

func TestAHeadlessDaemonRefusesGatedCallsAndLogsTheScope(t *testing.T) {
	b := newBox(t, calls(bash("pwd"), bash("make release"), call("read_file", "path", "secret.txt")), done)
	b.write("secret.txt", "no root holds this")
	b.write("belay.config.json", `{"approvals": {"mode": "remote"}, "api": {"host": "example.invalid"}}`)
	d := b.serve()
	events := d.watch("")
	d.say("a", "", "go")
	b.is(events.next("tool_result"), "event.isError", "false")
	b.is(events.next("tool_result"), "event.isError", "true")
	b.contains(lookup(events.next("tool_result"), "event.output"), "plugins.fs.agents.default.roots")
	b.is(events.next("result"), "event.receipt.outcome", "blocked")
	b.contains(d.stop(), "belay.config.json", "approvals.mode", "api.host", "command(make")
	b.contains(b.sh("cat ../home/.belay/logs/*"), "refused with nobody to ask", "command(make")
}

func TestOneAnswerWinsAndAlwaysLastsAsLongAsItShould(t *testing.T) {
	command, write := calls(bash("git count-objects")), calls(call("write_file", "path", "note.txt", "content", "x"))
	b := newBox(t, command, done, command, done, command, done, write, done, write, done, write, done)
	b.gitInit()
	b.agent("ada", "")
	b.define("config.json", `{"approvals": {"mode": "remote", "approvers": ["U1"]}, "plugins": {"fs": {"roots": ["."]}}}`)
	d := b.serve()
	events := d.watch("")
	asked := func(session, agent string) string {
		d.say(session, agent, "go")
		return lookup(events.next("approval_requested"), "event.approval.requestId")
	}
	unasked := func(session, agent string) {
		d.say(session, agent, "go")
		b.is(events.next("tool_result"), "event.isError", "false")
		events.next("result")
	}

	id := asked("a", "ada")
	b.is(d.api(200, "GET /approvals", ""), "approvals.0.input.command", "git count-objects", "approvals.0.agentId", "ada")
	d.api(403, "POST /approvals", `{"requestId":"`+id+`","answer":"once","approver":"U2"}`)
	d.api(200, "POST /approvals", `{"requestId":"`+id+`","answer":"always","approver":"U1"}`)
	d.answer(409, id, "deny")
	d.answer(404, "ask-none", "once")
	events.next("result")
	unasked("b", "ada")
	d.answer(200, asked("c", "default"), "deny")
	b.is(events.next("result"), "event.receipt.outcome", "success_unverified")

	d.answer(200, asked("a", "ada"), "always")
	events.next("result")
	unasked("a", "ada")
	asked("b", "ada")
	d.stop()
	b.is(events.next("approval_settled"), "event.answer", "stopped")
	b.contains(lookup(events.next("tool_result"), "event.output"), "Belay is stopping")
	b.is(events.next("result"), "event.result", "Done.")
}

func TestAnApprovalExpires(t *testing.T) {
	b := newBox(t, calls(bash("make")), done)
	b.define("config.json", `{"approvals": {"mode": "remote", "timeoutMs": 100}}`)
	d := b.serve()
	events := d.watch("")
	d.say("a", "", "go")
	settled := events.next("approval_settled")
	b.is(settled, "event.answer", "expired")
	b.is(events.next("result"), "event.receipt.outcome", "blocked")
	d.answer(409, lookup(settled, "event.approval.requestId"), "once")
}

func TestAfterAKillParkedTurnsComeBackAndRunningOnesFail(t *testing.T) {
	b := newBox(t)
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		switch lastWords(r) {
		case "hang":
			return llmtest.Step{Text: "Half", Hang: true}
		case "park":
			return calls(bash("echo first >>log"), bash("echo '<second>' >>log"))
		}
		return llmtest.Step{Text: "re " + lastWords(r)}
	})
	d := b.serve("--approvals", "remote")
	events := d.watch("")
	d.say("parked", "", "park")
	d.answer(200, lookup(events.next("approval_requested"), "event.approval.requestId"), "once")
	waiting := events.next("approval_requested")
	running := d.say("running", "", "hang")
	queued := d.say("running", "", "behind")
	events.next("text_delta")

	for kills := range 2 {
		d.kill()
		// A daemon that cannot start must leave them as they are.
		out, _ := b.command(binary, "serve", "--api-port", b.mockPort()).CombinedOutput()
		b.contains(string(out), "api_unavailable")
		d = b.serve("--approvals", "remote")
		b.is(d.api(200, "GET /approvals", ""), "approvals.len", "1", "approvals.0", lookup(waiting, "event.approval"))
		if kills == 0 {
			events = d.watch("sessionId=running&cursor=" + lookup(waiting, "seq"))
			events.next("gap")
			b.is(events.next("result"), "turnId", running, "event.error.code", "daemon_restarted")
			b.is(events.next("result"), "turnId", queued, "event.result", "re behind")
		}
	}
	b.is(d.api(200, "GET /sessions/running", ""), "events.0.text", "hang", "messages.0.outcome", "process_error", "messages.len", "2")
	events = d.watch("sessionId=parked&cursor=0")
	d.answer(200, lookup(waiting, "event.approval.requestId"), "once")
	b.is(events.next("result"), "turnId", lookup(waiting, "turnId"), "event.exitCode", "0")
	if got := b.read("log"); got != "first\n<second>\n" {
		t.Errorf("the commands wrote %q", got)
	}
	b.mock.Respond(nil)
	b.mock.Append(done)
	d.stop()
	b.exec("--resume", "parked", "and now?").want("exitCode", "0")
}

func TestAfterAKillNoApprovalIsLeftThatCouldDoNothing(t *testing.T) {
	b := newBox(t)
	b.agent("bob", "")
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		switch words := lastWords(r); {
		case words == "delegate":
			return calls(call("agent_delegate", "agent", "bob", "prompt", "touch it"))
		case strings.Contains(words, "touch it"):
			return calls(bash("touch it"))
		case words == "never mind":
			return done
		case words == "count":
			return calls(bash("git count-objects"))
		}
		return llmtest.Step{Text: "Half", Hang: true}
	})
	d := b.serve("--approvals", "remote")
	events := d.watch("")
	d.say("lead", "", "delegate")
	b.is(events.next("approval_requested"), "event.approval.for", "bob")
	d.say("granted", "", "count")
	events.next("approval_requested")
	d.kill()
	b.exec("--resume", "lead", "never mind").want("exitCode", "0")
	b.define("grants/default.json", `{"allow": ["command(git count-objects)"]}`)

	d = b.serve("--approvals", "remote")
	events = d.watch("cursor=0")
	b.is(events.next("result"), "sessionId", "lead", "event.error.code", "daemon_restarted")
	events.next("text_delta")
	b.is(d.api(200, "GET /approvals", ""), "approvals.len", "0")
	b.is(d.api(200, "GET /health", ""), "turns.0.state", "running")
}

func TestASecondSignalInterruptsOnlyTheTurnsThatHaveBegun(t *testing.T) {
	b := newBox(t, llmtest.Step{Text: "Half", Hang: true}, calls(bash("make")), done, done)
	d := b.serve("--approvals", "remote")
	events := d.watch("")
	d.say("a", "", "hang")
	queued := d.say("a", "", "behind")
	events.next("text_delta")
	d.say("b", "", "park")
	events.next("approval_requested")
	d.say("b", "", "unwanted")
	b.must(d.cmd.Process.Signal(os.Interrupt))
	b.is(events.next("result"), "sessionId", "b")
	d.api(503, "POST /sessions/c/messages", `{"text":"late"}`)
	d.api(200, "POST /sessions/b/abort", "")
	d.stop()
	b.is(events.next("result"), "event.receipt.outcome", "canceled")

	d = b.serve()
	b.is(d.watch("cursor=0").next("result"), "turnId", queued, "event.result", "Done.")
	b.is(d.api(200, "GET /sessions/b", ""), "messages.1.outcome", "canceled")
}

func TestTheAPIKeepsStrangersOut(t *testing.T) {
	b := newBox(t)
	d := b.serve()
	bearer := []string{"Authorization", "Bearer " + d.token}
	refused := func(want int, route string, headers ...string) {
		t.Helper()
		if status, _, text := d.request(route, "", headers...); status != want {
			t.Errorf("%s with %q gave %d, want %d: %s", route, headers, status, want, text)
		}
	}
	refused(401, "GET /api/v1/health")
	refused(401, "GET /api/v1/events")
	refused(401, "GET /api/v1/health", "Authorization", "Bearer "+d.token+"x")
	refused(403, "GET /api/v1/health", append(bearer, "Host", "rebound.example")...)
	refused(403, "GET /api/v1/health", append(bearer, "Origin", b.url)...)
	refused(403, "GET /api/v1/health", append(bearer, "Origin", "null")...)
	d.api(413, "POST /sessions/a/messages", `{"text":"`+strings.Repeat("x", 2<<20)+`"}`)
	d.api(404, "GET /sessions/..%2Fconfig.json", "")
	d.api(403, "PUT /config", `{"provider":"groq"}`) // whose key would go to the mock's base URL
	d.api(200, "PUT /config", `{"provider":"`+b.provider+`"}`)

	link := "GET " + strings.TrimPrefix(lookup(d.api(200, "POST /auth/ott", ""), "url"), d.base)
	status, header, _ := d.request(link, "")
	b.contains(fmt.Sprint(status, header["Set-Cookie"]), "302", "HttpOnly", "SameSite=Strict")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	refused(401, link)
	refused(401, link, "Accept", "text/html")
	refused(200, "GET /api/v1/health", "Cookie", cookie, "Origin", d.base)
	refused(401, "POST /api/v1/auth/ott", "Cookie", cookie)
	for _, name := range []string{"gateway-token", "gateway.json"} {
		if info, err := os.Stat(filepath.Join(b.home, ".belay", name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	out, _ := b.command(binary, "serve").CombinedOutput()
	b.contains(string(out), "daemon_running", fmt.Sprint(d.cmd.Process.Pid))

	d.stop()
	b.define("config.json", `{"api": {"dashboard": false}}`)
	d = b.serve()
	_, secret, _ := strings.Cut(cookie, "=")
	refused(401, "GET /api/v1/health", "Cookie", "belay_"+strings.TrimPrefix(d.base, "http://127.0.0.1:")+"="+secret)
	refused(404, "GET /")
	for range 200 {
		if status, _, _ = d.request("GET /api/v1/health", ""); status != http.StatusUnauthorized {
			break
		}
	}
	if status != http.StatusTooManyRequests {
		t.Errorf("guessing ended in %d", status)
	}
	d.api(200, "GET /health", "")
}

func TestTheAPIEditsAgentsAndSettingsButNeverLimits(t *testing.T) {
	b := newBox(t, done, done)
	b.define("agents/ada.md", "---\n# mine\nname: Ada\ncolor: teal\nallowedTools: [echo]\n---\nBe brief.\n")
	b.define("plugins/broken/plugin.json", "{")
	d := b.serve()
	events := d.watch("")
	d.say("a", "ada", "one")
	events.next("result")
	b.is(d.api(200, "PUT /agents/ada", `{"name":"Ada L","prompt":"Be thorough.","tools":null}`), "id", "ada", "name", "Ada L", "tools", "null")
	b.contains(b.read("../home/.belay/agents/ada.md"), "# mine", "color: teal")
	d.say("a", "ada", "two")
	events.next("result")
	b.contains(b.lastRequest().System, "Be thorough.")

	b.is(d.api(201, "POST /agents", `{"name":"Bob B","prompt":"Help.","tools":[]}`), "id", "bob-b", "tools", "[]")
	d.api(409, "POST /agents", `{"id":"ada","prompt":"x"}`)
	d.api(400, "POST /agents", `{"id":"../x","prompt":"x"}`)
	d.api(400, "PUT /agents/ada", `{"thinking":"much"}`)
	b.skill("fresh", "")
	b.contains(lookup(d.api(200, "POST /skills/reload", ""), "skills"), "fresh")
	b.contains(lookup(d.api(200, "GET /catalog/tools", ""), "plugins.0.error"), "plugin.json")
	b.contains(lookup(d.api(200, "GET /openapi.json", ""), "paths"), "/sessions/{id}/messages", "/jobs/{id}/diff")

	for _, locked := range []string{`{"plugins":{"shell":{"enabled":true}}}`, `{"profile":"unrestricted"}`, `{"approvals":{"mode":"remote"}}`, `{"thinking":"low","baseUrl":"http://x.invalid"}`} {
		d.api(403, "PUT /config", locked)
	}
	d.api(400, "PUT /config", `{"maxTokens":1000,"thinking":"much"}`)
	d.api(200, "PUT /config", `{"retry":{"max":2}}`)
	if saved := b.read("../home/.belay/config.json"); !strings.Contains(saved, `"max": 2`) || strings.Contains(saved, "thinking") || strings.Contains(saved, "maxTokens") {
		t.Errorf("the config is %s", saved)
	}
	d.api(200, "PUT /credentials/groq", `{"key":"dummy-groq-key"}`)
	if listed := lookup(d.api(200, "GET /credentials", ""), "credentials"); !strings.Contains(listed, `"present":true,"provider":"groq"`) || strings.Contains(listed, "dummy") {
		t.Errorf("the credentials are %s", listed)
	}
}

func TestTheAPIStartsAJobAndAppliesItsWork(t *testing.T) {
	b := newBox(t, calls(call("write_file", "path", "made.txt", "content", "by a job\n")), done)
	b.gitInit()
	b.define("config.json", fmt.Sprintf(`{"plugins": {"fs": {"roots": [%q]}}}`, b.repo))
	d := b.serve()
	id := lookup(d.api(202, "POST /jobs", `{"prompt":"make it","worktree":true,"verify":["test -e made.txt"]}`), "job_id")
	b.sh("belay job wait " + id)
	b.is(d.api(200, "GET /jobs/"+id, ""), "result.receipt.outcome", "verified_success", "profile", "developer")
	b.contains(lookup(d.api(200, "GET /jobs/"+id+"/diff", ""), "diff"), "+by a job")
	b.is(d.api(200, "POST /jobs/"+id+"/apply", ""), "changed.0", "made.txt")
	b.is(d.api(200, "GET /jobs", ""), "jobs.0.worktree.state", "applied")
	d.api(422, "POST /jobs", `{"prompt":"x","profile":"unrestricted"}`)
	d.api(404, "GET /graphs/none", "")
}

func TestWorkAwaitsReviewAgainIfItsFollowUpNeverRan(t *testing.T) {
	b := newJobBox(t, calls(bash("touch made.txt")), done, hang).committed()
	b.env = append(b.env, "BELAY_MAX_RUNNING_JOBS=1")
	d := b.serve()
	first := b.finished("make it")
	blocker := b.job("start", "take the only place")
	b.awaitLine(blocker, "input")
	queued := b.job("start", "--session-id", first, "go on")
	b.box.is(d.api(200, "GET /review", ""), "jobs.len", "0")
	b.job("cancel", queued)
	b.box.is(d.api(200, "GET /review", ""), "jobs.len", "1", "jobs.0.job_id", first)
	b.job("cancel", blocker)
}

func TestDashboardStartsOrFindsTheDaemonAndTheTokenStaysHome(t *testing.T) {
	b := newBox(t)
	b.define("gateway.json", `{"url":"`+b.url+`","pid":1}`)
	started := b.sh("belay dashboard --port 0 --no-open")
	defer func() {
		b.sh("kill $(cat ~/.belay/daemon.lock)")
		stopped, err := filelock.Wait(t.Context(), filepath.Join(b.home, ".belay", "daemon.lock"), time.Minute)
		b.must(err)
		stopped.Close()
	}()
	b.contains(started, "left by one that was killed", "Started a daemon", "/api/v1/auth/session?ott=")
	b.contains(b.sh("belay dashboard --no-open"), "Found the daemon")
	b.write("browser", `echo "$1" >visited`)
	b.contains(b.sh("BROWSER='sh browser' belay dashboard"), "Opened this link")
	b.contains(b.read("visited"), "/api/v1/auth/session?ott=")

	address := strings.Split(started[strings.LastIndex(started, "http://"):], "/api")[0]
	b.contains(b.sh("belay agents --gateway "+address), "reviewer")
	b.contains(b.sh("! belay agents --gateway "+b.url), "its token is not sent there")
	b.contains(b.sh("! BELAY_GATEWAY_TOKEN=wrong belay agents --gateway "+address), "401")
}

func TestRunAndChatAreTheDaemonsAgentsWithoutIt(t *testing.T) {
	needFullSandbox(t)
	b := newBox(t, calls(bash("make")), done, llmtest.Step{Text: "One."}, llmtest.Step{Text: "Two."})
	flags := " --provider anthropic --base-url " + b.url
	b.contains(b.sh("cd ~; belay run --output-format stream-json"+flags+" go || echo exit $?"), `"profile":"assistant"`, ".belay/workspace", "exit 5")
	if got := b.sh("printf 'one\\n\\ntwo\\n' | belay chat -q" + flags); got != "One.\nTwo." || len(b.lastRequest().Messages) != 3 {
		t.Errorf("got %q after %+v", got, b.lastRequest().Messages)
	}
}

func TestADelegateKeepsItsOwnLimitsOnlyWhereThePairIsNamed(t *testing.T) {
	b := newBox(t)
	b.write("bobs/plan.txt", "the plan")
	b.agent("ada", "tools: [agent.delegate]")
	b.agent("bob", "tools: [read_file]")
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		switch last := r.Messages[len(r.Messages)-1]; {
		case last.Results != nil:
			return llmtest.Step{Text: last.Results[0].Text}
		case strings.Contains(last.Text, "read it"):
			return calls(call("read_file", "path", "bobs/plan.txt"))
		}
		return calls(call("agent_delegate", "agent", "bob", "prompt", "read it"))
	})
	const roots = `"plugins": {"fs": {"agents": {"ada": {"roots": ["adas"]}, "bob": {"roots": ["bobs"]}}}}`
	run := "belay run --agent ada --provider anthropic --base-url " + b.url + " go || true"
	b.define("config.json", "{"+roots+"}")
	if got := b.sh(run); strings.Contains(got, "the plan") || !strings.Contains(got, "denied") {
		t.Errorf("under ada's limits: %s", got)
	}
	b.define("config.json", `{"plugins": {"fs": {"agents": {"bob": {"roots": ["bobs"]}}}}}`)
	b.contains(b.sh(run), "ada has no folders")
	b.define("config.json", `{"team": {"ownLimits": ["ada>bob"]}, `+roots+"}")
	b.contains(b.sh(run), "the plan")
}
