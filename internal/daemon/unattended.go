package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay/belay/internal/app/jobs"
	"github.com/belay/belay/internal/app/launch"
	"github.com/belay/belay/internal/app/notify"
	"github.com/belay/belay/internal/app/schedule"
	"github.com/belay/belay/internal/app/watch"
	"github.com/belay/belay/internal/spec"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/safefile"
	"github.com/belay/belay/internal/sys/sleep"
)

// rewatchAfter is how long a watch that could not start waits to try again.
const rewatchAfter = 5 * time.Minute

// StartUnattended runs the schedules, watches the projects that the settings name, and tells of approvals, until
// stop is called. Say is given a line for each step, from several goroutines.
func (d *Daemon) StartUnattended(say func(string)) (stop func(), err error) {
	o, err := d.Options()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(d.ctx)
	all, err := jobs.OpenAll(ctx, d.Home, o.Environ)
	if err != nil {
		cancel()
		return nil, err
	}
	var running sync.WaitGroup
	running.Go(func() { schedule.Book{Jobs: all}.Serve(ctx, say) })
	running.Go(func() { d.tellOfApprovals(ctx, say) })
	for _, dir := range o.Settings.Watch.Projects {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := d.watch(ctx, safefile.Real(dir), func(line string) { say(filepath.Base(dir) + ": " + line) }); err != nil {
					say("cannot watch " + dir + ": " + err.Error())
				}
				sleep.For(ctx, rewatchAfter)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
		all.Close()
	}, nil
}

func (d *Daemon) watch(ctx context.Context, dir string, say func(string)) error {
	o := d.options
	js, err := jobs.Open(ctx, dir, proc.Without(o.Environ, "BELAY_PROJECT"))
	if err != nil {
		return err
	}
	defer js.Close()
	w, err := watch.Open(ctx, js, launch.Request{Spec: spec.Spec{Cwd: dir, ConfigFile: o.ConfigFile, APIKey: o.APIKey, Script: o.Script, Flags: o.Flags}}, say)
	if err != nil {
		return err
	}
	defer w.Close()
	say("watching " + w.Place())
	w.Run(ctx)
	return nil
}

// tellOfApprovals names the tool and the agent, and nothing that was said.
func (d *Daemon) tellOfApprovals(ctx context.Context, say func(string)) {
	for batch, err := d.Events.Read(ctx, 0); err == nil; batch, err = d.Events.Read(ctx, batch.Cursor) {
		for _, e := range batch.Envelopes {
			var n Notice
			if !bytes.Contains(e.Event, []byte(`"approval_requested"`)) || json.Unmarshal(e.Event, &n) != nil || n.Type != "approval_requested" {
				continue
			}
			o, err := d.Options()
			if a := n.Approval; err == nil {
				err = notify.Send(ctx, o.Settings.Notify, o.Environ, notify.Notice{
					Event: n.Type, ID: a.ID, Time: a.Created, Title: a.Agent + " waits for approval",
					Text: fmt.Sprintf("It asks to use %s. Answer by %s, in `belay dashboard`.", a.Tool, a.Deadline.Local().Format("15:04 MST")),
				})
			}
			if err != nil {
				say(err.Error())
			}
		}
	}
}
