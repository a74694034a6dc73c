//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/llm/llmtest"
)

// client is another agent, connected to a `belay mcp serve` of its own.
type client struct {
	jobBox
	session  *sdk.ClientSession
	server   *exec.Cmd
	progress chan string
}

func (b jobBox) connect() client {
	c := client{jobBox: b, server: b.command(binary, "mcp", "serve"), progress: make(chan string, 100)}
	c.server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	c.session, err = sdk.NewClient(&sdk.Implementation{Name: "tester"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { c.progress <- r.Params.Message },
	}).Connect(b.Context(), &sdk.CommandTransport{Command: c.server}, nil)
	b.must(err)
	b.Cleanup(func() { c.session.Close() })
	return c
}

// use calls a tool with some JSON, which is formatted as by [fmt.Sprintf], and returns its reply or its error.
func (c client) use(tool, arguments string, values ...any) document {
	c.Helper()
	reply, err := c.session.CallTool(c.Context(), &sdk.CallToolParams{Name: "belay_" + tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, values...))})
	c.must(err)
	if whole, _ := json.Marshal(reply); len(whole) > 32_000 {
		c.Errorf("%s replied with %d bytes", tool, len(whole))
	}
	d := c.parse(reply.Content[0].(*sdk.TextContent).Text)
	if reply.IsError != (d.get("code") != "(missing)") || reply.IsError != (reply.StructuredContent == nil) {
		c.Errorf("%s replied %+v", tool, reply)
	}
	return d
}

// finish starts a job, and returns all of its result.
func (c client) finish(arguments string) document {
	c.Helper()
	id := c.use("start", "%s", arguments).want("lifecycle", "queued").get("job_id")
	c.use("wait", `{"job_id": %q, "wait_ms": 300000}`, id).want("lifecycle", "finished")
	return c.use("result", `{"job_id": %q, "section": "all"}`, id)
}

func (b jobBox) setCeiling(content string) {
	b.must(os.WriteFile(b.run(binary, "policy", "path"), []byte(content), 0o600))
}

func TestTheMCPServerAnswersAStrayLineAndGoesOn(t *testing.T) {
	b := newJobBox(t)
	server := b.command(binary, "mcp", "serve")
	in, err := server.StdinPipe()
	b.must(err)
	out, err := server.StdoutPipe()
	b.must(errors.Join(err, server.Start()))
	replies := bufio.NewReader(out)
	for _, c := range [][3]string{
		{"oops", "error.code", "-32700"}, {`{"id": 1}`, "error.code", "-32600"},
		{"\ufeff" + `{"jsonrpc": "2.0", "id": 2, "method": "ping"} ` + "\r", "result", "{}"},
	} {
		fmt.Fprintln(in, c[0])
		reply, err := replies.ReadString('\n')
		b.must(err)
		b.parse(reply).want(c[1], c[2])
	}
	b.must(errors.Join(in.Close(), server.Wait()))
}

func TestOneClientIsKilledAndAnotherCollectsTheResult(t *testing.T) {
	b := newJobBox(t, llmtest.Step{Text: "Ready."}, calls(call("write_file", "path", "a.txt", "content", "a\n")), done)
	first := b.connect()
	id := first.use("start", `{"prompt": "get ready", "profile": "general_worker", "session_mode": "session", "verify_command": "grep a a.txt"}`).get("job_id")
	b.awaitLine(id, "Ready.")
	running := first.use("wait", `{"job_id": %q, "wait_ms": 0}`, id).want("lifecycle", "running", "outcome", "null", "contract_status", "unknown")
	b.contains(running.get("log_tail"), "Ready.")
	first.use("wait", `{"job_id": %q, "wait_ms": 0, "after_cursor": %s}`, id, running.get("cursor")).want("log_tail", "(missing)")
	first.use("result", `{"job_id": %q, "section": "response"}`, id).want("outcome", "null", "response.text", "Ready.")
	b.contains(first.use("start", `{"prompt": "me too", "profile": "general_worker"}`).want("code", "LOCK_CONFLICT").get("message"), id)

	waiting := &sdk.CallToolParams{Name: "belay_wait", Arguments: map[string]any{"job_id": id}}
	waiting.SetProgressToken("mine")
	go func() { _, _ = first.session.CallTool(t.Context(), waiting) }()
	b.contains(<-first.progress, "running")
	b.must(syscall.Kill(-first.server.Process.Pid, syscall.SIGKILL))

	second := b.connect()
	second.use("list_jobs", `{"lifecycle": ["running"]}`).want("jobs.len", "1", "jobs.0.job_id", id, "jobs.0.requested_by", "tester")
	second.use("sessions", `{}`).want("sessions.0.session_id", id, "sessions.0.state", "active")
	second.use("send", `{"job_id": %q, "text": "write it"}`, id).want("sent", "1", "closed", "false")
	second.use("sessions", `{"action": "close", "session_id": %q}`, id).want("sessions.0.state", "closed")
	second.use("wait", `{"job_id": %q}`, id).want("outcome", "verified_success", "contract_status", "satisfied", "headline", "verified_success: It failed before, and passes now; 1 file changed")
	second.use("sessions", `{"action": "inspect", "session_id": %q}`, id).want("jobs.0.outcome", "verified_success")
	b.contains(second.use("logs", `{"job_id": %q, "stream": "digest"}`, id).want("eof", "true").get("text"), "wrote     a.txt")
}

