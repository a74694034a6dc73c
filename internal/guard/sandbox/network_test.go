//go:build linux

package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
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
	server := f.start(policy.Widening{}, `exec "$SELF" -as serve tcp 127.0.0.1:0`)
	address := f.line(server)
	server.Kill()
	server.Wait()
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
