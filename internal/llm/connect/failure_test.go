package connect_test

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/connect"
	"github.com/belay/belay/internal/llm/llmtest"
)

const (
	chatProvider = "openai-compatible"
	chatReply    = "data: {\"choices\":[{\"delta\":{\"content\":\"Hi.\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"
)

func replyHi(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, chatReply) }

func TestCutStreamFailsWithWhatHadArrived(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t, llmtest.Step{Text: "Half of", Cut: true}, llmtest.Step{Text: "All of it."})
		p, req := open(t, provider, s.URL), newRequest()
		reply, err := p.Stream(t.Context(), req, nil)
		_ = wantFailure(t, err, llm.FailCut, true)
		if reply.Message.Text() != "Half of" || reply.Stop != "" {
			t.Errorf("got %+v", reply)
		}
		if text := turn(t, p, req, "").Message.Text(); text != "All of it." {
			t.Errorf("the next attempt gave %q", text)
		}
	})
}

func TestPingsDoNotKeepAStreamAlive(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t, llmtest.Step{Hang: true})
		p := open(t, provider, s.URL, func(o *connect.Options) { o.IdleTimeout = 100 * time.Millisecond })
		_, err := p.Stream(t.Context(), newRequest(), nil)
		_ = wantFailure(t, err, llm.FailIdle, true)
	})
}

func TestCancellingReturnsTheCauseAndThePartialReply(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s, cause := mock(t, llmtest.Step{Text: "So far", Hang: true}), errors.New("interrupted")
		ctx, cancel := context.WithCancelCause(t.Context())
		reply, err := open(t, provider, s.URL).Stream(ctx, newRequest(), func(llm.Delta) { cancel(cause) })
		if !errors.Is(err, cause) || !strings.HasPrefix(reply.Message.Text(), "So") {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestStopsAndErrorsMeanTheSameOnEveryWire(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		s := mock(t,
			llmtest.Step{Text: "No.", Stop: llm.StopRefusal},
			llmtest.Step{Status: 429, Headers: map[string]string{"retry-after": "2"}},
			llmtest.Step{Status: 529},
			llmtest.Step{Status: 401})
		p := open(t, provider, s.URL)
		if stop := turn(t, p, newRequest(), "").Stop; stop != llm.StopRefusal {
			t.Errorf("stopped with %s", stop)
		}
		attempt := func() error {
			_, err := p.Stream(t.Context(), newRequest(), nil)
			return err
		}
		if e := wantFailure(t, attempt(), llm.FailRateLimit, true); e.RetryAfter != 2*time.Second || e.Status != 429 {
			t.Errorf("got %#v", e)
		}
		_ = wantFailure(t, attempt(), llm.FailOverloaded, true)
		_ = wantFailure(t, attempt(), llm.FailAuth, false)
		s.SetWindow(10)
		_ = wantFailure(t, attempt(), llm.FailOverflow, false)
		if !lastRequest(s).Overflow {
			t.Error("the mock did not record the overflow")
		}
	})
}

func TestErrorsAreCleanBoundedAndFreeOfTheKey(t *testing.T) {
	s := mock(t, llmtest.Step{Status: 401, Body: "\x1b[2JWrong key:\n" + dummyKey + strings.Repeat(" and more", 1<<20)})
	_, err := open(t, chatProvider, s.URL).Stream(t.Context(), newRequest(), nil)
	if e := wantFailure(t, err, llm.FailAuth, false); !strings.HasPrefix(e.Message, "Wrong key: [key] and") || len(e.Message) > 1100 {
		t.Errorf("got %.80q, of %d bytes", e.Message, len(e.Message))
	}
}

func TestWhatIsNotAModelFailsForGood(t *testing.T) {
	for kind, step := range map[llm.Failure]llmtest.Step{
		llm.FailRequest: {Headers: map[string]string{"Content-Type": "text/html"}, Body: "<html>"},
		llm.FailServer:  {Body: "data: " + strings.Repeat("x", 17<<20)},
	} {
		_, err := open(t, chatProvider, mock(t, step).URL).Stream(t.Context(), newRequest(), nil)
		_ = wantFailure(t, err, kind, false)
	}
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request went to another server") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case strings.HasPrefix(r.URL.Path, "/away/"):
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case r.URL.Path != "/moved":
			http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
		case strings.Contains(string(body), "Hello."):
			replyHi(w, r)
		}
	})
	turn(t, open(t, chatProvider, url), newRequest(), "")
	_, err := open(t, "anthropic", url+"/away").Stream(t.Context(), newRequest(), nil)
	if e := wantFailure(t, err, llm.FailRequest, false); !strings.Contains(e.Message, elsewhere) {
		t.Errorf("got %q", e.Message)
	}
}

func TestRefusedConnectionNamesTheAddress(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := open(t, chatProvider, server.URL+"?token=secret").Stream(t.Context(), newRequest(), nil)
	e := wantFailure(t, err, llm.FailNetwork, true)
	if !strings.Contains(e.Message, server.Listener.Addr().String()) || strings.Contains(e.Message, "secret") {
		t.Errorf("got %q", e.Message)
	}
}

func TestConnectionIsReused(t *testing.T) {
	peers := make(chan string, 2)
	p := open(t, chatProvider, serve(t, func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		replyHi(w, r)
	}))
	turn(t, p, newRequest(), "")
	turn(t, p, newRequest(), "")
	if first, second := <-peers, <-peers; first != second {
		t.Errorf("connected from %s and then from %s", first, second)
	}
}

func TestPrivateAuthorityNeedsAnOptIn(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(replyHi))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	_, err := open(t, chatProvider, server.URL).Stream(t.Context(), newRequest(), nil)
	if e := wantFailure(t, err, llm.FailNetwork, false); !strings.Contains(e.Message, "SSL_CERT_FILE") {
		t.Errorf("got %q", e.Message)
	}
	turn(t, open(t, chatProvider, server.URL, func(o *connect.Options) { o.InsecureTLS = true }), newRequest(), "")

	file := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", file)
	turn(t, open(t, chatProvider, server.URL), newRequest(), "")
}

// Go reads the proxy variables once, so the client runs in a process of its own. It skips the proxy
// for loopback addresses, so the base URL has a reserved name, which only the test's proxy sees.
func TestProxyVariablesAreHonoured(t *testing.T) {
	if os.Getenv("BELAY_TEST_BEHIND_PROXY") != "" {
		turn(t, open(t, chatProvider, "http://model.invalid"), newRequest(), "")
		return
	}
	proxy := mock(t, llmtest.Step{Text: "Hi."})
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	client := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	client.Env = []string{"BELAY_TEST_BEHIND_PROXY=1", "HTTP_PROXY=" + proxy.URL}
	if out, err := client.CombinedOutput(); err != nil || len(proxy.Requests()) != 1 {
		t.Errorf("the proxy saw %d requests: %v\n%s", len(proxy.Requests()), err, out)
	}
}
