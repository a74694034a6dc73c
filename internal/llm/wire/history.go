package wire

import (
	"bytes"
	"maps"
	"net"
	"slices"

	"github.com/belay/belay/internal/llm"
)

// maxSlab is the size to which a history's slabs grow.
const maxSlab = 256 << 10

// history turns requests into bodies, encoding only what the last request did not hold.
//
// Encoded messages lie end to end in slabs, and never change or move. So a body is a few long pieces
// that share those bytes, and stays valid however long the transport goes on reading it.
type history struct {
	dialect  Dialect
	origin   llm.Origin
	noImages bool

	envelope llm.Request // what head was made from; it has no messages
	head     []byte      // the body up to its first message
	headList bool        // head ends with an item of the list
	entries  []entry
	slab     []byte         // the latest, with room to spare
	callIDs  map[string]int // each call id in use, and the entry that has it
}

type entry struct {
	source  *llm.Message
	sent    *llm.Message      // source, made fit to send
	renamed map[string]string // the call ids that had to change
	encoded []byte            // its items, each after a comma; empty if it is left out
}

func newHistory(dialect Dialect, cfg Config) *history {
	return &history{
		dialect:  dialect,
		origin:   llm.Origin{Provider: cfg.Provider.ID, Model: cfg.Model.ID},
		noImages: cfg.Model.Known() && !cfg.Model.Images,
		callIDs:  map[string]int{},
	}
}

// body returns the pieces of req's body.
func (h *history) body(req *llm.Request) (net.Buffers, error) {
	if err := h.setEnvelope(req); err != nil {
		return nil, err
	}
	h.keepPrefix(req.Messages)
	for _, m := range req.Messages[len(h.entries):] {
		if err := h.add(m); err != nil {
			return nil, err
		}
	}

	marker, marks := h.dialect.(CacheMarker)
	last, earlier := h.cachePoints()
	body := net.Buffers{h.head}
	for i := range h.entries {
		piece := h.entries[i].encoded
		if len(piece) == 0 {
			continue
		}
		if marks && req.CacheKey != "" && (i == last || i == earlier) {
			piece = marker.MarkCache(piece)
		}
		if len(body) == 1 && !h.headList {
			piece = piece[1:]
		}
		body = appendPiece(body, piece)
	}
	return append(body, []byte("]}")), nil
}

// appendPiece adds piece to body, by lengthening the last one if they are neighbours in memory.
func appendPiece(body net.Buffers, piece []byte) net.Buffers {
	last := body[len(body)-1]
	if room := last[len(last):cap(last)]; len(room) >= len(piece) && &room[0] == &piece[0] {
		body[len(body)-1] = last[:len(last)+len(piece)]
		return body
	}
	return append(body, piece)
}

func (h *history) setEnvelope(req *llm.Request) error {
	if h.head != nil && req.System == h.envelope.System && req.CacheKey == h.envelope.CacheKey &&
		slices.EqualFunc(req.Tools, h.envelope.Tools, sameTool) {
		return nil
	}
	envelope := h.dialect.Envelope(&llm.Request{System: validText(req.System), Tools: req.Tools, CacheKey: req.CacheKey})
	head, err := appendJSON(nil, envelope.Fields)
	if err != nil {
		return err
	}
	head = append(head[:len(head)-1], `,"`+envelope.List+`":[`...)
	if envelope.First != nil {
		if head, err = appendJSON(head, envelope.First); err != nil {
			return err
		}
	}
	h.envelope = llm.Request{System: req.System, Tools: slices.Clone(req.Tools), CacheKey: req.CacheKey}
	h.head, h.headList = head, envelope.First != nil
	return nil
}

func sameTool(a, b llm.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && a.Grammar == b.Grammar && bytes.Equal(a.Schema, b.Schema)
}

// keepPrefix forgets the entries from the first that differs from messages.
func (h *history) keepPrefix(messages []*llm.Message) {
	n := 0
	for n < len(h.entries) && n < len(messages) && h.entries[n].source == messages[n] {
		n++
	}
	if n < len(h.entries) {
		h.truncate(n)
	}
}

func (h *history) truncate(n int) {
	h.entries = slices.Delete(h.entries, n, len(h.entries))
	maps.DeleteFunc(h.callIDs, func(_ string, at int) bool { return at >= n })
}

func (h *history) add(m *llm.Message) error {
	var prev entry
	if n := len(h.entries); n > 0 {
		prev = h.entries[n-1]
	}
	e := h.prepare(m, prev.renamed)
	if len(e.sent.Parts) > 0 {
		for _, item := range h.dialect.Encode(e.sent, prev.sent) {
			var err error
			if e.encoded, err = appendJSON(append(e.encoded, ','), item); err != nil {
				h.truncate(len(h.entries))
				return err
			}
		}
	}
	e.encoded = h.store(e.encoded)
	h.entries = append(h.entries, e)
	return nil
}

// store returns a copy of encoded that lies at the end of a slab.
func (h *history) store(encoded []byte) []byte {
	if len(encoded) > cap(h.slab)-len(h.slab) {
		h.slab = make([]byte, 0, max(len(encoded), min(4*cap(h.slab), maxSlab)))
	}
	h.slab = append(h.slab, encoded...)
	return h.slab[len(h.slab)-len(encoded):]
}

// cachePoints returns the entries at which this request and the one before it end, or -1. The first
// writes the cache. The second reads it, even across more blocks than a provider searches by itself.
func (h *history) cachePoints() (last, earlier int) {
	before := func(i int, assistant bool) int {
		for i--; i >= 0; i-- {
			if (h.entries[i].source.Role == llm.RoleAssistant) == assistant {
				return i
			}
		}
		return -1
	}
	last = before(len(h.entries), false)
	return last, before(before(last, true), false)
}
