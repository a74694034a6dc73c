package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/diffview"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/sys/text"
)

const (
	listed = 8 // changes, and denials, on a closed receipt
	// A box is as wide as what it holds, within these.
	minBox, maxBox = 44, 100
)

// receipt is Belay's verdict on a run.
type receipt struct{ *event.Result }

func (r *receipt) eventful() bool {
	v := r.Receipt
	return len(v.Checks)+len(v.Artifacts)+len(v.Changes)+len(v.Blockers) > 0 ||
		slices.ContainsFunc(v.Commands, func(c event.Command) bool { return c.Outside })
}

func (r *receipt) outcome() (Level, string) {
	switch r.Receipt.Outcome {
	case event.VerifiedSuccess:
		return Success, "Verified"
	case event.SuccessUnverified:
		if len(r.Receipt.Changes) > 0 {
			return Info, "Done, not verified"
		}
		return Info, "Done"
	case event.Canceled:
		return Warn, "Interrupted"
	case event.TimedOut:
		return Error, "Timed out"
	case event.OverBudget:
		return Error, "Over budget"
	case event.Blocked:
		return Error, "Blocked"
	}
	return Error, "Failed"
}

func (r *receipt) title(t *look.Theme) (string, look.Style) {
	switch level, words := r.outcome(); level {
	case Success:
		return t.Good.With(t.Bold).Paint(t.Pass + " " + words), t.Good
	case Warn:
		return t.Warn.Paint(t.Caution + " " + words), t.Faint
	case Error:
		return t.Bad.With(t.Bold).Paint(t.Fail + " " + words), t.Bad
	default:
		return t.Bold.Paint(words), t.Faint
	}
}

func (r *receipt) spent(t *look.Theme) string {
	var tokens, cost string
	if r.Usage.TotalTokens > 0 {
		tokens = look.Amount(r.Usage.TotalTokens) + " tokens"
	}
	if r.Cost.Known && r.Cost.Amount > 0 {
		cost = look.Dollars(r.Cost.Amount)
	}
	return t.Muted.Paint(t.Facts(look.Duration(time.Duration(r.DurationMs)*time.Millisecond), tokens, cost))
}

// row sums up the run in one row.
func (r *receipt) row(t *look.Theme) string {
	title, _ := r.title(t)
	switch level, words := r.outcome(); level {
	case Warn:
		return title
	case Info:
		title = "  " + t.Muted.Paint(words)
	}
	changed := ""
	if n := len(r.Receipt.Changes); n > 0 {
		changed = t.Muted.Paint(text.Count(n, "file") + " changed")
	}
	return t.Facts(title, changed, r.spent(t))
}

func (r *receipt) draw(c *canvas) []string {
	if !r.eventful() {
		return []string{r.row(c.Theme)}
	}
	title, border := r.title(c.Theme)
	if c.width < 2*look.BoxSides+16 {
		return append([]string{title}, r.evidence(c, c.width)...)
	}
	rows, width := r.evidence(c, min(c.width, maxBox)-look.BoxSides), minBox
	for _, row := range rows {
		width = max(width, c.Width(row)+look.BoxSides)
	}
	return c.Box(border, title, look.Frame{Rows: rows}, min(width, c.width, maxBox)).Rows
}

func (r *receipt) evidence(c *canvas, width int) (rows []string) {
	// item gives a subject the room that its mark and its facts leave.
	item := func(mark, subject, facts string) {
		if facts != "" {
			facts = "  " + facts
		}
		rows = append(rows, mark+" "+c.Line(subject, max(width-margin-c.Width(facts), width/2))+facts)
	}
	verdict := func(ok bool) string {
		if ok {
			return c.Good.Paint(c.Pass)
		}
		return c.Bad.Paint(c.Fail)
	}
	// some returns how many of n things to list, and the row that stands for the others.
	some := func(n int, noun string) (int, []string) {
		if limit := c.limit(listed); n > limit+1 {
			return limit, []string{c.omitted(text.Count(n-limit, "more "+noun), width)}
		}
		return n, nil
	}

	v := r.Receipt
	for _, check := range v.Checks {
		item(verdict(check.Passed), check.Command, c.Muted.Paint(c.Facts(checkCard(check).fact, look.Duration(time.Duration(check.Ms)*time.Millisecond))))
	}
	if v.Contract == event.Unknown {
		item(c.Warn.Paint(c.Caution), "The checks did not finish", "")
	}
	for _, artifact := range v.Artifacts {
		item(verdict(artifact.Exists), artifact.Path, c.Muted.Paint("artifact"))
	}
	n, others := some(len(v.Changes), "file")
	for _, change := range v.Changes[:n] {
		counts := diffview.Tally(c.Theme, change.Added, change.Removed)
		if change.Binary {
			counts = c.Muted.Paint("binary")
		}
		item(c.Muted.Paint(strings.ToUpper(text.Head(change.Status, 1))), change.Path, counts)
	}
	rows = append(rows, others...)

	outside := slices.DeleteFunc(slices.Clone(v.Commands), func(c event.Command) bool { return !c.Outside })
	n, others = some(len(outside), "command")
	for _, command := range outside[:n] {
		item(c.Warn.Paint(c.Caution), command.Command, c.Muted.Paint("unsandboxed"))
	}
	rows = append(rows, others...)

	n, others = some(len(v.Blockers), "denial")
	for _, b := range v.Blockers[:n] {
		rows = append(rows, denial(b).draw(c.whole(width))...)
	}
	return append(append(rows, others...), r.spent(c.Theme))
}
