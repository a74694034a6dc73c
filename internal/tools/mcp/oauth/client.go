package oauth

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout   = 30 * time.Second
	maxResponseBytes = 1 << 20
	maxRedirects     = 5
)

// Secure reports whether a credential may be sent to u: over HTTPS, or without leaving this machine.
func Secure(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "http" && loopback(u) }

func loopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// newClient returns the client for authorisation servers. Their addresses come from an MCP server, so
// each request is checked, and one that carries a credential is never redirected.
func newClient() *http.Client {
	return &http.Client{
		Timeout:   requestTimeout,
		Transport: secureTransport{&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if via[0].Method != http.MethodGet || len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

type secureTransport struct{ base http.RoundTripper }

func (t secureTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !Secure(req.URL) {
		return nil, insecure(req.URL)
	}
	resp, err := t.base.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxResponseBytes)
	}
	return resp, err
}

func insecure(u *url.URL) error {
	return fmt.Errorf("%s://%s is not encrypted, and OAuth works only over https:// or on this machine", u.Scheme, u.Host)
}
