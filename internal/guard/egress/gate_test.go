package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a pretend internet. Whatever address is dialled, the connection goes to the test's own server.
type world struct {
	t      *testing.T
	server *httptest.Server
	env    []string

	mu                sync.Mutex
	resolved, dialled []string
}

func newWorld(t *testing.T, handler http.HandlerFunc) *world {
	w := &world{t: t, server: httptest.NewServer(handler)}
	t.Cleanup(w.server.Close)
	return w
}

func echoHost(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }

func (w *world) note(list *[]string, s string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, s)
}

func (w *world) network() Network {
	return Network{
		Env: w.env,
		Resolve: func(_ context.Context, name string) (addrs []netip.Addr, _ error) {
			w.note(&w.resolved, name)
			first, _, _ := strings.Cut(name, ".")
			answer, special := map[string]string{
				"private": "10.0.0.5", "loop": "::ffff:127.0.0.1", "mixed": "10.0.0.5 203.0.113.1", "dual": "2001:db8::1 203.0.113.1", "unknown": "",
			}[first]
			if !special {
				answer = "203.0.113.1"
			} else if answer == "" {
				return nil, errors.New("no such host")
			}
			for addr := range strings.FieldsSeq(answer) {
				addrs = append(addrs, netip.MustParseAddr(addr))
			}
			return addrs, nil
		},
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			if strings.HasPrefix(address, "[2001:db8::1]") {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			w.note(&w.dialled, address)
			return net.Dial("tcp", w.server.Listener.Addr().String())
		},
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

type client struct {
	*world
	gate    *Gate
	address string
}

func (w *world) open(words []string, sources ...Source) client {
	rules, err := ParseRules(words)
	w.check(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	registries := NewRegistries(w.network(), sources...)
	c := client{w, NewGate(w.network(), rules, registries), l.Addr().String()}
	w.t.Cleanup(registries.Close)
	w.t.Cleanup(c.gate.Close)
	c.gate.Proxy(l)
	return c
}

// send sends all of request at once, and returns the connection and the status of the first answer.
func (c client) send(request string) (*bufio.Reader, int) {
	conn, err := net.Dial("tcp", c.address)
	c.check(err)
	c.t.Cleanup(func() { conn.Close() })
	c.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, request)
	c.check(err)
	reader := bufio.NewReader(conn)
	var status int
	_, err = fmt.Fscanf(reader, "HTTP/1.1 %d", &status)
	c.check(err)
	return reader, status
}

// reaches asks for a page in both ways, which must agree.
func (c client) reaches(host string) bool {
	c.t.Helper()
	const end = " HTTP/1.1\r\nHost: other.example\r\nConnection: close\r\n\r\n"
	var reached []bool
	for _, request := range []string{"GET http://" + host + "/" + end, "CONNECT " + host + end + "GET / HTTP/1.0\r\nHost: " + host + "\r\n\r\n"} {
		reader, status := c.send(request)
		rest, _ := io.ReadAll(reader)
		reached = append(reached, status == http.StatusOK && strings.HasSuffix(string(rest), host))
	}
	if reached[0] != reached[1] {
		c.t.Errorf("%s: plain HTTP and CONNECT give %v", host, reached)
	}
	return reached[0]
}

func TestGateChecksTheAddressThatItDials(t *testing.T) {
	for _, c := range []struct{ allowed, to, dialled, needs string }{
		{"a.example", "a.example:80", "203.0.113.1:80", ""},
		{"a.example", "b.example:443", "", "b.example"},
		{"a.example:443", "a.example:22", "", "a.example:22"},
		{"*.example", "private.example:80", "", "10.0.0.5:80"},
		{"*.example", "loop.example:80", "", "127.0.0.1:80"},
		{"*.example", "mixed.example:80", "203.0.113.1:80", ""},
		{"*.example", "dual.example:80", "203.0.113.1:80", ""},
		{"*.example", "10.0.0.5:80", "", "10.0.0.5"},
		{"*.example 10.0.0.5:80", "private.example:80", "10.0.0.5:80", ""},
		{"*.example localhost:81", "loop.example:81", "127.0.0.1:81", ""},
		{"localhost:81", "localhost:82", "", "localhost:82"},
	} {
		w := newWorld(t, echoHost)
		client := w.open(strings.Fields(c.allowed))
		reached, needs := client.reaches(c.to), ""
		for _, refusal := range client.gate.Refusals() {
			needs += refusal.Needs().String()
		}
		if dialled := strings.Join(slices.Compact(w.dialled), " "); reached != (c.needs == "") || dialled != c.dialled || needs != c.needs {
			t.Errorf("%+v: reached %v, dialled %q, needs %q", c, reached, dialled, needs)
		}
	}
}

func TestRefusedNameIsNeverLookedUp(t *testing.T) {
	w := newWorld(t, echoHost)
	if c := w.open([]string{Packages}); c.reaches("secret.example:80") || c.reaches("2130706433:80") || len(w.resolved)+len(w.dialled) > 0 {
		t.Errorf("resolved %q, dialled %q", w.resolved, w.dialled)
	}
}

func TestUsersOwnProxyIsHonoured(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if proxied := r.URL.Host != ""; proxied != (r.Header.Get("Proxy-Authorization") == "Basic dTpw") {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method != http.MethodConnect {
			echoHost(w, r)
		} else if conn, buffer, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			if inner, err := http.ReadRequest(buffer.Reader); err == nil {
				fmt.Fprint(conn, inner.Host)
			}
		}
	})
	w.env = []string{"HTTP_PROXY=http://u:p@corp.example:3128", "https_proxy=u:p@corp.example:3128", "NO_PROXY=direct.example"}
	c := w.open([]string{"*.example"})
	if !c.reaches("a.example:80") || !c.reaches("unknown.example:80") || c.reaches("mixed.example:80") || c.reaches("a.other:80") || !c.reaches("direct.example:80") {
		t.Error("the wrong hosts are reached")
	}
	if want := []string{"corp.example:3128", "203.0.113.1:80"}; !slices.Equal(slices.Compact(w.dialled), want) {
		t.Errorf("dialled %q, want %q", w.dialled, want)
	}
}

