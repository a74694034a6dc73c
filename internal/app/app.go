// Package app is the one place where Belay's parts are wired together.
package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/approval"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/run/prompt"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/state/logging"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/spill"
)

// Options is what a front asks for.
type Options struct {
	Settings *config.Loaded
	Environ  []string
	Cwd      string // absolute, with symbolic links resolved
	Session  session.Choice

	APIKey string
	Script string       // the file that the script provider plays
	Client llm.Provider // plays the script provider's part instead of a file

	AllowTools, DenyTools []string
	Appended              string // to the system prompt

	Mode                policy.Mode
	Confirm             bool
	AllowHosts, PassEnv []string // besides those in Settings
	Protect             []string
	Controls            []string          // further files that tell Belay what to do
	Approver            approval.Approver // nil if there is nobody to ask
	MaxDenials          int
	Setup               string

	Limits   run.Limits
	Contract run.Contract
}

// App is an open session with all that it needs to run.
type App struct {
	cfg run.Config
	log *logging.Logger
}

// Sessions returns the store of the sessions in home.
func Sessions(home string) session.Store { return session.Store{Dir: filepath.Join(home, "sessions")} }

// Spill returns the place for a session's long output.
func Spill(home, id string) spill.Store {
	return spill.Store{Root: filepath.Join(home, "spill"), Session: id}
}

// Open checks the options and holds the session. If it fails, nothing has been run or written.
func Open(o Options) (*App, error) {
	if err := checkToolNames(slices.Concat(o.AllowTools, o.DenyTools)); err != nil {
		return nil, err
	}
	o.Session.Cwd = o.Cwd
	s, err := Sessions(o.Settings.Home).Open(o.Session)
	if err != nil {
		return nil, err
	}
	a, err := wire(o, s)
	if err != nil {
		s.Close()
	}
	return a, err
}

func wire(o Options, s *session.Session) (*App, error) {
	settings := o.Settings
	model, err := Connect(o, s.Last.Model)
	if err != nil {
		return nil, err
	}
	if o.Limits.Cost > 0 && model.Price == nil {
		return nil, fault.New("cost_unknown", `--max-cost cannot be enforced, because %s has no known price; add it to "prices" in the file that `+
			"`belay config path` names, or limit the run with --max-turns", model.ID)
	}
	spill := Spill(settings.Home, s.ID)
	guard, err := NewGuard(o, spill.Dir())
	if err != nil {
		return nil, err
	}
	if err := guard.Admit(o); err != nil {
		return nil, err
	}
	snapshots, err := guard.Snapshots()
	if err != nil {
		return nil, err
	}
	granted, _ := policy.ParseRules(s.Grants) // without them, the person is asked again
	a := &App{log: logging.Open(settings.Log, append(settings.Secrets(), o.APIKey))}
	a.cfg = run.Config{
		Session: s, Cwd: o.Cwd, Version: Version(), Model: model,
		// The prompt stays as the session began with it, which keeps the provider's cache valid.
		System: s.Prefix.System, Appended: cmp.Or(o.Appended, s.Prefix.Appended),
		Policy: guard.Policy.Grant(granted...), Approver: o.Approver, Grants: guard.Grants(), Denials: guard.denials(o, s.ID),
		Workspace: guard.Workspace, Snapshots: snapshots, Setup: o.Setup,
		Shell: newCommands(o, guard), Processes: &proc.Table{}, Spill: spill,
		Limits: o.Limits, Contract: o.Contract, Retry: run.Retry(settings.Retry),
		Warnings: slices.Concat(settings.Warnings, guard.Warnings, s.Warnings),
	}
	a.cfg.Tools = selectTools(o, a.cfg)
	a.cfg.Limits.ToolTimeout, a.cfg.Contract.Timeout = settings.ToolTimeout, settings.VerifyTimeout
	if settings.Compaction.Enabled {
		a.cfg.CompactAt = settings.Compaction.Threshold
	}
	if s.Prefix.System == "" || s.Last.Cwd != o.Cwd {
		var warnings []string
		a.cfg.System, warnings = prompt.Build(settings.Home, o.Cwd, time.Now())
		a.cfg.Warnings = append(a.cfg.Warnings, warnings...)
	}
	return a, nil
}

// Run works through inbox, and passes each event to the log and then to emit.
func (a *App) Run(ctx context.Context, inbox *run.Inbox, emit func(event.Event)) *event.Result {
	cfg := a.cfg
	log := a.log.With("session", cfg.Session.ID, "agent", "default")
	cfg.Emit = func(e event.Event) {
		logEvent(log, e)
		emit(e)
	}
	return run.Run(ctx, cfg, inbox)
}

// Close releases the session.
func (a *App) Close() error {
	return errors.Join(a.cfg.Session.Close(), a.log.Close())
}
