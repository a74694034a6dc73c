package app

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/define/agent"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/tool"
	"github.com/belay/belay/internal/tools/mcp"
)

// Servers reads every MCP file that counts for an agent, and files besides. A project's comes last for
// the default agent, first for one of the project's own, and not at all for any other.
func Servers(settings *config.Loaded, a *agent.Agent, files ...string) ([]mcp.Server, error) {
	var plugins, own, project, named []mcp.Server
	var errs []error
	into := func(list *[]mcp.Server) func([]mcp.Server, error) {
		return func(servers []mcp.Server, err error) {
			if list == &own && errors.Is(err, fs.ErrNotExist) {
				return
			}
			merged, mergeErr := mcp.Merge(*list, servers)
			*list, errs = merged, append(errs, err, mergeErr)
		}
	}
	for _, p := range (define.Library{Settings: settings}).Plugins(a.ID) {
		if p.MCP != nil {
			into(&plugins)(mcp.Parse("the plugin "+p.Name, string(p.MCP), p.Dir))
		}
	}
	into(&own)(mcp.Load(mcp.UserFile(settings.Home)))
	for _, f := range slices.Backward(settings.Trusted(config.MCPFile)) {
		into(&project)(mcp.Parse(f.Path, f.Text, settings.ProjectRoot))
	}
	for _, path := range files {
		into(&named)(mcp.Load(resolve(path)))
	}
	order := [][]mcp.Server{plugins, own, named}
	if a.IsDefault() {
		order = [][]mcp.Server{plugins, own, project, named}
	} else if a.Source == agent.Project {
		order = slices.Insert(order, 0, project)
	}
	servers, err := mcp.Merge(order...)
	return servers, coded("invalid_mcp_config", errors.Join(append(errs, err)...))
}

// serverOffers returns the tools of the agent's MCP servers. One that fails stops the run if it was
// asked for by name, and is otherwise a warning.
func (b *builder) serverOffers(ctx context.Context) ([]offer, error) {
	known, err := Servers(b.Settings, b.agent.Agent, b.MCPFiles...)
	if err != nil {
		return nil, err
	}
	for _, name := range b.agent.MCPs {
		if name != "*" && !slices.ContainsFunc(known, func(s mcp.Server) bool { return key(s.Name) == key(name) && !s.Disabled }) {
			return nil, fault.New("mcp_server_not_found", "the agent %s lists the MCP server %q, which is not set up for it; `belay mcp add` adds one", b.agent.ID, name)
		}
	}
	var servers []mcp.Server
	for _, s := range known {
		if b.hasServer(s) {
			servers = append(servers, s)
		} else {
			b.idle = append(b.idle, key(s.Name))
		}
	}
	provider, _ := catalog.FindProvider(b.cfg.Model.Provider)
	tools, problems := b.pool.Tools(ctx, servers, b.Cwd, provider.Wire)
	for _, p := range problems {
		if b.idle = append(b.idle, key(p.Server)); p.Tool == "" && b.askedFor(p.Server) {
			return nil, fault.New("mcp_server_failed", "%w", p)
		}
		b.warn(p.Error())
	}
	offers := make([]offer, len(tools))
	for i, t := range tools {
		// A list that picks among a server's tools has only those.
		server, _ := mcp.Origin(t)
		if offers[i] = (offer{tools: tools[i : i+1], grant: regardless}); mentions(b.agent.Tools, server) {
			offers[i].grant = toNone
		}
	}
	for _, s := range servers {
		b.servers = append(b.servers, s.Name)
	}
	return offers, nil
}

// hasServer reports whether any of a server's tools could reach the model. No other is started.
func (b *builder) hasServer(s mcp.Server) bool {
	var whole tool.Tool
	whole.Name = mcp.Prefix(s.Name) + "*"
	switch {
	case s.Disabled || whole.IsAny(slices.Concat(b.DenyTools, b.agent.DisallowedTools)):
		return false
	case b.Mode == policy.Strict:
		return mentions(b.AllowTools, s.Name) || whole.IsAny(b.AllowTools)
	case b.askedFor(s.Name) || slices.Contains(b.agent.MCPs, "*") || b.agent.IsDefault() && b.agent.MCPs == nil:
		return true
	}
	for _, p := range b.agent.kit.Plugins {
		if b.agent.Extends(p.Name) && slices.Contains(p.Servers, s.Name) {
			return true
		}
	}
	return false
}

func (b *builder) askedFor(server string) bool {
	return mentions(slices.Concat(b.agent.Tools, b.AllowTools), server) ||
		slices.ContainsFunc(b.agent.MCPs, func(name string) bool { return key(name) == key(server) })
}

func mentions(patterns []string, server string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		name, ok := tool.Server(pattern)
		return ok && name == key(server)
	})
}

// key returns a server's name as its tools' names spell it.
func key(server string) string {
	return strings.TrimSuffix(strings.TrimPrefix(mcp.Prefix(server), "mcp__"), "__")
}

func coded(code string, err error) error {
	if err == nil || fault.Code(err) != "" {
		return err
	}
	return fault.New(code, "%w", err)
}
