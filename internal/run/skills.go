package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/tool"
)

// The values of [Config.SkillTools].
const (
	SkillToolsOff  = "off"
	SkillToolsWarn = "warn"
)

// narrowing is a loaded skill's allowed-tools. It holds for the rest of the run, and for each child
// that starts after it.
type narrowing struct {
	skill    string
	allowed  []string // as the skill has them
	tools    []string
	commands *policy.Policy // nil if the list leaves commands free
}

// narrow takes in a skill that has been loaded.
func (r *run) narrow(loaded tool.Result) {
	if loaded.AllowedTools == nil || r.SkillTools == SkillToolsOff || slices.ContainsFunc(r.Crew.narrowed(), func(n narrowing) bool { return n.skill == loaded.Skill }) {
		return
	}
	// Loading more of the skill, finding a tool, keeping a list and talking to the person or a sibling do nothing by themselves.
	free := []string{"skill", tool.SearchName, "todo_write", "ask_user", "submit_plan", "team_send", "team_wait"}
	n := narrowing{skill: loaded.Skill, allowed: loaded.AllowedTools, tools: slices.Concat(loaded.AllowedTools, free)}
	rules, err := tool.Allowed(loaded.AllowedTools)
	if err == nil && rules != nil {
		n.commands, _, err = r.Policy.Narrow(policy.Request{Allow: rules})
	}
	if err != nil {
		r.warn("skill_tools", "the skill %s gets no shell: %v", loaded.Skill, err)
		n.tools = slices.DeleteFunc(n.tools, r.toolNamed("bash").Is)
	}
	if len(loaded.AllowedTools) > 0 && !slices.ContainsFunc(r.Tools, func(t tool.Tool) bool { return t.IsAny(loaded.AllowedTools) }) {
		r.warn("skill_tools", "the skill %s allows only tools that this run lacks (%s); set skills.toolPolicy to warn to use others", loaded.Skill, strings.Join(loaded.AllowedTools, ", "))
	}
	r.Crew.change(func(s *shift) { s.narrowings = append(s.narrowings, n) })
}

// narrowed returns the narrowings of the current run. The crew may be nil.
func (c *Crew) narrowed() []narrowing {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shift == nil {
		return nil
	}
	return c.shift.narrowings
}

// Excluding returns the id of a skill that the current run has loaded and whose allowed-tools leave
// out a command, or "".
func (c *Crew) Excluding(command string) string {
	bash := tool.Named("bash")
	for _, n := range c.narrowed() {
		if !n.admits(bash, policy.Action{Tool: bash.Name, Command: command}) {
			return n.skill
		}
	}
	return ""
}

func (n narrowing) admits(t tool.Tool, action policy.Action) bool {
	return t.IsAny(n.tools) && (n.commands == nil || action.Command == "" || n.commands.Decide(action).Source != policy.SourceRequest)
}

// checkNarrowings refuses what a loaded skill leaves out. The skill asked for that, so it is no blocker.
func (r *run) checkNarrowings(action policy.Action) error {
	for _, n := range r.Crew.narrowed() {
		switch listed := strings.Join(n.tools, ", "); {
		case n.admits(r.toolNamed(action.Tool), action):
		case r.SkillTools == SkillToolsWarn:
			r.warn("skill_tools", "this use of %s is outside the allowed-tools of the skill %s", action.Tool, n.skill)
		default:
			return fmt.Errorf("%s was refused: the skill %s limits this run to its allowed-tools, which are %s", action.Tool, n.skill, listed)
		}
	}
	return nil
}

func (r *run) toolNamed(name string) tool.Tool {
	if i := slices.IndexFunc(r.Tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return r.Tools[i]
	}
	return tool.Named(name)
}
