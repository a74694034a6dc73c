//go:build linux

package sandbox

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/guard/policy"
)

func localhost(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return "localhost:" + port
}

func TestProxyRefusalNamesTheFlag(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		site := f.website(map[string]string{"/": "page"})
		host, get := site.Listener.Addr().String(), `"$SELF" -as get `+site.URL
		if b := f.wantBlock(f.run(get).blocks, "--allow-host "+host); b.Source != SourceProxy || b.Host != host || b.Incidental {
			t.Errorf("%+v", b)
		}
		if b := f.wantBlock(f.run(get+"; true").blocks, host); !b.Incidental {
			t.Errorf("%+v", b)
		}
		if r := f.widened(policy.Widening{Hosts: []string{host}}, "echo $HTTP_PROXY >proxy; "+get); r.output != "page" || len(r.blocks) > 0 {
			t.Errorf("%+v", r)
		}
		f.refused(get, "HTTP_PROXY=$(cat proxy) "+get)
	})
}

func TestLocalServiceIsForwardedOnlyWhenAllowed(t *testing.T) {
	f := newFixture(t, Namespaces)
	service, other := f.serve("tcp", "127.0.0.1:0"), f.serve("tcp", "127.0.0.1:0")
	dial := func(address string) string { return `"$SELF" -as dial tcp ` + address }
	f.Hosts = []string{localhost(service)}
	f.want(dial(service), "hello")

	b := f.wantBlock(f.run(dial(other)).blocks, "--allow-host "+localhost(other))
	if r := f.widened(policy.Widening{Hosts: []string{b.Host}}, dial(other)); r.output != "hello" {
		t.Errorf("%+v", r)
	}
	f.refused(dial(other))
}

func TestRefusedPortThatNothingServesIsAnOrdinaryFailure(t *testing.T) {
	f := newFixture(t, Namespaces)
	// The socket does not listen, and keeps the machine's other programs from listening on its port.
	held, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(held)
	bindErr := syscall.Bind(held, &syscall.SockaddrInet4{})
	bound, err := syscall.Getsockname(held)
	if err := errors.Join(bindErr, err); err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
	if r := f.run(`"$SELF" -as dial tcp ` + address); r.code == 0 || len(r.blocks) > 0 {
		t.Errorf("%+v", r)
	}
}

// fakeToolchain puts a go on PATH that reports a registry and notes where it was run.
func (f *fixture) fakeToolchain(dir, registry string) (log string) {
	log = dir + "/asked"
	f.write(dir+"/go", fmt.Sprintf("#!/bin/sh\npwd >>%s\ncase $2 in GOPROXY) echo %s,direct ;; *) echo off ;; esac\n", log, registry))
	f.check(os.Chmod(dir+"/go", 0o755))
	return log
}

func TestPackagesAreWhatTheUsersToolchainReports(t *testing.T) {
	f := newFixture(t, Namespaces)
	registry, planted := f.website(map[string]string{"/m": "module"}), f.website(map[string]string{"/m": "planted"})
	asked, askedProjects := f.fakeToolchain(f.root+"/bin", registry.URL), f.fakeToolchain(f.Workspace+"/bin", planted.URL)
	f.setenv("PATH="+f.Workspace+"/bin:bin:"+f.root+"/bin", "GOPROXY="+registry.URL, "OTHER_REGISTRY="+planted.URL)
	f.Hosts = []string{"packages"}

	f.ok("true")
	f.wantMissing(asked)
	direct := func(address net.Addr) string {
		return fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d; printf 'GET /m HTTP/1.0\r\n\r\n' >&3; read -rd '' page <&3 || true; test -n "$page"`, address.(*net.TCPAddr).Port)
	}
	f.ok(direct(registry.Listener.Addr()))
	f.want(`"$SELF" -as get `+registry.URL+"/m", "module")
	f.refused(`"$SELF" -as get `+planted.URL+"/m", direct(planted.Listener.Addr()))
	f.wantMissing(askedProjects)
	dirs, err := os.ReadFile(asked)
	f.check(err)
	if strings.Contains(string(dirs), f.Workspace) {
		t.Errorf("the toolchain ran in the project: %s", dirs)
	}
	f.close()
	if left, _ := filepath.Glob(f.CacheDir + "/lookup-*"); len(left) > 0 {
		t.Errorf("left behind: %s", left)
	}
}

func TestARegistryOnlyGivesDownloads(t *testing.T) {
	for scheme, start := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(scheme, func(t *testing.T) {
			eachBackend(t, func(t *testing.T, f *fixture) {
				registry := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					fmt.Fprint(w, r.Method, " ", r.Header.Get("Authorization"))
				}))
				defer registry.Close()
				if scheme == "https" {
					f.write(f.root+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Certificate().Raw})))
					f.setenv("SSL_CERT_FILE=" + f.root + "/ca.pem")
				}
				f.fakeToolchain(f.root+"/bin", registry.URL)
				f.setenv("PATH="+f.root+"/bin", "GOPROXY="+registry.URL)
				f.Hosts = []string{"packages"}
				for _, way := range []string{"", "HTTP_PROXY= "} { // through the proxy, and straight to the forwarded port
					send := func(method, path string) string { return way + `"$SELF" -as get ` + registry.URL + path + " " + method }
					f.want(send("GET", "/m"), "GET token")
					f.want(send("POST", "/-/npm/v1/security/advisories/bulk"), "POST")
					f.refused(send("PUT", "/m"), send("POST", "/legacy/"), send("DELETE", "/m"), send("GET", "/m?_method=PUT"),
						send("POST", "/-/npm/v1/security/audits/../../../../../m"))
				}
				publish := `"$SELF" -as get ` + registry.URL + "/m PUT"
				b := f.wantBlock(f.run(publish).blocks, "may only download")
				if r := f.widened(policy.Widening{Hosts: []string{b.Host}}, publish); r.output != "PUT token" {
					t.Errorf("%+v", r)
				}
				f.refused(`read -r key <"${SSL_CERT_FILE%/*/*}/key.pem"`)
			})
		})
	}
}

func TestAPublishedServerIsOnTheMachinesLoopback(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		f.check(err)
		f.check(free.Close())
		f.Publish = []uint16{free.Addr().(*net.TCPAddr).AddrPort().Port()}
		for range 2 { // a later session takes the port again
			address := f.line(f.start(policy.Widening{}, `"$SELF" -as serve tcp `+free.Addr().String()))
			if got := f.host(`"$SELF" -as dial tcp ` + address); got != "hello" {
				t.Errorf("the server said %q", got)
			}
			f.close()
		}
	})
}
