package panel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/sys/text"
)

// Team returns at most maxRows rows about a run's children. Those that have ended give way first.
func Team(t *look.Theme, children []event.Team, width, maxRows int) []string {
	if len(children) == 0 || maxRows < 1 {
		return nil
	}
	ended := 0
	for _, c := range children {
		if c.Subtype == event.TeamEnd {
			ended++
		}
	}
	title := t.Facts(t.Bold.Paint("Agents")+t.Muted.Paint(fmt.Sprintf(" %d/%d", ended, len(children))), t.Muted.Paint("/subagent to watch"))
	extra := len(children) - (maxRows - 1)
	children = slices.DeleteFunc(slices.Clone(children), func(c event.Team) bool {
		if c.Subtype != event.TeamEnd || extra <= 0 {
			return false
		}
		extra--
		return true
	})
	children = children[:min(len(children), maxRows-1)]
	names := 0
	for _, c := range children {
		names = max(names, t.Width(t.Line(c.Name, width/4)))
	}
	rows := []string{title}
	for _, c := range children {
		mark, doing := t.Accent.Paint(t.Active), cmp.Or(c.Activity, "thinking")
		switch {
		case c.Subtype == event.TeamQueued:
			mark, doing = t.Muted.Paint(t.Open), "queued"
		case c.Subtype == event.TeamEnd && c.Activity == "":
			mark, doing = t.Good.Paint(t.Done), "done"
		case c.Subtype == event.TeamEnd:
			mark = t.Bad.Paint(t.Fail)
		}
		rows = append(rows, "  "+mark+" "+t.Pad(t.Line(c.Name, width/4), names)+"  "+t.Muted.Paint(t.Facts(append(Spending(c), t.Line(doing, width))...)))
	}
	return t.Fit(rows, width)
}

// Spending returns the facts about what a child has used.
func Spending(c event.Team) []string {
	switch {
	case c.Usage.TotalTokens == 0:
		return nil
	case c.Cost.Known:
		return []string{text.Count(c.Turns, "turn"), look.Dollars(c.Cost.Amount)}
	}
	return []string{text.Count(c.Turns, "turn"), look.Amount(c.Usage.TotalTokens) + " tokens"}
}
