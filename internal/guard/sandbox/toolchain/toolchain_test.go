//go:build unix

package toolchain

import (
	"os"
	"slices"
	"testing"
)

func TestRedactKeepsSettingsAndDropsCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"@monkey:registry=https://r.example/\n//r.example/:_authToken=s\n; _password = s\nproxy=http://p\n": "@monkey:registry=https://r.example/\n",
		"[registries.tokens]\nindex = \"sparse+https://u:s@r.example/\"\n  token = \"s\"\n":                 "[registries.tokens]\nindex = \"sparse+https://r.example/\"\n",
		"npmRegistryServer: \"https://r.example\"\n    npmAuthToken: s\n":                                   "npmRegistryServer: \"https://r.example\"\n",
		"org.gradle.caching=true\nsigning.password=s\napiKey=s\nrepoPass:s\n":                               "org.gradle.caching=true\n",
		"GOPROXY=https://r.example\nGONOPROXY=corp.example\n":                                               "GOPROXY=https://r.example\nGONOPROXY=corp.example\n",
	} {
		if got := redact(text, false); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := redact("<a><servers>\n<x/></servers><gpg.passphrase>s</gpg.passphrase><url>u</url></a>", true); got != "<a><url>u</url></a>" {
		t.Errorf("got %q", got)
	}
}

func TestLocalPortsLeaveOutProxiesAndComments(t *testing.T) {
	home := t.TempDir()
	npmrc := "registry=http://localhost:4001/\n# registry=http://localhost:4002/\nproxy=http://127.0.0.1:4003\n@a:registry=https://r.example:4004/\n"
	if err := os.WriteFile(home+"/.npmrc", []byte(npmrc), 0o600); err != nil {
		t.Fatal(err)
	}
	ports := NewUser([]string{"HOME=" + home, "GOPROXY=http://[::1]:4005|direct", "HTTP_PROXY=http://localhost:4006"}).LocalPorts()
	ports = slices.DeleteFunc(ports, func(port uint16) bool { return port/10 != 400 }) // the system's own settings may add some
	if !slices.Equal(ports, []uint16{4005, 4001}) {
		t.Errorf("got %d", ports)
	}
}

func TestLookupsSeeNothingThatCommandsCanWrite(t *testing.T) {
	got := trusted([]string{"PATH=/w/bin:.::/bin", "NODE_OPTIONS=--require /w/x.js", "PYTHONPATH=/lib:/w", "HOME=/h"},
		func(path string) bool { return path == "/w" || len(path) > 2 && path[:3] == "/w/" })
	if want := []string{"PATH=/bin", "HOME=/h"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
