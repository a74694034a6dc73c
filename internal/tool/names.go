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
		return []string{"fs.search", "fs.grep", "Grep"}
	case "bash":
		return []string{"shell.run", "Bash"}
	case "process":
		return []string{"shell.process", "BashOutput", "KillBash", "KillShell"}
	case "todo_write":
		return []string{"todo.write", "TodoWrite", "TodoRead"}
	case "skill":
		return []string{"skill.read", "Skill"}
	case "web_fetch":
		return []string{"web.fetch", "WebFetch"}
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
	return slices.Contains([]string{"WebSearch", "Task", "Agent", "AskUserQuestion", "ExitPlanMode", "SlashCommand"}, bare(name))
}

// Is reports whether pattern names the tool. A pattern is a name, an alias, "*", a toolset such as
// fs.*, or an MCP server as mcp__NAME or mcp__NAME__*. Any "(specifier)" after it is left aside.
func (t Tool) Is(pattern string) bool {
	pattern = bare(pattern)
	if server, ok := Server(pattern); ok {
		pattern = strings.ReplaceAll(pattern, "-", "_")
		if pattern == "mcp__"+server {
			pattern += "__*"
		}
	}
	return slices.ContainsFunc(slices.Concat([]string{t.Name, t.GovernedBy}, aliases(t.Name), aliases(t.GovernedBy)), func(name string) bool {
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok && (prefix == "" || strings.HasSuffix(prefix, ".") || strings.HasPrefix(prefix, "mcp__")) {
			return name != "" && strings.HasPrefix(name, prefix)
		}
		return name != "" && name == pattern
	})
}

// IsAny reports whether any of the patterns names the tool.
func (t Tool) IsAny(patterns []string) bool { return slices.ContainsFunc(patterns, t.Is) }

// Server returns the MCP server that a pattern is about, with any - in its name as _.
func Server(pattern string) (string, bool) {
	rest, ok := strings.CutPrefix(bare(pattern), "mcp__")
	server, _, _ := strings.Cut(rest, "__")
	return strings.ReplaceAll(server, "-", "_"), ok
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
