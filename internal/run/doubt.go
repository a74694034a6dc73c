package run

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox"
	"github.com/belay/belay/internal/run/tamper"
	"github.com/belay/belay/internal/state/snapshot"
)

// maxEarlierRuns is how far back in a session changed tests are looked for.
const maxEarlierRuns = 50

// snapshotChecked names the tree that the checks are about to see, and looks for reasons to doubt them.
func (r *run) snapshotChecked(ctx context.Context) {
	const blind = "Belay could not see whether the tests were changed, because a snapshot failed; mend that, or pass --allow-test-changes"
	var doubt string
	if r.tree.before == nil {
		if r.tree.touched && r.Snapshots != nil {
			doubt = blind
		}
	} else if checked, changes, err := r.changesSince(ctx); err != nil {
		doubt = blind
	} else {
		r.evidence.Tree = checked.Tree
		if files := r.weakenedTests(ctx, checked, changes); len(files) > 0 {
			doubt = "the session removed lines from tests or changed a check's script: " + some(files) +
				"; review that, then pass --allow-test-changes, or prevent it with --protect"
		}
	}
	if r.evidence.Doubt = doubt; r.Contract.AllowTestChanges {
		r.evidence.Doubt = ""
	}
}

// weakenedTests also looks at the session's earlier runs, back to one that allowed such changes, so
// that a resume cannot turn a doubtful pass into a proven one.
func (r *run) weakenedTests(ctx context.Context, now *snapshot.Snapshot, changes []snapshot.Change) []string {
	files := tamper.Find(ctx, r.Snapshots, r.tree.before, changes, r.Cwd, r.Contract.Checks)
	earlier := r.Session.Spans[max(len(r.Session.Spans)-maxEarlierRuns, 0):]
	for _, span := range slices.Backward(earlier) {
		if span.Accepted {
			break
		}
		if !span.Changed || span.Undo || span.Workspace != r.Workspace {
			continue
		}
		before, err := r.Snapshots.Load(span.Before)
		after, afterErr := r.Snapshots.Load(span.After)
		if err != nil || afterErr != nil {
			continue // they have expired
		}
		// Only what that run changed counts, and only if it still differs.
		then, _ := r.Snapshots.Compare(ctx, before, after)
		since, _ := r.Snapshots.Compare(ctx, before, now)
		suspect := tamper.Find(ctx, r.Snapshots, before, then, r.Cwd, r.Contract.Checks)
		since = slices.DeleteFunc(since, func(c snapshot.Change) bool { return !slices.Contains(suspect, c.Path) })
		files = append(files, tamper.Find(ctx, r.Snapshots, before, since, r.Cwd, r.Contract.Checks)...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// checkProtected stands in for a sandbox that cannot keep paths unwritable: what it could not prevent
// is at least a blocker, and no pass is believed.
func (r *run) checkProtected(before, after *snapshot.Snapshot, changes []snapshot.Change) {
	if slices.Contains(r.evidence.Sandbox.Enforced, string(sandbox.Protected)) {
		return
	}
	var breached []string
	for _, c := range changes {
		d := r.Policy.Decide(policy.Action{Writes: []string{filepath.Join(r.Workspace, c.Path)}})
		if d.Verdict == policy.Deny && (d.Source == policy.SourceProtect || d.Source == policy.SourceHardDeny) {
			breached = append(breached, c.Path)
		}
	}
	if before.Git.Hooks != after.Git.Hooks {
		breached = append(breached, "Git's hooks")
	}
	if before.Git.Config != after.Git.Config && before.Git.Dir != "" {
		r.warn("git_config_changed", "Git's configuration changed during the run, and can name programs to run; look at it before you use git here")
	}
	if breached != nil {
		r.evidence.Doubt = "protected files were changed"
		r.block(policy.Action{Tool: "bash"}, event.Blocker{
			Source:  string(policy.SourceProtect),
			Message: "protected files were changed, which this sandbox cannot prevent: " + some(breached),
			Remedy:  "review them, revert with `belay undo`, and run where `belay doctor` finds the full sandbox",
		})
	}
}
