package mcp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/tools/mcp/oauth"
)

// account returns the OAuth account of a resolved server.
func (p *Pool) account(s Server) *oauth.Account {
	return &oauth.Account{Dir: filepath.Join(p.options.Home, "mcp", "tokens"), Name: s.Name, URL: s.URL, Settings: s.OAuth}
}

// Login has the person authorise Belay at a server, and stores the tokens. It calls show with the
// address that they must open, and then waits for their browser.
func (p *Pool) Login(ctx context.Context, s Server, cwd string, show func(address string)) error {
	s, err := s.resolve(p.options.Environ, cwd)
	if err != nil {
		return err
	}
	if s.Transport != HTTP {
		return fmt.Errorf(`it is a program, and takes its credentials from its "env" in %s`, s.File)
	}
	challenge, err := p.challenge(ctx, s)
	if err == nil {
		err = p.account(s).Login(ctx, challenge, show)
	}
	if err != nil {
		return s.redact(err)
	}
	return nil
}

// challenge approaches the server as a stranger, and returns what it demands. One that lets
// strangers list its tools demands nothing yet, and may still publish where to log in.
func (p *Pool) challenge(ctx context.Context, s Server) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.StartTimeout)
	defer cancel()
	e, err := newEndpoint(s, &oauth.Account{Name: s.Name, URL: s.URL})
	if err != nil {
		return nil, err
	}
	defer e.stop()
	if e.headers.Get("Authorization") != "" {
		return nil, fmt.Errorf("it has an Authorization header in %s, which would be sent instead; remove that first", s.File)
	}
	session, err := newClient(p.options.Version).Connect(ctx, e, &sdk.ClientSessionOptions{ProtocolVersion: handshakeVersion})
	if err == nil {
		defer session.Close()
		_, err = session.ListTools(ctx, nil)
	}
	if login, ok := errors.AsType[*oauth.LoginError](err); ok {
		return login.Challenge, nil
	}
	if err != nil && refusal(err) == nil {
		return nil, e.explain(err)
	}
	return nil, nil
}

// Logout deletes the tokens of a server, if it has any.
func (p *Pool) Logout(s Server, cwd string) error {
	s, err := s.resolve(p.options.Environ, cwd)
	if err != nil || s.Transport != HTTP {
		return err
	}
	return p.account(s).Forget()
}
