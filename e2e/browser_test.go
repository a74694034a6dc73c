//go:build unix && e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheBrowserDrivesChromiumBehindTheGuard(t *testing.T) {
	b := newBox(t)
	closed, visits := b.site("<h1>Closed</h1>")
	opened, _ := b.site(`<title>Shop</title><body><img src="http://` + closed + `/pixel"><iframe src="http://` + closed + `"></iframe>
		<p id="out"></p><input name="who"><button onclick="out.innerText = 'Hello, ' + document.querySelector('input').value; alert(1)">Greet</button>
		<script>out.innerText = "Made by " + "script"; fetch("http://` + closed + `"); new WebSocket("ws://` + closed + `")</script>`)
	b.define("config.json", fmt.Sprintf(`{"plugins": {"browser": {"enabled": true, "allowedHosts": [%q]}}}`, opened))
	click := call("browser_act", "action", "click", "selector", "body > button:nth-of-type(1)")

	b.mock.Append(calls(
		call("browser_goto", "url", "http://"+opened), call("browser_read"),
		call("browser_act", "action", "type", "selector", "input", "text", "Ada"), click, call("browser_read"), call("browser_screenshot"),
		call("browser_act", "action", "click", "selector", "#missing"),
		call("browser_goto", "url", "http://"+opened+"/to?http://"+closed), call("browser_goto", "url", "file://"+b.repo),
	), done)
	r, _ := b.attended([]string{"y", "y", "y"}, "browse")
	r.wantAll("tool_result", "isError", "false", "false", "false", "false", "false", "false", "true", "true", "true")
	outputs := r.all("tool_result", "output")
	b.contains(outputs[0], "Shop", closed)
	b.contains(outputs[1], "Made by script", "body > button:nth-of-type(1) (button): Greet")
	b.contains(outputs[4], "Hello, Ada")
	images := 0
	for _, m := range b.lastRequest().Messages {
		images += m.Images
	}
	if left := b.sh("ls ../tmp"); images != 1 || visits.Load() != 0 || strings.Contains(left, "chromedp") || strings.Contains(left, "belay-browser") {
		t.Errorf("%d images, %d visits to the closed site, and %q left behind", images, visits.Load(), left)
	}

	// Acting needs a person, whatever the profile allows.
	b.mock.Append(calls(call("browser_goto", "url", "http://"+opened), click), done)
	b.exec("browse").want("exitCode", "5", "receipt.blockers.0.tool", "browser_act")
}

// application serves pages that behave as a web application's do, and enables the browser for them.
func (b *box) application() string {
	pages := map[string]string{
		"/": `<main><p id=late>Loading</p><p style="display:none">UNSEEN<button>UNSEEN</button></p><p style="visibility:hidden">UNSEEN</p></main>
			<div role=alert>Name taken</div><div id=host><b slot=s>Slotted</b><i>UNSEEN</i></div><a id=new target=_blank href=/form>new</a>
			<script>host.attachShadow({mode: "open"}).innerHTML = "<p>Shadow <slot name=s></slot></p><button onclick='late.innerText=6*7+` + "`!`" + `'>Inner</button>";
			setTimeout(() => late.innerText = "Ready", 300)</script>`,
		"/form": `<form action=/sent><input id=q name=q value=old><input id=e name=e value=old autocomplete=email><input type=password>
			<select id=s name=s><option>a<option value=2>Two</select><button id=go>Go</button></form>`,
		"/sent": `<p id=out>Sending</p><script>fetch("/form").then(() => out.innerText = "Received")</script>`,
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		page, ok := pages[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	}))
	b.Cleanup(s.Close)
	b.define("config.json", fmt.Sprintf(`{"plugins": {"browser": {"enabled": true, "allowedHosts": [%q]}}}`, s.Listener.Addr()))
	return s.URL
}

func TestTheBrowserReadsWhatAPersonSeesAndFillsInAForm(t *testing.T) {
	b := newBox(t)
	site := b.application()
	act := func(action, selector, text string) []any {
		return []any{"action", action, "selector", selector, "text", text}
	}
	const inner = `[id="host"] >>> :host > button:nth-of-type(1)`
	b.mock.Append(calls(
		call("browser_read", "url", site), call("browser_act", act("click", inner, "")...), call("browser_read"),
		call("browser_act", act("click", "#new", "")...),
		call("browser_act", act("type", "#q", "new")...), call("browser_act", act("type", "#e", "")...),
		call("browser_act", act("select", "#s", "Three")...), call("browser_act", act("select", "#s", "Two")...),
		call("browser_act", act("click", "#go", "")...), call("browser_read"), call("browser_goto", "url", site+"/missing"),
		call("browser_goto", "url", site+"/broken"),
	), done)
	r, _ := b.attended(slices.Repeat([]string{"y"}, 7), "browse")
	outputs := r.all("tool_result", "output")
	b.contains(outputs[0], "(HTTP 200)", "Ready", "Name taken", "Shadow **Slotted**", inner+" (button): Inner")
	b.contains(outputs[2], "42!")
	b.contains(outputs[3], site+"/form")
	b.contains(outputs[6], `offers "Three"`)
	b.contains(outputs[9], "/sent?q=new&e=&s=2 (HTTP 200)", "Received")
	b.contains(outputs[10], "(HTTP 404)")
	b.contains(outputs[11], "(HTTP 500)")
	// These pages name no other host, so a refusal is of a request that Chromium made for itself.
	if all := strings.Join(outputs, "\n"); strings.Contains(all, "UNSEEN") || strings.Contains(all, "kept from") {
		t.Errorf("hidden text or a background request in:\n%s", all)
	}
}

func TestTheBrowserRemovesTheProfilesOfDeadProcesses(t *testing.T) {
	b := newBox(t)
	living := fmt.Sprintf("belay-browser-%d-1", os.Getpid())
	b.sh("mkdir -p ../tmp/belay-browser-$$-1/Default ../tmp/" + living)
	b.mock.Append(calls(call("browser_goto", "url", b.application())), done)
	b.exec("browse").wantAll("tool_result", "isError", "false")
	if left := strings.TrimSpace(b.sh("cd ../tmp && ls -d belay-browser-*")); left != living {
		t.Errorf("left %q, want only %q", left, living)
	}
}
