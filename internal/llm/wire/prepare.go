package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/llm"
)

// What is sent in place of content that a provider would refuse.
const (
	emptyMessage = "(empty message)"
	emptyResult  = "(no output)"
	imageLeftOut = "[image left out: this model does not accept images]"
)

// The ids and names of calls that every provider accepts.
const (
	maxCallID   = 40
	maxToolName = 64
)

// prepare makes m fit to send as the next entry, given the call ids that changed in the last one:
//
//   - Thinking and opaque fields are this model's own, and thinking is complete and leads to something.
//   - Text is valid UTF-8, and is blank only where an assistant's part has an opaque field to carry.
//   - Call ids are unique in the history, and results bear them.
//   - There are images only if the model may accept them.
//   - An assistant message that says nothing has no parts; any other has at least one.
func (h *history) prepare(m *llm.Message, renamed map[string]string) entry {
	e := entry{source: m, sent: &llm.Message{Role: m.Role}}
	own := m.Origin == h.origin
	if !own {
		m = m.Portable()
	}
	var parts []llm.Part
	for _, p := range m.Parts {
		p.Text = validText(p.Text)
		switch {
		case p.Kind == llm.KindText && Blank(p.Text) && p.Opaque == nil,
			(p.Kind == llm.KindThinking || p.Kind == llm.KindOpaque) && p.Opaque == nil:
			continue
		case p.Kind == llm.KindImage && h.noImages:
			p = llm.Part{Kind: llm.KindText, Text: imageLeftOut}
		case p.Kind == llm.KindCall:
			p.Call = h.prepareCall(&e, *p.Call, own)
		case p.Kind == llm.KindResult:
			p.Result = h.prepareResult(*p.Result, renamed)
		}
		parts = append(parts, p)
	}
	for len(parts) > 0 && parts[len(parts)-1].Kind == llm.KindThinking {
		parts = parts[:len(parts)-1]
	}
	if saysSomething(parts) {
		e.sent.Parts = parts
	} else if m.Role == llm.RoleUser {
		e.sent = llm.UserText(emptyMessage)
	}
	return e
}

func saysSomething(parts []llm.Part) bool {
	for _, p := range parts {
		if p.Kind != llm.KindThinking && (p.Kind != llm.KindText || !Blank(p.Text)) {
			return true
		}
	}
	return false
}

// prepareCall keeps a model's own ids as they are, however odd, since some models read them.
func (h *history) prepareCall(e *entry, call llm.Call, own bool) *llm.Call {
	id := call.ID
	if !own {
		id = identifier(id, maxCallID)
	}
	stem := id
	for n := len(h.entries); ; n++ {
		if _, taken := h.callIDs[id]; !taken {
			break
		}
		suffix := "_" + strconv.Itoa(n)
		id = identifier(stem, maxCallID-len(suffix)) + suffix
	}
	h.callIDs[id] = len(h.entries)
	if id != call.ID {
		if e.renamed == nil {
			e.renamed = map[string]string{}
		}
		e.renamed[call.ID] = id
	}
	call.ID, call.Name = id, toolName(call.Name)
	if call.Input = normalise(call.Input); !IsSet(call.Input) {
		call.Input = []byte("{}")
	}
	return &call
}

func (h *history) prepareResult(result llm.Result, renamed map[string]string) *llm.Result {
	if id, ok := renamed[result.CallID]; ok {
		result.CallID = id
	}
	result.Name, result.Text = toolName(result.Name), validText(result.Text)
	switch {
	case len(result.Images) > 0 && h.noImages:
		result.Text, result.Images = strings.TrimLeft(result.Text+"\n"+imageLeftOut, "\n"), nil
	case len(result.Images) > 0 && Blank(result.Text):
		result.Text = "(image)"
	case Blank(result.Text):
		result.Text = emptyResult
	}
	return &result
}

// toolName makes a name valid. A model can call anything, and the call stays in the history.
func toolName(name string) string {
	if name != "" && (name[0] == '-' || '0' <= name[0] && name[0] <= '9') {
		name = "_" + name
	}
	return identifier(name, maxToolName)
}

// identifier returns s as between 1 and limit letters, digits, underscores and hyphens.
func identifier(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, s)
	if s == "" {
		return "_"
	}
	return s[:min(len(s), limit)]
}

// ResultImages returns the images in a tool message as a user message to send after it, for formats
// whose results are only text. It returns nil if there are none.
func ResultImages(m *llm.Message) *llm.Message {
	var parts []llm.Part
	for _, p := range m.Parts {
		if p.Kind != llm.KindResult || len(p.Result.Images) == 0 {
			continue
		}
		caption := fmt.Sprintf("Returned by %s (%s):", p.Result.Name, p.Result.CallID)
		parts = append(parts, llm.Part{Kind: llm.KindText, Text: caption})
		for i := range p.Result.Images {
			parts = append(parts, llm.Part{Kind: llm.KindImage, Image: &p.Result.Images[i]})
		}
	}
	if parts == nil {
		return nil
	}
	return &llm.Message{Role: llm.RoleUser, Parts: parts}
}

// NoThoughtSignature is what Gemini accepts, in any format, for a call that it did not sign.
const NoThoughtSignature = "skip_thought_signature_validator"
