package mcp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/tools/mcp/oauth"
)

// handler serves s, except for the requests that intercept, if there is one, says it has answered.
func handler(s *sdk.Server, intercept func(http.ResponseWriter, *http.Request) bool) http.Handler {
	h := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept == nil || !intercept(w, r) {
			h.ServeHTTP(w, r)
		}
	})
}

// serve returns an entry for h.
func (f *fixture) serve(h http.Handler) Server {
	server := httptest.NewServer(h)
	f.Cleanup(func() {
		f.pool.Close()
		server.Close()
	})
	return Server{Name: "test", File: "mcp.json", Transport: HTTP, URL: server.URL + "/mcp"}
}

// abandoned returns a server whose sessions Belay will have no reason to close.
func (f *fixture) abandoned() *sdk.Server {
	server := testServer()
	f.Cleanup(func() {
		for session := range server.Sessions() {
			session.Close()
		}
	})
	return server
}

func TestHeadersAreSentAndNeverQuoted(t *testing.T) {
	f := newFixture(t, "TOKEN=open-sesame")
	s := f.serve(handler(testServer(), func(w http.ResponseWriter, r *http.Request) bool {
		wrong := r.Header.Get("Authorization") != "Bearer open-sesame"
		if wrong {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return wrong
	}))
	s.Headers = map[string]string{"authorization": "Bearer ${TOKEN}"}
	wantText(t, f.call(f.tools(s), "mcp__test__echo"), "echo{}")
	s.Headers = map[string]string{"Authorization": "Bearer open-barley"}
	wantError(t, f.problem(s), "HTTP 401", "headers in mcp.json", "!barley")
}

// Nothing is sent here: making an endpoint only checks its address.
func TestCredentialsNeedHTTPSOrLoopback(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://mcp.invalid": true, "http://localhost:1": true, "http://127.0.0.2:1": true, "http://[::1]:1": true,
		"http://mcp.invalid": false, "http://localhost.invalid": false, "http://127.0.0.1.invalid": false,
	} {
		_, headers := newEndpoint(Server{URL: url, Headers: map[string]string{"X-Team": "a"}}, new(oauth.Account))
		_, password := newEndpoint(Server{URL: strings.Replace(url, "//", "//me:pw@", 1)}, new(oauth.Account))
		_, bare := newEndpoint(Server{URL: url}, new(oauth.Account))
		if (headers == nil) != allowed || (password == nil) != allowed || bare != nil {
			t.Errorf("%s: got %v, %v and %v", url, headers, password, bare)
		}
	}
}

func TestRedirectStaysWithTheServer(t *testing.T) {
	f := newFixture(t)
	other := f.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was contacted") }))
	s := f.serve(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	s.URL += "?key=open-sesame"
	wantError(t, f.problem(s), "another server", "!sesame")

	s = f.serve(handler(testServer(), func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		}
		return r.URL.Path == "/mcp"
	}))
	wantText(t, f.call(f.tools(s), "mcp__test__echo"), "echo{}")
}

func TestOnlyACallThatWasTurnedAwayIsRepeated(t *testing.T) {
	f := newFixture(t)
	type answer struct {
		status  int
		message string
	}
	var (
		next     atomic.Pointer[answer]
		sessions atomic.Int32
	)
	tools := f.tools(f.serve(handler(f.abandoned(), func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Mcp-Session-Id") == "" {
			sessions.Add(1)
		}
		a := next.Swap(nil)
		if a != nil {
			w.WriteHeader(a.status)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":%q}}`, a.message)
		}
		return a != nil
	})))
	next.Store(&answer{http.StatusBadGateway, ""})
	f.callFails(tools, "mcp__test__echo", "HTTP 502", "may or may not")
	next.Store(&answer{http.StatusBadRequest, "Too odd"})
	f.callFails(tools, "mcp__test__echo", "refused the call: Too odd")
	for _, lost := range []answer{{http.StatusNotFound, "Session not found"}, {http.StatusBadRequest, "No valid session ID provided"}} {
		next.Store(&lost)
		wantText(t, f.call(tools, "mcp__test__echo"), "echo{}")
	}
	if n := sessions.Load(); n != 3 {
		t.Errorf("%d sessions were opened, want 3", n)
	}
}

func TestCallThatWasRunningWhenItsSessionWasLostIsNotRepeated(t *testing.T) {
	f := newFixture(t)
	var armed atomic.Bool // only the first call is interrupted, so a second would succeed
	tools := f.tools(f.serve(handler(f.abandoned(), func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method == http.MethodGet: // the attempt to resume the stream
			w.WriteHeader(http.StatusNotFound)
		case armed.Swap(false):
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
		default:
			return false
		}
		return true
	})))
	armed.Store(true)
	f.callFails(tools, "mcp__test__echo", "may or may not", "session not found")
}

func TestServerOfOnlyTheNewestProtocolWorks(t *testing.T) {
	f := newFixture(t)
	server := testServer()
	h := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	s := f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") > handshakeVersion {
			h.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":"too old"}}`, sdk.CodeUnsupportedProtocolVersion)
	}))
	wantText(t, f.call(f.tools(s), "mcp__test__echo"), "echo{}")
}

func TestCloseEndsACallInFlight(t *testing.T) {
	f := newFixture(t)
	server, release := newServer(), make(chan struct{})
	addTool(server, "wait", func(ctx context.Context, _ *sdk.CallToolRequest) string {
		go f.pool.Close()
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "late"
	})
	defer close(release)
	f.callFails(f.tools(f.serve(handler(server, nil))), "mcp__test__wait", "shutting down")
}

func TestWrongAddressIsExplained(t *testing.T) {
	f := newFixture(t)
	wantError(t, f.problem(f.serve(http.NotFoundHandler())), "HTTP 404", "url in mcp.json")
}
