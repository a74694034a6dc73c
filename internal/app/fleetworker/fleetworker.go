// Package fleetworker runs a fleet's requests on this machine.
package fleetworker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/app"
	"github.com/belay/belay/internal/app/jobs"
	"github.com/belay/belay/internal/app/launch"
	"github.com/belay/belay/internal/app/limits"
	"github.com/belay/belay/internal/app/project"
	"github.com/belay/belay/internal/app/toolset"
	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/ceiling"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox"
	"github.com/belay/belay/internal/guard/secret"
	"github.com/belay/belay/internal/spec"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/atomicfile"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/safefile"
	"github.com/belay/belay/internal/sys/sleep"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/work/fleet"
	"github.com/belay/belay/internal/work/fleet/mirror"
	"github.com/belay/belay/internal/work/job"
	"github.com/belay/belay/internal/work/worktree"
)

// Machine runs a fleet's requests on this machine, each as an ordinary job that a program asked for.
type Machine struct {
	Name     string
	Settings *config.Loaded
	Environ  []string
	Hidden   []string // files of credentials, besides those that every policy hides

	belay, cache string
	secrets      *strings.Replacer
}

// CeilingPath returns the file that bounds every request.
func (w *Machine) CeilingPath() string {
	return filepath.Join(w.Settings.Home, "fleet", "policy.json")
}

// Prepare refuses a worker that could take no job, and clears away what old ones left.
func (w *Machine) Prepare(ctx context.Context) (err error) {
	if len(w.Settings.Fleet.Repositories) == 0 {
		return fault.New("no_repositories", "this worker accepts no repository; "+
			"list them, as in `belay config set fleet.repositories 'https://example.com/team/*'`")
	}
	if w.Settings.IsDefault("sandbox") {
		if status := limits.Probe(w.Settings); !status.Full() {
			return fault.New("sandbox_required", "a worker runs other people's requests, "+
				"and has no full sandbox here (%s); run it where `belay doctor` finds one, or set sandbox to auto", status.Reason)
		}
	}
	if w.belay, err = jobs.Sibling("belay"); err != nil {
		return err
	}
	if _, err := ceiling.Load(w.CeilingPath()); err != nil {
		return err
	}
	// With no key it would fail every job at once, and so take most of a queue.
	own := app.Options{Local: spec.Local{Spec: spec.Spec{Cwd: w.Settings.Home, Placement: spec.Placement{InJob: true}}, Environ: w.Environ}}
	if err := own.Load(); err != nil {
		return err
	}
	if err := app.CheckModel(own); err != nil {
		return err
	}
	// Jobs must be able to read the mirrors, so these are not in Belay's home.
	w.cache = safefile.Real(filepath.Join(cmp.Or(proc.Getenv(w.Environ, "XDG_CACHE_HOME"), filepath.Join(project.Of(own.Local).UserHome, ".cache")), "belay", "fleet"))

	secrets, plain := w.Settings.Secrets(), sandbox.Scrub(w.Environ, nil)
	for _, setting := range w.Environ {
		if _, value, _ := strings.Cut(setting, "="); !slices.Contains(plain, setting) {
			secrets = append(secrets, value)
		}
	}
	var pairs []string
	for _, value := range secrets {
		if len(value) >= 8 { // a shorter one would match ordinary words
			pairs = append(pairs, value, "[redacted]")
		}
	}
	w.secrets = strings.NewReplacer(pairs...)

	left, _ := filepath.Glob(filepath.Join(w.cache, "jobs", "*")) // the pattern is sound
	for _, dir := range left {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > fleet.MaxTimeout+time.Duration(w.Settings.Jobs.RetentionDays)*24*time.Hour {
			w.discard(ctx, dir)
		}
	}
	return nil
}

