package run

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/spill"
	"github.com/belay/belay/internal/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// reply is one scripted answer to a request.
type reply func(*llm.Request) (*llm.Reply, error)

type fixture struct {
	*testing.T
	Config
	replies  []reply
	requests []*llm.Request
	events   []event.Event
}

func setUp(t *testing.T, replies ...reply) *fixture {
	s, err := session.Store{}.Open(session.Choice{NoSave: true})
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, replies: replies}
	f.Config = Config{
		Session: s, System: "system", Model: Model{Client: f, Window: 100_000}, Policy: newPolicy(t, policy.Spec{Profile: policy.Unrestricted}), Shell: noShell{},
		CompactAt: 0.85,
		Processes: &proc.Table{}, Spill: spill.Store{Root: t.TempDir(), Session: "s"},
		Retry: Retry{Max: 3, BaseDelay: time.Second, MaxWait: time.Minute},
		Emit:  func(e event.Event) { f.events = append(f.events, e) },
	}
	f.addTool("echo", policy.Safe, func(_ context.Context, arg string) (tool.Result, error) { return tool.Result{Text: arg}, nil })
	return f
}

func newPolicy(t *testing.T, spec policy.Spec) *policy.Policy {
	spec.Workspace, spec.UserHome, spec.BelayHome = "/work", "/home/user", "/home/user/.belay"
	spec.Resolve, spec.ReadDir = filepath.Clean, func(string) ([]fs.DirEntry, error) { return nil, fs.ErrNotExist }
	p, err := policy.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// noShell serves tools that start no command.
type noShell struct{}

func (noShell) Status() event.Sandbox                  { return event.Sandbox{} }
func (noShell) Command(policy.Widening) Command        { return nil }
func (noShell) CallersCommand(policy.Widening) Command { return nil }
func (noShell) CanReadOnly() bool                      { return false }
func (noShell) ReadOnlyCommand() Command               { return nil }
func (noShell) Reset() []sandbox.Block                 { return nil }

func (f *fixture) Stream(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Reply, error) {
	if len(f.requests) == len(f.replies) {
		f.Fatalf("request %d was not expected", len(f.requests)+1)
	}
	f.requests = append(f.requests, req)
	return f.replies[len(f.requests)-1](req)
}

func (f *fixture) addTool(name string, risk policy.Risk, run func(ctx context.Context, arg string) (tool.Result, error)) {
	type args struct {
		Arg string `json:"arg"`
	}
	f.Tools = append(f.Tools, tool.New(name, "", func(a args) (*tool.Call, error) {
		return &tool.Call{
			Action: policy.Action{Risk: risk},
			Run:    func(ctx context.Context, _ tool.Env) (tool.Result, error) { return run(ctx, a.Arg) },
		}, nil
	}))
}

// run also checks what must hold on every path.
func (f *fixture) run(ctx context.Context, inbox *Inbox, want event.StopReason) *event.Result {
	f.Helper()
	result := Run(ctx, f.Config, inbox)
	if result.StopReason != want || len(f.requests) != len(f.replies) {
		f.Fatalf("stopped with %s (%v) after %d requests, want %s after %d", result.StopReason, result.Error, len(f.requests), want, len(f.replies))
	}
	if f.events[0].Head().Type != "system" || f.events[len(f.events)-1] != result || len(all[*event.Result](f)) != 1 {
		f.Error("the events do not run from system to one result")
	}
	if calls, results := all[*event.ToolCall](f), all[*event.ToolResult](f); len(calls) != len(results) {
		f.Errorf("%d calls got %d results", len(calls), len(results))
	}
	return result
}

func (f *fixture) prompt(want event.StopReason) *event.Result {
	f.Helper()
	return f.run(f.Context(), Prompt("go"), want)
}

func (f *fixture) outputs() (outputs []string) {
	for _, r := range all[*event.ToolResult](f) {
		outputs = append(outputs, r.Output)
	}
	return outputs
}

func (f *fixture) contains(got string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			f.Errorf("%q is not in %.2000q", part, got)
		}
	}
}

func all[E event.Event](f *fixture) (found []E) {
	for _, e := range f.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func says(text string) reply {
	return func(*llm.Request) (*llm.Reply, error) {
		return &llm.Reply{Message: &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindText, Text: text}}}, Stop: llm.StopEndTurn}, nil
	}
}

// calls makes each "tool arg" call, after some thinking. An arg of "…" is cut off.
func calls(specs ...string) reply {
	return func(*llm.Request) (*llm.Reply, error) {
		m := &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindThinking, Opaque: json.RawMessage(`"signed"`)}}}
		for i, spec := range specs {
			name, arg, _ := strings.Cut(spec, " ")
			input, _ := json.Marshal(map[string]string{"arg": arg})
			m.Parts = append(m.Parts, llm.Part{Kind: llm.KindCall, Call: &llm.Call{ID: fmt.Sprint(i), Name: name, Input: input, Broken: arg == "…"}})
		}
		return &llm.Reply{Message: m, Stop: llm.StopToolUse}, nil
	}
}

func fails(err llm.Error) reply {
	return func(*llm.Request) (*llm.Reply, error) { return nil, &err }
}

func times(n int, replies ...reply) []reply { return slices.Repeat(replies, n) }
