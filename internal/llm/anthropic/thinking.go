package anthropic

import (
	"strconv"
	"strings"

	"github.com/belay/belay/internal/llm/wire"
)

// The generations at which the API changed, as ten times the version.
const (
	firstLongOutput = 40 // replies of 32,000 tokens
	firstAdaptive   = 46 // efforts in place of budgets
	firstThinking   = 50 // thinks unless told not to
	firstInsistent  = 55 // cannot be told not to
)

const minBudget = 1024

// generation reads a Claude model's version from its id, so that a model newer than the catalogue is
// asked in the right way: claude-opus-4-6 is 46. Any other model is 0.
func (d Dialect) generation() int {
	_, name, _ := strings.Cut(d.Model.ID, "claude-")
	var digits []int
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("-.@[", r) }) {
		if n, err := strconv.Atoi(word); err == nil && n < 100 {
			digits = append(digits, n)
		}
	}
	digits = append(digits, 0, 0)
	return 10*digits[0] + min(digits[1], 9)
}

// maxTokens returns the bound on a reply, which the API requires.
func (d Dialect) maxTokens() int {
	switch {
	case d.MaxTokens > 0:
		return d.MaxTokens
	case d.Model.MaxOutput > 0:
		return min(d.Model.MaxOutput, 64000)
	case d.generation() >= firstLongOutput:
		return 32000
	}
	return 8192
}

func (d Dialect) setThinking(fields wire.Object) {
	generation := d.generation()
	insistent := generation >= firstInsistent || d.ModelIs("claude-fable", "claude-mythos")
	switch {
	case !d.MayReason(), d.Thinking == "" && generation < firstThinking:
	case generation < firstAdaptive:
		// The budget is part of the reply, and must leave room for an answer.
		budget := max(min(d.Budget(), d.maxTokens()*3/4), minBudget)
		if d.Thinking != wire.Off && budget < d.maxTokens() {
			fields["thinking"] = wire.Object{"type": "enabled", "budget_tokens": budget}
		}
	case d.Thinking == wire.Off && !insistent:
		fields["thinking"] = wire.Object{"type": "disabled"}
	default:
		fields["thinking"] = wire.Object{"type": "adaptive", "display": "summarized"}
		if effort := d.Effort("low", "medium", "high", "xhigh", "max"); effort != "" {
			fields["output_config"] = wire.Object{"effort": effort}
		}
	}
}
