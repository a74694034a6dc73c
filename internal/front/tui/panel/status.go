package panel

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/look"
)

// The most cells that a name may take in the status bar.
const (
	maxName   = 32
	maxFolder = 36
)

// Status is the bar at the bottom of the screen. What is empty is left out.
type Status struct {
	Plan bool
	// ToBuild says that plan mode will end with the run.
	ToBuild                       bool
	Model, Thinking, Dir, Profile string
	Sandbox                       event.Sandbox
	ContextTokens, ContextWindow  int
	Usage                         event.Usage
	Cost                          event.Cost
}

// Row returns as much of the status as fits.
func (s Status) Row(t *look.Theme, width int) string {
	var (
		badge, model     = s.badge(t, width), t.Line(s.Model, maxName)
		sandbox, weak    = sandboxFact(t, s.Sandbox)
		profile, folder  = t.Muted.Paint(t.Line(s.Profile, maxName)), t.Muted.Paint(clipPath(t, s.Dir, maxFolder))
		context          = s.context(t)
		thinking, tokens string
		cost             string
	)
	if s.Thinking != "" && s.Thinking != "off" {
		thinking = t.Muted.Paint("thinking " + t.Line(s.Thinking, maxName))
	}
	if s.Usage.TotalTokens > 0 {
		tokens = t.Muted.Paint(look.Amount(s.Usage.TotalTokens) + " tokens")
	}
	if s.Cost.Known && s.Cost.Amount > 0 {
		cost = t.Muted.Paint(look.Dollars(s.Cost.Amount))
	}
	leastFirst := []*string{&folder, &thinking, &profile, &tokens, &sandbox, &cost, &context, &model}
	if weak {
		leastFirst = []*string{&folder, &thinking, &profile, &tokens, &cost, &context, &model, &sandbox}
	}
	for _, fact := range leastFirst {
		row := badge
		if facts := t.Facts(model, thinking, profile, sandbox, context, tokens, cost); facts != "" {
			row += " " + facts
		}
		switch spare := width - t.Width(row) - t.Width(folder); {
		case folder == "" && spare >= 0:
			return row
		case spare >= 2:
			return t.Clip(row+strings.Repeat(" ", spare)+folder, width)
		}
		*fact = ""
	}
	return badge
}

// badge never shortens to something that reads as another mode.
func (s Status) badge(t *look.Theme, width int) string {
	style, forms := t.BuildBadge, []string{" BUILD ", "BUILD", "B"}
	switch {
	case s.ToBuild:
		style, forms = t.PlanBadge, []string{" PLAN " + t.Arrow + " BUILD ", "PLAN" + t.Arrow + "BUILD", "PLAN" + t.Arrow + "B", "P" + t.Arrow + "B", "P"}
	case s.Plan:
		style, forms = t.PlanBadge, []string{" PLAN ", "PLAN", "P"}
	}
	for _, form := range forms {
		if t.Width(form) <= width {
			return style.Paint(form)
		}
	}
	return ""
}

func (s Status) context(t *look.Theme) string {
	if s.ContextWindow <= 0 || s.ContextTokens <= 0 {
		return ""
	}
	style, percent := t.Muted, min(max(s.ContextTokens*100/s.ContextWindow, 1), 100)
	switch {
	case percent >= 90:
		style = t.Bad
	case percent >= 75:
		style = t.Warn
	}
	return style.Paint(fmt.Sprintf("%d%% context", percent))
}

// sandboxFact names a sandbox, and reports whether it falls short. One with no backend is not known yet.
func sandboxFact(t *look.Theme, s event.Sandbox) (fact string, weak bool) {
	switch {
	case s.Backend == "":
		return "", false
	case s.Backend == "none":
		return t.Bad.With(t.Bold).Paint(t.Caution + " no sandbox"), true
	case len(s.NotEnforced) > 0:
		return t.Warn.With(t.Bold).Paint(t.Caution + " partial sandbox"), true
	}
	return t.Muted.Paint("sandboxed"), false
}

// clipPath shortens a path from its start, since its end says more.
func clipPath(t *look.Theme, path string, width int) string {
	path = t.Line(path, len(path))
	for rest := path; t.Width(path) > width; path = t.Ellipsis + rest {
		next := strings.IndexAny(rest[min(1, len(rest)):], `/\`)
		if next < 0 {
			return t.Clip(path, width)
		}
		rest = rest[next+1:]
	}
	return path
}
