package connect_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/connect"
	"github.com/belay/belay/internal/llm/llmtest"
)

// mock starts a strict provider. The test fails if it refuses anything.
func mock(t *testing.T, steps ...llmtest.Step) *llmtest.Server {
	s := llmtest.Start(steps...)
	t.Cleanup(func() {
		s.Close()
		if refused := s.Rejections(); refused != nil {
			t.Errorf("the provider refused: %q", refused)
		}
	})
	return s
}

func lastRequest(s *llmtest.Server) llmtest.Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// working is a step that thinks, speaks and makes two calls, with the same ids every time.
func working() llmtest.Step {
	return llmtest.Step{Thinking: "Two files <first>.", Text: "Reading → both.", Calls: []llmtest.Call{
		{ID: "call_1", Name: "read", Input: `{ "path": "a.go" }`},
		{ID: "call_2", Name: "read", Input: `{"path":"b.go"}`},
	}}
}

func TestConversationExtendsItselfAcrossARestart(t *testing.T) {
	for _, provider := range append(providers(), "openrouter", "deepseek") {
		t.Run(provider, func(t *testing.T) {
			first := working()
			first.Usage = llm.Usage{Input: 11, CacheRead: 700, Output: 13}
			s := mock(t, first, working(), working(), llmtest.Step{Thinking: "Enough.", Text: "Done."}, llmtest.Step{Text: "Bye."})
			p, req := open(t, provider, s.URL), newRequest()

			streamed := map[llm.Kind]string{}
			reply, err := p.Stream(t.Context(), req, func(d llm.Delta) { streamed[d.Kind] += d.Text })
			if err != nil {
				t.Fatal(err)
			}
			m := reply.Message
			if reply.Stop != llm.StopToolUse || reply.Usage != first.Usage || m.Origin.Provider != provider ||
				m.Text() != first.Text || streamed[llm.KindText] != first.Text ||
				m.Thinking() != first.Thinking || streamed[llm.KindThinking] != first.Thinking {
				t.Fatalf("got %+v with %+v, from the deltas %q", reply, m, streamed)
			}
			answer(req, m, "stray \xff\xfe bytes, <&>, \u2028 and \\ufffd")
			turn(t, p, req, "second")
			req.Messages = append(req.Messages, llm.UserText("Steer."), llm.UserText("And again."))
			turn(t, p, req, "third")

			reload(t, req)
			p = open(t, provider, s.URL)
			if reply := turn(t, p, req, ""); reply.Stop != llm.StopEndTurn {
				t.Errorf("stopped with %s", reply.Stop)
			}
			req.Messages = append(req.Messages, llm.UserText("Thanks."))
			turn(t, p, req, "")

			if breaks := s.PrefixBreaks(); breaks != nil {
				t.Errorf("prefix breaks: %q", breaks)
			}
			sent := lastRequest(s)
			want := llmtest.Message{Role: llm.RoleAssistant, Text: first.Text, Thinking: first.Thinking, Calls: first.Calls}
			want.Calls[0].Input = `{"path":"a.go"}`
			if provider == "google" {
				want.Thinking = "" // Its thoughts are summaries; the signature is what goes back.
			}
			if sent.System != req.System || len(sent.Messages) != len(req.Messages)-1 || !reflect.DeepEqual(sent.Messages[1], want) {
				t.Errorf("sent %+v", sent.Messages)
			}
			if bytes.Contains(sent.Body, []byte("skip_thought")) || !bytes.Contains(sent.Body, []byte("stray \ufffd\ufffd bytes, <&>")) {
				t.Errorf("sent %s", sent.Body)
			}
		})
	}
}

