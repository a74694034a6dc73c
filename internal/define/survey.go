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

// SkillReport is a skill as it is listed.
type SkillReport struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Source      string   `json:"source"`
	EnabledBy   []string `json:"enabledBy"`
}

// Reports lists the skills that loaded.
func (s Survey) Reports() []SkillReport {
	reports := []SkillReport{}
	for _, found := range s.Skills {
		reports = append(reports, SkillReport{found.ID, found.Name, found.Description, found.Source, append([]string{}, s.EnabledBy[found.ID]...)})
	}
	return reports
}
