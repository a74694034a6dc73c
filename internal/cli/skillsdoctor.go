package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/define/skill"
	"github.com/belay/belay/internal/sys/text"
)

type skillsDoctorOptions struct {
	*globals
	approve []string
}

func newSkillsDoctorCommand(g *globals) *cobra.Command {
	o := &skillsDoctorOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check every skill, and approve those that you have changed",
		Long: "Report skills that do not load, have changed since they were approved or lack what they require,\n" +
			"and agents that list a missing one. The exit code is 1 if a check fails, and 0 for warnings alone.",
		Example: "  belay skills doctor\n  belay skills doctor --approve release   # after you have read the change",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return o.run() },
	}
	cmd.Flags().StringSliceVar(&o.approve, "approve", nil, "first approve the skill with this `id` as it now is; * is all")
	return cmd
}

func (o *skillsDoctorOptions) run() error {
	lib, err := o.library()
	if err != nil {
		return err
	}
	o.warnIfSkillsAreOff(lib)
	survey := lib.Survey()
	approved, err := survey.Select(o.approve)
	if err := errors.Join(err, lib.SkillStore().Approve(approved...)); err != nil {
		return err
	}

	w, failed := o.table(), false
	report := func(status, subject, detail string) {
		failed = failed || status == "fail"
		fmt.Fprintf(w, "%s\t%s\t%s\n", status, subject, text.Line(detail, 600))
	}
	for _, s := range survey.Skills {
		status, detail := o.examine(lib, s)
		report(status, s.ID, detail)
	}
	for _, skip := range survey.Skipped {
		status := "skip"
		if skip.Fault {
			status = "fail"
		}
		report(status, skip.ID, cmp.Or(skip.Path, skip.Source)+": "+skip.Reason)
	}
	for _, lack := range survey.Lacking {
		report("fail", "agent "+lack.Agent.ID, lack.Err.Error())
	}
	if whole, limit := len(survey.Skills.Catalog(math.MaxInt, nil)), lib.Settings.Skills.CatalogMaxBytes; whole > limit {
		report("warn", "catalogue", fmt.Sprintf("it is shortened from %d bytes to %d; raise skills.catalogMaxBytes, or disable some skills", whole, limit))
	}
	if err := w.Flush(); err != nil || !failed {
		return err
	}
	return exitCode(1)
}

func (o *skillsDoctorOptions) examine(lib define.Library, s *skill.Skill) (status, detail string) {
	if lib.Settings.Skills.Integrity != "off" {
		if err := lib.SkillStore().Check(s); err != nil {
			return "fail", err.Error()
		}
	}
	// Which tools there are depends on the run, which checks them as it loads the skill.
	if missing := s.Requires.Unmet(o.getenv, nil); len(missing) > 0 {
		return "warn", "it requires " + strings.Join(missing, ", ")
	}
	return "ok", cmp.Or(s.Dir, s.Source)
}
