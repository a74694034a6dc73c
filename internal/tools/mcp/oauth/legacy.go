package oauth

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// legacyDiscovery serves the 2025-03-26 protocol, in which an MCP server publishes its authorisation
// server's metadata at its own root, even if the issuer has a path. The SDK requires the issuer to be
// that root, so one below it is rewritten. An issuer on any other origin is still refused.
type legacyDiscovery struct {
	base   http.RoundTripper
	origin string // of the MCP server
}

func (t legacyDiscovery) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	if err != nil || req.URL.String() != t.origin+"/.well-known/oauth-authorization-server" {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	var metadata map[string]any
	_ = json.Unmarshal(body, &metadata) // the SDK reports what is malformed
	if issuer, _ := metadata["issuer"].(string); strings.HasPrefix(issuer, t.origin+"/") && issuer != t.origin+"/" {
		metadata["issuer"] = t.origin
		body, _ = json.Marshal(metadata) // it came from JSON
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}
