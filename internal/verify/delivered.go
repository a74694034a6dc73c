package verify

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/lazyre"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/verify/copies"
	"github.com/belay/belay/internal/verify/runner"
	"github.com/belay/belay/internal/verify/source"
)

// delivery asks whether the delivered tree passes: what the user will commit, in a clean copy. That also repeats the
// tests which the work fixed, and shows that a copy is good enough for the other experiments to mean anything.
type delivery struct {
	last  outcome // has no checks if there was no need to ask
	ok    bool
	flaky []outcome // failures that a repeat did not confirm
}

func (a *attempt) runDelivered(ctx context.Context) (d delivery) {
	lists := slices.ContainsFunc(slices.Collect(maps.Values(a.before.Tests)), func(t runner.Test) bool { return t.Listed })
	wroteOutside := len(a.ignored)+len(a.installed) > 0
	if a.hidden || a.before.passed() && !wroteOutside && (a.direct() || !lists) {
		return delivery{ok: true}
	}
	var only []runner.Test
	if !wroteOutside {
		only = a.before.Tests.With(runner.Failed)
	}
	d.last = a.inCopy(ctx, a.delivered, a.newExtras, only...)
	// A run of some tests may fail for that alone, as under a floor for coverage.
	if d.ok = d.last.passed() || d.last.narrowed && len(d.last.Tests.With(runner.Failed)) == 0; d.ok || d.last.timedOut() {
		return d
	}
	if again := a.inCopy(ctx, a.delivered, a.newExtras); again.passed() {
		// A test that was asked for by name may be one that the whole check leaves out.
		if slices.ContainsFunc(d.last.Tests.With(runner.Failed), func(t runner.Test) bool { return t.Listed && again.Tests[t.Key()].Status != runner.Passed }) {
			return delivery{last: again, ok: true}
		}
		return delivery{last: again, ok: true, flaky: []outcome{d.last}}
	}
	return d
}

// judgeDelivered reports whether the check passes in a copy.
func (a *attempt) judgeDelivered(ctx context.Context, d delivery) bool {
	if len(a.patched) > 0 {
		a.doubt(event.PatchedDependency, a.patched[0], 0, "this file of an installed dependency was changed, which no commit will carry; install the dependency again, and run the check")
	}
	a.findUndeclared(ctx)
	if d.ok {
		if len(d.last.Checks) > 0 {
			a.try(event.Delivered, event.TrialPassed, "")
		}
		return true
	}
	if d.last.err != nil {
		a.try(event.Delivered, event.TrialSkipped, d.last.err.Error())
		return false
	}
	// Either the work needs something that it does not deliver, or this check cannot pass in any copy.
	all := a.newExtras
	all.Live = append(slices.Clip(all.Live), a.periods.Written(a.Copies.Workspace, slices.DeleteFunc(slices.Clone(a.outside), copies.IsDependency), true)...)
	wrote := slices.Concat(a.ignored, all.Live[len(a.newExtras.Live):])
	switch {
	case len(wrote) > 0 && a.inCopy(ctx, a.final, all).passed():
		a.doubt(event.Undelivered, a.likeliest(wrote), 0, "the check passes only with files that Git ignores or leaves out, such as this one, so it will fail on what you commit")
	case a.before.passed() || len(d.last.Tests.With(runner.Passed)) > 0 && len(d.last.Tests.With(runner.Failed)) > 0:
		a.doubt(event.Undelivered, "", 0, "%s in a clean copy of the work, so the pass depends on something that will not be committed",
			whatFails(d.last.Tests.With(runner.Failed)))
	default:
		a.try(event.Delivered, event.TrialSkipped, "the check does not pass in a copy of the workspace: "+text.Tail(strings.TrimSpace(Failures(d.last.Checks, nil, nil)), 200))
		return false
	}
	a.try(event.Delivered, event.TrialFailed, "")
	return false
}

// likeliest picks among ignored files the first that the changed source mentions, or else the first.
func (a *attempt) likeliest(files []string) string {
	i := slices.IndexFunc(files, func(file string) bool {
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		return slices.ContainsFunc(a.versions, func(v version) bool { return strings.Contains(v.after, stem) })
	})
	return files[max(i, 0)]
}

// findUndeclared looks for a package that was installed and is now imported, but that no manifest or lock file names.
func (a *attempt) findUndeclared(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(a.installed)) {
		if !strings.Contains(a.installed[name]+"/", "node_modules/"+name+"/") {
			continue // elsewhere a package and what it is imported as may have different names
		}
		imports := regexp.MustCompile(`(?:require\(|from |import\(?) *['"]` + regexp.QuoteMeta(name) + `['"/]`)
		dependency := regexp.MustCompile(`"(` + regexp.QuoteMeta(name) + `|workspaces)"\s*:`)
		for _, v := range a.versions {
			at := imports.FindStringIndex(v.after)
			if at == nil || imports.MatchString(v.before) {
				continue
			}
			naming := a.Snapshots.Search(ctx, a.delivered, []string{name})
			declares := func(file string) bool {
				return lazyre.Match(`[-.]lock\b`, file) || path.Base(file) == "package.json" && dependency.MatchString(a.read(ctx, a.delivered, file))
			}
			if !slices.ContainsFunc(naming, declares) {
				a.doubt(event.Undelivered, v.path, source.Parse("", v.after).Line(at[0]), "%s was installed, but no package.json names it, so it will be missing from what you commit", name)
			}
		}
	}
}
