package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/tool"
)

const maxParallel = 8

// step is a call on its way through the executor.
type step struct {
	index  int
	call   *llm.Call
	writes []string
	done   chan outcome
}

// execute answers every call, in order, whatever goes wrong. Read-only calls run together; any
// other call waits for those before it, and runs alone.
func (r *run) execute(ctx context.Context, calls []*llm.Call, stop llm.Stop) ([]llm.Result, error) {
	var (
		results []llm.Result
		running []step
		failed  error // the journal's
	)
	collect := func() {
		for _, s := range running {
			result, err := r.collect(s)
			results, failed = append(results, result), cmp.Or(failed, err)
		}
		running = nil
	}
	for i, call := range calls {
		s := step{index: i, call: call, done: make(chan outcome, 1)}
		prepared, err := r.prepare(call, stop)
		alone := err == nil && !prepared.ReadOnly()
		if alone || len(running) == maxParallel {
			collect()
		}
		r.emit(&event.ToolCall{Turn: r.turns, ID: call.ID, Name: call.Name, Input: call.Input})
		if err == nil {
			err = r.permit(prepared)
		}
		if err == nil && alone && failed == nil && ctx.Err() == nil {
			// Sync before the tool starts: after a crash, a call with no result must mean "may have run".
			failed = errors.Join(r.Session.Append(session.Record{Intent: &session.Intent{Call: i}}), r.Session.Sync())
		}
		if cause := cmp.Or(failed, context.Cause(ctx)); err == nil && cause != nil {
			err = fmt.Errorf("not run: %w", cause)
		}
		if err != nil {
			s.done <- outcome{Result: tool.Result{Text: err.Error(), IsError: true}}
		} else {
			s.writes = prepared.Writes
			go perform(ctx, prepared, r.env(prepared), r.Limits.ToolTimeout, s.done)
		}
		if running = append(running, s); alone {
			collect()
		}
	}
	collect()
	return results, failed
}

// prepare finds out what a call would do. An error is written for the model to act on.
func (r *run) prepare(call *llm.Call, stop llm.Stop) (*tool.Call, error) {
	i := slices.IndexFunc(r.Tools, func(t tool.Tool) bool { return t.Name == call.Name })
	switch {
	case stop == llm.StopRefusal:
		return nil, errors.New("not run: the reply ended in a refusal")
	case call.Broken:
		return nil, errors.New("not run: the arguments were cut off or are not a JSON object. If they were long, " +
			"work in smaller pieces: write the first part of a file, then add the rest with edits")
	case i < 0:
		return nil, fmt.Errorf("there is no tool %.80q; the tools are: %s", call.Name, cmp.Or(strings.Join(tool.Names(r.Tools), ", "), "none"))
	}
	prepared, err := r.Tools[i].Prepare(call.Input)
	if err == nil {
		prepared.Tool = call.Name
	}
	return prepared, err
}

// permit is the one door: nothing else asks the policy.
func (r *run) permit(call *tool.Call) error {
	if d := r.Policy.Decide(call.Action); d.Verdict != policy.Allow {
		return fmt.Errorf("%s was refused: %s; %s", call.Tool, d.Reason, d.Remedy)
	}
	return nil
}

// env is what a permitted call may use.
func (r *run) env(call *tool.Call) tool.Env {
	seen := map[string]string{} // a copy, because the call runs on another goroutine
	for _, path := range slices.Concat(call.Reads, call.Writes) {
		seen[path] = r.Session.Seen[path]
	}
	return tool.Env{
		Readable: func(string) bool { return true },
		Seen:     func(path string) string { return seen[path] },
		Launcher: r.Launcher,
	}
}

// collect waits for a step, then journals and announces its result.
func (r *run) collect(s step) (llm.Result, error) {
	out := <-s.done
	record := session.Result{
		Call: s.index,
		Result: llm.Result{
			CallID: s.call.ID, Name: s.call.Name, Images: out.Images, IsError: out.IsError,
			Text: r.Spill.Clip(out.Text, tool.MaxResultBytes),
		},
		Ms: out.took.Milliseconds(), Seen: out.Seen, Todos: out.Todos, Command: out.Command,
	}
	if strings.TrimSpace(record.Text) == "" {
		record.Text = "(no output)"
	}
	if !out.IsError {
		record.Wrote = s.writes
	}
	// The journal comes first: what a reader of events has seen must survive a kill.
	err := r.Session.Append(session.Record{Result: &record})
	r.emit(&event.ToolResult{Turn: r.turns, ID: s.call.ID, Name: s.call.Name, IsError: out.IsError, DurationMs: record.Ms, Output: record.Text})
	if out.Todos != nil {
		r.emit(event.NewTodo(out.Todos))
	}
	return record.Result, err
}