func TestTheServerPrintsOnlyProtocolAndEndsWithItsInput(t *testing.T) {
	b := newJobBox(t, hang)
	b.write("../home/.belay/config.json", `{"misspelt": true}`) // which is worth a warning
	id := b.job("start", "go")
	server := b.command(binary, "mcp", "serve", "--tool-prefix", "agy")
	in, err := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	b.must(errors.Join(err, outErr, server.Start()))
	lines := bufio.NewReader(out)
	ask := func(request string) document {
		fmt.Fprintln(in, `{"jsonrpc": "2.0", `+request+`}`)
		line, err := lines.ReadString('\n')
		b.must(err)
		return b.parse(line).want("jsonrpc", "2.0")
	}
	ask(`"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}`)
	fmt.Fprintln(in, `{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	tools := ask(`"id": 2, "method": "tools/list"`).want("result.tools.len", "10")
	for i, name := range []string{"cancel", "capabilities", "ceiling", "list_jobs", "logs", "result", "send", "sessions", "start", "wait"} {
		at, reads := fmt.Sprint("result.tools.", i), !slices.Contains([]string{"cancel", "send", "sessions", "start"}, name)
		tools.want(at+".name", "agy_"+name, at+".outputSchema.type", "object", at+".annotations.readOnlyHint", strconv.FormatBool(reads))
	}
	b.contains(ask(`"id": 3, "method": "tools/call", "params": {"name": "agy_capabilities"}`).get("result.structuredContent.warnings"), "misspelt")
	ask(`"id": 4, "method": "tools/call", "params": {"name": "agy_wait", "arguments": {"job_id": "`+id+`", "wait_ms": 3600000}, "_meta": {"progressToken": 1}}`).
		want("method", "notifications/progress")
	b.must(errors.Join(in.Close(), server.Wait()))

	b.awaitLine(id, "input")
	b.connect().use("cancel", `{"job_id": %q, "reason": "enough"}`, id).want("outcome", "canceled", "headline", "canceled: enough")
}

func TestAClientIsToldBelaysVerdictApartFromTheModelsClaim(t *testing.T) {
	claim := llmtest.Step{Text: "All done, and the tests pass."}
	b := newJobBox(t, calls(call("write_file", "path", "a.txt", "content", "a")), claim, calls(bash("just build"), bash("cat ~/.ssh/id_rsa")), claim, claim, llmtest.Step{Text: `{"n": 1}`})
	c := b.connect()
	readOnly := c.finish(`{"prompt": "write"}`).want("outcome", "blocked", "agent_report.text", claim.Text,
		"verification.blockers.0.source", "profile", "verification.blockers.0.actionable", "true", "verification.blockers.0.needs_person", "false")
	b.contains(readOnly.get("verification.blockers.0.remedy"), "start a job with the profile general_worker")

	// A job has nobody to ask, so it reports the rule that it needed.
	unlisted := c.finish(`{"prompt": "build", "profile": "general_worker"}`).want("outcome", "blocked", "verification.blockers.0.needs_person", "true",
		"verification.blockers.1.source", "hard_deny", "verification.blockers.1.actionable", "false")
	b.contains(unlisted.get("verification.blockers.0.remedy"), "command(just")
	path := c.use("capabilities", `{}`).want("ceiling.present", "false", "project_root", b.repo, "limits.max_running_jobs", "3", "profiles.len", "2").get("ceiling.path")
	if whole, _ := json.Marshal(unlisted.value); strings.Count(string(whole), path) != 1 {
		t.Errorf("the missing ceiling is not named once in %s", whole)
	}

	c.finish(`{"prompt": "fix", "verify_command": "echo no; false", "verify_retries": 0}`).want("outcome", "failed", "contract_status", "violated", "response.text", claim.Text, "verification.checks.0.output", "no\n")
	c.finish(`{"prompt": "count", "json_schema": {"type": "object", "required": ["n"]}}`).want("outcome", "success_unverified", "agent_report.structured.n", "1")

	rules := c.use("ceiling", `{}`).want("present", "false", "ceiling", "null", "history.denied_rules.len", "3", "history.denied_rules.1.list", "allow", "history.denied_rules.1.lifted", "false")
	c.use("ceiling", `{"draft": {"allow": [%q, "command(curl)"]}, "expected_commands": ["just build", "sudo true"]}`, rules.get("history.denied_rules.1.rule")).
		want("review.ok", "true", "review.rules.1.risk", "network", "history.denied_rules.2.lifted", "true", "expected_commands.0.decision", "allow", "expected_commands.1.decision", "deny")
	c.use("ceiling", `{"draft": "{\"allow\": [\"read_file(~/.ssh/**)\"]}"}`).want("review.ok", "false", "present", "false")
	if _, err := os.Stat(path); err == nil {
		t.Error("a draft was saved")
	}
}

func TestAClientCanOnlyNarrow(t *testing.T) {
	needFullSandbox(t)
	b := newJobBox(t, calls(bash("echo x >sub/x"), bash("make deploy")), done)
	b.sh("mkdir sub ../sdk ../docs; ln -s .. out")
	b.setCeiling(`{"allow": ["command(just)"], "deny": ["command(make deploy)"], "read_roots": ["../sdk", "../docs"]}`)
	c := b.connect()
	const try = `{"prompt": "go", "dry_run": true, "profile": "general_worker", %s}`
	c.use("start", try, `"expected_commands": ["cat ../sdk/a ../docs/b", "just test"]`).want("job_id", "(missing)", "timeout_ms", "900000", "idle_timeout_ms", "120000",
		"expected_commands.0.decision", "allow", "expected_commands.1.decision", "allow", "policy_summary.sandbox_forced_by", "null", "warnings.len", "1")
	c.use("start", try, `"permissions": {"allow": ["command(just)", "command(cat)", "command(sudo)"], "deny": ["command(just clean)"], "read_roots": ["../sdk", "/etc"]},
		"expected_commands": ["just test", "just clean", "go test", "cat ../docs/b"]`).
		want("policy_summary.allow_count", "2", "rejected_read_roots", `["/etc"]`, "blockers.1.source", "policy_ceiling", "blockers.1.rule", "command(sudo)",
			"expected_commands.0.decision", "allow", "expected_commands.1.decision", "deny", "expected_commands.2.decision", "deny", "expected_commands.3.decision", "deny")
	c.use("start", try, `"model": null, "permissions": {"allow": null}`).want("dry_run", "true", "warnings.len", "1")
	b.contains(c.use("start", try, `"permissions": {"allow": ["command(sudo)"]}`).get("warnings"), "collapsed", "nothing is checkable")

	for arguments, code := range map[string]string{
		`"profile": "developer"`: "profile_refused", `"profile": "unrestricted"`: "profile_refused", `"profile": "assistant"`: "profile_refused",
		`"model": "claude-nonsense"`: "unknown_model", `"effort": "heroic"`: "config_invalid",
		`"cwd": "out"`: "invalid_cwd", `"json_schema": "../home/.belay/config.json"`: "invalid_schema",
		`"expected_artifacts": ["../x"]`: "invalid_request", `"permissions": {"deny": ["nonsense"]}`: "invalid_request",
		`"verify_command": "make deploy"`: "check_refused", `"timeout_ms": -1`: "invalid_request",
		`"setup": "` + strings.Repeat("x", 50_000) + `"`: "invalid_request", `"session_id": "../x"`: "invalid_session_id",
	} {
		c.use("start", `{"prompt": "go", %s}`, arguments).want("code", code)
	}
	c.use("list_jobs", `{}`).want("jobs", "[]")

	// The project's ceiling holds in every folder of it, even one that could pass for a project.
	c.finish(`{"prompt": "go", "profile": "general_worker", "cwd": "sub", "permissions": {"deny": ["write_file(sub/**)"]}}`).
		want("verification.blockers.0.source", "request", "verification.blockers.1.source", "ceiling")

	b.env = append(b.env, "BELAY_SANDBOX=none")
	c = b.connect()
	c.use("start", try, `"verify_command": "go test"`).want("policy_summary.bypass_sandbox", "true")
	c.use("start", try, `"verify_command": "curl example.invalid"`).want("code", "check_refused")
	if strict := c.use("start", try, `"permissions": {"sandboxed": true}`); strict.get("code") != "sandbox_required" {
		strict.want("policy_summary.bypass_sandbox", "false", "policy_summary.sandbox_forced_by", "request")
	}
}

func TestLongRepliesArePagedAndNothingIsLost(t *testing.T) {
	answer := strings.Repeat("<\"é\\\n😀>", 4000)
	var denied []llmtest.Call
	for i := range 30 {
		denied = append(denied, bash(fmt.Sprint("sudo echo ", i, " '"+strings.Repeat("<", 400)+"'")))
	}
	b := newJobBox(t, calls(denied...), llmtest.Step{Text: answer})
	c := b.connect()
	id := c.finish(`{"prompt": "go"}`).want("agent_report.truncated", "true").get("job_id")

	var response, events strings.Builder
	for offset := "0"; offset != "(missing)"; {
		page := c.use("result", `{"job_id": %q, "section": "response", "offset": %s, "limit": 100000}`, id, offset)
		response.WriteString(page.get("response.text"))
		offset = page.get("response.next_offset")
	}
	blockers := 0
	for offset := "0"; offset != "(missing)"; {
		page := c.use("result", `{"job_id": %q, "section": "verification", "offset": %s}`, id, offset)
		n, _ := strconv.Atoi(page.get("verification.blockers.len"))
		blockers, offset = blockers+n, page.get("verification.next_offset")
	}
	for cursor, eof := "0", "false"; eof == "false"; {
		page := c.use("logs", `{"job_id": %q, "stream": "events", "after_cursor": %s}`, id, cursor)
		events.WriteString(page.get("text"))
		cursor, eof = page.get("cursor"), page.get("eof")
	}
	if response.String() != answer || blockers != len(denied) || events.String() != b.job("logs", "--stream", "events", id)+"\n" {
		t.Errorf("the pages hold %d of %d bytes of the answer, %d blockers, and %d bytes of events", response.Len(), len(answer), blockers, events.Len())
	}
	c.use("logs", `{"job_id": %q, "tail_lines": 1}`, id).want("text", "outcome   blocked\n")
}

func TestASessionJobThatItsClientForgetsIsClosedAndChecked(t *testing.T) {
	b := newJobBox(t)
	b.env = append(b.env, "BELAY_PROVIDER=script", "BELAY_MODEL="+b.script("steps"))
	result := b.connect().finish(`{"prompt": "go", "session_mode": "session", "idle_timeout_ms": 100, "verify_command": "true"}`).want("outcome", "success_unverified", "contract_status", "satisfied")
	b.contains(result.get("warnings"), "no further turn")
}

func TestAClientsChoiceOfFolderDoesNotMoveTheCeiling(t *testing.T) {
	b := newJobBox(t, calls(call("write_file", "path", "a.txt", "content", "a\n")), done).committed()
	b.sh("git init -q vendor/lib")
	b.setCeiling(`{"deny": ["write_file({workspace}/vendor/**)"]}`)
	b.connect().finish(`{"prompt": "go", "profile": "general_worker", "cwd": "vendor/lib"}`).want("outcome", "blocked", "verification.blockers.0.source", "ceiling")
}
