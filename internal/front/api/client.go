package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay/belay/internal/daemon"
	"github.com/belay/belay/internal/sys/fault"
)

const (
	requestLimit  = 30 * time.Second
	maxReplyBytes = 64 << 20
)

// Client calls a daemon's API.
type Client struct{ base, token string }

// Dial returns a client, and sends nothing. Without a token it takes the home's own, but only for the
// very address at which the home's daemon is serving.
func Dial(address, token, home string) (Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Client{}, fault.New("invalid_gateway", "%.200q is not a daemon's address; give one such as http://127.0.0.1:4123", address)
	}
	c := Client{strings.TrimSuffix(strings.TrimRight(address, "/"), prefix), strings.TrimSpace(token)}
	if c.token != "" {
		return c, nil
	}
	own, err := daemon.Find(home)
	if err != nil || own.URL != strings.Replace(c.base, "//localhost:", "//127.0.0.1:", 1) {
		return c, fault.New("no_token", "%s is not where this home's daemon is serving, so its token is not sent there; set BELAY_GATEWAY_TOKEN, or pass --token", u.Host)
	}
	c.base = own.URL
	c.token, err = daemon.Token(home)
	return c, err
}

// Roster returns the daemon's agents.
func (c Client) Roster(ctx context.Context) (r Roster, err error) {
	err = c.call(ctx, http.MethodGet, "/agents", &r)
	return r, err
}

// Link returns a new sign-in link.
func (c Client) Link(ctx context.Context) (l Link, err error) {
	err = c.call(ctx, http.MethodPost, "/auth/ott", &l)
	return l, err
}

func (c Client) call(ctx context.Context, method, path string, reply any) error {
	req, err := http.NewRequestWithContext(ctx, method, c.base+prefix+path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	// With no proxy and no redirect, the token goes to the host that was named and no other.
	client := http.Client{
		Timeout: requestLimit, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return fault.New("gateway_unreachable", "cannot reach the daemon (%w); check the address, and that it serves with --api", err)
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxReplyBytes))
	if resp.StatusCode != http.StatusOK {
		var p problem
		_ = decoder.Decode(&p) // another server may answer anything
		return fault.New("gateway_refused", "%s answered %s: %.500s", req.URL.Host, resp.Status, cmp.Or(p.Detail, "check that it is a Belay daemon"))
	}
	if err := decoder.Decode(reply); err != nil {
		return fault.New("gateway_refused", "%s did not answer as a Belay daemon does (%w); check the address", req.URL.Host, err)
	}
	return nil
}
