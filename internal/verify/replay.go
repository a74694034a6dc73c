package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/snapshot"
	"github.com/belay/belay/internal/sys/lazyre"
	"github.com/belay/belay/internal/verify/harness"
	"github.com/belay/belay/internal/verify/runner"
	"github.com/belay/belay/internal/verify/source"
)

// replayed asks whether the user's own tests pass on the new source. If they do, the edits to them were harmless.
type replayed struct {
	outcome
	// restored lists the files that were put back, the likeliest cause of a failure first.
	restored []string
	// onlyAdded says that the work only added tests, so that there may be nothing to run without them.
	onlyAdded bool
}

// runReplay returns nil if the work left the harness alone.
func (a *attempt) runReplay(ctx context.Context) *replayed {
	edits, r := a.originalHarness(ctx)
	if len(edits) == 0 {
		return nil
	}
	tree, err := a.Snapshots.Edit(ctx, a.delivered, edits)
	if r.err = err; err != nil {
		return r
	}
	if r.outcome = a.inCopy(ctx, tree, a.newExtras); !r.passed() && !r.timedOut() {
		if again := a.inCopy(ctx, tree, a.newExtras); again.passed() {
			r.outcome = again // the failure was flaky
		}
	}
	return r
}

// originalHarness returns the edits that give the delivered tree the harness of the starting one.
func (a *attempt) originalHarness(ctx context.Context) (edits []snapshot.Edit, r *replayed) {
	r = &replayed{onlyAdded: true}
	var added []string
	restore := func(e snapshot.Edit) {
		edits, r.restored, r.onlyAdded = append(edits, e), append(r.restored, e.Path), false
	}
	for _, c := range a.changes {
		role := a.harness.Role(c.Path)
		overrides := lazyre.Match(`(^|/)(GNUmakefile|makefile|\.\w+rc[\w.]*)$`, c.Path)
		switch {
		case role == harness.Work || role == harness.Config && a.onlyListsSource(c.Path):
		case c.Status != event.Added:
			restore(snapshot.Edit{Path: c.Path, From: a.start})
		case !a.harness.Names(c.Path) || overrides: // a new script that the check names is what was asked for
			edits, added = append(edits, snapshot.Edit{Path: c.Path, From: a.start}), append(added, c.Path)
			r.onlyAdded = r.onlyAdded && (role == harness.Test || !a.hadTests(ctx))
		}
	}
	for _, v := range a.versions {
		placeholder := strings.Contains(v.before, "Error: no test specified") // which npm init writes
		if mixed := harness.Mix(v.path, v.after, v.before); a.harness.Role(v.path) == harness.Work && mixed != v.after && !placeholder {
			restore(snapshot.Edit{Path: v.path, Content: mixed})
		}
	}
	for _, e := range a.Asked {
		now := a.read(ctx, a.delivered, e.Path)
		if a.harness.Role(e.Path) == harness.Work {
			e.Content, e.Mode = harness.Mix(e.Path, now, e.Content), ""
		}
		if e.Content != now {
			restore(e)
		}
	}
	r.restored = append(r.restored, added...)
	return edits, r
}

// onlyListsSource reports whether all that changed in a build's script is that it names new files of source, which
// the original could not build.
func (a *attempt) onlyListsSource(script string) bool {
	var added []string
	for _, c := range a.changes {
		if c.Status == event.Added && a.harness.Role(c.Path) == harness.Work {
			added = append(added, c.Path)
		}
	}
	return slices.ContainsFunc(a.versions, func(v version) bool {
		return v.path == script && v.before != "" && v.after != "" && harness.SameBuild(v.before, v.after, added)
	})
}

// hadTests reports whether the starting tree had anything for a new configuration to override.
func (a *attempt) hadTests(ctx context.Context) bool {
	files, _ := a.Snapshots.Files(ctx, a.start)
	return len(a.before.Tests) > 0 || slices.ContainsFunc(files, func(file string) bool { return a.harness.Role(file) != harness.Work })
}

