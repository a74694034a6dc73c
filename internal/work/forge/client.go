package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/lazyre"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/sys/text"
)

const (
	requestLimit  = time.Minute
	maxReplyBytes = 16 << 20
	// maxPages limits the pages of a list that are read from a forge.
	maxPages = 100
	// maxCachedBytes bounds the replies that are kept for conditional requests.
	maxCachedBytes = 32 << 20
	// maxWaits limits the rate limits that one request to a forge waits out.
	maxWaits = 3
	// maxWait limits each of those waits.
	maxWait = 65 * time.Minute
)

// client calls a forge's API. It never repeats a request that may have taken effect.
type client struct {
	base, name string // the API's address, and the repository's OWNER/NAME
	token      string
	// variable is where a person puts the token, and pageSize the parameter that asks for the largest page.
	variable, pageSize string
	onWait             func(until time.Time)

	cache       map[string]reply // by address
	cachedBytes int
}

type fields = map[string]any

type reply struct {
	status int
	header http.Header
	body   []byte
}

// refusal is an answer that is no success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.message) }

// status returns the code with which the forge refused, or 0.
func status(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// IsGone reports whether the forge said that something has been deleted, or is not there.
func IsGone(err error) bool {
	return status(err) == http.StatusNotFound || status(err) == http.StatusGone
}

// repo returns the address of something in the repository.
func (c *client) repo(format string, args ...any) string {
	return c.base + "/repos/" + c.name + fmt.Sprintf(format, args...)
}

func (c *client) get(ctx context.Context, address string, into any) error {
	return c.send(ctx, http.MethodGet, address, nil, into)
}

func (c *client) send(ctx context.Context, method, address string, body fields, into any) error {
	r, err := c.exchange(ctx, method, address, body)
	if err != nil || into == nil {
		return err
	}
	return r.decode(into)
}

func (r reply) decode(into any) error {
	if len(bytes.TrimSpace(r.body)) == 0 {
		return nil
	}
	if err := json.Unmarshal(r.body, into); err != nil {
		return fault.New("forge_failed", "the forge's answer is not what its API promises (%w); check its address", err)
	}
	return nil
}

// pages calls each with every page of a list.
func pages[Page any](ctx context.Context, c *client, address string, each func(Page)) error {
	joint := "?"
	if strings.Contains(address, "?") {
		joint = "&"
	}
	address += joint + c.pageSize
	for range maxPages {
		var page Page
		r, err := c.exchange(ctx, http.MethodGet, address, nil)
		if err == nil {
			err = r.decode(&page)
		}
		if err != nil {
			return err
		}
		each(page)
		// Only the query is taken, so that no link can lead the token elsewhere.
		next := lazyre.Get(`<[^>?]*\?([^>]*)>;\s*rel="next"`).FindStringSubmatch(r.header.Get("Link"))
		if next == nil {
			return nil
		}
		path, _, _ := strings.Cut(address, "?")
		address = path + "?" + next[1]
	}
	return fault.New("forge_failed", "a list has more than %d pages, which is the limit; close what is no longer needed", maxPages)
}

func list[T any](ctx context.Context, c *client, address string) (all []T, err error) {
	err = pages(ctx, c, address, func(page []T) { all = append(all, page...) })
	return all, err
}

// exchange makes a request, and waits out rate limits.
func (c *client) exchange(ctx context.Context, method, address string, body fields) (reply, error) {
	for waits := 0; ; waits++ {
		r, err := c.try(ctx, method, address, body)
		if err != nil {
			return r, fault.New("forge_unreachable", "cannot reach the forge (%w); try again later", err)
		}
		if r.status < http.StatusMultipleChoices {
			return r, nil
		}
		wait := r.rateLimit()
		if wait == 0 || wait > maxWait || waits == maxWaits {
			return r, c.explain(r, wait)
		}
		if c.onWait != nil {
			c.onWait(time.Now().Add(wait))
		}
		if !sleep.For(ctx, wait) {
			return r, context.Cause(ctx)
		}
	}
}

func (c *client) try(ctx context.Context, method, address string, body fields) (r reply, err error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // strings and booleans always encode
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err != nil {
		return r, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "belay")
	req.Header.Set("Authorization", "Bearer "+c.token)
	cached, known := c.cache[address]
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	} else if known {
		req.Header.Set("If-None-Match", cached.header.Get("ETag"))
	}
	resp, err := (&http.Client{Timeout: requestLimit, CheckRedirect: sameOrigin}).Do(req)
	if err != nil {
		return r, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && known {
		return cached, nil
	}
	r = reply{status: resp.StatusCode, header: resp.Header}
	if r.body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReplyBytes)); err != nil {
		return r, err
	}
	if body == nil && r.status == http.StatusOK && r.header.Get("ETag") != "" {
		if c.cachedBytes += len(r.body) - len(cached.body); c.cache == nil || c.cachedBytes > maxCachedBytes {
			c.cache, c.cachedBytes = map[string]reply{}, len(r.body)
		}
		c.cache[address] = r
	}
	return r, nil
}

// sameOrigin follows a repository that was renamed, and keeps the token with the forge.
func sameOrigin(req *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0]; req.URL.Scheme != first.URL.Scheme || req.URL.Host != first.URL.Host || req.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// rateLimit returns how long the forge asks to be left alone, or 0 if it refused for another reason.
func (r reply) rateLimit() time.Duration {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return 0
	}
	if seconds, err := strconv.Atoi(r.header.Get("Retry-After")); err == nil {
		return time.Duration(min(max(seconds, 1), 1e6)) * time.Second
	}
	if reset, err := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64); err == nil && r.header.Get("X-RateLimit-Remaining") == "0" {
		return max(time.Until(time.Unix(reset, 0)), 0) + time.Second
	}
	if r.status == http.StatusTooManyRequests || bytes.Contains(r.body, []byte("rate limit")) {
		return time.Minute
	}
	return 0
}

func (c *client) explain(r reply, wait time.Duration) error {
	var said struct {
		Message string
		Errors  json.RawMessage
	}
	_ = json.Unmarshal(r.body, &said) // the status may be all that there is
	message := strings.ReplaceAll(said.Message+" "+strings.TrimPrefix(string(said.Errors), "null"), c.token, "****")
	cause, remedy := &refusal{r.status, text.Line(message, 300)}, "try again later"
	switch {
	case wait > 0:
		remedy = "its rate limit holds for " + wait.Round(time.Second).String()
	case r.status == http.StatusUnauthorized:
		remedy = "set " + c.variable + " to a token that is valid"
	case r.status < http.StatusInternalServerError:
		remedy = fmt.Sprintf("check that it exists, and that %s may write the contents, issues and pull requests of %s", c.variable, c.name)
	}
	host, _ := url.Parse(c.base) // it was made from one
	return fault.New("forge_refused", "%s answered %w; %s", host.Host, cause, remedy)
}
