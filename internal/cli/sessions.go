package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/app/project"
	"github.com/belay/belay/internal/app/undo"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/state/history"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
)

type sessionsOptions struct {
	*globals
	home  string
	store session.Store

	json, all, yes, dryRun, undo bool
	limit                        int
	days                         float64
}

func newSessionsCommand(g *globals) *cobra.Command {
	o := &sessionsOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List, show and remove sessions",
		Example: `  belay sessions list
  belay sessions show ci-42
  belay sessions prune --older-than 30 --yes`,
		Args: cobra.ArbitraryArgs,
		RunE: showHelp,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			o.home, err = config.Home(g.getenv)
			o.store = project.Sessions(o.home)
			return err
		},
	}
	add := func(use, short string, args int, run func(id string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args), RunE: func(_ *cobra.Command, args []string) error {
			return run(append(args, "")[0])
		}}
		cmd.AddCommand(sub)
		return sub
	}

	f := add("list", "List sessions, most recently used first", 0, func(string) error { return o.list(cmd.Root().Context()) }).Flags()
	f.BoolVar(&o.json, "json", false, "print a JSON array")
	f.IntVarP(&o.limit, "limit", "n", 0, "list at most `n` (default 20)")
	f.BoolVar(&o.all, "all", false, "list more than the newest 20")

	f = add("show ID", "Print a session's conversation", 1, o.show).Flags()
	f.BoolVar(&o.json, "json", false, "print the session and its records as JSON")

	f = add("save ID", "Keep a session when others are pruned", 1, func(id string) error { return o.store.SetSaved(id, !o.undo) }).Flags()
	f.BoolVar(&o.undo, "undo", false, "let it be pruned again")

	f = add("rm ID", "Delete a session, and what undo kept for it", 1, func(id string) error { return o.rm(cmd.Root().Context(), id) }).Flags()
	f.BoolVarP(&o.yes, "yes", "y", false, "confirm the deletion")

	f = add("prune", "Delete old sessions, and free what undo kept", 0, func(string) error { return o.prune(cmd.Root().Context()) }).Flags()
	f.Float64Var(&o.days, "older-than", 30, "delete those unused for this many `days`")
	f.BoolVar(&o.dryRun, "dry-run", false, "only list what would be deleted")
	f.BoolVar(&o.all, "all", false, "delete saved sessions too")
	f.BoolVarP(&o.yes, "yes", "y", false, "confirm the deletion")

	add("path", "Print the folder that holds sessions", 0, func(string) error {
		fmt.Fprintln(g.Stdout, o.store.Dir)
		return nil
	})
	return cmd
}

func (o *sessionsOptions) list(ctx context.Context) error {
	entries, err := o.store.Entries()
	switch {
	case err != nil:
		return err
	case o.limit < 0:
		return errors.New("-n takes a number from 1")
	case o.limit == 0 && o.all:
		o.limit = len(entries)
	case o.limit == 0:
		o.limit = 20
	}
	summaries, problems := store.Summaries(ctx, o.home, entries, o.limit)
	for _, err := range problems {
		o.warn(err.Error())
	}
	return listing[session.Summary]{
		json: o.json, none: "There are no sessions yet; `belay exec` starts one.",
		header: "ID\tUSED\tTURNS\tOUTCOME\tFOLDER\tPROMPT", row: func(s session.Summary) string {
			return fmt.Sprintf("%s\t%s\t%d\t%s\t%s\t%s", s.ID, s.Updated.Local().Format("2006-01-02 15:04"), s.Turns, standing(s),
				endOfPath(s.Cwd), text.Line(s.Title, 50))
		},
	}.print(o.System, summaries)
}

// endOfPath fits a path into a column, and marks it if its start is left out.
func endOfPath(path string) string {
	const width = 40
	if len(path) > width {
		path = "…" + text.Tail(path, width-1)
	}
	return text.Line(path, width)
}

func standing(s session.Summary) string {
	outcome := text.Line(string(s.Outcome), 40)
	if outcome == "" {
		outcome = "unfinished"
	}
	if s.Saved {
		return outcome + " (saved)"
	}
	return outcome
}

func (o *sessionsOptions) rm(ctx context.Context, id string) error {
	if !o.yes {
		return fault.New("confirmation_required", "deleting a session cannot be undone; add --yes")
	}
	if err := o.remove(ctx, id); err != nil {
		return err
	}
	fmt.Fprintln(o.Stdout, "Deleted", id)
	_, err := undo.Forget(ctx, o.home, false, func(e *history.Entry) bool { return e.Session == id })
	return errors.Join(err, undo.ForgetTurns(ctx, o.home, []string{id}))
}

func (o *sessionsOptions) remove(ctx context.Context, id string) error {
	return undo.RemoveSession(ctx, project.New(o.home, o.home, o.Environ), id)
}

func (o *sessionsOptions) prune(ctx context.Context) error {
	if o.days < 0 || math.IsNaN(o.days) {
		return errors.New("--older-than takes a number of days from 0")
	}
	if !o.yes && !o.dryRun {
		return fault.New("confirmation_required", "deleting sessions cannot be undone; see which with --dry-run, then add --yes")
	}
	entries, err := o.store.Entries()
	if err != nil {
		return err
	}
	verb, removed := "Deleted", []string(nil)
	if o.dryRun {
		verb = "Would delete"
	}
	for _, e := range entries {
		if time.Since(e.Updated).Hours() < o.days*24 {
			continue
		}
		s, err := e.Summarize()
		if err == nil && s.Saved && !o.all {
			continue
		}
		if err == nil && !o.dryRun {
			err = o.remove(ctx, e.ID)
		}
		if err != nil {
			o.warn(fmt.Sprintf("left %s alone: %v", e.ID, err))
			continue
		}
		removed = append(removed, e.ID)
		fmt.Fprintln(o.Stdout, e.ID)
	}
	fmt.Fprintf(o.Stdout, "%s %s.\n", verb, text.Count(len(removed), "session"))
	if o.dryRun {
		return nil
	}
	// An entry goes with its session. One that has none, such as an apply, goes by its own age.
	freed, err := undo.Forget(ctx, o.home, true, func(e *history.Entry) bool {
		_, missing := o.store.Entry(e.Session)
		return slices.Contains(removed, e.Session) || (e.Session == "" || missing != nil) && time.Since(e.Time()).Hours() >= o.days*24
	})
	if freed >= 1e5 {
		fmt.Fprintf(o.Stdout, "Freed %.1f MB of what undo kept.\n", float64(freed)/1e6)
	}
	return errors.Join(err, undo.ForgetTurns(ctx, o.home, removed))
}
