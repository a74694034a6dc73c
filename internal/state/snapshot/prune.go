package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Retention is the least time for which a snapshot is kept.
const Retention = 30 * day

// Prune drops the snapshots that are past Retention. It waits until one is a week past, so that the
// cost of repacking is rare. A failure only leaves more on disk, and the next call tries again.
func (st *Store) Prune(ctx context.Context) {
	manifests, _ := os.ReadDir(filepath.Dir(st.manifest("any")))
	var expired []string
	due := false
	for _, m := range manifests {
		if info, err := m.Info(); err == nil && time.Since(info.ModTime()) > Retention {
			expired = append(expired, strings.TrimSuffix(m.Name(), ".json"))
			due = due || time.Since(info.ModTime()) > Retention+7*day
		}
	}
	if !due {
		return
	}
	for _, id := range expired {
		os.Remove(st.manifest(id))
		os.Remove(st.ref(id))
		os.RemoveAll(st.pinned(id))
	}
	ctx, cancel := context.WithTimeout(ctx, st.Limits.Time)
	defer cancel()
	// The day's grace spares what another session has written and not yet named.
	_, _ = st.own().Output(ctx, nil, "-c", "gc.packRefs=false", "gc", "--quiet", "--prune=1.day.ago")
}
