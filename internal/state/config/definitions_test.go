package config

import (
	"fmt"
	"testing"
)

func TestDefinitionsWaitForTrust(t *testing.T) {
	const servers = `{"mcpServers": {"db": {"command": "run", "args": ["-x"], "env": {"DB_TOKEN": "hush"}}}}`
	f := setup(t, files{
		"repo/.belay/agents/ava.md": "", "repo/.claude/skills/a/SKILL.md": "", "repo/.agents/skills/.keep": "",
		"repo/.mcp.json": servers, "repo/sub/file": "",
	})
	f.src.Cwd = f.path("repo/sub")
	expect := func(want string, warning ...string) *Loaded {
		t.Helper()
		l := f.load()
		equal(t, "trusted", fmt.Sprint(len(l.Trusted(AgentsFolder)), len(l.Trusted(SkillsFolder)), len(l.Trusted(MCPFile))), want)
		equal(t, "warnings", len(l.Warnings), min(len(warning), 1))
		warns(t, l.Warnings, warning...)
		return l
	}
	l := expect("0 0 0", "agents", "skills", ".mcp.json", "belay trust")
	equal(t, "root", l.ProjectRoot, f.path("repo"))
	equal(t, "servers", fmt.Sprint(l.Project[2].Claims()),
		"[{mcpServers.db.args[0] -x true} {mcpServers.db.command run true} {mcpServers.db.env.DB_TOKEN **** true}]")

	f.trust()
	f.write("repo/.claude/skills/b/SKILL.md", "")
	equal(t, "text", expect("1 1 1").Trusted(MCPFile)[0].Text, servers)
	f.write("repo/.mcp.json", "{}")
	expect("1 1 0", ".mcp.json (changed")
	f.trust()
	f.write("repo/.belay/mcp.json", "{}")
	expect("1 1 0", "mcp.json")

	revoked, err := f.store().Revoke(f.src.Cwd)
	f.must(err)
	equal(t, "revoked", len(revoked), 3)
	expect("0 0 0", "belay trust")
}

func TestThePersonsHomeIsNoProject(t *testing.T) {
	f := setup(t, files{"home/.git": "", "home/.belay/agents/ava.md": "", "home/.claude/skills/a/SKILL.md": "", "home/notes/file": ""})
	for _, cwd := range []string{"home", "home/notes"} {
		f.src.Cwd = f.path(cwd)
		l := f.load()
		equal(t, "root", l.ProjectRoot, f.path(cwd))
		warns(t, l.Warnings)
	}
}
