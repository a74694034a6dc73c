package transcript

import (
	"strings"

	"github.com/belay/belay/internal/front/tui/markdown"
	"github.com/belay/belay/internal/sys/text"
)

// drawPlan shows a plan in full, whether or not the card is open. While the person reviews it, it is
// in their dialog instead.
func (k *card) drawPlan(c *canvas) []string {
	if k.state == running {
		return nil
	}
	width := max(c.inner()-margin, 1)
	open := c.whole(c.width)
	rows := markdown.Render(c.Theme, text.Head(k.plan.Markdown(), maxBytes), width)
	if len(rows) > maxBlockRows {
		rows = append(rows[:maxBlockRows], open.omitted("the rest of the plan", width))
	}
	if len(k.plan.Checks) > 0 {
		rows = append(rows, "", c.Bold.Paint("Checks"))
	}
	for _, check := range k.plan.Checks {
		rows = append(rows, c.Hang(c.Muted.Paint("$ "), open.head(check, maxRows, max(width-margin, 1), c.Verbatim))...)
	}
	for i, row := range rows {
		rows[i] = strings.TrimRight(c.Plan.Paint(c.Vertical)+" "+row, " ")
	}
	return append(rows, open.head(verdict(k.output), maxRows, c.inner(), c.prose(""))...)
}

// verdict rewords for the person what the model was told of their review.
func verdict(output string) string {
	said, feedback, _ := strings.Cut(output, "\n\n")
	switch {
	case strings.HasPrefix(said, "The user approved"):
		return "You approved the plan."
	case feedback != "":
		return "You asked for changes: " + feedback
	case strings.HasPrefix(said, "The user"):
		return "The plan was not approved."
	}
	return output
}

// drawAnswers shows each question with its answer, which the tool's output indents under it.
func (k *card) drawAnswers(c *canvas) []string {
	open := c.whole(c.width)
	answers, ok := strings.CutPrefix(k.output, "The user answered:\n")
	if !ok {
		said, _, _ := strings.Cut(k.output, " Do not ask again")
		return open.head(strings.Replace(said, "The user", "You", 1), maxRows, c.inner(), c.prose(c.Muted))
	}
	return open.head(answers, maxRows, c.inner(), func(line string, width int) []string {
		if answer, ok := strings.CutPrefix(line, "   "); ok {
			lead := "   " + c.Plan.Paint(c.Arrow) + " "
			return c.Hang(lead, c.Wrap(answer, max(width-c.Width(lead), 1)))
		}
		return c.prose(c.Muted)(line, width)
	})
}
