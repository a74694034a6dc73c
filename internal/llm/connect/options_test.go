package connect_test

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/llm/connect"
	"github.com/belay/belay/internal/llm/llmtest"
)

func TestBaseURLsFindTheEndpoint(t *testing.T) {
	for _, test := range []struct{ provider, base, want string }{
		{"anthropic", "", "/v1/messages"},
		{"anthropic", "/v1/", "/v1/messages"},
		{"anthropic", "/v1/team/anthropic", "/v1/team/anthropic/v1/messages"},
		{"openai", "/", "/v1/responses"},
		{"openai", "/openai/v1?api-version=preview", "/openai/v1/responses?api-version=preview"},
		{"openai", "/unversioned/responses", "/unversioned/responses"},
		{"groq", "/openai", "/openai/v1/chat/completions"},
		{"groq", "/v1beta/openai/", "/v1beta/openai/chat/completions"},
		{"groq", "/api/paas/v4", "/api/paas/v4/chat/completions"},
		{"google m", "", "/v1beta/models/m:streamGenerateContent?alt=sse"},
		{"google models/m", "/v1beta/", "/v1beta/models/m:streamGenerateContent?alt=sse"},
	} {
		s := mock(t, llmtest.Step{Text: "Hi."})
		turn(t, open(t, test.provider, s.URL+test.base), newRequest(), "")
		if got := lastRequest(s).Path; got != test.want {
			t.Errorf("%s at %q: got %s, want %s", test.provider, test.base, got, test.want)
		}
	}
}

func TestKeyTravelsInTheProvidersHeader(t *testing.T) {
	headers := map[string]string{"anthropic": "X-Api-Key", "openai": "Authorization", "openai-compatible": "Authorization", "google": "X-Goog-Api-Key"}
	eachProvider(t, func(t *testing.T, provider string) {
		for key, want := range map[string]string{dummyKey + "\n": dummyKey, "": ""} {
			s := mock(t, llmtest.Step{Text: "Hi."})
			turn(t, open(t, provider, s.URL, func(o *connect.Options) { o.Key, o.UserAgent = key, "belay/1" }), newRequest(), "")
			header := lastRequest(s).Header
			if strings.TrimPrefix(header.Get(headers[provider]), "Bearer ") != want || header.Get("User-Agent") != "belay/1" {
				t.Errorf("sent %v", header)
			}
		}
	})
}

func TestSettingsBecomeWhatTheModelAccepts(t *testing.T) {
	for _, test := range []struct {
		model, thinking string
		maxTokens       int
		want, never     string
	}{
		{"anthropic claude-sonnet-5-6", "", 0, `"thinking":{"display":"summarized","type":"adaptive"}`, "effort"},
		{"anthropic claude-opus-5-5", "off", 0, `"effort":"low"`, "disabled"},
		{"anthropic claude-opus-9", "minimal", 0, `"effort":"low"`, "budget"},
		{"anthropic claude-opus-4-8", "off", 0, `"type":"disabled"`, "effort"},
		{"anthropic claude-opus-4-6", "xhigh", 0, `"effort":"high"`, "budget"},
		{"anthropic claude-opus-4-6", "", 0, `"max_tokens":64000`, "thinking"},
		{"anthropic claude-haiku-4-5", "high", 0, `"budget_tokens":16384`, "effort"},
		{"anthropic claude-sonnet-4-20250514", "max", 4000, `"budget_tokens":3000`, "effort"},
		{"anthropic claude-haiku-4-5", "low", 1000, `"max_tokens":1000`, "thinking"},
		{"anthropic other", "", 0, `"max_tokens":8192`, "thinking"},
		{"openai gpt-6.1-sol", "", 0, `"reasoning":{"summary":"auto"}`, "max_output_tokens"},
		{"openai gpt-6.1-sol", "off", 0, `"effort":"low"`, "none"},
		{"openai gpt-6-sol", "off", 0, `"reasoning":{"effort":"none"}`, "summary"},
		{"openai gpt-6-sol", "minimal", 0, `"effort":"low"`, "none"},
		{"openai gpt-4.1", "high", 1, `"max_output_tokens":16`, "reasoning"},
		{"google gemini-3.8-flash", "max", 99, `"maxOutputTokens":99,"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"high"}`, "Budget"},
		{"google gemini-3.6-flash", "off", 0, `"thinkingLevel":"minimal"`, "Budget"},
		{"google gemini-2.5-pro", "off", 0, `"thinkingBudget":128`, "Level"},
		{"google gemini-2.5-flash", "off", 0, `"thinkingBudget":0`, "Level"},
		{"openrouter", "max", 0, `"reasoning":{"effort":"high"}`, "reasoning_effort"},
		{"openrouter", "", 0, `"cache_control":{"type":"ephemeral"}`, "reasoning"},
		{"deepseek", "off", 0, `"thinking":{"type":"disabled"}`, "reasoning_effort"},
		{"deepseek", "max", 0, `"reasoning_effort":"max"`, "disabled"},
		{"llamacpp", "off", 0, `"enable_thinking":false`, "reasoning_effort"},
		{"ollama qwen3", "xhigh", 0, `"reasoning_effort":"high"`, "max_tokens"},
		{"ollama qwen3", "", 50, `"max_tokens":50`, "reasoning"},
		{"openai-compatible gpt-5.4", "", 50, `"max_completion_tokens":50`, "max_tokens"},
	} {
		s := mock(t, llmtest.Step{Text: "Hi."})
		p := open(t, test.model, s.URL, func(o *connect.Options) { o.Thinking, o.MaxTokens = test.thinking, test.maxTokens })
		turn(t, p, newRequest(), "")
		if body := string(lastRequest(s).Body); !strings.Contains(body, test.want) || strings.Contains(body, test.never) {
			t.Errorf("%+v: sent %s", test, body)
		}
	}
}

func TestBadOptionsNameTheWayOut(t *testing.T) {
	for want, spoil := range map[string]func(*connect.Options){
		"--model":       func(o *connect.Options) { o.Model.ID = "" },
		"--base-url":    func(o *connect.Options) { o.BaseURL = "" },
		"http://":       func(o *connect.Options) { o.BaseURL = "model.invalid:8080" },
		"xhigh":         func(o *connect.Options) { o.Thinking = "hard" },
		"line break":    func(o *connect.Options) { o.Key = "one\ntwo" },
		"network":       func(o *connect.Options) { o.Provider.Wire = catalog.WireScript },
		"SSL_CERT_FILE": func(o *connect.Options) { o.BaseURL = "https://model.invalid" },
	} {
		t.Setenv("SSL_CERT_FILE", t.TempDir())
		o := connect.Options{Provider: catalog.Provider{Wire: catalog.WireChat}, Model: catalog.Model{ID: "m"}, BaseURL: "http://model.invalid"}
		spoil(&o)
		if _, err := connect.New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %s", err, want)
		}
	}
}
