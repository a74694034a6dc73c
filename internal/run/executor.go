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
	index int
	call  *llm.Call
	done  chan outcome

	// These are set once the call is allowed.
	action  policy.Action
	command Command
	outside bool
}

// execute answers every call, in order, whatever goes wrong. Read-only calls run together; any
// other call waits for those before it, and runs alone.
func (r *run) execute(ctx context.Context, calls []*llm.Call, stop llm.Stop) ([]llm.Result, error) {
	var (
		results []llm.Result
		running []*step
		denials = len(r.evidence.Blockers)
	)
	collect := func() {
		for _, s := range running {
			results = append(results, r.collect(s))
		}
		running = nil
	}
	for i, call := range calls {
		s := &step{index: i, call: call, done: make(chan outcome, 1)}
		prepared, err := r.prepare(call, stop)
		alone := err == nil && !prepared.ReadOnly()
		if alone || len(running) == maxParallel {
			collect()
		}
		r.emit(&event.ToolCall{Turn: r.turns, ID: call.ID, Name: call.Name, Input: call.Input})
		if err == nil {
			err = r.start(ctx, s, prepared)
		}
		if err != nil {
			s.done <- outcome{Result: tool.Result{Text: err.Error(), IsError: true}}
		}
		if running = append(running, s); alone {
			collect()
		}
	}
	collect()
	if err := r.halted(); err != nil {
		return results, err
	}
	return results, r.guide(denials)
}

// halted returns why no further call may start, or nil.
func (r *run) halted() error { return cmp.Or(r.unjournalled, r.checkDenials()) }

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

// start sets a call going, or says why it may not.
func (r *run) start(ctx context.Context, s *step, call *tool.Call) error {
	notRun := func() error {
		if cause := cmp.Or(r.halted(), context.Cause(ctx)); cause != nil {
			return fmt.Errorf("not run: %w", cause)
		}
		return nil
	}
	if err := notRun(); err != nil {
		return err
	}
	widening, err := r.permit(ctx, call.Action, s.call.Input)
	if err != nil {
		return err
	}
	if !call.ReadOnly() {
		// Sync before the tool starts: after a crash, a call with no result must mean "may have run".
		r.unjournalled = errors.Join(r.snapshotBefore(ctx), r.Session.Append(session.Record{Intent: &session.Intent{Call: s.index}}), r.Session.Sync())
		if err := notRun(); err != nil {
			return err
		}
	}
	s.action, s.outside = call.Action, widening.Outside
	if s.outside {
		r.forgive(policy.RunsAlone)
	}
	if call.Command != "" {
		s.command = r.Shell.Command(widening)
	}
	seen := map[string]string{} // a copy, because the call runs on another goroutine
	for _, path := range slices.Concat(call.Reads, call.Writes) {
		seen[path] = r.Session.Seen[path]
	}
	env := tool.Env{Readable: r.Policy.Readable, Seen: func(path string) string { return seen[path] }, Launcher: s.command}
	go perform(ctx, call, env, r.Limits.ToolTimeout, s.done)
	return nil
}

// collect waits for a step, then journals and announces its result.
func (r *run) collect(s *step) llm.Result {
	out := <-s.done
	if s.command != nil {
		out.Text += r.noteBlocks(s.action, s.command.Blocks(out.IsError, out.Text))
	}
	if out.Command != nil {
		out.Command.Outside = s.outside
	}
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
		record.Wrote = s.action.Writes
	}
	// The journal comes first: what a reader of events has seen must survive a kill.
	r.unjournalled = cmp.Or(r.unjournalled, r.Session.Append(session.Record{Result: &record}))
	r.emit(&event.ToolResult{Turn: r.turns, ID: s.call.ID, Name: s.call.Name, IsError: out.IsError, DurationMs: record.Ms, Output: record.Text})
	if out.Command != nil {
		r.evidence.Commands = append(r.evidence.Commands, *out.Command)
	}
	if out.Todos != nil {
		r.emit(event.NewTodo(out.Todos))
	}
	return record.Result
}
