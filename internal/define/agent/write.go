package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/define/frontmatter"
	"github.com/belay/belay/internal/define/ident"
	"github.com/belay/belay/internal/sys/atomicfile"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/userfile"
)

// Markdown returns the text of a file that defines a.
func (a *Agent) Markdown() string {
	src := "---\n---\n\n" + a.Prompt
	set := func(key string, value any, given bool) {
		if given {
			src, _ = frontmatter.Set(src, key, value) // [Create] parses the result
		}
	}
	text := func(key, value string) { set(key, value, value != "") }
	list := func(key string, value []string) { set(key, value, value != nil) }

	text("id", ident.Bare(a.ID))
	set("name", a.Name, a.Name != "" && a.Name != a.ID)
	text("description", a.Description)
	text("provider", a.Provider)
	text("model", a.Model)
	text("modelClass", a.ModelClass)
	text("thinking", a.Thinking)
	text("profile", a.Profile)
	list("tools", a.Tools)
	list("disallowedTools", a.DisallowedTools)
	list("skills", a.Skills)
	list("mcps", a.MCPs)
	list("extensions", a.Extensions)
	return strings.TrimSpace(src) + "\n"
}

// Create writes a to a new file in dir, and returns the agent as it reads from there.
func Create(dir string, a *Agent) (*Agent, error) {
	src := a.Markdown()
	if _, err := parse("", src); err != nil {
		return nil, fault.New("agent_invalid", "%w", err)
	}
	path := filepath.Join(dir, a.ID+".md")
	if _, err := os.Lstat(path); err == nil {
		return nil, fault.New("agent_exists", "%s exists; change it with `belay agent edit %s`", path, a.ID)
	}
	if err := write(path, src); err != nil {
		return nil, err
	}
	return Read(path)
}

// AddSkills lists more skills in the agent's file, keeping the rest of it as it is.
func (a *Agent) AddSkills(ids []string) error {
	skills := slices.Clone(a.Skills)
	for _, id := range ids {
		if !slices.Contains(skills, id) {
			skills = append(skills, id)
		}
	}
	raw, err := os.ReadFile(a.Path)
	if err != nil {
		return fault.New("agent_invalid", "cannot %w; check its permissions", err)
	}
	src, err := frontmatter.Set(userfile.Decode(raw), "skills", skills)
	if err == nil {
		_, err = parse(stem(a.Path), src)
	}
	if err != nil {
		return fault.New("agent_invalid", "cannot add skills to %s: %w", a.Path, err)
	}
	if bytes.Contains(raw, []byte("\r\n")) {
		src = strings.ReplaceAll(src, "\n", "\r\n")
	}
	return write(a.Path, src)
}

func write(path, src string) error {
	if err := atomicfile.Write(path, []byte(src)); err != nil {
		return fault.New("agent_unwritable", "cannot write %s: %w; check its folder's permissions and free space", path, err)
	}
	return nil
}
