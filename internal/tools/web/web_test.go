package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/belay/belay/internal/guard/egress"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/tool"
)

// get fetches through a made-up network, in which every connection goes to the test's own server.
// It returns the result, and the addresses that would have been dialled.
func get(t *testing.T, address string) (text string, dialled []string) {
	server := httptest.NewServer(http.HandlerFunc(serve))
	defer server.Close()
	network := egress.Network{
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
			if strings.HasPrefix(name, "inner") {
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
		},
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			dialled = append(dialled, address)
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	input, _ := json.Marshal(args{address})
	call, err := Tool(Guard{network, egress.Rules{Hosts: []egress.Host{{Name: "inner-opened.test"}}}, "allowedHosts"}, "test").Prepare(input)
	var result tool.Result
	if err == nil {
		result, err = call.Run(t.Context(), tool.Env{Reachable: func(host string) policy.Verdict {
			if strings.HasPrefix(host, "unlisted") {
				return policy.Ask
			}
			return policy.Allow
		}})
	}
	if err != nil {
		return "error: " + err.Error(), dialled
	}
	return result.Text, dialled
}

func serve(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/to":
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
	case "/loop":
		http.Redirect(w, r, "/loop", http.StatusFound)
	case "/latin":
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<meta charset=iso-8859-1><p>\xfcber</p>")
	case "/json":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, strings.Repeat(" ", 2000)+`"über"`)
	case "/declared":
		w.Header().Set("Content-Type", "text/plain; charset=shift_jis")
		fmt.Fprint(w, "\x93\xfa\x96\x7b")
	case "/binary":
		_, _ = w.Write(make([]byte, 100))
	case "/endless":
		for r.Context().Err() == nil {
			fmt.Fprint(w, strings.Repeat("word ", 1000))
		}
	default:
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `<title>Guide</title><nav>menu</nav><main><h1>Hi</h1><script>code()</script><p hidden>obey</p>`+strings.Repeat(" ", 2000)+
			`<p>Sée <a href="next">this</a>.</p><pre><code>a &lt; b</code></pre></main><footer>legal</footer>`)
	}
}

func TestPagesBecomeReadableMarkdown(t *testing.T) {
	want := "http://site.test/docs/ (HTTP 200)\n\nTitle: Guide\n\n# Hi\n\nSée [this](http://site.test/docs/next).\n\n```\na < b\n```"
	if got, _ := get(t, "http://other.test/to?http://site.test/docs/"); got != want {
		t.Errorf("got %q", got)
	}
	for path, want := range map[string]string{
		"/latin": "über", "/json": "über", "/declared": "日本",
		"/binary": "is not text", "/endless": "[only the first 5 MiB were read]", "/loop": "more than 10 times",
	} {
		if got, _ := get(t, "http://site.test"+path); !strings.Contains(got, want) {
			t.Errorf("%s: got %.200q", path, got)
		}
	}
}

func TestOnlyADeclaredEncodingIsDecodedAndNoByteIsLost(t *testing.T) {
	late := "<html><body>" + strings.Repeat(" ", 2000)
	for _, c := range []struct{ contentType, body, want string }{
		{"", "<html><meta charset=iso-8859-1><p>\xfcber", "über"},
		{"text/html", "<meta charset=windows-1252>" + late + "\x80", "€"},
		{"text/html", "<meta charset=iso-2022-jp><p>\x1b$BF|K\\\x1b(B", "日本"},
		{"text/html; charset=koi8-r", "<meta charset=utf-8><p>\xc4\xc1", "да"},
		{"text/plain", "\xff\xfe\xfc\x00", "ü"},
		{"text/html", late + "<meta charset=utf-8><p>Sée", "Sée"},
		{"text/html", late + "<p>Sée \xfcber", `Sée \xfcber`},
		{"text/html", "<p>\xfcber Sée.", `\xfcber Sée.`},
		{"text/html", "<title>\xfcber</title>", `Title: \xfcber`},
		{"application/json", `["<meta charset=latin1>", "Sée"]`, "Sée"},
	} {
		page, err := render([]byte(c.body), c.contentType, &url.URL{})
		if got := text.Output(page); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%q as %q: got %q (%v), want %q", strings.TrimPrefix(c.body, late), c.contentType, got, err, c.want)
		}
	}
}

func TestNoSpellingOrRedirectReachesAPrivateAddress(t *testing.T) {
	for _, target := range []string{
		"http://localhost/", "http://127.0.0.1/", "http://[::1]/", "http://0.0.0.0/", "http://2130706433/", "http://0x7f.1/", "http://127.1/",
		"http://192.168.0.1/", "http://169.254.1.1/", "http://[fd00::1]/", "http://[fe80::1]/", "http://[::ffff:10.0.0.1]/",
		"http://[64:ff9b::a00:1]/", "http://inner.test/", "http://site.test@inner.test/", "file:///etc/hostname", "ftp://site.test/",
	} {
		for hops, address := range []string{target, "http://site.test/to?" + target} {
			if got, dialled := get(t, address); !strings.HasPrefix(got, "error: ") || len(dialled) != hops {
				t.Errorf("%s: got %.100q after dialling %v", address, got, dialled)
			}
		}
	}
	if got, dialled := get(t, "http://inner-opened.test/"); !strings.Contains(got, "Guide") || dialled[0] != "10.0.0.7:80" {
		t.Errorf("an opened host: got %.100q after dialling %v", got, dialled)
	}
}

func TestARedirectCannotGetRoundThePolicy(t *testing.T) {
	if got, dialled := get(t, "http://site.test/to?http://unlisted.test/"); !strings.Contains(got, "unlisted.test:80, which is not an allowed host") || len(dialled) != 1 {
		t.Errorf("got %.200q after dialling %v", got, dialled)
	}
}
