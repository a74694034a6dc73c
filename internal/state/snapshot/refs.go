package snapshot

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
)

// refs returns the project's current branch, and its branches and tags. A repository that Git cannot
// read has none.
func (st *Store) refs(ctx context.Context) (branch string, refs map[string]string) {
	repo, ok := st.project()
	if !ok {
		return "", nil
	}
	listed, _ := repo.Output(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", "refs/heads", "refs/tags")
	refs = map[string]string{}
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		refs[fields[1]] = fields[0]
		if len(fields) > 2 {
			branch = fields[1]
		}
	}
	return branch, refs
}

// MovedRefs lists the branches and tags of a, other than its current branch, that b has moved or
// deleted. It keeps each one's old commit reachable, under refs/belay/kept in the project.
func (st *Store) MovedRefs(ctx context.Context, a, b *Snapshot) []event.MovedRef {
	var moved []event.MovedRef
	for _, name := range slices.Sorted(maps.Keys(a.Refs)) {
		if name == a.Branch || a.Refs[name] == b.Refs[name] {
			continue
		}
		m := event.MovedRef{Ref: name, Old: a.Refs[name], New: b.Refs[name]}
		keep := "refs/belay/kept/" + a.ID + strings.TrimPrefix(name, "refs")
		if repo, ok := st.project(); ok {
			if _, err := repo.Output(ctx, nil, "update-ref", keep, m.Old); err == nil {
				m.KeptAs = keep
			}
		}
		moved = append(moved, m)
	}
	return moved
}
