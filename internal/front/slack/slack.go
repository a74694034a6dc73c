// Package slack puts the daemon's agents in Slack: an app for each, over Socket Mode.
//
// A link stores each message that reaches an app, and only then acknowledges it. A reply hands the message
// to the daemon, and keeps its thread in step with what the daemon has stored of the turn. Events only
// hurry that along, so a reply that a restart interrupts goes on as any other does.
package slack

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/daemon"
	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/sys/text"
)

const (
	// retention limits the time for which a message is recognised if it comes again.
	retention = 30 * 24 * time.Hour
	// closeLimit is how long the last replies may hold up the daemon's exit.
	closeLimit = 15 * time.Second
	// watchEvery is how often the person's files are looked at for a change.
	watchEvery = 2 * time.Second
)

// Front is all of a daemon's connections to Slack.
type Front struct {
	d       *daemon.Daemon
	environ []string
	news    io.Writer
	cursor  int64 // in the hub, from before any turn was taken up

	// The agents that the settings connect, but that the library did not have when they were last read.
	missing []string
	library define.Library

	// Close ends the first, and the replies then catch up until it ends the second.
	listening, posting    context.Context
	stopListening, giveUp context.CancelFunc
	listeners, posters    sync.WaitGroup
	closing               chan struct{} // closed once the replies have heard all that there is
	downloads             chan struct{} // bounds the messages whose files are in memory

	mu      sync.Mutex
	links   map[string]*link  // by agent
	replies map[string]*reply // by turn
	latest  map[string]*reply // by session
	resumed []*reply          // those of the last daemon, until Serve
}

// Open finds the replies that the last daemon did not complete. It comes before [daemon.Daemon.TakeUp], and
// [Front.Serve] after it, so that no click arrives before its approval is back. Changes of connection go to news.
func Open(ctx context.Context, d *daemon.Daemon, environ []string, news io.Writer) (*Front, error) {
	if err := d.DB.PruneSlack(ctx, time.Now().Add(-retention)); err != nil {
		return nil, err
	}
	open, err := d.DB.OpenSlackDeliveries(ctx)
	if err != nil {
		return nil, err
	}
	f := &Front{
		d: d, environ: environ, news: news, cursor: d.Events.Cursor(), closing: make(chan struct{}), downloads: make(chan struct{}, 2),
		links: map[string]*link{}, replies: map[string]*reply{}, latest: map[string]*reply{},
	}
	f.posting, f.giveUp = context.WithCancel(context.WithoutCancel(ctx))
	f.listening, f.stopListening = context.WithCancel(f.posting)
	for _, delivery := range open {
		r := f.newReply(delivery)
		r.unsure, f.resumed = true, append(f.resumed, r)
	}
	if len(open) > 0 {
		if err := f.findJobs(ctx); err != nil {
			d.Log.Warn("slack receipts not found", "error", err)
		}
	}
	return f, nil
}

// Serve connects in the background, until [Front.Close].
func (f *Front) Serve() {
	seen := f.stamp()
	f.configure()
	for _, r := range f.resumed {
		f.posters.Go(r.run)
	}
	f.resumed = nil
	f.listeners.Go(f.follow)
	f.listeners.Go(func() {
		for sleep.For(f.listening, watchEvery) {
			if now := f.stamp(); now != seen || slices.ContainsFunc(f.missing, f.exists) {
				seen = now
				f.configure()
			}
		}
	})
}

// Close comes after [daemon.Daemon.Stop]. What it cannot post in time waits for the next daemon.
func (f *Front) Close() {
	defer f.giveUp()
	defer time.AfterFunc(closeLimit, f.giveUp).Stop()
	f.stopListening()
	f.listeners.Wait()
	close(f.closing)
	f.posters.Wait()
}

// follow passes the daemon's events to the replies that they concern.
func (f *Front) follow() {
	for batch, err := f.d.Events.Read(f.listening, f.cursor); err == nil; batch, err = f.d.Events.Read(f.listening, batch.Cursor) {
		f.mu.Lock()
		for _, e := range batch.Envelopes {
			if r := f.replies[e.TurnID]; r != nil {
				r.observe(e.Event)
			}
		}
		if batch.Gap {
			for _, r := range f.replies {
				r.wake()
			}
		}
		f.mu.Unlock()
	}
}

// stamp changes when the config file or the stored tokens do. It spares an idle daemon from parsing them.
func (f *Front) stamp() (stamp string) {
	own, err := config.Locate(f.d.Sources)
	if err != nil {
		return ""
	}
	for _, path := range []string{own.File, config.CredentialsPath(own.Home)} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(info.ModTime(), info.Size())
		}
	}
	return stamp
}

func (f *Front) exists(agent string) bool {
	_, err := f.library.Agent(agent)
	return err == nil
}

// configure gives each agent the link that the settings ask for. Those that cannot be read change nothing.
func (f *Front) configure() {
	o, err := f.d.Options()
	if err != nil {
		return
	}
	f.mu.Lock()
	old := f.links
	f.mu.Unlock()
	f.missing, f.library = nil, define.Library{Settings: o.Settings}
	links, owners := map[string]*link{}, map[string]string{}
	for _, agent := range slices.Sorted(maps.Keys(o.Settings.Slack.Agents)) {
		l := &link{f: f, agent: agent, apiURL: o.Settings.Slack.APIURL, allow: o.Settings.Slack.Agents[agent].Allow, refused: map[string]time.Time{}}
		_, unknown := f.library.Agent(agent)
		if unknown != nil {
			f.missing = append(f.missing, agent)
		}
		tokens, err := o.Settings.SlackTokens(agent)
		if other := cmp.Or(owners[tokens.Bot], owners[tokens.App]); err == nil && other != "" {
			err = badToken("%s has one of these tokens too; make a Slack app for each agent", other)
		}
		if l.unusable = cmp.Or(err, unknown); l.unusable == nil {
			l.client, owners[tokens.Bot], owners[tokens.App] = newClient(l.apiURL, tokens), agent, agent
		}
		if was := old[agent]; was != nil && was.client != nil && l.client != nil && was.apiURL == l.apiURL && was.client.tokens == tokens {
			was.allowed(o.Settings)
			l = was
		}
		links[agent] = l
	}
	for agent, was := range old {
		if links[agent] != was {
			was.stop()
		}
	}
	f.mu.Lock()
	f.links = links
	f.mu.Unlock()
	for agent, l := range links {
		if old[agent] != l {
			l.start()
		}
	}
}

// link returns an agent's, or nil if it has no tokens just now.
func (f *Front) link(agent string) *link {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l := f.links[agent]; l != nil && l.client != nil {
		return l
	}
	return nil
}

// tell gives the daemon's owner some news, which holds nothing that was said.
func (f *Front) tell(agent, news string) {
	f.d.Log.Info("slack", "agent", agent, "news", news)
	fmt.Fprintln(f.news, time.Now().Format(time.TimeOnly), "slack", text.Line(agent+": "+news, 400))
}

func (f *Front) saveConnection(c store.SlackConnection) {
	if err := f.d.DB.SaveSlackConnection(context.WithoutCancel(f.posting), c); err != nil {
		f.d.Log.Warn("slack connection not stored", "agent", c.Agent, "error", err)
	}
}
