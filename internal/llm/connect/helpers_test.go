package connect_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/llm/connect"
)

const dummyKey = "dummy-key-for-tests"

// providers returns one provider for each wire format.
func providers() []string { return []string{"anthropic", "openai", "openai-compatible", "google"} }

func eachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range providers() {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

// open connects to url, which the test owns. The provider may be followed by a space and a model.
func open(t testing.TB, provider, url string, changes ...func(*connect.Options)) llm.Provider {
	t.Helper()
	provider, model, _ := strings.Cut(provider, " ")
	o := connect.Options{BaseURL: url, Key: dummyKey}
	o.Provider, _ = catalog.FindProvider(provider)
	o.Model, _ = catalog.Lookup(provider, cmp.Or(model, o.Provider.DefaultModel, "some-model"))
	for _, change := range changes {
		change(&o)
	}
	p, err := connect.New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.(io.Closer).Close() })
	return p
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newRequest starts a conversation that offers one tool.
func newRequest() *llm.Request {
	return &llm.Request{
		System:   "Be brief.",
		Tools:    []llm.Tool{{Name: "read", Description: "Reads a file.", Schema: json.RawMessage(`{"type": "object"}`)}},
		Messages: []*llm.Message{llm.UserText("Hello.")},
		CacheKey: "session",
	}
}

// turn gets a reply, and adds it to req with output as the result of each of its calls.
func turn(t testing.TB, p llm.Provider, req *llm.Request, output string) *llm.Reply {
	t.Helper()
	reply, err := p.Stream(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	answer(req, reply.Message, output)
	return reply
}

func answer(req *llm.Request, m *llm.Message, output string) {
	req.Messages = append(req.Messages, m)
	results := &llm.Message{Role: llm.RoleTool}
	for _, call := range m.Calls() {
		result := &llm.Result{CallID: call.ID, Name: call.Name, Text: output}
		results.Parts = append(results.Parts, llm.Part{Kind: llm.KindResult, Result: result})
	}
	if results.Parts != nil {
		req.Messages = append(req.Messages, results)
	}
}

// reload replaces req's messages with what another process would read from the journal.
func reload(t testing.TB, req *llm.Request) {
	t.Helper()
	var journal bytes.Buffer
	enc := json.NewEncoder(&journal)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(req.Messages); err != nil {
		t.Fatal(err)
	}
	req.Messages = nil
	if err := json.Unmarshal(journal.Bytes(), &req.Messages); err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t testing.TB, err error, kind llm.Failure, retryable bool) *llm.Error {
	t.Helper()
	e, ok := errors.AsType[*llm.Error](err)
	if !ok || e.Kind != kind || e.Retryable != retryable {
		t.Fatalf("got %#v, want kind %s and retryable %t", err, kind, retryable)
	}
	return e
}
