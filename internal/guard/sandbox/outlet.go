package sandbox

import (
	"net"
	"slices"

	"github.com/belay/belay/internal/guard/egress"
	"github.com/belay/belay/internal/guard/sandbox/toolchain"
)

// outlet connects a session's network to the machine's. Each command gets a proxy port of its own,
// which is how a widening stays with one command and a refusal is laid at the right door.
type outlet struct {
	backend    backend
	user       toolchain.User
	network    egress.Network
	registries *egress.Registries
	rules      egress.Rules
	shared     bool         // commands already have the machine's localhost
	forwards   *egress.Gate // those that last for the session
}

func newOutlet(p *preparation, b backend, rules egress.Rules) *outlet {
	o := &outlet{backend: b, user: p.user, network: egress.Network{Env: p.HostEnv}, rules: rules, shared: !p.Status.Keeps(HostPorts)}
	o.registries = egress.NewRegistries(o.network, p.user.Sources(p.CacheDir, p.plan.Writes)...)
	o.forwards = egress.NewGate(o.network, rules, o.registries)
	o.forward(o.forwards, rules)
	return o
}

// open returns the gate of a command that may also reach hosts, with its rules and its proxy's address.
func (o *outlet) open(hosts []string) (*egress.Gate, egress.Rules, *net.TCPAddr, error) {
	extra, err := egress.ParseRules(hosts)
	if err != nil {
		return nil, extra, nil, err
	}
	listener, err := o.backend.listen("127.0.0.1:0")
	if err != nil {
		return nil, extra, nil, err
	}
	rules := egress.Rules{Hosts: slices.Concat(o.rules.Hosts, extra.Hosts), Packages: o.rules.Packages || extra.Packages}
	gate := egress.NewGate(o.network, rules, o.registries)
	gate.Proxy(listener)
	o.forward(gate, extra)
	return gate, rules, listener.Addr().(*net.TCPAddr), nil
}

// forward makes the machine's own services that rules allow appear at the same addresses inside.
func (o *outlet) forward(gate *egress.Gate, rules egress.Rules) {
	if o.shared {
		return
	}
	for _, to := range o.services(rules) {
		names := []string{to.Name}
		if to.Name == "localhost" {
			names = []string{"127.0.0.1", "::1"}
		}
		for _, name := range names {
			// A port that is taken is already forwarded, or belongs to a command's own server.
			if listener, err := o.backend.listen(egress.Host{Name: name, Port: to.Port}.String()); err == nil {
				gate.Forward(listener, to)
			}
		}
	}
}

func (o *outlet) services(rules egress.Rules) (services []egress.Host) {
	add := func(name string, ports ...uint16) {
		for _, port := range ports {
			services = append(services, egress.Host{Name: name, Port: port})
		}
	}
	for _, h := range rules.Hosts {
		if h.Local() && h.Port != 0 {
			add(h.Name, h.Port)
		} else if h.Local() {
			add(h.Name, listeningPorts()...)
		}
	}
	if rules.Packages {
		add("localhost", o.user.LocalPorts()...)
	}
	return services
}

func (o *outlet) close() {
	o.forwards.Close()
	o.registries.Close()
}
