package wire

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
)

// Get returns up to limit bytes of a document, such as the list of models, whose path is relative
// to the endpoint's. It sends the key, and fails, as [Client.Stream] does.
func (c *Client) Get(ctx context.Context, path string, query url.Values, limit int64) ([]byte, error) {
	address, all := c.endpoint.ResolveReference(&url.URL{Path: path}), c.endpoint.Query()
	maps.Copy(all, query)
	address.RawQuery = all.Encode()
	get := (&http.Request{Method: http.MethodGet, URL: address, Header: c.header.Clone()}).WithContext(ctx)
	get.Header.Set("Accept", "application/json")
	resp, err := c.http.Do(get)
	if err != nil {
		return nil, c.report(ctx, networkError(address.Host, err))
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, limit))
	if resp.StatusCode/100 != 2 {
		err = responseError(resp, body)
	}
	return body, c.report(ctx, err)
}
