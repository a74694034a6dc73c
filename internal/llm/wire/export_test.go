package wire

import "net/http"

// SetTransport puts a stand-in for the network under c.
func (c *Client) SetTransport(t http.RoundTripper) { c.http.Transport = t }
