package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/sleep"
)

const (
	// A quiet socket may be healthy, so only a ping that goes unanswered condemns one.
	pingEvery, pingLimit = 5 * time.Second, 5 * time.Second
	// steady is how long a connection must last for the back-off to start afresh.
	steady           = time.Minute
	maxBackOff       = 30 * time.Second
	maxEnvelopeBytes = 8 << 20
)

const socketRemedy = "check that Socket Mode is on, and that the app has fewer than 10 connections"

var errRefresh = errors.New("the socket was due for renewal")

// link keeps one agent's app connected, with one socket at a time.
type link struct {
	f             *Front
	agent, apiURL string
	client        *client // nil if it is unusable
	unusable      error
	stop          func()

	// These belong to the goroutine that connects.
	self   Identity
	status store.SlackConnection

	mu      sync.Mutex
	allow   []string             // as the settings last were when they could be read
	refused map[string]time.Time // when each stranger was last told
}

type envelope struct {
	Type    string
	Reason  string // of a disconnect
	ID      string `json:"envelope_id"`
	Payload json.RawMessage
}

func (l *link) start() {
	ctx, cancel := context.WithCancel(l.f.listening)
	done := make(chan struct{})
	l.stop = func() {
		cancel()
		<-done
		l.f.saveConnection(store.SlackConnection{Agent: l.agent})
	}
	if l.unusable != nil {
		l.report(store.SlackFailed, l.unusable)
		close(done)
		return
	}
	l.report(store.SlackConnecting, nil)
	l.f.listeners.Go(func() {
		defer close(done)
		l.run(ctx)
	})
}

func (l *link) run(ctx context.Context) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := l.connect(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errRefresh):
			failures = -1
			l.report(store.SlackConnecting, nil) // Slack may put the next socket off for minutes
			continue
		case fault.Code(err) == codeBadToken:
			l.report(store.SlackFailed, err)
			failures += 10
		default:
			if l.status.State == store.SlackConnected && time.Since(began) > steady {
				failures = 0
			}
			l.report(store.SlackConnecting, err)
		}
		if !sleep.For(ctx, backOff(failures)) {
			return
		}
	}
}

func backOff(failures int) time.Duration {
	wait := min(500*time.Millisecond<<min(failures, 10), maxBackOff)
	return wait/2 + rand.N(wait/2)
}

func (l *link) report(state string, problem error) {
	now := store.SlackConnection{Agent: l.agent, State: state, Since: l.status.Since, Team: l.self.Team, Bot: l.self.BotName}
	if problem != nil {
		now.Problem = problem.Error()
	}
	if now == l.status {
		return
	}
	if state != l.status.State {
		now.Since = time.Now()
	}
	l.status = now
	l.f.saveConnection(now)
	if state == store.SlackConnected {
		l.f.tell(l.agent, fmt.Sprintf("connected as @%s in %s", now.Bot, now.Team))
	} else if problem != nil {
		l.f.tell(l.agent, now.Problem)
	}
}

// connect serves one socket, and returns why that ended.
func (l *link) connect(ctx context.Context) error {
	self, err := l.client.identify(ctx)
	if err != nil {
		return err
	}
	l.self = self
	since, err := l.f.d.DB.SlackCursor(ctx, l.agent, self.BotUserID)
	if err != nil {
		return err
	}
	conn, err := l.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	l.report(store.SlackConnected, nil)

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	helpers.Go(func() { cancel(keepAlive(ctx, conn)) })
	helpers.Go(func() { cancel(l.keepUp(ctx, since)) })
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), errors.New("the socket closed; connecting again"))
		}
		var e envelope
		switch _ = json.Unmarshal(data, &e); e.Type { // what makes no sense is passed over
		case "disconnect":
			return dismissal(e.Reason)
		case "interactive":
			l.click(e.Payload)
		case "events_api":
			var callback struct{ Event message }
			_ = json.Unmarshal(e.Payload, &callback) // likewise
			if err := l.receive(ctx, callback.Event); err != nil {
				return err // with no acknowledgement, and the cursor where it was
			}
		}
		if e.ID != "" {
			_ = wsjson.Write(ctx, conn, map[string]string{"envelope_id": e.ID}) // the next read fails too
		}
	}
}

// dismissal returns what a disconnect means. Only a renewal skips the back-off.
func dismissal(reason string) error {
	if reason == "warning" || reason == "refresh_requested" {
		return errRefresh
	}
	return fmt.Errorf("the socket was dismissed as %.40q; %s", reason, socketRemedy)
}

// dial returns a socket on which Slack has said hello.
func (l *link) dial(ctx context.Context) (*websocket.Conn, error) {
	address, err := l.client.socketURL(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: l.client.http}) //nolint:bodyclose // the connection owns it
	if err != nil {
		return nil, l.client.unreachable(withoutURL(err))
	}
	conn.SetReadLimit(maxEnvelopeBytes)
	var first envelope
	if err := wsjson.Read(ctx, conn, &first); err != nil || first.Type != "hello" {
		_ = conn.CloseNow() // it may have closed
		return nil, errors.New("the socket gave no greeting; " + socketRemedy)
	}
	return conn, nil
}

func keepAlive(ctx context.Context, conn *websocket.Conn) error {
	for sleep.For(ctx, pingEvery) {
		limited, cancel := context.WithTimeout(ctx, pingLimit)
		err := conn.Ping(limited)
		if cancel(); err != nil {
			return errors.New("the socket stopped answering pings; connecting again")
		}
	}
	return nil
}
