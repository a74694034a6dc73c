//go:build unix && e2e

package e2e

import (
	"fmt"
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
	if left := b.sh("ls ../tmp"); images != 1 || visits.Load() != 0 || strings.Contains(left, "chromedp") {
		t.Errorf("%d images, %d visits to the closed site, and %q left behind", images, visits.Load(), left)
	}

	// Acting needs a person, whatever the profile allows.
	b.mock.Append(calls(call("browser_goto", "url", "http://"+opened), click), done)
	b.exec("browse").want("exitCode", "5", "receipt.blockers.0.tool", "browser_act")
}
