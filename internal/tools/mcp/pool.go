// Package mcp offers the tools of Model Context Protocol servers to the model. It reads the files that
// name servers, and keeps a [Pool] of connections that are made only when they are needed.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/tool"
)

var errClosed = errors.New("it was stopped because Belay is shutting down")

// Options is what a [Pool] knows of its process.
type Options struct {
	Home    string   // Belay's home, for tool lists and tokens
	Environ []string // for ${VARIABLES}, and the few that every server inherits
	Version string   // Belay's version, which servers are told
}

// Pool holds the connections of one process, which all of its sessions share. It is safe for
// concurrent use.
type Pool struct {
	options Options
	shelf   shelf
	host    proc.Host

	// A connection belongs to the pool, not to the caller who happened to need it first.
	life context.Context
	end  context.CancelCauseFunc

	mu      sync.Mutex
	links   map[string]*link
	running sync.WaitGroup // one for each connection; added to under mu
}

// NewPool returns an empty pool. It starts nothing and reads nothing.
func NewPool(o Options) *Pool {
	p := &Pool{options: o, shelf: shelf(filepath.Join(o.Home, "mcp", "tools")), links: map[string]*link{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// Problem is a server that failed or, if Tool is set, one of its tools that was left out.
type Problem struct {
	Server, Tool string
	Err          error
}

func (p Problem) Error() string {
	if p.Tool != "" {
		return fmt.Sprintf("the tool %.80q of the MCP server %q is left out: %v", p.Tool, p.Server, p.Err)
	}
	return fmt.Sprintf("the MCP server %q failed: %v", p.Server, p.Err)
}

func (p Problem) Unwrap() error { return p.Err }

// Tools returns the tools of the servers that are not disabled, for a session in the folder cwd that
// speaks wire. They come in the order of servers, and by name within each. Only a server whose tools
// are not yet known is connected to; those are tried together, each within its start-up timeout.
func (p *Pool) Tools(ctx context.Context, servers []Server, cwd string, wire catalog.Wire) ([]tool.Tool, []Problem) {
	return p.tools(ctx, servers, cwd, wire, (*link).known)
}

// Check is like [Pool.Tools], but connects to every server, and so renews what is known of it.
func (p *Pool) Check(ctx context.Context, servers []Server, cwd string, wire catalog.Wire) ([]tool.Tool, []Problem) {
	return p.tools(ctx, servers, cwd, wire, (*link).fetch)
}

func (p *Pool) tools(ctx context.Context, servers []Server, cwd string, wire catalog.Wire, list func(*link, context.Context) (*listing, error)) ([]tool.Tool, []Problem) {
	servers = slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return s.Disabled })
	offers := make([]offer, len(servers))
	var wg sync.WaitGroup
	for i, s := range servers {
		wg.Go(func() {
			o := offer{server: s}
			if o.link, o.err = p.link(s, cwd); o.err == nil {
				o.listing, o.err = list(o.link, ctx)
			}
			offers[i] = o
		})
	}
	wg.Wait()
	return assemble(offers, wire)
}

// link returns the one link to a server as it resolves in cwd. Making a new one is the moment to stop
// those that it outdates, so that neither reloads nor removed worktrees pile up processes.
func (p *Pool) link(s Server, cwd string) (*link, error) {
	s, err := s.resolve(p.options.Environ, cwd)
	if err != nil {
		return nil, err
	}
	key := s.key()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links[key] == nil {
		for _, old := range p.links {
			if o := old.server; o.Name == s.Name && o.File == s.File && o.Cwd == s.Cwd || o.Cwd != "" && missing(o.Cwd) {
				old.hangUpIfIdle()
			}
		}
		p.links[key] = &link{pool: p, server: s, key: key}
	}
	return p.links[key], nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Close ends every connection, and returns when no process of any server remains.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end(errClosed)
	p.mu.Unlock()
	p.running.Wait()
	p.host.Close()
}