func TestSwitchingBetweenAnyTwoModels(t *testing.T) {
	models := append(providers(), "openrouter", "deepseek", "anthropic claude-haiku-4-5", "openai gpt-6-luna", "google gemini-4-argon")
	for _, from := range models {
		for _, to := range models {
			t.Run(from+" to "+to, func(t *testing.T) {
				odd := working()
				if strings.HasPrefix(from, "google") {
					odd.Calls[0].ID = "functions.read:0|" + strings.Repeat("x", 80)
				}
				s, req := mock(t, odd, working(), working(), llmtest.Step{Text: "Done."}), newRequest()
				a, b := open(t, from, s.URL), open(t, to, s.URL)
				for _, p := range []llm.Provider{a, b, a, b} {
					turn(t, p, req, "contents")
				}
				sent := lastRequest(s).Messages
				if len(sent) != 7 || sent[1].Text != odd.Text || len(sent[6].Results) != 2 || from != to && sent[1].Thinking != "" {
					t.Errorf("sent %+v", sent)
				}
			})
		}
	}
}

func TestBlankContentNeverPoisonsTheHistory(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t,
			llmtest.Step{Thinking: "Hm.", Text: " \n", Calls: []llmtest.Call{{Name: "read"}}},
			llmtest.Step{Text: "\n"},
			llmtest.Step{Thinking: "Out of room.", Stop: llm.StopMaxTokens},
			llmtest.Step{},
			llmtest.Step{Text: "Done."})
		p, req := open(t, provider, s.URL), newRequest()
		req.System = " "
		for range 5 {
			req.Messages = append(req.Messages, llm.UserText(""))
			turn(t, p, req, "\n")
		}
		var roles []llm.Role
		for _, m := range lastRequest(s).Messages {
			roles = append(roles, m.Role)
		}
		if want := []llm.Role{"user", "user", "assistant", "tool", "user", "user", "user", "user"}; !reflect.DeepEqual(roles, want) {
			t.Errorf("sent %q, want %q", roles, want)
		}
	})
}

func TestBrokenCallsAreMarkedAndLeaveTheHistoryValid(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		for _, stop := range []llm.Stop{llm.StopMaxTokens, llm.StopToolUse} {
			s := mock(t, llmtest.Step{Stop: stop, Calls: []llmtest.Call{
				{ID: "same", Name: "no such.tool", Input: `{"half":"\ud83d"}`},
				{ID: "same", Name: "read", Input: `["a.go"]`},
				{Name: "read", Input: `{"path":"a.`},
			}}, llmtest.Step{Text: "Done."})
			p, req := open(t, provider, s.URL), newRequest()
			reply := turn(t, p, req, "refused")
			calls := reply.Message.Calls()
			if reply.Stop != stop || len(calls) != 3 || calls[0].ID == calls[1].ID {
				t.Fatalf("got %+v with %+v", reply, calls)
			}
			for i, want := range []string{"{\"half\":\"\ufffd\"}", "{}", "{}"} {
				if string(calls[i].Input) != want || calls[i].Broken != (i > 0) {
					t.Errorf("call %d has input %s and broken %t", i, calls[i].Input, calls[i].Broken)
				}
			}
			turn(t, p, req, "")
		}
	})
}

func TestStaleThinkingIsASignatureFailureThatStrippingCures(t *testing.T) {
	s := llmtest.Start(working(), llmtest.Step{Text: "Done."})
	defer s.Close()
	p, req := open(t, "anthropic", s.URL), newRequest()
	turn(t, p, req, "contents")
	req.System = "Be thorough."
	_, err := p.Stream(t.Context(), req, nil)
	_ = wantFailure(t, err, llm.FailSignature, false)
	req.Messages[1] = req.Messages[1].Portable()
	turn(t, p, req, "")
}

func TestStrippedHistoryIsAcceptedByItsOwnModel(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t, working(), llmtest.Step{Text: "Done."})
		p, req := open(t, provider, s.URL), newRequest()
		turn(t, p, req, "contents")
		req.Messages[1] = req.Messages[1].Portable()
		turn(t, p, req, "")
		if m := lastRequest(s).Messages[1]; m.Thinking != "" || m.Calls[0].ID != "call_1" {
			t.Errorf("sent %+v", m)
		}
	})
}

