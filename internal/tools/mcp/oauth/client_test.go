package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/oauth2"
)

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.ErrUnsupported }

func TestPlainHTTPIsRefusedBeforeAnythingIsSent(t *testing.T) {
	for url, sent := range map[string]bool{"https://as.invalid": true, "http://localhost:1": true, "http://as.invalid": false, "file://localhost/x": false} {
		resp, err := secureTransport{noNetwork{}}.RoundTrip(httptest.NewRequest(http.MethodPost, url, nil))
		if err == nil {
			resp.Body.Close()
		}
		if errors.Is(err, errors.ErrUnsupported) != sent {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestPlainHTTPServerGetsNoTokenAndNoLogin(t *testing.T) {
	a := &Account{Dir: t.TempDir(), Name: "s", URL: "http://mcp.invalid/mcp"}
	_, err := a.update(t.Context(), func(g *grant) error {
		g.Token = &oauth2.Token{AccessToken: "planted"}
		return nil
	})
	if source, _ := a.TokenSource(t.Context()); err != nil || source != nil {
		t.Errorf("got the token source %v, %v", source, err)
	}
	if err := a.Login(t.Context(), nil, nil); err == nil || !strings.Contains(err.Error(), "not encrypted") {
		t.Errorf("got %v", err)
	}
}

func TestCredentialIsNeverRedirected(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	resp, err := newClient().PostForm(server.URL+"/token", nil)
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusTemporaryRedirect {
		t.Errorf("the redirect was followed to a %d", resp.StatusCode)
	}
}

func TestLoginRefusesMetadataOfAnotherIssuer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/.well-known/oauth-authorization-server" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer": "http://%s.invalid/oauth"}`, r.Host)
	}))
	defer server.Close()
	err := (&Account{Dir: t.TempDir(), URL: server.URL + "/mcp"}).Login(t.Context(), nil, nil)
	if err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("got %v", err)
	}
}
