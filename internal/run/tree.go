package run

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/state/snapshot"
	"github.com/belay/belay/internal/sys/text"
)

// lastSnapshotLimit is the time that a run which was told to stop may take for its last snapshot.
const lastSnapshotLimit = 15 * time.Second

// tree is what a run knows of the workspace's files.
type tree struct {
	tried   bool
	touched bool               // the model has had an effect
	before  *snapshot.Snapshot // nil if that failed, or nothing has had an effect yet
}

// snapshotBefore records the workspace before the run's first effect. A snapshot that fails is
// reported and the run goes on; only the journal's failure is returned.
func (r *run) snapshotBefore(ctx context.Context) error {
	if r.tree.tried || r.Snapshots == nil {
		return nil
	}
	r.tree.tried = true
	// A run that was killed has no end, so its changes count as this one's, and undo covers both.
	if span, ok := r.Session.LastSpan(); ok && span.After == "" && span.Workspace == r.Snapshots.Workspace {
		if r.tree.before, _ = r.Snapshots.Load(span.Before); r.tree.before != nil {
			r.warn("changes_inherited", "the changes listed, which undo reverts, are all those since the interrupted run began")
			return nil
		}
	}
	before, err := r.Snapshots.Take(ctx, nil)
	if err != nil {
		r.warn("snapshot_failed", "there is no snapshot of the workspace, so this run's changes are not listed, tests are not watched, and there is no undo: %v", err)
		return nil
	}
	r.tree.before = before
	r.Snapshots.PinHistory(ctx, before)
	return r.Session.Append(session.Record{Snapshot: new(session.NewSpan(r.Snapshots.Workspace, before.ID))})
}

// snapshotAfter records what the run leaves behind, however it ended.
func (r *run) snapshotAfter(ctx context.Context) error {
	before := r.tree.before
	if before == nil {
		return nil
	}
	ctx, cancel := withGrace(ctx, lastSnapshotLimit)
	defer cancel()
	if restored, err := r.Snapshots.ReleaseHistory(ctx, before); errors.Is(err, snapshot.ErrHistoryLost) {
		r.evidence.Doubt = "the repository was damaged"
		r.warn("history_lost", "%s", text.Line(err.Error(), 1000))
	} else if restored {
		r.warn("history_restored", "objects of the repository's earlier commits were deleted during the run, and Belay put them back")
	}
	after, changes, err := r.changesSince(ctx)
	if err != nil {
		r.warn("snapshot_failed", "there is no snapshot of the run's end, so its changes are not listed: %v", err)
		return nil
	}
	if r.evidence.Tree == "" || !r.evidence.Complete {
		r.evidence.Tree = after.Tree
	}
	for _, c := range changes {
		r.evidence.Changes = append(r.evidence.Changes, c.Change)
	}
	r.reportSkipped(before, after)
	r.checkProtected(before, after, changes)
	if len(changes) > 0 && !r.Session.Durable() {
		r.warn("no_undo", "the session is not saved, so `belay diff` and `belay undo` do not know of this run")
	}
	r.evidence.MovedRefs = r.Snapshots.MovedRefs(ctx, before, after)
	for _, m := range r.evidence.MovedRefs {
		r.warn("ref_moved", "%s", m)
	}
	defer r.Snapshots.Prune(ctx)
	span := session.NewSpan(r.Snapshots.Workspace, before.ID).End(after.ID, len(changes) > 0)
	span.Accepted = r.Contract.AllowTestChanges
	return r.Session.Append(session.Record{Snapshot: &span})
}

// withGrace returns a context that ends some time after ctx does.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() { stop(); cancel() }
}

func (r *run) changesSince(ctx context.Context) (*snapshot.Snapshot, []snapshot.Change, error) {
	now, err := r.Snapshots.Take(ctx, r.tree.before)
	if err != nil {
		return nil, nil, err
	}
	changes, err := r.Snapshots.Compare(ctx, r.tree.before, now)
	return now, changes, err
}

// reportSkipped lists all that is in no snapshot, and warns of what a person would expect to be.
func (r *run) reportSkipped(before, after *snapshot.Snapshot) {
	skipped := map[string]snapshot.Skip{}
	maps.Copy(skipped, after.Skipped)
	maps.Copy(skipped, before.Skipped)
	var unexpected []string
	for _, path := range slices.Sorted(maps.Keys(skipped)) {
		r.evidence.Skipped = append(r.evidence.Skipped, event.Skipped{Path: path, Reason: string(skipped[path])})
		if skipped[path] != snapshot.SkipIgnored {
			unexpected = append(unexpected, path)
		}
	}
	if vanished := r.Snapshots.Vanished(before); vanished != nil {
		r.warn("snapshot_skipped", "these were deleted or moved during the run, and no snapshot holds them: %s", some(vanished))
	}
	if unexpected != nil {
		r.warn("snapshot_skipped", "the snapshot skipped what is too large or unreadable, so changes and undo do not cover: %s", some(unexpected))
	}
}

func some(paths []string) string {
	const most = 20
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and " + text.Count(len(paths)-most, "other")
	}
	return strings.Join(paths, ", ")
}
