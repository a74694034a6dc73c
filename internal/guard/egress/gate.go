// Package egress is the only way out of the sandbox's network: an HTTP proxy that admits the hosts
// that a person has allowed, and checks the address that it connects to.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"sync"
)

const (
	maxConnections = 512 // on one listener
	maxRefusals    = 16
)

// Refusal is a connection that was not allowed.
type Refusal struct {
	Host Host
	// Addr is set when the host is allowed, but leads to this address, which is not.
	Addr netip.Addr
}

func (r *Refusal) Error() string {
	if r.Addr.IsValid() {
		return fmt.Sprintf("%s resolves to %s, which is not a public address", r.Host.Name, r.Addr)
	}
	return fmt.Sprintf("%s is not an allowed host", r.Host)
}

// Needs returns the pattern that would allow the connection.
func (r *Refusal) Needs() Host {
	if r.Addr.IsValid() {
		return Host{Name: r.Addr.WithZone("").String(), Port: r.Host.Port}
	}
	if web := r.Host.Port == 80 || r.Host.Port == 443; web && !r.Host.Local() {
		return Host{Name: r.Host.Name}
	}
	return r.Host
}

// Gate admits connections under one set of rules, and remembers those that it refuses. It is safe for
// concurrent use.
type Gate struct {
	network    Network
	rules      Rules
	registries *Registries
	web        func(Host) bool // if set, it chooses the hosts, and rules only open private addresses

	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup

	mu       sync.Mutex
	refusals []Refusal
}

// NewGate returns a gate that is open until it is closed. It consults registries if the rules allow packages.
func NewGate(network Network, rules Rules, registries *Registries) *Gate {
	g := &Gate{network: network, rules: rules, registries: registries}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// Close closes the gate's listeners and cuts its connections.
func (g *Gate) Close() {
	g.cancel()
	g.serving.Wait()
}

// Refusals returns the distinct refusals since the last call.
func (g *Gate) Refusals() []Refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	refusals := g.refusals
	g.refusals = nil
	return refusals
}

// Proxy takes over l, and serves CONNECT and plain HTTP requests on it in the background.
func (g *Gate) Proxy(l net.Listener) {
	server := &http.Server{
		Handler: http.HandlerFunc(g.serveHTTP), BaseContext: func(net.Listener) context.Context { return g.ctx },
		ReadHeaderTimeout: connectTimeout, IdleTimeout: headerTimeout, MaxHeaderBytes: maxHeaderBytes, ErrorLog: silent(),
	}
	g.serving.Go(func() { _ = server.Serve(limit(l)) })
	g.serving.Go(func() {
		<-g.ctx.Done()
		server.Close()
	})
}

// Forward takes over l, and joins each of its connections to the destination to in the background.
func (g *Gate) Forward(l net.Listener, to Host) {
	l = limit(l)
	context.AfterFunc(g.ctx, func() { l.Close() })
	g.serving.Go(func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			g.serving.Go(func() {
				defer client.Close()
				if server, err := g.connect(g.ctx, to); err == nil {
					splice(g.ctx, client, server)
				}
			})
		}
	})
}

func (g *Gate) serveHTTP(w http.ResponseWriter, req *http.Request) {
	var err error
	if req.Method == http.MethodConnect {
		err = g.tunnel(w, req)
	} else {
		err = g.relay(w, req)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		http.Error(w, fmt.Sprintf("Belay's sandbox: %v; a person can allow it with --allow-host %s", err, refusal.Needs()), http.StatusForbidden)
	} else if err != nil {
		http.Error(w, "Belay's proxy: "+err.Error(), http.StatusBadGateway)
	}
}

func (g *Gate) tunnel(w http.ResponseWriter, req *http.Request) error {
	to, err := parseDestination(req.URL.Host)
	if err != nil {
		return err
	}
	// Not the request's context, which ends when a client closes its sending half.
	server, err := g.connect(g.ctx, to)
	if err != nil {
		return err
	}
	client, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return errors.Join(err, server.Close())
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // a failure ends the splice too
	splice(g.ctx, resume(client, buffer.Reader), server)
	return nil
}

func (g *Gate) relay(w http.ResponseWriter, req *http.Request) error {
	to, err := HostOf(req.URL)
	if err != nil {
		return err
	}
	r, err := g.route(req.Context(), req.URL.Scheme, to)
	if err != nil {
		return err
	}
	relay := httputil.ReverseProxy{
		Transport: g.network.transport(r), ErrorLog: silent(),
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = failure },
		ModifyResponse: func(resp *http.Response) error {
			if g.rules.Packages {
				g.registries.redirected(to, resp)
			}
			return nil
		},
	}
	relay.ServeHTTP(w, req)
	return err
}

func (g *Gate) connect(ctx context.Context, to Host) (net.Conn, error) {
	r, err := g.route(ctx, "https", to)
	if err != nil {
		return nil, err
	}
	return g.network.connect(ctx, r)
}

// route decides whether to may be reached. A host that is not allowed is never resolved, since the
// lookup would itself carry its name out.
func (g *Gate) route(ctx context.Context, scheme string, to Host) (r route, err error) {
	named := func(addr netip.AddrPort) bool { return Admits(g.rules.Hosts, addr) }
	err = &Refusal{Host: to}
	if g.web != nil {
		r, err = g.webRoute(ctx, scheme, to)
	} else if g.rules.Names(to) {
		r, err = g.network.route(ctx, scheme, to, named)
	}
	if _, refused := errors.AsType[*Refusal](err); refused && g.rules.Packages {
		switch g.registries.standing(ctx, to) {
		case reported:
			r, err = g.network.route(ctx, scheme, to, anywhere)
		case referred:
			r, err = g.network.route(ctx, scheme, to, named)
		}
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		g.mu.Lock()
		defer g.mu.Unlock()
		if len(g.refusals) < maxRefusals && !slices.Contains(g.refusals, *refusal) {
			g.refusals = append(g.refusals, *refusal)
		}
	}
	return r, err
}

func anywhere(netip.AddrPort) bool { return true }

func silent() *log.Logger { return log.New(io.Discard, "", 0) }
