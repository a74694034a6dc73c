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

// narrowing is a loaded skill's allowed-tools. It holds for the rest of the run.
type narrowing struct {
	skill    string
	tools    []string
	commands *policy.Policy // nil if the list leaves commands free
}

// narrow takes in a skill that has been loaded.
func (r *run) narrow(loaded tool.Result) {
	if loaded.AllowedTools == nil || r.SkillTools == SkillToolsOff || slices.ContainsFunc(r.narrowings, func(n narrowing) bool { return n.skill == loaded.Skill }) {
		return
	}
	// Loading more of the skill, finding a tool, keeping a list and asking the person do nothing by themselves.
	n := narrowing{skill: loaded.Skill, tools: slices.Concat(loaded.AllowedTools, []string{"skill", tool.SearchName, "todo_write", "ask_user", "submit_plan"})}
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
	r.narrowings = append(r.narrowings, n)
}

// checkNarrowings refuses what a loaded skill leaves out. The skill asked for that, so it is no blocker.
func (r *run) checkNarrowings(action policy.Action) error {
	for _, n := range r.narrowings {
		within := r.toolNamed(action.Tool).IsAny(n.tools)
		if within && n.commands != nil && action.Command != "" {
			within = n.commands.Decide(action).Source != policy.SourceRequest
		}
		switch listed := strings.Join(n.tools, ", "); {
		case within:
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
