package mcp

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/tool"
)

// Exposure says how the model learns of a server's tools, in the words of an MCP file.
type Exposure string

// The exposures.
const (
	Direct   Exposure = "direct"
	Deferred Exposure = "deferred"
	Codemode Exposure = "codemode"
	Hidden   Exposure = "hidden"
)

const (
	exposureNames = "direct, deferred, codemode or hidden"
	// maxDirectBytes is how much of every request a server may take without being asked to.
	maxDirectBytes = 3 << 10
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *Exposure) UnmarshalText(text []byte) error {
	if *e = Exposure(fold(string(text))); !slices.Contains([]Exposure{Direct, Deferred, Codemode, Hidden}, *e) {
		return errors.New("it must be " + exposureNames)
	}
	return nil
}

// exposureOf returns what the entry says of one tool, if anything. The tool's own name beats a
// pattern, and a longer pattern a shorter one.
func (s Server) exposureOf(name string) Exposure {
	if e, ok := s.ToolExposure[name]; ok {
		return e
	}
	e, longest := s.Exposure, 0
	for _, pattern := range slices.Sorted(maps.Keys(s.ToolExposure)) {
		if len(pattern) > longest && matches(pattern, name) {
			e, longest = s.ToolExposure[pattern], len(pattern)
		}
	}
	return e
}

// matches reports whether name fits pattern, in which only * is special.
func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return pattern == name
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// forTool returns the exposure of a tool that is not hidden, on a server whose tools total size bytes.
func (e Exposure) forTool(size int) tool.Exposure {
	switch {
	case e == Codemode:
		return tool.Scripted
	case e == Deferred, e == "" && size > maxDirectBytes:
		return tool.Deferred
	}
	return tool.Direct
}