func TestPackagesFollowWhatTheRegistryNames(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/index/sample":
			http.Redirect(w, r, "http://mirror.example/page", http.StatusFound)
		case "/page":
			fmt.Fprint(w, `<http://files.example/a> <http://private.other/a> <http://private.example:81/a>`)
		case "/go":
			http.Redirect(w, r, "http://"+r.URL.RawQuery+"/", http.StatusFound)
		default:
			echoHost(w, r)
		}
	})
	asked := make(chan struct{}, 2)
	source := func(context.Context) []Registry {
		asked <- struct{}{}
		return []Registry{{URL: &url.URL{Scheme: "http", Host: "private.example", Path: "/index"}, Sample: "sample", Links: `<(.*?)>`}}
	}
	if w.open(nil, source).reaches("private.example:80") {
		t.Error("a registry is reached without the word packages")
	}
	c := w.open([]string{Packages, "named.example"}, source)
	if !c.reaches("named.example:80") || len(asked) > 0 {
		t.Error("the toolchains were asked before a request needed them")
	}
	for _, from := range []string{"private.example/go?cdn.example", "private.example/go?loop.example", "named.example/go?other.example"} {
		c.send("GET http://" + from + " HTTP/1.1\r\nHost: x\r\n\r\n")
	}
	for host, want := range map[string]bool{
		"private.example:80": true, "private.example:81": true, "mirror.example:80": true, "files.example:80": true, "cdn.example:80": true,
		"private.example:22": false, "private.other:80": false, "loop.example:80": false, "other.example:80": false,
	} {
		if c.reaches(host) != want {
			t.Errorf("reaching %s is not %v", host, want)
		}
	}
	if len(asked) != 1 {
		t.Errorf("the toolchains were asked %d times", len(asked))
	}
}

func TestSlowToolchainDoesNotDelayAnother(t *testing.T) {
	slow := func(ctx context.Context) []Registry {
		<-ctx.Done()
		return nil
	}
	quick := func(context.Context) []Registry {
		return []Registry{{URL: &url.URL{Scheme: "http", Host: "a.example"}}}
	}
	c := newWorld(t, echoHost).open([]string{Packages}, slow, quick)
	if !c.reaches("a.example:80") || c.gate.registries.ctx.Err() != nil {
		t.Error("the registry is not reached")
	}
	c.gate.registries.update(func() {
		if c.gate.registries.pending == 0 {
			t.Error("the answer waited for the slow toolchain")
		}
	})
}

func TestCloseCutsOpenTunnels(t *testing.T) {
	c := newWorld(t, echoHost).open([]string{"a.example"})
	reader, status := c.send("CONNECT a.example:443 HTTP/1.1\r\nHost: a.example\r\n\r\n")
	c.gate.Close()
	if _, err := io.ReadAll(reader); status != http.StatusOK || err != nil {
		t.Errorf("status %d, %v", status, err)
	}
}
