package browser

import (
	"context"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/belay/belay/internal/sys/sleep"
)

const (
	quietPeriod = 500 * time.Millisecond
	// settleLimit limits the wait for a page to settle. A page with a ticker or a long poll is never quiet.
	settleLimit = 5 * time.Second
	settlePoll  = 100 * time.Millisecond
)

// traffic follows what the tab is waiting for.
type traffic struct {
	mu       sync.Mutex
	top      cdp.FrameID
	loading  bool
	requests map[network.RequestID]bool
}

func (t *traffic) observe(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *page.EventFrameNavigated:
		if e.Frame.ParentID == "" {
			t.top = e.Frame.ID
			clear(t.requests) // those of the page that was left may never report their end
		}
	case *page.EventFrameStartedLoading:
		t.loading = t.loading || e.FrameID == t.top
	case *page.EventFrameStoppedLoading:
		t.loading = t.loading && e.FrameID != t.top
	case *network.EventRequestWillBeSent:
		if e.FrameID == t.top && (e.Type == network.ResourceTypeFetch || e.Type == network.ResourceTypeXHR || e.Type == network.ResourceTypeScript) {
			t.requests[e.RequestID] = true
		}
	case *network.EventLoadingFinished:
		delete(t.requests, e.RequestID)
	case *network.EventLoadingFailed:
		delete(t.requests, e.RequestID)
	}
}

func (t *traffic) busy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loading || len(t.requests) > 0
}

func (t *traffic) navigating() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loading
}

// settle waits until the page has loaded nothing and kept its text for quietPeriod, or for settleLimit at most.
func (b *Browser) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	last, since := 0, time.Now()
	for b.tab != nil && b.tab.Err() == nil {
		asked := time.Now()
		size, err := run(ctx, b, chromedp.Evaluate[int](`document.body?.innerText.length ?? 0`))
		if err != nil || size != last || b.traffic.busy() { // it fails while one page replaces another
			last, since = size, time.Now()
		} else if asked.Sub(since) >= quietPeriod {
			return
		}
		if !sleep.For(ctx, settlePoll) {
			return
		}
	}
}
