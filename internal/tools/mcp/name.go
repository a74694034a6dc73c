package mcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// maxNameBytes is the longest tool name that every provider takes.
const maxNameBytes = 64

// Prefix returns what the names of a server's tools start with, unless they had to be cut short.
func Prefix(server string) string { return "mcp__" + safe(server) + "__" }

func safe(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

// namer gives each tool the name that the model sees. It counts the tools that want each name.
type namer map[string]int

func (n namer) add(server, tool string) { n[Prefix(server)+safe(tool)]++ }

// name gives a suffix to every party to a collision, so that a name never passes from one tool to
// another with the order of a list.
func (n namer) name(server, tool string) string {
	name := Prefix(server) + safe(tool)
	if n[name] == 1 && len(name) <= maxNameBytes {
		return name
	}
	sum := sha256.Sum256([]byte(server + "/" + tool))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxNameBytes-len(suffix))] + suffix
}
