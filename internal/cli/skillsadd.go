package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/define/agent"
	"github.com/belay/belay/internal/define/bundle"
	"github.com/belay/belay/internal/define/skill"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
)

type skillsAddOptions struct {
	*globals
	only  []string
	agent string
	force bool
}

func newSkillsAddCommand(g *globals) *cobra.Command {
	o := &skillsAddOptions{globals: g}
	cmd := &cobra.Command{
		Use:     "add SOURCE",
		Aliases: []string{"install"},
		Short:   "Install skills from GitHub, a Git URL or a folder",
		Long: "Copy the skills in a source's root, one level down, skills/, .claude/skills/ and .agents/skills/ to\n" +
			"~/.belay/skills. Nothing is run, but an agent follows what a skill says, so read it. If some skills\n" +
			"fail, the rest are installed and the exit code is 1.",
		Example: `  belay skills add owner/repo
  belay skills add https://example.com/team/skills.git#v2 --skill release --agent implementer
  belay skills add ./my-skill --force`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.install(cmd.Context(), args[0], o.run) },
	}
	cmd.Flags().StringSliceVar(&o.only, "skill", nil, "install only this `id`; may be repeated")
	cmd.Flags().StringVar(&o.agent, "agent", "", "also list the skills in the file of the agent with this `id`")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace skills that are installed")
	return cmd
}

// install readies a command that fetches a source. An interrupt ends ctx rather than the process,
// so that no clone or half-made copy is left behind.
func (g *globals) install(ctx context.Context, source string, run func(context.Context, define.Library, bundle.Source) error) error {
	settings, cwd, err := g.load()
	if err != nil {
		return err
	}
	g.warn(settings.Warnings...)
	parsed, err := bundle.ParseSource(source, cwd)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return run(ctx, define.Library{Settings: settings}, parsed)
}

func (o *skillsAddOptions) run(ctx context.Context, lib define.Library, source bundle.Source) (err error) {
	var target *agent.Agent
	if o.agent != "" {
		if target, err = lib.Agent(o.agent); err != nil {
			return err
		}
	}
	outcomes, err := lib.SkillStore().Install(ctx, skill.Request{Source: source, Only: o.only, Force: o.force, Environ: o.Environ})
	if err != nil {
		return err
	}
	var installed []string
	for _, outcome := range outcomes {
		for _, warning := range outcome.Warnings {
			o.warn(outcome.ID + ": " + warning)
		}
		if outcome.Err != nil {
			o.warn(fmt.Sprintf("skipped %s: %v", outcome.ID, outcome.Err))
			continue
		}
		installed = append(installed, outcome.ID)
		fmt.Fprintf(o.Stdout, "Installed %s.\n", outcome.ID)
	}
	if len(installed) > 0 {
		err = o.enable(lib, target, installed)
	}
	if err == nil && len(installed) < len(outcomes) {
		return exitCode(1)
	}
	return err
}

func (o *skillsAddOptions) enable(lib define.Library, a *agent.Agent, ids []string) error {
	if a == nil || a.IsDefault() && a.Skills == nil {
		fmt.Fprintf(o.Stdout, "Read what you installed, in %s. A named agent has only the skills that it lists.\n", lib.SkillStore().Dir())
		return nil
	}
	a, err := lib.Editable(a)
	if err == nil {
		err = a.AddSkills(ids)
	}
	if err == nil {
		fmt.Fprintf(o.Stdout, "Enabled for %s, in %s.\n", a.ID, text.Visible(a.Path))
	}
	return err
}

func newSkillsRemoveCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "remove ID",
		Aliases: []string{"rm", "uninstall"},
		Short:   "Delete a skill from ~/.belay/skills",
		Example: "  belay skills remove code-review",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return runSkillsRemove(g, args[0]) },
	}
}

func runSkillsRemove(g *globals, id string) error {
	lib, err := g.library()
	if err != nil {
		return err
	}
	before := lib.Survey()
	found, err := lib.SkillStore().Remove(id)
	if err != nil {
		return err
	}
	if !found {
		s, err := before.Find(id)
		switch {
		case err != nil:
			return err
		case s.Source == skill.User:
			return fault.New("skill_not_found", "%.80q is not the name of a folder in %s; did you mean %s?", id, lib.SkillStore().Dir(), s.ID)
		}
		return fault.New("skill_not_yours", "%s is a %s skill, which this command does not delete; to turn it off, add it to skills.disabled in the config", s.ID, s.Source)
	}
	fmt.Fprintf(g.Stdout, "Removed %s.\n", text.Visible(id))
	var orphans []string
	for _, lack := range lib.Survey().Lacking {
		if slices.Contains(before.EnabledBy[id], lack.Agent.ID) {
			orphans = append(orphans, lack.Agent.ID)
		}
	}
	if len(orphans) > 0 {
		g.warn(fmt.Sprintf("an agent that lists a missing skill does not start; take it out of %s with `belay agent edit`", strings.Join(orphans, ", ")))
	}
	return nil
}
