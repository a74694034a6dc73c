package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/llmtest"
)

// define writes a file in Belay's home.
func (b *box) define(name, content string) { b.write("../home/.belay/"+name, content) }

func (b *box) agent(id, frontMatter string) {
	b.define("agents/"+id+".md", "---\ndescription: A test agent.\n"+frontMatter+"\n---\nYou are "+id+".\n")
}

func (b *box) skill(id, frontMatter string) {
	b.define("skills/"+id+"/SKILL.md", "---\ndescription: Use for "+id+" work.\n"+frontMatter+"\n---\nThe body of "+id+": $ARGUMENTS\n")
}

// refused runs exec, and requires that it stops before any work with the given words.
func (b *box) refused(want string, args ...string) {
	b.Helper()
	cmd := b.execCommand(append(args, "go")...)
	out, _ := cmd.CombinedOutput()
	if b.contains(string(out), want); cmd.ProcessState.ExitCode() != 2 {
		b.Errorf("%v: %s", args, cmd.ProcessState)
	}
}

func TestAnAgentsToolsAreWhatItListsInAnyDialect(t *testing.T) {
	b := newBox(t)
	b.mock.SetToolless(done)
	b.skill("pdf", "")
	for frontMatter, want := range map[string]string{
		"":                                  `["read_file","write_file","edit_file","list_dir","glob","grep","bash","process","todo_write","give_up","delegate_task","tool_search","tool_call"]`,
		"tools: []":                         `[]`,
		"tools: [fs.*, web.fetch]":          `["read_file","write_file","edit_file","list_dir","glob","grep","web_fetch"]`,
		"tools: Read, Bash, WebSearch":      `["read_file","bash"]`,
		"tools: [read, find, ls]":           `["read_file","list_dir","glob"]`,
		"tools: [demo.echo]\nskills: [pdf]": `["skill","echo"]`,
		"tools: [memory.remember]\nextensions: [builtin:codemode]": `["memory_remember","codemode"]`,
	} {
		b.agent("ada", frontMatter)
		b.mock.Append(done)
		r := b.exec("--agent", "ada", "hi").wantAll("system", "tools", want)
		if system := b.lastRequest().System; !strings.Contains(system, "You are ada.") || strings.Contains(system, "pdf") != strings.Contains(frontMatter, "pdf") {
			t.Errorf("%q: the prompt is %s", frontMatter, system)
		}
		if strings.Contains(r.all("system", "deferredTools")[0], "web_fetch") {
			t.Errorf("%q: it has a pack that it did not list", frontMatter)
		}
	}
}

