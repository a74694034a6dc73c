package run

import (
	"context"
	"strings"
	"testing"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/run/compact"
	"github.com/belay/belay/internal/tool"
)

func using(tokens int, r reply) reply {
	return func(req *llm.Request) (*llm.Reply, error) {
		reply, err := r(req)
		reply.Usage.Input = tokens
		return reply, err
	}
}

func TestCompactionKeepsTheJobWhateverTheSummarySays(t *testing.T) {
	for mode, summary := range map[string]reply{
		"summarized": says("stuff happened"),
		"truncated":  says(" \n"),
		"":           fails(llm.Error{Kind: llm.FailRequest}),
	} {
		f := setUp(t, calls("plan x"), says("ok"), using(90_000, calls("echo latest")), summary, using(90_000, calls("echo again")), summary, says("done"))
		f.Policy = newPolicy(t, policy.Spec{Mode: policy.Plan})
		f.addTool("plan", policy.Safe, func(context.Context, string) (tool.Result, error) {
			return tool.Result{Todos: []event.TodoItem{{Content: "port the parser", Status: event.TodoInProgress}}}, nil
		})
		inbox := Prompt("never touch vendor/")
		inbox.FollowUp("now do it")
		f.run(t.Context(), inbox, event.StopEndTurn)

		last := f.requests[len(f.requests)-1].Messages
		f.contains(last[0].Text(), "never touch vendor/", "now do it", "[in_progress] port the parser", "Plan mode is on")
		if n := len(last); n > 5 || len(last[n-2].Parts) != 1 || last[n-1].Parts[0].Result.Text != "again" {
			t.Errorf("%s: the last exchange was not kept, without its thinking", mode)
		}
		if mode == "summarized" {
			f.contains(last[0].Text(), "stuff happened")
		} else {
			f.contains(last[0].Text(), "called plan")
		}
		if end := all[*event.Compaction](f)[1]; !end.Applied || mode != "" && end.Mode != mode {
			t.Errorf("got %+v", end)
		}
	}
}

func TestAResultLargerThanTheWindowIsClipped(t *testing.T) {
	const window = 8000
	within := func(r reply) reply {
		return func(req *llm.Request) (*llm.Reply, error) {
			if compact.Tokens(req.Messages) > window {
				return nil, &llm.Error{Kind: llm.FailOverflow}
			}
			return r(req)
		}
	}
	// The run believes in a far larger window, so only the refusals can teach it.
	f := setUp(t, append([]reply{calls("big x")}, times(3, within(says("done")))...)...)
	f.addTool("big", policy.Safe, func(context.Context, string) (tool.Result, error) {
		return tool.Result{Text: strings.Repeat("word ", 19_000)}, nil
	})
	f.prompt(event.StopEndTurn)
	if end := all[*event.Compaction](f)[1]; end.Trigger != "overflow" || end.TokensAfter > window {
		t.Errorf("got %+v", end)
	}
}

func TestOverflowThatCannotBeMendedNamesWhatIsTooLarge(t *testing.T) {
	overflow := fails(llm.Error{Kind: llm.FailOverflow})
	f := setUp(t, overflow)
	f.Tools[0].Description = strings.Repeat("long ", 10_000)
	f.contains(f.prompt(event.StopError).Error.Message, "the tool definitions take about 125")

	f = setUp(t, overflow)
	f.contains(f.run(t.Context(), Prompt(strings.Repeat("long ", 10_000)), event.StopError).Error.Message, "the prompt takes about 12500 tokens")

	f = setUp(t, calls("echo a"), overflow, overflow, overflow)
	if code := f.prompt(event.StopError).Error.Code; code != "context_overflow" {
		t.Errorf("got %s", code)
	}
}

func TestAnOversizedPromptDoesNotEndTheSession(t *testing.T) {
	overflow := fails(llm.Error{Kind: llm.FailOverflow})
	f := setUp(t, overflow)
	f.run(t.Context(), Prompt(strings.Repeat("long ", 200_000)), event.StopError)

	f.replies, f.requests, f.events = []reply{says("a long prompt"), says("hello")}, nil, nil
	if f.prompt(event.StopEndTurn); compact.Tokens(f.requests[1].Messages) > f.Model.Window/2 {
		t.Error("the old prompt was sent whole")
	}
}
