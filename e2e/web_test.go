package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// site serves a page, and counts its visits. It returns its HOST:PORT.
func (b *box) site(page string) (host string, visits *atomic.Int32) {
	visits = new(atomic.Int32)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); r.URL.Path == "/to" {
			http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	}))
	b.Cleanup(s.Close)
	return strings.TrimPrefix(s.URL, "http://"), visits
}

func TestWebFetchReachesOnlyTheLocalHostsThatWereOpened(t *testing.T) {
	b := newBox(t)
	opened, _ := b.site("<h1>Open</h1>")
	closed, visits := b.site("<h1>Closed</h1>")
	b.define("config.json", fmt.Sprintf(`{"plugins": {"web": {"allowedHosts": [%q]}}}`, opened))
	b.write("belay.config.json", fmt.Sprintf(`{"plugins": {"web": {"allowedHosts": [%q]}}}`, closed))
	fetch := calls(call("web_fetch", "url", "http://"+opened), call("web_fetch", "url", "http://"+closed), call("web_fetch", "url", "http://"+opened+"/to?http://"+closed))
	for _, profile := range []string{"developer", "research_readonly", "unrestricted"} {
		b.mock.Append(fetch, done)
		r := b.exec("--profile", profile, "read").wantAll("tool_result", "isError", "false", "true", "true")
		b.contains(r.all("tool_result", "output")[0]+r.result("receipt.warnings"), "# Open", "belay.config.json")
	}
	if visits.Load() != 0 {
		t.Error("the closed site was reached")
	}
}
