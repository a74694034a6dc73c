// Package llm is the vocabulary that Belay shares with every model provider: messages, requests,
// replies and failures. Its subpackages speak the wire formats.
package llm

import (
	"encoding/json"
	"slices"
	"strings"
)

// Role says who wrote a message.
type Role string

// A tool message directly follows the assistant message that made the calls, and holds one result
// for each of them, in the same order.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation. Its JSON form is part of the session format.
//
// A message never changes once it is in a history: providers recognise it by its address, and so
// encode it only once.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Origin names the model that wrote an assistant message. Thinking and opaque fields go back
	// to that model only.
	Origin Origin `json:"origin,omitzero"`
}

// Origin identifies a model at a provider.
type Origin struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// Kind says which fields of a [Part] are set.
type Kind string

// The kinds of part.
const (
	KindText     Kind = "text"     // Text
	KindThinking Kind = "thinking" // Text, which is empty when the reasoning is hidden
	KindImage    Kind = "image"    // Image
	KindCall     Kind = "call"     // Call
	KindResult   Kind = "result"   // Result
	KindOpaque   Kind = "opaque"   // only Opaque: a block that the provider alone understands
)

// Part is one block of a message.
type Part struct {
	Kind   Kind    `json:"kind"`
	Text   string  `json:"text,omitempty"`
	Image  *Image  `json:"image,omitempty"`
	Call   *Call   `json:"call,omitempty"`
	Result *Result `json:"result,omitempty"`
	// Opaque holds what the provider wants back with this part, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Image is a PNG, JPEG, GIF or WebP picture.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Call is the model's request to run a tool.
type Call struct {
	// ID is never empty, and is unique within its message only.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is always a JSON object: "{}" when the arguments were empty or broken.
	Input json.RawMessage `json:"input"`
	// Broken marks a call whose arguments were cut off or were not a JSON object. It must be
	// answered and never run.
	Broken bool `json:"broken,omitempty"`
}

// Result answers a [Call].
type Result struct {
	CallID  string  `json:"callId"`
	Name    string  `json:"name"`
	Text    string  `json:"text"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"isError,omitempty"`
}

// UserText returns a user message that says text.
func UserText(text string) *Message {
	return &Message{Role: RoleUser, Parts: []Part{{Kind: KindText, Text: text}}}
}

// Text returns the message's visible text.
func (m *Message) Text() string { return m.join(KindText) }

// Thinking returns the message's readable reasoning.
func (m *Message) Thinking() string { return m.join(KindThinking) }

func (m *Message) join(kind Kind) string {
	var b strings.Builder
	for _, p := range m.Parts {
		if p.Kind == kind {
			b.WriteString(p.Text)
		}
	}
	return b.String()
}

// Calls returns the message's tool calls, in order.
func (m *Message) Calls() []*Call {
	var calls []*Call
	for _, p := range m.Parts {
		if p.Kind == KindCall {
			calls = append(calls, p.Call)
		}
	}
	return calls
}

// Portable returns m without the thinking and opaque fields that bind it to one model and one
// prefix. It returns m itself if there are none.
func (m *Message) Portable() *Message {
	parts, bound := make([]Part, 0, len(m.Parts)), false
	for _, p := range m.Parts {
		private := p.Kind == KindThinking || p.Kind == KindOpaque
		bound = bound || private || p.Opaque != nil
		if !private {
			p.Opaque = nil
			parts = append(parts, p)
		}
	}
	if !bound {
		return m
	}
	return &Message{Role: m.Role, Parts: parts, Origin: m.Origin}
}

// HasImages reports whether the message, or a result in it, holds an image.
func (m *Message) HasImages() bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool {
		return p.Kind == KindImage || p.Kind == KindResult && len(p.Result.Images) > 0
	})
}

// WithoutImages returns m with a note in place of its images, or m itself if it has none.
func (m *Message) WithoutImages() *Message {
	if !m.HasImages() {
		return m
	}
	const note = "[An image was left out here, because the provider refused it.]"
	parts := slices.Clone(m.Parts)
	for i, p := range parts {
		switch {
		case p.Kind == KindImage:
			parts[i] = Part{Kind: KindText, Text: note}
		case p.Kind == KindResult && len(p.Result.Images) > 0:
			result := *p.Result
			result.Text, result.Images = result.Text+"\n"+note, nil
			parts[i].Result = &result
		}
	}
	return &Message{Role: m.Role, Parts: parts, Origin: m.Origin}
}
