package llm

import (
	"context"
	"encoding/json"
)

// Provider is one model behind one endpoint. It serves one conversation at a time.
type Provider interface {
	// Stream makes one attempt at req and calls onDelta, on the caller's goroutine, as text arrives.
	// It succeeds only if the provider said that the reply was finished. Otherwise it returns what
	// had arrived, if anything, with an [*Error] or the context's cause.
	Stream(ctx context.Context, req *Request, onDelta func(Delta)) (*Reply, error)
}

// Request is everything that a model sees.
type Request struct {
	System   string
	Tools    []Tool
	Messages []*Message
	// CacheKey groups requests that share a prefix. It is empty for a one-off request.
	CacheKey string
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// Grammar, in Lark, describes a tool whose one argument is the string "input". A provider that
	// can offers it as a free-form tool; its calls still arrive as {"input": text}.
	Grammar string `json:"grammar,omitempty"`
}

// Delta is a piece of a reply in progress.
type Delta struct {
	Kind Kind // KindText or KindThinking
	Text string
}

// Reply is a model's answer to a [Request].
type Reply struct {
	Message *Message
	Stop    Stop
	Usage   Usage
}

// Stop says why a reply ended.
type Stop string

// The reasons for a reply to end.
const (
	StopEndTurn   Stop = "end_turn"
	StopToolUse   Stop = "tool_use"
	StopMaxTokens Stop = "max_tokens"
	StopRefusal   Stop = "refusal"
	StopPause     Stop = "pause" // the provider wants the history sent again, with this reply, to go on
)

// Usage counts tokens. Input excludes both kinds of cached token, and Output includes reasoning.
type Usage struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cacheRead,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
	Output     int `json:"output"`
}

// Prompt returns the number of tokens that the model read, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// Price is what a model costs, in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Output     float64 `json:"output"`
}

// Cost returns the price of u in US dollars.
func (p Price) Cost(u Usage) float64 {
	return (p.Input*float64(u.Input) + p.CacheRead*float64(u.CacheRead) +
		p.CacheWrite*float64(u.CacheWrite) + p.Output*float64(u.Output)) / 1e6
}
