package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/userfile"
)

const (
	stashRef     = "refs/stash"
	maxHookBytes = 1 << 20
	// Jobs and graphs move their own branches all the time, and a ref under refs/belay keeps their work.
	jobBranches, graphBranches = "refs/heads/belay-job-", "refs/heads/belay-graph-"
)

// Repository is what a snapshot knows of the project's own Git repository.
type Repository struct {
	Dir string `json:"dir,omitempty"` // that its worktrees share
	// Branch is the ref that was checked out, and Refs the target of each branch and tag.
	Branch  string            `json:"branch,omitempty"`
	Refs    map[string]string `json:"refs,omitempty"`
	Stashes []string          `json:"stashes,omitempty"`
	// Hooks and Config are digests of what can make Git run a program.
	Hooks  string `json:"hooks,omitempty"`
	Config string `json:"config,omitempty"`
}

// repository returns the zero Repository if there is none, or Git cannot read it.
func (st *Store) repository(ctx context.Context) (r Repository) {
	repo, ok := st.project()
	if !ok {
		return r
	}
	dir, err := repo.Output(ctx, nil, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return r
	}
	r.Dir, r.Refs = filepath.Clean(strings.TrimSuffix(dir, "\n")), map[string]string{}
	listed, _ := repo.Output(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", "refs/heads", "refs/tags", stashRef)
	for line := range strings.Lines(listed) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2 || strings.HasPrefix(fields[1], jobBranches) || strings.HasPrefix(fields[1], graphBranches):
		case fields[1] == stashRef:
			stashes, _ := repo.Output(ctx, nil, "rev-list", "--walk-reflogs", stashRef)
			r.Stashes = strings.Fields(stashes)
		case len(fields) > 2:
			r.Branch = fields[1]
			fallthrough
		default:
			r.Refs[fields[1]] = fields[0]
		}
	}
	entries, _ := os.ReadDir(filepath.Join(r.Dir, "hooks"))
	var hooks []string
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".sample") {
			hooks = append(hooks, filepath.Join("hooks", e.Name()))
		}
	}
	r.Hooks, r.Config = digest(r.Dir, hooks...), digest(r.Dir, "config")
	return r
}

func digest(dir string, names ...string) string {
	if len(names) == 0 {
		return ""
	}
	h := sha256.New()
	for _, name := range names {
		content, err := userfile.Read(filepath.Join(dir, name), maxHookBytes)
		fmt.Fprintln(h, name, len(content), content, err)
	}
	return fmt.Sprintf("%.16x", h.Sum(nil))
}

// MovedRefs lists the branches, tags and stashes of a that b has moved or deleted. Its current branch
// may move. Each one's old commit is kept reachable, under refs/belay/kept in the project.
func (st *Store) MovedRefs(ctx context.Context, a, b *Snapshot) []event.MovedRef {
	var moved []event.MovedRef
	flag := func(m event.MovedRef, name string) {
		keep := "refs/belay/kept/" + a.ID + strings.TrimPrefix(name, "refs")
		if repo, ok := st.project(); ok {
			if _, err := repo.Output(ctx, nil, "update-ref", keep, m.Old); err == nil {
				m.KeptAs = keep
			}
		}
		moved = append(moved, m)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Git.Refs)) {
		if old, now := a.Git.Refs[name], b.Git.Refs[name]; old != now && (name != a.Git.Branch || now == "") {
			flag(event.MovedRef{Ref: name, Old: old, New: now}, name)
		}
	}
	for i, stash := range a.Git.Stashes {
		if !slices.Contains(b.Git.Stashes, stash) {
			flag(event.MovedRef{Ref: stashRef, Old: stash}, fmt.Sprintf("%s/%d", stashRef, i))
		}
	}
	return moved
}
