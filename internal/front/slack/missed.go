package slack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/sleep"
)

// How much is looked through for messages that came while there was no socket.
const (
	// maxAbsence limits the age of missed messages that are fetched.
	maxAbsence = 24 * time.Hour
	// maxPages limits the pages of 200 missed messages that are fetched from a channel or thread.
	maxPages = 10
	// maxThreads limits the older threads that are searched for missed messages.
	maxThreads = 50
)

const (
	markEvery = time.Minute
	// overlap keeps the cursor behind a socket that has died unnoticed, and a clock that runs fast.
	overlap = 2 * time.Minute
)

// keepUp fetches what came since a time, and then moves the cursor along while the socket lasts.
// It fails if the bot token does, since a socket can outlive that.
func (l *link) keepUp(ctx context.Context, since time.Time) error {
	if earliest := time.Now().Add(-maxAbsence); since.Before(earliest) {
		since = earliest
	}
	for failures := 0; ; failures++ {
		err := l.fetchMissed(ctx, fmt.Sprintf("%d.%06d", since.Unix(), since.Nanosecond()/1000))
		if err == nil {
			break
		}
		if !sleep.For(ctx, backOff(failures)) {
			return nil
		}
		l.f.d.Log.Warn("slack history not fetched", "agent", l.agent, "error", err)
	}
	// The wall clock is read before the wait, so that a machine which sleeps through it does not skip that time.
	for alive := time.Now(); sleep.For(ctx, markEvery); alive = time.Now() {
		if _, err := l.client.identify(ctx); fault.Code(err) == codeBadToken {
			return err
		}
		_ = l.f.d.DB.AdvanceSlackCursor(ctx, l.agent, l.self.BotUserID, alive.Add(-overlap)) // one that stays behind only fetches more
	}
	return nil
}

func (l *link) fetchMissed(ctx context.Context, oldest string) error {
	threads, err := l.f.d.DB.SlackThreads(ctx, l.agent, maxThreads)
	if err != nil {
		return err
	}
	joined, err := l.list(ctx, "users.conversations", url.Values{"types": {"im,public_channel,private_channel"}, "exclude_archived": {"true"}})
	if err != nil {
		return err
	}
	for _, channel := range joined.Channels {
		roots, err := l.take(ctx, "conversations.history", url.Values{"channel": {channel.ID}, "oldest": {oldest}})
		if err != nil {
			return err
		}
		for _, m := range roots {
			if t := (store.SlackThread{Channel: channel.ID, TS: m.TS}); m.LatestReply != "" && !slices.Contains(threads, t) {
				threads = append(threads, t)
			}
		}
	}
	for _, t := range threads {
		if _, err := l.take(ctx, "conversations.replies", url.Values{"channel": {t.Channel}, "ts": {t.TS}, "oldest": {oldest}}); err != nil {
			return err
		}
	}
	return nil
}

// take receives the messages of a channel or a thread in the order of their writing, and returns them.
func (l *link) take(ctx context.Context, method string, form url.Values) ([]message, error) {
	found, err := l.list(ctx, method, form)
	slices.SortFunc(found.Messages, func(a, b message) int { return cmp.Compare(a.TS, b.TS) })
	for _, m := range found.Messages {
		// A thread comes with its root, however old that is.
		if m.Channel = form.Get("channel"); err == nil && m.TS > form.Get("oldest") {
			err = l.receive(ctx, m)
		}
	}
	return found.Messages, err
}

type listing struct {
	Channels []struct{ ID string }
	Messages []message
	Metadata struct {
		Next string `json:"next_cursor"`
	} `json:"response_metadata"`
}

// list joins the pages of a listing. One that Slack will not give, such as a deleted thread, is empty.
func (l *link) list(ctx context.Context, method string, form url.Values) (all listing, err error) {
	form.Set("limit", "200")
	for range maxPages {
		var page listing
		if err := l.client.call(ctx, method, form, &page); isHopeless(err) {
			l.f.d.Log.Warn("slack history refused", "agent", l.agent, "channel", form.Get("channel"), "error", err)
		} else if err != nil {
			return all, err
		}
		all.Channels, all.Messages = append(all.Channels, page.Channels...), append(all.Messages, page.Messages...)
		if form.Set("cursor", page.Metadata.Next); page.Metadata.Next == "" {
			break
		}
	}
	return all, nil
}