// Run makes one attempt at a request. It starts from report, which has what earlier attempts left on
// record. An error with a [fault.Code] is the job's verdict, and any other is worth another attempt.
func (w *Machine) Run(ctx context.Context, r fleet.Request, report *fleet.Report, lease fleet.Lease) (err error) {
	defer func() {
		if err != nil { // which goes into Temporal's history, and may quote Git or a runner
			err = fault.New(fault.Code(err), "%s", w.secrets.Replace(err.Error()))
		}
	}()
	if err := r.Check(); err != nil {
		return err
	}
	if !fleet.Accepts(w.Settings.Fleet.Repositories, r.Repository) {
		return fault.New("repository_refused", "the worker %s does not accept %s; "+
			"its owner can add that to fleet.repositories", w.Name, r.Repository)
	}
	source := mirror.Open(filepath.Join(w.cache, "mirrors"), r.Repository, w.Environ)
	if report.Base, err = source.Resolve(ctx, cmp.Or(report.Base, r.Commit)); err != nil {
		return err
	}
	dir, keep := filepath.Join(w.cache, "jobs", r.ID+"."+rand.Text()[:8]), false
	defer func() {
		if !keep {
			w.discard(context.WithoutCancel(ctx), dir)
		}
	}()
	if err := source.Clone(ctx, dir, report.Base, w.Environ); err != nil {
		return err
	}
	js, err := w.open(ctx, dir)
	if err != nil {
		return err
	}
	defer js.Close()
	plan, err := w.plan(ctx, js, r, report.Base)
	if err != nil {
		return err
	}
	if report.Outside = outsideEffect(plan); report.Outside != "" {
		report.Outside += "; what it did is in " + dir
	}
	if err := lease.Confirm(ctx, *report); err != nil {
		return err
	}

	keep = report.Outside != "" // for a person to judge, if the job does not finish
	j, err := w.runToEnd(ctx, js, plan.Order, report, lease)
	if err != nil {
		return err
	}
	if source.Partial(ctx, report.Base) {
		report.Result.Receipt.Warnings = append(report.Result.Receipt.Warnings,
			"a fleet fetches no submodules or Git LFS files, and stores no new file in LFS; if the job needs them, run it without --fleet")
	}
	if keep = j.Worktree.Kept; keep {
		report.Result.Receipt.Warnings = append(report.Result.Receipt.Warnings, "on "+w.Name+", "+strings.Join(j.Warnings, "; "))
	}
	// A later attempt pushes even if it has no work, to replace what an earlier one may yet push.
	if !j.HasWork() && report.Attempt == 1 {
		return nil
	}
	ctx, unfinished := context.WithoutCancel(ctx), *report
	unfinished.Result = nil
	current := func() error { return lease.Confirm(ctx, unfinished) }
	push := func(commit, ref string) error { return source.Push(ctx, dir, commit, ref, current) }
	ignored, left := "", ""
	if err = push(j.Worktree.Commit, fleet.Ref(r.ID)); err == nil {
		ignored, left, err = pushIgnored(ctx, worktree.Git{Environ: js.Environ}, j.Worktree.Tree, fleet.IgnoredRef(r.ID), push)
	}
	if left != "" {
		keep = true
		report.Result.Receipt.Warnings = append(report.Result.Receipt.Warnings, w.secrets.Replace(fmt.Sprintf(
			"%s; they are at %s in %s on %s", left, worktree.IgnoredRef(j.Worktree.Branch), dir, w.Name)))
	}
	switch {
	case !j.HasWork():
	case err == nil:
		report.Commit, report.Ignored = j.Worktree.Commit, ignored
	case errors.Is(err, fleet.ErrLost):
		keep = report.Outside != ""
		return err
	default:
		keep = true
		result := report.Result
		result.Receipt.Outcome, result.IsError, result.ExitCode = event.ProcessError, true, event.ExitFailed
		result.Error = &event.Failure{Code: "push_failed", Message: w.secrets.Replace(fmt.Sprintf(
			"the work could not be pushed (%v); it is on the branch %s in %s on %s", err, j.Worktree.Branch, dir, w.Name))}
	}
	return nil
}

// pushIgnored pushes the files that a job wrote although Git ignores them, and says which it did not. Whoever can read
// the repository can read its refs, so files of secrets stay here. A refusal, as of a large build, spares the other work.
func pushIgnored(ctx context.Context, git worktree.Git, t worktree.Tree, ref string, push func(commit, ref string) error) (pushed, left string, err error) {
	commit, secrets, err := git.Shareable(ctx, t, secret.HoldsSecrets)
	if err == nil && commit != "" {
		err = push(commit, ref)
	}
	switch {
	case errors.Is(err, fleet.ErrLost):
		return "", "", err
	case err != nil:
		return "", fmt.Sprintf("the files that it wrote although Git ignores them could not be pushed (%v)", err), nil
	case len(secrets) > 0:
		left = "these ignored files may hold secrets, and were not pushed: " + text.Line(text.Some(secrets), 1000)
	}
	return commit, left, nil
}

