package chat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/wire"
)

type callDelta struct {
	Index    *int // absent is not zero
	ID       string
	Function struct {
		Name      string
		Arguments arguments
	}
	ExtraContent json.RawMessage `json:"extra_content"` // Gemini's signature
}

// arguments is a piece of JSON text. It should come as a string, but may come as the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// calls assembles tool calls from deltas, whose index, id and name may each be missing or repeated.
type calls struct {
	draft *wire.Draft
	all   []*call
	last  *call // the one that the latest delta went to
}

type call struct {
	*wire.Block
	index *int
}

func (cs *calls) add(d callDelta) {
	c := cs.match(d)
	if c == nil {
		if d.ID == "" && d.Function.Name == "" && d.Function.Arguments == "" {
			return
		}
		c = &call{Block: cs.draft.Open(llm.KindCall)}
		cs.all = append(cs.all, c)
	}
	cs.last = c
	c.index, c.ID, c.Name = cmp.Or(c.index, d.Index), cmp.Or(c.ID, d.ID), cmp.Or(c.Name, d.Function.Name)
	c.Write(string(d.Function.Arguments))
	if wire.IsSet(d.ExtraContent) {
		c.Opaque = wire.Object{"extra_content": d.ExtraContent}.Raw()
	}
}

// match returns the call that d continues, or nil if d starts one. It goes by index, then by id, and
// then takes the call in progress.
func (cs *calls) match(d callDelta) *call {
	c := cs.last
	switch {
	case d.Index != nil:
		// Calls may share an index, and then their ids tell them apart.
		atIndex := func(c *call) bool { return c.index != nil && *c.index == *d.Index }
		c = cmp.Or(cs.latest(func(c *call) bool { return atIndex(c) && d.ID != "" && c.ID == d.ID }), cs.latest(atIndex))
		if c == nil && cs.last != nil && cs.last.index == nil && d.Function.Name == "" {
			c = cs.last
		}
	case d.ID != "":
		c = cmp.Or(cs.latest(func(c *call) bool { return c.ID == d.ID }), c)
	}
	if c == nil || c.isFollowedBy(d) {
		return nil
	}
	return c
}

func (cs *calls) latest(matches func(*call) bool) *call {
	for _, c := range slices.Backward(cs.all) {
		if matches(c) {
			return c
		}
	}
	return nil
}

// isFollowedBy reports whether d, though it points at c, is the start of another call.
func (c *call) isFollowedBy(d callDelta) bool {
	otherID := d.ID != "" && c.ID != "" && d.ID != c.ID
	if d.Function.Name == "" || c.Name == "" {
		return otherID && (d.Index == nil || c.isWhole())
	}
	if otherID || d.Function.Name != c.Name {
		return true
	}
	// The same name again is an echo, unless c has all its arguments and d is not merely closing it.
	closing := d.Function.Arguments == "" && (d.Index != nil || d.ID != "")
	return !closing && c.isWhole()
}

func (c *call) isWhole() bool {
	text := strings.TrimSpace(c.Text())
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}
