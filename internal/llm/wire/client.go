package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/sys/text"
)

const (
	defaultIdleTimeout = 5 * time.Minute
	// errorTimeout bounds the wait for the body of a response whose status has already said enough.
	errorTimeout = 2 * time.Second
	maxErrorBody = 64 << 10
	maxMessage   = 1000 // characters
	// minSecret is the length below which a key is a placeholder, and likely to occur in plain words.
	minSecret = 6
)

// Client is an [llm.Provider] that speaks a [Dialect] over HTTP.
type Client struct {
	cfg      Config
	dialect  Dialect
	endpoint *url.URL
	header   http.Header
	http     *http.Client
	history  *history
	readBuf  []byte
}

// NewClient returns a client for the server at base. It does not connect.
func NewClient(cfg Config, base url.URL, dialect Dialect) (*Client, error) {
	httpClient, err := newHTTPClient(base.Scheme == "https", cfg.InsecureTLS)
	if err != nil {
		return nil, err
	}
	cfg.IdleTimeout = cmp.Or(max(cfg.IdleTimeout, 0), defaultIdleTimeout)
	header := http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"text/event-stream"},
		"User-Agent":   {cmp.Or(cfg.UserAgent, "belay")},
	}
	dialect.Route(&base, header)
	return &Client{
		cfg: cfg, dialect: dialect, endpoint: &base, header: header, http: httpClient,
		history: newHistory(dialect, cfg), readBuf: make([]byte, 32<<10),
	}, nil
}

// Stream implements [llm.Provider]. The reply is nil if the provider did not start one.
func (c *Client) Stream(ctx context.Context, req *llm.Request, onDelta func(llm.Delta)) (*llm.Reply, error) {
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(c.cfg.IdleTimeout, func() {
		cancel(&llm.Error{Kind: llm.FailIdle, Retryable: true, Message: fmt.Sprintf(
			"%s sent nothing for %v; if the model is just slow, raise --idle-timeout", c.endpoint.Host, c.cfg.IdleTimeout)})
	})
	defer idle.Stop()

	resp, err := c.send(attempt, req)
	if err != nil {
		return nil, c.report(ctx, interruption(attempt, err))
	}
	defer resp.Body.Close()
	if err := c.checkResponse(resp, idle); err != nil {
		return nil, c.report(ctx, err)
	}
	s := newStream(c.dialect, idle, c.cfg.IdleTimeout, onDelta)
	err = s.read(attempt, resp, c.readBuf)
	return s.draft.reply(c.history.origin, err == nil), c.report(ctx, err)
}

// Close drops the connections that are kept for later requests.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

func (c *Client) send(ctx context.Context, req *llm.Request) (*http.Response, error) {
	h := c.history
	if req.CacheKey == "" {
		h = newHistory(c.dialect, c.cfg) // A one-off request leaves the conversation's encoding alone.
	}
	pieces, err := h.body(req)
	if err != nil {
		return nil, &llm.Error{Kind: llm.FailRequest, Message: "cannot encode the request: " + err.Error()}
	}
	post := (&http.Request{Method: http.MethodPost, URL: c.endpoint, Header: c.header}).WithContext(ctx)
	setBody(post, pieces)
	resp, err := c.http.Do(post)
	if err != nil {
		return nil, networkError(c.endpoint.Host, err)
	}
	return resp, nil
}

func (c *Client) checkResponse(resp *http.Response, idle *time.Timer) error {
	if resp.StatusCode/100 != 2 {
		idle.Reset(min(c.cfg.IdleTimeout, errorTimeout))
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
		return responseError(resp, body)
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return &llm.Error{Kind: llm.FailRequest, Message: fmt.Sprintf(
			"%s%s answered with a web page, not a model's reply; check the base URL", c.endpoint.Host, c.endpoint.Path)}
	}
	return nil
}

// report returns err as the caller may see it: the caller's own cause if it gave up, and otherwise
// one clean line without the key, which providers like to quote.
func (c *Client) report(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*llm.Error](err); ok && ctx.Err() == nil {
		if len(c.cfg.Key) >= minSecret {
			e.Message = strings.ReplaceAll(e.Message, c.cfg.Key, "[key]")
		}
		e.Message = text.Line(e.Message, maxMessage)
	}
	return interruption(ctx, err)
}
