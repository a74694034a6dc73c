package compact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/text"
)

const (
	minRoom         = 1000 // tokens
	maxTailTokens   = 20_000
	maxSummaryBytes = 16_000
	maxFilesListed  = 100
)

// Plan is one compaction: which messages give way to a summary, and which recent ones stay.
//
// Of the room that the prefix leaves in the window, the recent messages may take a quarter, the
// caller's instructions a quarter, and the summary an eighth.
type Plan struct {
	state     *session.State
	window    int
	room      int
	old, tail []*llm.Message
}

// NewPlan plans to fit the session into window tokens, with room to go on working.
func NewPlan(s *session.State, window int) *Plan {
	p := &Plan{state: s, window: window, room: max(window-systemTokens(s)-toolTokens(s), minRoom), old: s.Messages}
	budget := min(p.room/4, maxTailTokens)

	// The tail starts at a reply, so that no result is parted from its call. The last exchange is
	// what the model is about to act on, so it is clipped to fit rather than dropped.
	for i, used := len(s.Messages)-1, 0; i >= 0; i-- {
		used += Tokens(s.Messages[i : i+1])
		if s.Messages[i].Role != llm.RoleAssistant {
			continue
		}
		switch {
		case p.tail == nil && Tokens(s.Messages[i:i+1]) <= budget:
			p.old, p.tail = s.Messages[:i], p.clip(s.Messages[i:], budget)
		case used <= min(budget, Tokens(s.Messages)/4):
			p.old, p.tail = s.Messages[:i], s.Messages[i:]
		default:
			return p
		}
	}
	return p
}

// clip shares budget among the tool results and Belay's own messages in an exchange.
func (p *Plan) clip(exchange []*llm.Message, budget int) []*llm.Message {
	if Tokens(exchange) <= budget {
		return exchange
	}
	parts := 0
	for _, m := range exchange[1:] {
		parts += len(m.Parts)
	}
	share := budget * bytesPerToken / parts
	clipped := []*llm.Message{exchange[0]}
	for _, m := range exchange[1:] {
		short := &llm.Message{Role: m.Role, Parts: slices.Clone(m.Parts)}
		for i, part := range short.Parts {
			if part.Kind == llm.KindResult {
				result := *part.Result
				result.Text, result.Images = text.Clip(result.Text, max(share, 200)), nil
				short.Parts[i].Result = &result
			} else if !slices.Contains(p.state.Instructions, part.Text) {
				short.Parts[i].Text = text.Clip(part.Text, max(share, 200))
			}
		}
		clipped = append(clipped, short)
	}
	return clipped
}

// Apply returns the compaction, given the model's summary, or "" to do without. The notes are
// facts about the run that must stay in view.
func (p *Plan) Apply(summary string, notes []string) *session.Compaction {
	limit := min(p.room/8*bytesPerToken, maxSummaryBytes)
	if summary = strings.TrimSpace(summary); summary == "" {
		summary = strings.TrimSpace(p.state.Summary + "\n" + transcript(p.old, 120, false))
	}
	summary = text.Clip(summary, limit)

	var b strings.Builder
	b.WriteString("The earlier conversation was compacted. Carry on from here without redoing finished work.\n")
	section := func(title string, lines ...string) {
		if len(lines) > 0 {
			fmt.Fprintf(&b, "\n## %s\n%s\n", title, strings.Join(lines, "\n"))
		}
	}
	section("The user's instructions, oldest first, which still apply", p.instructions()...)
	if approved := p.state.Plan.Text; approved != "" {
		section("The plan that the user approved", text.Clip(approved, p.room/4*bytesPerToken))
	}
	section("The work so far", cmp.Or(summary, "Nothing yet."))
	section("Files that you changed", p.state.Wrote[max(len(p.state.Wrote)-min(maxFilesListed, p.room/200), 0):]...)
	var todos []string
	for _, todo := range p.state.Todos {
		todos = append(todos, fmt.Sprintf("- [%s] %s", todo.Status, todo.Content))
	}
	section("Your todo list", todos...)
	section("Skills that you were following; load them again if you still need them", p.state.Skills...)
	section("Still in force", notes...)
	return &session.Compaction{Summary: summary, Messages: append([]*llm.Message{llm.UserText(b.String())}, p.tail...)}
}

// instructions returns the caller's messages word for word. Only when they overflow their share
// are the longest of the earlier ones clipped; the latest never is.
func (p *Plan) instructions() []string {
	all := p.state.Instructions
	size := func(limit int) (n int) {
		for _, in := range all[:max(len(all)-1, 0)] {
			n += min(len(in), limit)
		}
		return n
	}
	budget := p.room / 4 * bytesPerToken
	limit := budget
	for limit > 200 && size(limit) > budget {
		limit = limit * 3 / 4
	}
	var kept []string
	for i, in := range all {
		if slices.ContainsFunc(p.tail, func(m *llm.Message) bool { return m.Role == llm.RoleUser && m.Text() == in }) {
			continue
		}
		if i < len(all)-1 {
			in = text.Clip(in, limit)
		}
		kept = append(kept, "<user>\n"+in+"\n</user>")
	}
	return kept
}