func TestWhatAnAgentLacksFailsBeforeWorkStarts(t *testing.T) {
	b := newBox(t)
	for frontMatter, want := range map[string]string{
		"tools: [fsx.read]":     `no tool "fsx.read"`,
		"tools: [browser.goto]": "plugins.browser.enabled",
		"skills: [missing]":     "missing",
		"mcps: [missing]":       "mcp_server_not_found",
	} {
		b.agent("ada", frontMatter)
		b.refused(want, "--agent", "ada")
	}
	b.refused("nobody", "--agent", "nobody")
	if n := len(b.mock.Requests()); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestAnAgentOnlyNarrowsAndStaysWithItsSession(t *testing.T) {
	work := calls(bash("git --version"), bash("touch f"))
	b := newBox(t, work, done, work, done, work, done, work, done)
	b.agent("bold", "profile: unrestricted")
	b.agent("picky", "tools: Bash(git:*)")
	b.contains(b.exec("--agent", "bold", "--profile", "research_readonly", "go").want("exitCode", "5").result("receipt.warnings"), "can only narrow")
	b.exec("--agent", "scout", "go").wantAll("system", "profile", "research_readonly").want("receipt.changes", "[]")
	b.exec("--agent", "picky", "go").wantAll("tool_result", "isError", "false", "true")
	b.exec("-c", "again").wantAll("system", "agent", "picky").want("receipt.changes", "[]")
}

func TestFlagsBeatTheEnvironmentWhichBeatsHintsWhichBeatConfig(t *testing.T) {
	b := newBox(t, done, done, done)
	b.define("config.json", `{"model": "from-config", "models": {"fast": "from-hint"}}`)
	b.agent("ada", "modelClass: fast")
	model := func(args ...string) string {
		args = append([]string{"exec", "--output-format", "stream-json", "--provider", "anthropic", "--base-url", b.url, "--agent", "ada", "hi"}, args...)
		return b.start(b.command(binary, args...)).wait().result("model.id") + " "
	}
	got := model()
	b.env = append(b.env, "BELAY_MODEL=from-env")
	b.contains(got+model()+model("--model", "from-flag"), "from-hint from-env from-flag")
}

func TestASkillCostsALineUntilLoadedAndThenNarrowsTheRun(t *testing.T) {
	b := newBox(t)
	b.skill("audit", "allowed-tools: Read, Bash(sh:*)")
	b.define("skills/audit/run.sh", "echo from the bundle")
	load := calls(call("skill", "name", "audit", "arguments", "the docs"), call("list_dir", "path", "."),
		bash("sh ~/.belay/skills/audit/run.sh"), bash("touch f"))
	b.mock.Append(load, done, load, done, calls(call("list_dir", "path", ".")), done, done)

	r := b.exec("audit").want("exitCode", "0").wantAll("tool_result", "isError", "false", "true", "false", "true")
	b.contains(strings.Join(r.all("tool_result", "output"), "|"), "The body of audit: the docs", "allowed-tools", "from the bundle")
	if first := string(b.mock.Requests()[0].Body); !strings.Contains(first, "Use for audit work") || strings.Contains(first, "The body of") {
		t.Errorf("the first request is %s", first)
	}

	b.define("config.json", `{"skills": {"toolPolicy": "warn"}}`)
	b.contains(b.exec("audit").wantAll("tool_result", "isError", "false", "false", "false", "false").result("receipt.warnings"), "outside the allowed-tools")

	b.define("config.json", `{}`)
	b.exec("--skill", "audit", "go").wantAll("tool_result", "isError", "true")
	b.contains(string(b.lastRequest().Body), "The body of audit")
	if b.exec("--no-skills", "go"); strings.Contains(string(b.lastRequest().Body), "skill") {
		t.Error("skills are mentioned though they are off")
	}
}

func TestCreatingASkillNeedsAPerson(t *testing.T) {
	create := calls(call("skill_create", "name", "notes", "description", "Use for notes.", "instructions", "Write notes."))
	b := newBox(t, create, done, create, done, create, done)
	b.exec("go").want("exitCode", "5")
	b.exec("--skills-yes", "--permission-mode", "plan", "go").wantAll("tool_result", "isError", "true")
	if b.read("../home/.belay/skills/notes/SKILL.md") != "" {
		t.Fatal("it was created")
	}
	b.exec("--skills-yes", "go").want("exitCode", "0")
	b.contains(b.read("../home/.belay/skills/notes/SKILL.md"), "Write notes.")
}

func TestMemoriesReachLaterRunsOfTheSameAgentWithoutBreakingThePrefix(t *testing.T) {
	b := newBox(t, calls(call("memory_remember", "fact", "The user deploys on Fridays"), call("memory_recall", "query", "deploying")), done, done, done)
	b.contains(b.exec("remember").all("tool_result", "output")[1], "[1] The user deploys on Fridays")
	b.exec("-c", "and?")
	b.exec("-c", "and?")
	if n := strings.Count(string(b.lastRequest().Body), "Facts that you kept"); n != 1 || len(b.mock.PrefixBreaks()) > 0 {
		t.Errorf("told %d times, with the breaks %q", n, b.mock.PrefixBreaks())
	}
	knows := func(args ...string) bool {
		b.mock.Append(done)
		b.exec(append(args, "hi")...)
		return strings.Contains(string(b.lastRequest().Body), "Fridays")
	}
	if !knows() || knows("--agent", "implementer") {
		t.Error("the fact did not reach exactly its own agent")
	}
	out, err := b.command("sh", "-c", "belay memory list && belay memory forget 1").Output()
	if b.contains(string(out), "default", "Fridays", "Forgot fact 1"); err != nil || knows() {
		t.Errorf("it was not forgotten: %v", err)
	}
}

func TestCodemodeCallsPassThroughTheExecutor(t *testing.T) {
	script := calls(call("codemode", "script", `
		tools.write_file({path: "f", content: "private-detail"});
		tools.edit_file({path: "f", old_string: "detail", new_string: "thing"});
		const failure = f => { try { f() } catch (e) { return e.message.slice(0, 30) } };
		return [tools.read_file({path: "f"}).includes("thing"), typeof tools.bash,
			failure(() => tools.read_file({path: "~/.ssh/id"})), failure(() => tools.tool_call({name: "codemode", input: {script: ""}}))]`))
	b := newBox(t, script, done, script, done)
	b.contains(b.exec("go").all("tool_result", "output")[0], `there is no tool "codemode"`)

	r := b.exec("--allow-tool", "codemode", "--deny-tool", "bash", "go").
		want("exitCode", "5", "receipt.blockers.0.source", "hard_deny", "receipt.changes.0.path", "f").
		wantAll("tool_call", "name", "codemode", "write_file", "edit_file", "read_file", "read_file", "tool_call")
	b.contains(r.all("tool_result", "output")[5], `[true,"undefined","read_file was denied by policy","codemode cannot call itself"]`)
	if results := b.lastRequest().Messages[2].Results; len(results) != 1 {
		t.Errorf("the model saw %v", results)
	}
}

func TestPacksConfineFilesAndGiveTheShellExactlyItsEnvironment(t *testing.T) {
	b := newBox(t, calls(call("read_file", "path", "../notes/n"), call("read_file", "path", "f"), bash(`echo "$PWD $GREETING [$OTHER]"`)), done,
		calls(call("read_file", "path", "f")), llmtest.Step{Text: "No files."})
	b.write("../notes/n", "a note")
	b.write("sub/f", "")
	b.write("f", "")
	b.env = append(b.env, "OTHER=x")
	b.agent("ada", "")
	b.agent("bob", "profile: assistant")
	b.define("config.json", `{"plugins": {
		"@stratusagent/tool-fs": {"enabled": true, "agents": {"ada": {"roots": ["../notes", "sub"]}}},
		"shell": {"cwd": "sub", "passEnv": ["PATH"], "env": {"GREETING": "hi"}}}}`)
	r := b.exec("--agent", "ada", "--verify", `test -f f -a -d sub -a "$OTHER" = x`, "go").
		want("receipt.contract", "satisfied").wantAll("tool_result", "isError", "false", "true", "false")
	b.contains(r.all("tool_result", "output")[2], "/repo/sub hi []")
	b.contains(r.all("tool_result", "output")[1], "plugins.fs.roots")
	b.contains(b.mock.Requests()[0].System, "only in these folders", "/notes\n")
	b.exec("--agent", "bob", "go").wantAll("tool_result", "isError", "true")
}

func TestThePacksExampleRuns(t *testing.T) {
	needFullSandbox(t)
	b := newBox(t, done)
	for from, to := range map[string]string{"config.json": "config.json", "researcher.md": "agents/researcher.md"} {
		content, err := os.ReadFile("../examples/packs/" + from)
		b.must(err)
		b.define(to, string(content))
	}
	r := b.exec("--agent", "researcher", "hi").want("exitCode", "0", "receipt.warnings", "[]")
	b.contains(r.all("system", "tools")[0], "web_fetch", "browser_read", "memory_recall", "codemode")
}

func TestSpecifiersMeanWhatTheyDoInClaudeCode(t *testing.T) {
	b := newBox(t, calls(call("skill", "name", "build"), bash("sh ~/.belay/skills/build/x.sh | head -1"), bash("./scripts/a.sh"), bash("echo test:unit"), bash("echo other")), done,
		calls(call("read_file", "path", ".env"), bash("cat .env"), call("read_file", "path", "scripts/a.sh")), done)
	b.skill("build", "allowed-tools: Bash(sh ${CLAUDE_SKILL_DIR}/x.sh:*), Bash(./scripts/*), Bash(echo test:*)")
	b.define("skills/build/x.sh", "echo x")
	b.write("scripts/a.sh", "echo a")
	b.write(".env", "A=1")
	b.must(os.Chmod(b.repo+"/scripts/a.sh", 0o700))
	b.exec("go").wantAll("tool_result", "isError", "false", "false", "false", "false", "true")
	b.exec("--deny-tool", "Read(./.env)", "go").wantAll("tool_result", "isError", "true", "true", "false")
}

func TestASkillThatAppearsInATrustedProjectIsNotApproved(t *testing.T) {
	load := calls(call("skill", "name", "late"))
	b := newBox(t, load, done, load, done)
	b.write(".claude/skills/early/SKILL.md", "---\ndescription: Came early.\n---\nEarly.")
	b.must(b.command(binary, "trust").Run())
	b.write(".claude/skills/late/SKILL.md", "---\ndescription: Came late.\n---\nLate.")
	b.contains(b.exec("go").wantAll("tool_result", "isError", "false").result("receipt.warnings"), "appeared since")

	b.define("config.json", `{"skills": {"integrity": "strict"}}`)
	b.exec("go").wantAll("tool_result", "isError", "true")
	if system := b.lastRequest().System; !strings.Contains(system, "Came early") || strings.Contains(system, "Came late") {
		t.Errorf("the prompt is %s", system)
	}
}
