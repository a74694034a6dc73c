package define

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/define/agent"
	"github.com/belay/belay/internal/define/plugin"
	"github.com/belay/belay/internal/define/skill"
)

// Survey is every skill that some agent could have, and who has it.
type Survey struct {
	*skill.Index
	EnabledBy map[string][]string // the ids of agents, by the id of a skill
	Lacking   []Lack
}

// Lack is an agent that cannot start, because it lists a skill that is missing.
type Lack struct {
	Agent *agent.Agent
	Err   error
}

// Survey reads every agent and skill.
func (l Library) Survey() Survey {
	agents, plugins := l.Agents().Agents, l.Plugins("")
	for _, a := range agents {
		for _, p := range l.Plugins(a.ID) {
			if !slices.ContainsFunc(plugins, func(known *plugin.Plugin) bool { return known.Name == p.Name }) {
				plugins = append(plugins, p)
			}
		}
	}
	survey := Survey{Index: l.Skills(plugins), EnabledBy: map[string][]string{}}
	if !l.Settings.Skills.Enabled {
		return survey
	}
	for _, a := range agents {
		own := skill.Index{Skipped: survey.Skipped, Skills: slices.DeleteFunc(slices.Clone(survey.Skills), func(s *skill.Skill) bool {
			owner, _, ok := strings.Cut(s.ID, ":")
			return ok && !l.Settings.Plugin(owner, a.ID).On(false)
		})}
		set, err := skillsOf(a, &own)
		if err != nil {
			survey.Lacking = append(survey.Lacking, Lack{a, err})
		}
		for _, s := range set {
			survey.EnabledBy[s.ID] = append(survey.EnabledBy[s.ID], a.ID)
		}
	}
	return survey
}
