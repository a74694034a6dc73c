package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/sys/text"
)

type skillsOptions struct {
	*globals
	json, reset, yes bool
}

func newSkillsCommand(g *globals) *cobra.Command {
	o := &skillsOptions{globals: g}
	cmd := &cobra.Command{
		Use:     "skills",
		Aliases: []string{"skill"},
		Short:   "List, install and check skills",
		Long: "A skill is a folder whose SKILL.md teaches a procedure. The model sees one line for each, and loads\n" +
			"the rest when it needs it. The default agent has every skill, and a named agent those that it lists.",
		Example: `  belay skills list
  belay skills add owner/repo --skill code-review --agent reviewer
  belay skills doctor`,
	}
	o.listByDefault(cmd, "List the skills and who has them, and say why any was skipped", &o.json, o.list)
	usage := &cobra.Command{
		Use:     "usage",
		Short:   "Show how often each skill has been loaded",
		Long:    "The counts rank the list of skills that the model sees. They never leave this machine.",
		Example: "  belay skills usage\n  belay skills usage --reset --yes",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return o.usage() },
	}
	usage.Flags().BoolVar(&o.json, "json", false, "print a JSON object of counts by id")
	usage.Flags().BoolVar(&o.reset, "reset", false, "forget the counts")
	usage.Flags().BoolVarP(&o.yes, "yes", "y", false, "confirm --reset")
	cmd.AddCommand(newSkillsAddCommand(g), newSkillsRemoveCommand(g), newSkillsDoctorCommand(g), usage)
	return cmd
}

func (o *skillsOptions) list(lib define.Library) error {
	survey := lib.Survey()
	o.warnIfSkillsAreOff(lib)
	listed := survey.Reports()
	if o.json {
		for _, skip := range survey.Skipped {
			o.warn(fmt.Sprintf("skipped %s: %s", cmp.Or(skip.Path, skip.ID), skip.Reason))
		}
		return o.printJSON(listed)
	}
	w := o.table()
	fmt.Fprintln(w, "ID\tSOURCE\tENABLED BY\tDESCRIPTION")
	for _, s := range listed {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", s.ID, s.Source, text.Line(cmp.Or(strings.Join(s.EnabledBy, ", "), "-"), 40), text.Line(s.Description, 80))
	}
	if len(survey.Skipped) > 0 {
		fmt.Fprintln(w, "\nSKIPPED\tSOURCE\tWHY")
	}
	for _, skip := range survey.Skipped {
		fmt.Fprintf(w, "%s\t%s\t%s\n", skip.ID, skip.Source, text.Line(skip.Reason, 400))
	}
	return w.Flush()
}

func (g *globals) warnIfSkillsAreOff(lib define.Library) {
	if !lib.Settings.Skills.Enabled {
		g.warn("skills are off, so no agent has any; `belay config get skills` shows what turned them off")
	}
}

func (o *skillsOptions) usage() error {
	lib, err := o.library()
	switch {
	case err != nil:
		return err
	case o.reset && !o.yes:
		return errors.New("--reset forgets every count; add --yes to confirm")
	case o.reset:
		if err = lib.SkillStore().ResetUses(); err == nil {
			fmt.Fprintln(o.Stdout, "The counts are reset.")
		}
		return err
	}
	uses, err := lib.SkillStore().Uses()
	switch {
	case err != nil:
		return err
	case o.json:
		return o.printJSON(uses)
	case len(uses) == 0:
		fmt.Fprintln(o.Stdout, "No use of a skill has been counted.")
		return nil
	}
	w := o.table()
	fmt.Fprintln(w, "ID\tUSES")
	for _, id := range slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(cmp.Compare(uses[b], uses[a]), cmp.Compare(a, b)) }) {
		fmt.Fprintf(w, "%s\t%d\n", text.Line(id, 130), uses[id])
	}
	return w.Flush()
}