// open returns the jobs of a scratch repository. They have none of the means to reach Git's remotes or Temporal.
func (w *Machine) open(ctx context.Context, dir string) (*jobs.Jobs, error) {
	environ := slices.DeleteFunc(slices.Clone(w.Environ), func(setting string) bool {
		return slices.ContainsFunc([]string{"TEMPORAL_", "GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY", "GIT_CONFIG_VALUE", "SSH_", "BELAY_PROJECT="},
			func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})
	js, err := jobs.In(ctx, project.New(w.Settings.Home, dir, environ))
	if err == nil {
		js.Runner[0] = w.belay
	}
	return js, err
}

func (w *Machine) plan(ctx context.Context, js *jobs.Jobs, r fleet.Request, base string) (*launch.Plan, error) {
	if bounds, err := os.ReadFile(w.CeilingPath()); !os.IsNotExist(err) {
		if err := cmp.Or(err, atomicfile.Write(js.Root.CeilingPath(), bounds)); err != nil {
			return nil, err
		}
	}
	asked := launch.Request{
		Spec: r.Spec, OnBehalf: &spec.Spec{}, Prompt: r.Prompt, Conversation: r.Conversation, Worktree: true, Base: base, RequestedBy: "fleet", ParentTaskID: r.ID,
	}
	asked.Cwd = filepath.Join(js.Root.Workspace, r.Dir)
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		asked.Set(key, key, r.Settings[key])
	}
	if r.Model != "" {
		asked.Models = []string{r.Model}
	}
	for _, path := range w.Hidden {
		rule, err := policy.ParseRule("read_file(" + policy.QuoteGlob(safefile.Real(path)) + ")")
		if err != nil {
			return nil, err
		}
		asked.OnBehalf.Deny = append(asked.OnBehalf.Deny, rule)
	}
	if slices.Contains(strings.Split(filepath.ToSlash(r.Dir), "/"), ".git") {
		return nil, fault.New("invalid_request", "a job cannot work in .git")
	}
	if err := os.MkdirAll(asked.Cwd, 0o700); err != nil {
		return nil, err
	}
	plan, err := launch.Prepare(ctx, js, asked)
	if fault.Code(err) == "profile_refused" {
		return nil, fault.New("profile_refused", "the worker %s refuses this profile or agent; "+
			"on a fleet a job is a program's, and the ceiling is the worker's %s (%w)", w.Name, w.CeilingPath(), err)
	}
	if err == nil {
		plan.Owner, plan.CloseAfter = os.Getpid(), 0 // a conversation's turns are far between, and it holds no checkout
	}
	return plan, err
}

// outsideEffect names what a job could do outside its worktree, or returns "".
func outsideEffect(p *launch.Plan) string {
	r := p.Resolved
	servers, unreadable := toolset.Servers(r.Settings, r.Tools.Agent)
	switch {
	case p.Job.Worker != "":
		return "the CLI " + p.Job.Worker
	case (len(servers) > 0 || unreadable != nil) && r.Guard.Profile == policy.Developer:
		return "the tools of MCP servers"
	}
	return r.Guard.Policy.OutsideEffect()
}

// runToEnd starts a job and reports on it until it has finished, which it makes happen once ctx ends.
func (w *Machine) runToEnd(ctx context.Context, js *jobs.Jobs, order job.Order, report *fleet.Report, lease fleet.Lease) (*job.Job, error) {
	lasting := context.WithoutCancel(ctx)
	j, err := js.Start(lasting, order)
	if err != nil {
		return nil, err
	}
	id := j.ID
	stop := func() { _, _ = js.Cancel(lasting, id, context.Cause(ctx).Error(), job.Grace) } // Attach says how that went
	defer context.AfterFunc(ctx, stop)()
	feeding, fed := context.WithCancel(ctx)
	defer fed()
	if j.SessionMode == job.Conversation {
		go feed(feeding, js, id, lease)
	}
	j, err = js.Attach(lasting, id, func(e event.Event) error {
		if report.Add(e, w.secrets); report.Result == nil {
			lease.Note(*report)
		}
		return nil
	})
	switch cause := context.Cause(ctx); {
	case err != nil:
	case j.Outcome == event.Canceled && !errors.Is(cause, fleet.ErrCanceled):
		err = cmp.Or(cause, errors.New("the job was stopped on its worker"))
	case j.Outcome == event.ProcessError || j.Outcome == event.Orphaned || report.Result == nil:
		err = errors.New(j.Headline)
	}
	if err != nil {
		report.Result = nil
		return nil, errors.New(err.Error()) // with no code, since this is no verdict
	}
	return j, nil
}

// feed passes a conversation's turns to its job. A later attempt has them all again.
func feed(ctx context.Context, js *jobs.Jobs, id string, lease fleet.Lease) {
	for n := 0; ctx.Err() == nil; {
		if turn, _ := lease.Turn(ctx, n); turn != nil { // what fails is tried again
			if _, err := js.Send(ctx, id, turn.Text, turn.Close); err == nil && turn.Close {
				return
			} else if err == nil {
				n++
				continue
			}
		}
		sleep.For(ctx, 500*time.Millisecond)
	}
}

// discard removes a scratch repository, and the record of its job. The session stays. What cannot be
// removed is tried again when a worker next starts.
func (w *Machine) discard(ctx context.Context, dir string) {
	js, err := w.open(ctx, dir)
	if err != nil {
		return
	}
	defer js.Close()
	left, err := js.List(ctx, job.Filter{})
	for _, j := range left {
		// Its refs go with the repository.
		err = errors.Join(err, js.Forget(j), js.DB.RemoveJob(ctx, j.ID))
	}
	if err == nil && os.RemoveAll(js.Root.Path("")) == nil {
		os.RemoveAll(dir)
	}
}
