package llmtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm/llmtest"
)

func post(t *testing.T, s *llmtest.Server, path, body string) int {
	t.Helper()
	resp, err := http.Post(s.URL+path, "application/json", strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}

func TestRefusesWhatRealProvidersRefuse(t *testing.T) {
	const (
		hi     = `{"role":"user","content":"hi"}`
		use    = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
		result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`
		called = `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`
		gHi    = `{"role":"user","parts":[{"text":"hi"}]}`
		gReply = `{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}`
	)
	type request struct{ path, body string }
	list := func(path, head string) func(...string) request {
		return func(items ...string) request { return request{path, head + strings.Join(items, ",") + "]}"} }
	}
	anthropic := list("/v1/messages", `{"model":"m","max_tokens":9,"messages":[`)
	responses := list("/v1/responses", `{"model":"m","input":[`)
	chat := list("/v1/chat/completions", `{"model":"deepseek","messages":[`)
	gemini := list("/v1beta/models/m:streamGenerateContent", `{"contents":[`)
	chatCall := func(fields, function string) string {
		return `{"role":"assistant",` + fields + `"tool_calls":[{"id":"a","function":` + function + `}]},{"role":"tool","tool_call_id":"a","content":"x"}`
	}
	tests := []struct {
		request
		want string
	}{
		{anthropic(hi, use), "no result directly after"},
		{anthropic(hi, use, hi, result), "no result directly after"},
		{anthropic(hi, result), "no call directly before"},
		{anthropic(hi, use, result, use, result), "repeated"},
		{anthropic(`{"role":"user","content":[{"type":"text","text":"\n"}]}`), "blank"},
		{anthropic(hi, `{"role":"assistant","content":[]}`, hi), "empty"},
		{anthropic(hi, `{"role":"assistant","content":[{"type":"thinking","thinking":"x"},{"type":"text","text":"y"}]}`, hi), "signature"},
		{anthropic(`{"role":"user","content":"` + "\xff" + `"}`), "UTF-8"},
		{request{"/v1/messages", `{"model":"m","max_tokens":9,"tools":[{"name":"a.b"}],"messages":[` + hi + `]}`}, `"a.b"`},
		{responses(hi, called), "no result directly after"},
		{responses(hi, called, `{"type":"custom_tool_call_output","call_id":"a","output":"x"}`), "cannot answer"},
		{responses(hi, `{"type":"reasoning","id":"rs","encrypted_content":"x"}`, called), "encrypted content"},
		{chat(hi, chatCall(`"reasoning_content":"",`, `{"name":"f","arguments":"{\"a"}`)), "not a JSON object"},
		{chat(hi, chatCall(`"reasoning_content":"",`, `{"name":"f g","arguments":"{}"}`)), "invalid name"},
		{chat(hi, chatCall("", `{"name":"f","arguments":"{}"}`)), "reasoning_content"},
		{gemini(gHi, `{"role":"model","parts":[{"functionCall":{"name":"f","args":{}}}]}`, gReply), "missing a thought_signature"},
		{gemini(gHi, `{"role":"model","parts":[{"text":"x","thoughtSignature":"other"}]}`, gHi), "corrupted"},
	}
	for _, test := range tests {
		t.Run(test.want, func(t *testing.T) {
			s := llmtest.Start()
			defer s.Close()
			status := post(t, s, test.path, test.body)
			if got := s.Rejections(); status != http.StatusBadRequest || len(got) != 1 || !strings.Contains(got[0], test.want) {
				t.Errorf("got status %d and rejections %q", status, got)
			}
		})
	}
}

func TestReportsBrokenPrefixesAndTheEndOfTheScript(t *testing.T) {
	s := llmtest.Start(llmtest.Step{Text: "one"})
	defer s.Close()
	s.Append(llmtest.Step{Text: "two"})
	for _, body := range []string{
		`"tools":[{"name":"f"}],"input":[{"role":"user","content":"a"}]`,
		`"input":[{"role":"user","content":"unrelated"}]`,
		`"tools":[{"name":"f"}],"input":[{"role":"user","content":"a"},{"role":"user","content":"b"}]`,
		`"tools":[{"name":"f"}],"input":[{"role":"user","content":"a"},{"role":"user", "content":"b"}]`,
	} {
		post(t, s, "/responses", `{"model":"m",`+body+`}`)
	}
	got := append(s.PrefixBreaks(), s.Rejections()...)
	if want := []string{"request 4: item 2 of the history changed", "request 4: the script has no more steps"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitEndsWithTheRequestOrTheContext(t *testing.T) {
	s := llmtest.Start()
	defer s.Close()
	status := make(chan int)
	go func() { status <- post(t, s, "/responses", `{"model":"m","input":[{"role":"user","content":"hi"}]}`) }()
	if r, err := s.Wait(t.Context(), 1); err != nil || r.Messages[0].Text != "hi" {
		t.Errorf("got %+v, %v", r, err)
	}
	<-status
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Wait(ctx, 2); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSkipChecksKeepsNoBodies(t *testing.T) {
	s := llmtest.Start(llmtest.Step{Thinking: "hm", Text: "ok"})
	defer s.Close()
	s.SkipChecks()
	status := post(t, s, "/v1/messages", "unread")
	if r := s.Requests()[0]; status != http.StatusOK || r.Body != nil || r.Size != len("unread") {
		t.Errorf("got status %d for %+v", status, r)
	}
}

func TestScriptGivesInputAsObjectOrString(t *testing.T) {
	var step llmtest.Step
	err := json.Unmarshal([]byte(`{"calls":[{"name":"a","input":{"x":1}},{"name":"b","input":"{\"x"},{"name":"c"}]}`), &step)
	want := []llmtest.Call{{Name: "a", Input: `{"x":1}`}, {Name: "b", Input: `{"x`}, {Name: "c"}}
	if err != nil || !reflect.DeepEqual(step.Calls, want) {
		t.Errorf("got %+v, %v", step.Calls, err)
	}
}