func TestImagesReachModelsThatTakeThem(t *testing.T) {
	image := llm.Image{MediaType: "image/png", Data: []byte("pixels")}
	eachProvider(t, func(t *testing.T, provider string) {
		for _, sighted := range []bool{true, false} {
			s := mock(t, working(), llmtest.Step{Text: "Done."})
			p := open(t, provider, s.URL, func(o *connect.Options) { o.Model.Name, o.Model.Images = "Known", sighted })
			req := newRequest()
			req.Messages[0].Parts = append(req.Messages[0].Parts, llm.Part{Kind: llm.KindImage, Image: &image})
			turn(t, p, req, "")
			req.Messages[2].Parts[0].Result.Images = []llm.Image{image}
			turn(t, p, req, "")

			sent, images := lastRequest(s), 0
			for _, m := range sent.Messages {
				images += m.Images
			}
			data, notes := bytes.Count(sent.Body, []byte("cGl4ZWxz")), bytes.Count(sent.Body, []byte("image left out"))
			if images != data || images+notes != 2 || sighted != (images == 2) {
				t.Errorf("sent %d images and %d notes: %s", images, notes, sent.Body)
			}
		}
	})
}

func TestGrammarToolIsFreeFormOnlyOnResponses(t *testing.T) {
	const input = `{"input":"*** Begin\n\"x\""}`
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t, llmtest.Step{Calls: []llmtest.Call{{Name: "patch", Input: input}, {Name: "patch", Input: `{"as":"function"}`}}}, llmtest.Step{Text: "Done."})
		p, req := open(t, provider, s.URL), newRequest()
		req.Tools = []llm.Tool{{Name: "patch", Schema: json.RawMessage(`{"type":"object"}`), Grammar: "start: /.+/"}}
		if calls := turn(t, p, req, "ok").Message.Calls(); string(calls[0].Input) != input || calls[1].Broken {
			t.Errorf("got %s and %+v", calls[0].Input, calls[1])
		}
		turn(t, p, req, "")
		sent := lastRequest(s)
		for _, mark := range []string{`"definition":"start: /.+/"`, `"custom_tool_call"`, `"custom_tool_call_output"`, `"function_call_output"`} {
			if bytes.Contains(sent.Body, []byte(mark)) != (provider == "openai") || sent.Messages[1].Calls[0].Input != input {
				t.Errorf("looked for %s in %s", mark, sent.Body)
			}
		}
	})
}

func TestOneOffRequestHasNoToolsAndNoCache(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t)
		s.SetToolless(llmtest.Step{Text: "In short."})
		reply := turn(t, open(t, provider, s.URL), &llm.Request{Messages: []*llm.Message{llm.UserText("Summarise.")}}, "")
		body := string(lastRequest(s).Body)
		if reply.Message.Text() != "In short." || strings.Contains(body, "tools") || strings.Contains(body, "cache") {
			t.Errorf("got %q for %s", reply.Message.Text(), body)
		}
	})
}

func TestCacheMarkersEndThisRequestAndTheLast(t *testing.T) {
	s := mock(t, working(), working(), llmtest.Step{Text: "Done."})
	p, req := open(t, "anthropic", s.URL), newRequest()
	for range 3 {
		turn(t, p, req, "contents")
	}
	type blocks []struct {
		Marker any `json:"cache_control"`
	}
	var body struct {
		System   blocks
		Messages []struct{ Content blocks }
	}
	if err := json.Unmarshal(lastRequest(s).Body, &body); err != nil {
		t.Fatal(err)
	}
	var marked [][2]int
	for i, m := range body.Messages {
		for j, b := range m.Content {
			if b.Marker != nil {
				marked = append(marked, [2]int{i, j})
			}
		}
	}
	if body.System[0].Marker == nil || !reflect.DeepEqual(marked, [][2]int{{2, 1}, {4, 1}}) {
		t.Errorf("marked the system prompt with %v, and the blocks %v", body.System[0].Marker, marked)
	}
}
