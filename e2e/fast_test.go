package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/llmtest"
)

// fastBox has the lead go on until finished says so, and the cheap model answer with review.
func fastBox(t *testing.T, review llmtest.Step, finished func(r llmtest.Request) bool) *box {
	b := newBox(t)
	b.define("config.json", `{"fast": {"enabled": true, "model": "cheap"},
		"prices": {"cheap": {"input": 1, "output": 1}, "claude-sonnet-5-6": {"input": 0, "output": 0}}}`)
	b.mock.Respond(func(r llmtest.Request) llmtest.Step {
		switch {
		case r.Model == "cheap":
			return review
		case finished(r):
			return done
		}
		return calls(call("glob", "pattern", fmt.Sprint("*.", len(r.Messages))))
	})
	return b
}

func TestTheFastTiersNoteReachesTheModelAndItsCostTheResult(t *testing.T) {
	note := llmtest.Step{Text: "You are going in circles.", Usage: llm.Usage{Input: 250_000}}
	b := fastBox(t, note, func(r llmtest.Request) bool { return strings.Contains(string(r.Body), note.Text) })
	r := b.exec("find the leak").want("exitCode", "0", "cost.amount", "0.25").wantAll("fast_review", "subtype", "note").wantAll("fast_review", "turn", "5")
	r.wantAll("user", "source", "caller", "fast")
	requests := b.mock.Requests()
	review := requests[slices.IndexFunc(requests, func(r llmtest.Request) bool { return r.Model == "cheap" })]
	b.contains(review.Messages[0].Text, "find the leak", "call: glob")
}

func TestARunDoesNotWaitForTheFastTier(t *testing.T) {
	b := fastBox(t, llmtest.Step{Hang: true}, func(r llmtest.Request) bool { return len(r.Messages) > 24 })
	b.exec("go").want("exitCode", "0", "turns", "13").wantAll("fast_review", "subtype")
}

func TestTheFastTierIsOffForTheSessionAfterThreeFailures(t *testing.T) {
	needFullSandbox(t)
	var left atomic.Int32
	left.Store(1 << 20)
	b := fastBox(t, llmtest.Step{Status: 500}, func(llmtest.Request) bool { return left.Add(-1) < 0 })
	r := b.start(b.execCommand("go"))
	r.until("warning")
	left.Store(0)
	r.wait().want("exitCode", "0").wantAll("fast_review", "subtype", "failed", "failed", "disabled")
	left.Store(12)
	b.exec("--continue", "more").want("turns", "13").wantAll("fast_review", "subtype")
}

func TestASessionHasAtMostTwentyFastReviews(t *testing.T) {
	var left atomic.Int32
	left.Store(1 << 20)
	b := fastBox(t, llmtest.Step{Text: "OK"}, func(llmtest.Request) bool { return left.Add(-1) < 0 })
	r := b.start(b.execCommand("go"))
	for range 20 {
		r.until("fast_review")
	}
	left.Store(12)
	if reviews := r.wait().want("exitCode", "0").all("fast_review", "subtype"); len(reviews) != 20 {
		t.Errorf("there were %d reviews", len(reviews))
	}
}
