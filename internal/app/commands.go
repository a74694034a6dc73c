package app

import (
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/sys/proc"
)

// commands starts each command where the policy put it: in the sandbox or, by a person's leave, outside.
type commands struct {
	status  event.Sandbox
	options sandbox.Options
	sandbox *sandbox.Sandbox
	outside *proc.Host // has the person's credentials
}

func newCommands(o Options, g *Guard) *commands {
	pass := slices.Concat(o.Settings.PassEnv, o.PassEnv)
	var keys []string
	for _, p := range catalog.Providers() {
		keys = append(keys, p.KeyEnv...)
	}
	keys = slices.DeleteFunc(keys, func(name string) bool { return slices.Contains(pass, name) })
	own := proc.Unattended(proc.Without(o.Environ, keys...))
	scrubbed := proc.Unattended(sandbox.Scrub(o.Environ, pass))
	if g.Profile == policy.Unrestricted && o.Settings.Sandbox == "none" {
		scrubbed = own
	}
	return &commands{
		status:  g.Sandbox(),
		options: sandbox.Options{Confinement: g.Policy.Confinement(), Status: g.Status, Dir: o.Cwd, Env: scrubbed, HostEnv: o.Environ, CacheDir: g.path("cache")},
		outside: &proc.Host{Dir: o.Cwd, Env: own},
	}
}

func (s *commands) Status() event.Sandbox { return s.status }

func (s *commands) Command(w policy.Widening) run.Command {
	if w.Outside {
		return unconfined{s.outside}
	}
	if s.sandbox == nil {
		s.sandbox = sandbox.New(s.options)
	}
	return s.sandbox.Command(w)
}

func (s *commands) Reset() []sandbox.Block {
	s.outside.Close()
	if s.sandbox == nil {
		return nil
	}
	defer func() { s.sandbox = nil }()
	return s.sandbox.Close()
}

type unconfined struct{ proc.Launcher }

func (unconfined) Blocks(bool, string) []sandbox.Block { return nil }
