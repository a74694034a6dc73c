package define

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/define/agent"
	"github.com/belay/belay/internal/define/plugin"
	"github.com/belay/belay/internal/define/skill"
	"github.com/belay/belay/internal/state/config"
)

// PluginReport says what a plugin contributes, or why it failed to load.
type PluginReport struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Enabled     bool     `json:"enabled"`
	Path        string   `json:"path"`
	Skills      []string `json:"skills"`
	Agents      []string `json:"agents"`
	MCPServers  []string `json:"mcpServers"`
	Warnings    []string `json:"warnings,omitempty"`
	Error       string   `json:"error,omitempty"`
}

// Report reads all that a plugin contributes.
func (l Library) Report(p *plugin.Plugin) PluginReport {
	d := PluginReport{
		Name: p.Name, Version: p.Version, Description: p.Description, Enabled: l.Settings.Plugin(p.Name, "").On(false), Path: p.Dir,
		Agents: []string{}, MCPServers: append([]string{}, p.Servers...), Warnings: p.Warnings,
	}
	if p.Err != nil {
		d.Error = p.Err.Error()
	}
	skills, skipped := SkillsIn(p)
	d.Skills = skills.IDs()
	for _, skip := range skipped {
		d.Warnings = append(d.Warnings, fmt.Sprintf("skipped %s: %s", skip.ID, skip.Reason))
	}
	roster := agent.Load(AgentPlaces(p))
	for _, a := range roster.Agents {
		if a.Source == agent.Plugin {
			d.Agents = append(d.Agents, a.ID)
		}
	}
	for _, problem := range roster.Problems {
		d.Warnings = append(d.Warnings, "skipped "+problem.Err.Error())
	}
	return d
}

// SkillsIn returns the skills of a plugin, enabled or not.
func SkillsIn(p *plugin.Plugin) (skill.Set, []skill.Skip) {
	index := skill.Discover(SkillPlaces(p), nil)
	return slices.DeleteFunc(index.Skills, func(s *skill.Skill) bool { return s.Source != skill.Plugin }), index.Skipped
}

// Reports covers every plugin that is installed, or that the config names.
func (l Library) Reports() []PluginReport {
	reports := []PluginReport{}
	names := slices.Concat(l.PluginStore().Names(), l.Settings.PluginNames())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !slices.Contains(config.Packs(), name) {
			reports = append(reports, l.Report(l.PluginStore().Load(name)))
		}
	}
	return reports
}
