//go:build unix && e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/belay/belay/internal/tools/browser"
)

// tab is a page of a real Chromium that can resolve no name.
type tab struct {
	*box
	ctx context.Context

	mu     sync.Mutex
	errors []string // of the console, which has the violations of a content security policy too
}

func (b *box) chromium() *tab {
	executable, err := browser.Find("")
	b.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	allocator, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(executable), chromedp.NoInheritEnv, chromedp.Env("HOME="+b.home, "PATH="+os.Getenv("PATH")),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	p := &tab{box: b}
	p.ctx, _ = chromedp.NewContext(allocator, chromedp.WithListener(p.observe), chromedp.WithErrorf(func(string, ...any) {}))
	b.Cleanup(func() {
		_ = chromedp.Cancel(p.ctx) // asked first, it stops writing to the home
		stop()
		cancel()
	})
	p.do(chromedp.EmulateViewport(1280, 800))
	return p
}

func (p *tab) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
		described, _ := json.Marshal(e)
		p.errors = append(p.errors, string(described))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			p.errors = append(p.errors, e.Entry.Text+" at "+e.Entry.URL)
		}
	}
}

// logged returns what the console has had since the last call.
func (p *tab) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := strings.Join(p.errors, "\n")
	p.errors = nil
	return all
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

// eval returns the value of a script, or of its promise, as text.
func (p *tab) eval(script string) string {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("Promise.resolve("+script+").then(String)", chromedp.EvalAwaitPromise))
	p.must(err)
	return value
}

func (p *tab) is(script, want string) {
	p.Helper()
	if got := p.eval(script); got != want {
		p.Errorf("%s is %q, want %q", script, got, want)
	}
}

// until waits for the change to the page that makes a condition true.
func (p *tab) until(condition string) {
	p.Helper()
	met := p.eval(`new Promise((resolve) => {
		const look = () => (` + condition + `) && (observer.disconnect(), resolve(true));
		const observer = new MutationObserver(look);
		observer.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
		setTimeout(resolve, 60000);
		look();
	})`)
	if met != "true" {
		p.Fatalf("%s never came true. The page says:\n%s\nThe console says:\n%s", condition, p.eval("document.body.innerText"), p.logged())
	}
}

// find is a script for the first element that matches a selector and has some text.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", selector, text)
}

func (p *tab) sees(selector, text string) {
	p.Helper()
	p.until(find(selector, text))
}

// press uses a control by keyboard, which a moving page cannot make it miss.
func (p *tab) press(selector, text string) {
	p.Helper()
	p.sees(selector, text)
	p.eval(find(selector, text) + ".focus()")
	p.do(chromedp.KeyEvent("\r"))
}

func (p *tab) fill(name, text string) {
	p.Helper()
	field := find("[name='"+name+"']", "")
	p.until(field)
	p.eval(fmt.Sprintf("(%s.focus(), %[1]s.select(), document.execCommand('insertText', false, %q))", field, text))
}

// visit opens a page of the dashboard, and waits until it has loaded.
func (p *tab) visit(route string) {
	p.Helper()
	p.eval(fmt.Sprintf(`location.hash === %q || new Promise((resolve) => { addEventListener("hashchange", resolve, {once: true}); location.hash = %[1]q })`, "#/"+route))
	p.until(`document.querySelector("h1") && !document.querySelector(".loading")`)
}