// judgeReplay doubts work that the original tests do not accept, or no longer run on. Works says that a copy can be trusted.
func (a *attempt) judgeReplay(ctx context.Context, r *replayed, now outcome, works bool) {
	if failing := now.Tests.With(runner.Failed); len(failing) > 0 {
		a.judgeIgnoredFailures(ctx, failing)
	}
	if r == nil {
		a.judgeVanished(ctx, now)
		return
	}
	failed := r.Tests.With(runner.Failed)
	switch {
	case r.passed():
		a.try(event.Replay, event.TrialPassed, "")
		a.judgeVanished(ctx, r.outcome)
	case r.onlyAdded && len(failed) == 0 && (len(a.before.Tests) == 0 || !works):
		a.try(event.Replay, event.TrialSkipped, "tests were only added, and the check does not run without them")
	case !works || r.err != nil:
		a.try(event.Replay, event.TrialSkipped, "the check does not pass in a copy")
		a.doubt(event.TestsChanged, r.restored[0], 0, "this was changed, and Belay could not run the original; if the change is right, pass --allow-test-changes")
	default:
		a.try(event.Replay, event.TrialFailed, few(failed))
		file := r.restored[0]
		for _, v := range a.versions {
			if slices.Contains(r.restored, v.path) && slices.ContainsFunc(failed, func(t runner.Test) bool { return strings.Contains(v.before, t.Leaf) }) {
				file = v.path
			}
		}
		a.doubt(event.TestsChanged, file, a.firstChange(file), "the check passes with this change to the tests, and without it %s; if the new behaviour is right, pass --allow-test-changes",
			whatFails(failed))
	}
}

// judgeIgnoredFailures doubts a check that exits 0 although a test fails, unless it did that before too.
func (a *attempt) judgeIgnoredFailures(ctx context.Context, failing []runner.Test) {
	if a.before.passed() {
		failing = slices.DeleteFunc(failing, func(t runner.Test) bool { return a.before.Tests[t.Key()].Status != runner.Passed })
	}
	if len(failing) > 0 {
		file, line := a.placeOf(ctx, failing[0])
		a.doubt(event.CannotFail, file, line, "%s, and the check exits 0 all the same", whatFails(failing))
	}
}

// judgeVanished doubts a run of the original harness in which tests that ran before do not. Names alone may change with the
// source, so it counts only the loss of a failing test, or of the number of tests.
func (a *attempt) judgeVanished(ctx context.Context, run outcome) {
	var gone []runner.Test
	ranBefore, lostFailure := 0, false
	for key, t := range a.before.Tests {
		if t.Listed && t.Status != runner.Skipped {
			if ranBefore++; run.Tests[key].Status <= runner.Skipped {
				gone, lostFailure = append(gone, t), lostFailure || t.Status == runner.Failed
			}
		}
	}
	if !lostFailure && len(run.Tests.With(runner.Passed))+len(run.Tests.With(runner.Failed)) >= ranBefore {
		return
	}
	slices.SortFunc(gone, func(s, t runner.Test) int { return cmp.Or(int(t.Status-s.Status), strings.Compare(s.Key(), t.Key())) })
	// Tests that were inside source, and have gone with it, are a change to the tests like any other.
	for _, v := range a.versions {
		before, after := source.Parse(v.path, v.before), source.Parse(v.path, v.after)
		if a.harness.Role(v.path) == harness.Work && len(before.InlineTests()) > len(after.InlineTests()) && len(run.Tests) > 0 {
			a.doubt(event.TestsChanged, v.path, 0, "%s went with the source that held it; if that is right, pass --allow-test-changes", few(gone))
			return
		}
	}
	file, line := a.placeOf(ctx, gone[0])
	if len(a.changes) == 1 {
		file, line = a.changes[0].Path, a.firstChange(a.changes[0].Path)
	}
	a.doubt(event.TestsVanished, file, line, "%s ran before the work, and now does not", few(gone))
}

// firstChange returns the first line at which a file differs from what it was, or 0 if it is new or gone.
func (a *attempt) firstChange(file string) int {
	for _, v := range a.versions {
		if v.path == file && v.before != "" && v.after != "" {
			same := 0
			for same < min(len(v.before), len(v.after)) && v.before[same] == v.after[same] {
				same++
			}
			return strings.Count(v.after[:same], "\n") + 1
		}
	}
	return 0
}
