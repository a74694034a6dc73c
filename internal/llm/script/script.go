// Package script is a provider that plays back a list of replies, for demos and for testing wrappers.
package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/sys/userfile"
)

const (
	version = 1
	// maxFileBytes limits the file of --script.
	maxFileBytes = 16 << 20
)

// Step is one reply.
type Step struct {
	Text      string   `json:"text"`
	Thinking  string   `json:"thinking"`
	ToolCalls []Call   `json:"tool_calls"`
	Usage     [2]int   `json:"usage"`    // input and output tokens
	Stop      llm.Stop `json:"stop"`     // max_tokens or refusal
	DelayMs   int      `json:"delay_ms"` // before the reply
	Error     string   `json:"error"`    // fails the request instead
}

// Call is a tool call in a [Step].
type Call struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// Provider answers each request with the next step.
type Provider struct {
	steps []Step
	next  atomic.Int64
}

// New returns a provider that plays steps.
func New(steps ...Step) *Provider { return &Provider{steps: steps} }

// Load reads a script: a JSON list of steps, or {"version": 1, "steps": [...]}.
func Load(path string) (*Provider, error) {
	src, err := userfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	value, err := userfile.ParseJSON(path, src)
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int    `json:"version"`
		Steps   []Step `json:"steps"`
	}
	var target any = &file
	if value.Value.Kind() == '[' {
		target = &file.Steps
	}
	if err := userfile.UnmarshalJSON(path, src, target); err != nil {
		return nil, err
	}
	if file.Version > version {
		return nil, fmt.Errorf("%s has version %d, and this Belay reads version %d; upgrade it", path, file.Version, version)
	}
	for i, step := range file.Steps {
		if err := step.check(); err != nil {
			return nil, fmt.Errorf("%s: step %d: %w", path, i+1, err)
		}
	}
	return New(file.Steps...), nil
}

func (s Step) check() error {
	if s.Stop != "" && s.Stop != llm.StopMaxTokens && s.Stop != llm.StopRefusal {
		return fmt.Errorf("stop is %q; use max_tokens or refusal, or leave it out", s.Stop)
	}
	for i, call := range s.ToolCalls {
		if call.Name == "" || len(call.Input) > 0 && call.Input[0] != '{' {
			return fmt.Errorf(`tool call %d needs a "name", and an object as its "input"`, i+1)
		}
	}
	return nil
}

// Stream implements [llm.Provider].
func (p *Provider) Stream(ctx context.Context, req *llm.Request, onDelta func(llm.Delta)) (*llm.Reply, error) {
	if req.CacheKey == "" {
		return nil, &llm.Error{Kind: llm.FailRequest, Message: "a script answers only the turns of a conversation"}
	}
	n := int(p.next.Add(1))
	if n > len(p.steps) {
		return nil, &llm.Error{Kind: llm.FailRequest, Message: fmt.Sprintf("the script has no step %d; add one", len(p.steps)+1)}
	}
	step := p.steps[n-1]
	if !sleep.For(ctx, time.Duration(step.DelayMs)*time.Millisecond) {
		return nil, context.Cause(ctx)
	}
	if step.Error != "" {
		return nil, &llm.Error{Kind: llm.FailServer, Message: step.Error}
	}

	message, stop := &llm.Message{Role: llm.RoleAssistant, Origin: llm.Origin{Provider: "script"}}, llm.StopEndTurn
	for _, part := range []llm.Part{{Kind: llm.KindThinking, Text: step.Thinking}, {Kind: llm.KindText, Text: step.Text}} {
		if part.Text == "" {
			continue
		}
		message.Parts = append(message.Parts, part)
		for word := range strings.SplitAfterSeq(part.Text, " ") {
			onDelta(llm.Delta{Kind: part.Kind, Text: word})
		}
	}
	for i, call := range step.ToolCalls {
		var input bytes.Buffer
		if json.Compact(&input, call.Input) != nil {
			input.WriteString("{}")
		}
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", n, i+1))
		message.Parts = append(message.Parts, llm.Part{Kind: llm.KindCall, Call: &llm.Call{ID: id, Name: call.Name, Input: input.Bytes()}})
		stop = llm.StopToolUse
	}
	return &llm.Reply{Message: message, Stop: cmp.Or(step.Stop, stop), Usage: llm.Usage{Input: step.Usage[0], Output: step.Usage[1]}}, nil
}

// Exhausted reports whether every step has been played.
func (p *Provider) Exhausted() bool { return int(p.next.Load()) >= len(p.steps) }
