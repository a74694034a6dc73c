package snapshot

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/safefile"
)

// ErrHistoryLost reports that commits which a snapshot named are no longer whole in the project.
var ErrHistoryLost = errors.New("some of the repository's earlier commits are missing or damaged")

func (st *Store) pinned(id string) string { return filepath.Join(st.Dir, "pinned", id) }

// PinHistory keeps the project's Git objects from being lost before [Store.ReleaseHistory]. Objects
// never change, so a hard link to each is a copy that takes no room. Where links cannot be made, as
// across file systems, nothing is pinned.
func (st *Store) PinHistory(ctx context.Context, s *Snapshot) {
	if s.Git.Dir != "" && len(s.Git.Refs) > 0 {
		_ = linkAll(ctx, filepath.Join(s.Git.Dir, "objects"), st.pinned(s.ID))
	}
}

// ReleaseHistory ends the pin. If commits that s named have been damaged, it first puts their objects
// back, and reports that it did. If that does not mend them it keeps the pin, and fails with
// [ErrHistoryLost].
func (st *Store) ReleaseHistory(ctx context.Context, s *Snapshot) (restored bool, err error) {
	if s.Git.Dir == "" || len(s.Git.Refs) == 0 {
		return false, nil
	}
	objects, pin := filepath.Join(s.Git.Dir, "objects"), st.pinned(s.ID)
	if _, err := os.Stat(pin); err != nil {
		return false, st.checkHistory(ctx, s, "--no-walk")
	}
	// Objects also go when Git repacks them, so their absence is only a reason to look.
	if !holdsAll(objects, pin) && st.checkHistory(ctx, s, "--objects") != nil {
		if direct, _ := safefile.Resolve(objects, objects); direct == objects {
			_ = linkAll(ctx, pin, objects) // the check says whether it was enough
		}
		if err := st.checkHistory(ctx, s, "--objects"); err != nil {
			return false, errors.Join(err, errors.New("the objects from before the run are in "+pin))
		}
		restored = true
	}
	return restored, os.RemoveAll(pin)
}

func (st *Store) checkHistory(ctx context.Context, s *Snapshot, depth string) error {
	repo, _ := st.project()
	commits := slices.AppendSeq(slices.Clone(s.Git.Stashes), maps.Values(s.Git.Refs))
	if repo.Run(ctx, strings.NewReader(strings.Join(commits, "\n")+"\n"), io.Discard, "rev-list", "--quiet", depth, "--stdin") != nil {
		return errors.Join(context.Cause(ctx), ErrHistoryLost)
	}
	return nil
}

// linkAll gives each file below from a name below to, unless that name is taken.
func linkAll(ctx context.Context, from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case d.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o777)
		}
		if err = os.Link(filepath.Join(from, name), filepath.Join(to, name)); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// holdsAll reports whether dir has a file for each one below pin.
func holdsAll(dir, pin string) bool {
	return fs.WalkDir(os.DirFS(pin), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			_, err = os.Lstat(filepath.Join(dir, name))
		}
		return err
	}) == nil
}
