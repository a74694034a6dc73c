package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/sys/text"
)

const (
	callTimeout      = 30 * time.Second
	maxResponseBytes = 16 << 20
	maxRetryAfter    = time.Hour
)

// client calls the Web API for one app, within Slack's rate limits.
type client struct {
	base   string
	tokens config.SlackTokens
	http   *http.Client

	mu    sync.Mutex
	gates map[string]*gate
}

// gate lets one call of a method through at a time, so that a 429 holds back all that follow it.
type gate struct {
	busy   chan struct{}
	pace   *rate.Limiter
	closed time.Time // until when; guarded by busy
}

func newClient(apiURL string, tokens config.SlackTokens) *client {
	return &client{
		base: strings.TrimRight(cmp.Or(apiURL, config.SlackAPI), "/"), tokens: tokens, gates: map[string]*gate{},
		http: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
			// A redirect would take a token to an address that it was not stored for.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// refusal is an answer of Slack's that is not ok.
type refusal struct{ method, code string }

func (r *refusal) Error() string { return fmt.Sprintf("Slack answered %s with %s", r.method, r.code) }

func refusalCode(err error) string {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return ""
}

// isFinal reports whether the same call with the same token would fail again.
func isFinal(err error) bool {
	switch refusalCode(err) {
	case "", "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required", "ratelimited", "rate_limited":
		return false
	}
	return true
}

// isHopeless reports whether a call would fail again even with new tokens.
func isHopeless(err error) bool {
	return isFinal(err) && !slices.Contains([]string{"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}, refusalCode(err))
}

func (c *client) gate(method, channel string) *gate {
	// This is Slack's third tier. Opening a socket may be in its first, which allows bursts: to pace that would
	// leave an agent deaf for longer than a Retry-After does.
	every, burst := time.Minute/50, 8
	switch method {
	case "chat.postMessage":
		method, every, burst = method+channel, time.Second, 3
	case "users.conversations":
		every = time.Minute / 20
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gates[method] == nil {
		c.gates[method] = &gate{busy: make(chan struct{}, 1), pace: rate.NewLimiter(rate.Every(every), burst)}
	}
	return c.gates[method]
}

// call makes a call when its turn has come, and again after each 429. It decodes the answer into out.
func (c *client) call(ctx context.Context, method string, form url.Values, out any) error {
	_, err := c.send(ctx, method, form, out)
	return err
}

func (c *client) send(ctx context.Context, method string, form url.Values, out any) (http.Header, error) {
	g := c.gate(method, form.Get("channel"))
	select {
	case g.busy <- struct{}{}:
		defer func() { <-g.busy }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for sleep.For(ctx, max(time.Until(g.closed), g.pace.Reserve().Delay())) {
		resp, body, err := c.post(ctx, method, form)
		if err != nil {
			return nil, c.unreachable(err)
		}
		if resp.StatusCode == http.StatusTooManyRequests {
			seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32)
			g.closed = time.Now().Add(min(time.Duration(max(seconds, 1))*time.Second, maxRetryAfter))
			continue
		}
		var answer struct {
			OK    bool
			Error string
		}
		switch _ = json.Unmarshal(body, &answer); {
		case answer.Error != "":
			return nil, &refusal{method, text.Line(answer.Error, 80)}
		case !answer.OK:
			return nil, c.unreachable(fmt.Errorf("HTTP %d, and no answer of the Web API", resp.StatusCode))
		case out != nil:
			_ = json.Unmarshal(body, out) // an odd field in one app's message must not hide all the others
		}
		return resp.Header, nil
	}
	return nil, fault.New("slack_busy", "%s was still waiting for Slack's rate limit (%w); try again in a minute", method, context.Cause(ctx))
}

// response is what is left of an HTTP response once its body is read.
type response struct {
	StatusCode int
	Header     http.Header
}

func (c *client) post(ctx context.Context, method string, form url.Values) (response, []byte, error) {
	token := c.tokens.Bot
	if method == "apps.connections.open" {
		token = c.tokens.App
	}
	return c.fetch(ctx, http.MethodPost, c.base+"/"+method, token, form.Encode(), maxResponseBytes)
}

// fetch makes one request, and reads up to limit bytes of its answer.
func (c *client) fetch(ctx context.Context, verb, address, token, form string, limit int64) (response, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, verb, address, strings.NewReader(form))
	if err != nil {
		return response{}, nil, withoutURL(err)
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := c.http.Do(req)
	if err != nil {
		return response{}, nil, withoutURL(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, limit))
	return response{resp.StatusCode, resp.Header}, body, err
}

// withoutURL drops the address from an error, since that of a socket holds a ticket.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (c *client) unreachable(cause error) error {
	return fault.New("slack_unreachable", "cannot reach Slack at %s (%w); check the network and channels.slack.apiUrl", config.MaskURL(c.base), cause)
}
