package mcp

import (
	"crypto/sha256"
	"fmt"

	"github.com/belay/belay/internal/tool"
)

// maxNameBytes is the longest tool name that every provider takes.
const maxNameBytes = 64

// namer gives each tool the name that the model sees. It counts the tools that want each name.
type namer map[string]int

func (n namer) add(server, original string) { n[tool.ServerPrefix(server)+tool.SafeName(original)]++ }

// name gives a suffix to every party to a collision, so that a name never passes from one tool to
// another with the order of a list.
func (n namer) name(server, original string) string {
	name := tool.ServerPrefix(server) + tool.SafeName(original)
	if n[name] == 1 && len(name) <= maxNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(server + "/" + original))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxNameBytes-len(suffix))] + suffix
}
