package mcpserver

import (
	_ "embed"
	"path/filepath"
)

var (
	//go:embed guide/SKILL.md
	skill string
	//go:embed guide/command.md
	command string
)

// Guide is a file that teaches Claude Code to use the server.
type Guide struct {
	Path    string // relative to a .claude folder
	Content string
}

// Guides returns the skill and the slash command for the tools with a prefix.
func Guides(prefix string) []Guide {
	s := Server{Prefix: prefix}
	return []Guide{
		{filepath.Join("skills", "belay-ceiling", "SKILL.md"), s.named(skill)},
		{filepath.Join("commands", "belay-ceiling.md"), s.named(command)},
	}
}
