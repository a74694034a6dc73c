package tool

import (
	"slices"
	"strings"
)

// aliases returns what Stratus, pi and Claude Code call one of Belay's tools. A dotted name also
// puts the tool in a toolset.
func aliases(name string) []string {
	switch name {
	case "read_file":
		return []string{"fs.read", "read", "Read", "NotebookRead"}
	case "write_file":
		return []string{"fs.write", "write", "Write"}
	case "edit_file":
		return []string{"fs.edit", "edit", "Edit", "MultiEdit", "NotebookEdit"}
	case "list_dir":
		return []string{"fs.list", "ls", "LS"}
	case "glob":
		return []string{"fs.glob", "fs.find", "find", "Glob"}
	case "grep":
		return []string{"fs.search", "fs.grep", "search", "Grep"}
	case "bash":
		return []string{"shell.run", "shell", "Bash"}
	case "process":
		return []string{"shell.process", "BashOutput", "KillBash", "KillShell"}
	case "todo_write":
		return []string{"todo.write", "TodoWrite", "TodoRead"}
	case "skill":
		return []string{"skill.read", "Skill"}
	case "web_fetch":
		return []string{"web.fetch", "fetch", "WebFetch"}
	case "delegate_task":
		return []string{"subagent", "Task", "Agent"}
	case "agent_delegate":
		return []string{"agent.delegate"}
	case "echo":
		return []string{"demo.echo"}
	case "codemode":
		return []string{"builtin:codemode"}
	}
	if set, verb, _ := strings.Cut(name, "_"); set == "memory" || set == "browser" {
		return []string{set + "." + verb}
	}
	return nil
}

// Foreign reports whether name is another agent's built-in tool that Belay has no counterpart for.
// Files written for that agent list these as a matter of course.
func Foreign(name string) bool {
	return slices.Contains(strings.Fields(`WebSearch AskUserQuestion EnterPlanMode ExitPlanMode SlashCommand LSP
		TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop ToolSearch ListMcpResourcesTool ReadMcpResourceTool`), bare(name))
}

// Is reports whether pattern names the tool. A pattern is a name, an alias, "*", a toolset such as
// fs.*, or an MCP server as mcp__NAME or mcp__NAME__*. Any "(specifier)" after it is left aside.
func (t Tool) Is(pattern string) bool {
	stem, wild := strings.CutSuffix(bare(pattern), "*")
	names := slices.Concat([]string{t.Name, t.GovernedBy}, aliases(t.Name), aliases(t.GovernedBy))
	switch {
	case t.Server != "":
		// The server's own names count too, so a rule outlives a suffix that a collision brings.
		stem, names = SafeName(stem), []string{t.Name, ServerPrefix(t.Server) + SafeName(t.Original), "mcp__" + SafeName(t.Server)}
		wild = wild && (stem == "" || IsMCP(stem))
	case wild && stem != "" && !strings.HasSuffix(stem, "."):
		return false
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (name == stem || wild && strings.HasPrefix(name, stem))
	})
}

// IsAny reports whether any of the patterns names the tool.
func (t Tool) IsAny(patterns []string) bool { return slices.ContainsFunc(patterns, t.Is) }

// IsMCP reports whether a pattern is about MCP tools.
func IsMCP(pattern string) bool { return strings.HasPrefix(pattern, "mcp__") }

// Mentions reports whether any of the patterns, other than "*", could name a tool of an MCP server.
func Mentions(patterns []string, server string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return IsMCP(pattern) && (strings.HasPrefix(SafeName(pattern), ServerPrefix(server)) || Tool{Server: server}.Is(pattern))
	})
}

// ServerPrefix returns what the names of an MCP server's tools start with, unless they were cut short.
func ServerPrefix(server string) string { return "mcp__" + SafeName(server) + "__" }

// SafeName returns name with _ for each character that some provider would refuse.
func SafeName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

func bare(pattern string) string {
	name, _, _ := strings.Cut(pattern, "(")
	return strings.TrimSpace(name)
}

// Names returns the names of tools, in order.
func Names(tools []Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

// Named returns a tool that has only a name, to ask which patterns mean it.
func Named(name string) (t Tool) {
	t.Name = name
	return t
}
