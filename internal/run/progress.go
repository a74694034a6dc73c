package run

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/text"
)

const (
	warnAt    = 3  // times the same turn is seen with nothing new between
	stopAt    = 5  // likewise
	memory    = 16 // turns that still count as seen
	maxPauses = 10 // by the provider, in answering one message
	maxBroken = 3  // turns in a row with arguments that do not parse
)

// checkProgress warns a model that is going round in circles, and then stops it.
func (r *run) checkProgress(calls []*llm.Call, results []llm.Result) error {
	if r.broken++; !slices.ContainsFunc(calls, func(c *llm.Call) bool { return c.Broken }) {
		r.broken = 0
	}
	if r.broken >= maxBroken {
		return halt(event.StopMaxTokens, "the model's tool arguments were cut off or malformed %d times in a row; raise --max-tokens, or try another model", r.broken)
	}
	switch n := r.repeats.count(fingerprint(calls, results)); {
	case n >= stopAt:
		return halt(event.StopLoop, "the model repeated the same %s call with the same result %d times; resume with more guidance", calls[0].Name, n)
	case n == warnAt && r.broken == 0:
		return r.tell(session.Input{Source: event.SourceBelay, Text: fmt.Sprintf(
			"Warning: you have repeated the same %s call %d times with the same result. Try something different, "+
				"or say what is in your way. If this loop goes on, the run will be stopped.", calls[0].Name, n)})
	}
	return nil
}

// repeats counts turns since the last new one, and so catches cycles as well as plain repetition.
// Running the same failing test after each of several different edits is not a loop.
type repeats struct {
	recent []uint64
	counts map[uint64]int
}

func (p *repeats) count(turn uint64) int {
	if !slices.Contains(p.recent, turn) {
		p.recent = append(p.recent[max(len(p.recent)-memory+1, 0):], turn)
		p.counts = map[uint64]int{}
	}
	p.counts[turn]++
	return p.counts[turn]
}

// fingerprint leaves out the middle of a long result, where the path of its spilled output differs.
func fingerprint(calls []*llm.Call, results []llm.Result) uint64 {
	const ends = 8 << 10
	h := fnv.New64a()
	for i, call := range calls {
		output := results[i].Text
		fmt.Fprint(h, call.Name, "\x00", string(call.Input), "\x00", text.Head(output, ends), text.Tail(output[min(len(output), ends):], ends), "\x00")
	}
	return h.Sum64()
}
