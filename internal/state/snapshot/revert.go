package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/safefile"
	"github.com/belay/belay/internal/sys/text"
)

// Revert is a plan to take back some changes, and keep those made since.
type Revert struct {
	Steps []Step
	// Conflicts lists the files where a later edit overlaps one of the changes. With any, nothing is done.
	Conflicts []string
	// Vanished lists what no snapshot held, and is gone. Kept lists the new files that may be what it
	// was moved to, and so its only copy; they are left where they are.
	Vanished, Kept []string

	store   *Store
	private map[string]bool
}

// Step is what a revert does to one file.
type Step struct {
	Path   string
	Remove bool
	Merged bool // the file has later edits, which stay
	// Aside, if set, is the new name of the file that is there now, which no snapshot could hold.
	Aside string

	target  entry
	content string // if merged
}

// String describes the step to a person, on one line.
func (s Step) String() string {
	verb, note := "restore", ""
	switch {
	case s.Remove:
		verb = "remove"
	case s.Merged:
		note = " (keeping your later edits)"
	case s.Aside != "":
		note = " (what is there now is too large to keep, and is renamed to " + text.Line(s.Aside, 300) + ")"
	}
	return fmt.Sprintf("%-8s %s%s", verb, text.Line(text.Visible(s.Path), 300), note)
}

// PlanRevert works out how to take the changes from before to after out of the state now.
func (st *Store) PlanRevert(ctx context.Context, before, after, now *Snapshot) (*Revert, error) {
	changes, err := st.Compare(ctx, before, after)
	if err != nil {
		return nil, err
	}
	since, err := st.Compare(ctx, after, now)
	if err != nil {
		return nil, err
	}
	later := map[string]entry{}
	for _, c := range since {
		later[c.Path] = c.to
	}
	r := &Revert{store: st, private: set(before.Private), Vanished: st.Vanished(before)}
	held := map[string]bool{}
	for _, c := range changes {
		held[c.from.blob] = true
	}
	for _, c := range changes {
		step := Step{Path: c.Path, Remove: c.Status == event.Added, target: c.from}
		current, edited := later[c.Path]
		switch {
		case edited && current == c.from:
			continue
		case step.Remove && r.Vanished != nil && !held[c.to.blob] && st.predates(c.Path, before):
			r.Kept = append(r.Kept, c.Path)
			continue
		case now.Skipped[c.Path] != "" && after.Skipped[c.Path] != "":
			step.Aside = c.Path + ".undone-" + now.ID
		case edited:
			step.content, step.Merged = st.merge(ctx, c, current)
			if current.mode != c.to.mode {
				step.target.mode = current.mode
			}
		}
		if edited && !step.Merged || now.Skipped[c.Path] != "" && step.Aside == "" {
			r.Conflicts = append(r.Conflicts, c.Path)
		} else {
			r.Steps = append(r.Steps, step)
		}
	}
	r.Conflicts = append(r.Conflicts, r.obstructed()...)
	return r, nil
}

// predates reports whether a file was last written before s was taken, as one that was moved would be.
func (st *Store) predates(name string, s *Snapshot) bool {
	info, err := os.Lstat(st.abs(name))
	return err == nil && info.ModTime().Before(s.Time)
}

// merge applies the reverse of c to the file as it now is.
func (st *Store) merge(ctx context.Context, c Change, current entry) (string, bool) {
	dir, err := os.MkdirTemp(st.Dir, "merge-")
	if err != nil {
		return "", false
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout"}
	for i, e := range []entry{current, c.to, c.from} {
		name := filepath.Join(dir, string(rune('a'+i)))
		content, err := st.read(ctx, e)
		if e.mode == modeAbsent || e.mode == modeLink || err != nil || os.WriteFile(name, []byte(content), 0o600) != nil {
			return "", false
		}
		args = append(args, name)
	}
	merged, err := st.own().Output(ctx, nil, args...)
	return merged, err == nil
}

// obstructed lists the files that cannot be put back, because something that the revert does not
// remove now stands where they or their folders belong.
func (r *Revert) obstructed() (paths []string) {
	removed := map[string]bool{}
	for _, step := range r.Steps {
		removed[step.Path] = step.Remove
	}
	stays := func(name string, wantDir bool) bool {
		info, err := os.Lstat(r.store.abs(name))
		if err != nil || removed[name] || info.IsDir() == wantDir {
			return false
		}
		return !info.IsDir() || fs.WalkDir(os.DirFS(r.store.Workspace), name, func(inside string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !removed[inside] {
				return fs.ErrExist
			}
			return err
		}) != nil
	}
	for _, step := range r.Steps {
		blocked := !step.Remove && stays(step.Path, false)
		for dir := path.Dir(step.Path); dir != "." && !step.Remove; dir = path.Dir(dir) {
			blocked = blocked || stays(dir, true)
		}
		if blocked {
			paths = append(paths, step.Path)
		}
	}
	return paths
}

// Apply carries the plan out. It follows no link out of the workspace.
func (r *Revert) Apply(ctx context.Context) error {
	if len(r.Conflicts) > 0 {
		return errors.New("later edits conflict in " + strings.Join(r.Conflicts, ", "))
	}
	root, err := os.OpenRoot(r.store.Workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	// Removals come first, because a file may be going back to where a folder now is.
	for _, step := range r.Steps {
		if !step.Remove {
			continue
		}
		if err := root.Remove(step.Path); err != nil {
			return err
		}
		for dir := path.Dir(step.Path); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	for _, step := range slices.DeleteFunc(slices.Clone(r.Steps), func(s Step) bool { return s.Remove }) {
		if err := r.restore(ctx, root, step); err != nil {
			return err
		}
	}
	return nil
}

func (r *Revert) restore(ctx context.Context, root *os.Root, step Step) (err error) {
	content := step.content
	if !step.Merged {
		if content, err = r.store.read(ctx, step.target); err != nil {
			return err
		}
	}
	if step.Aside != "" {
		if err := root.Rename(step.Path, step.Aside); err != nil {
			return err
		}
	}
	info, err := root.Lstat(step.Path)
	if err == nil && (!info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 || step.target.mode == modeLink) {
		if err := root.RemoveAll(step.Path); err != nil { // a link, a read-only file, or folders with no file in them
			return err
		}
	}
	if step.target.mode == modeLink {
		return errors.Join(root.MkdirAll(path.Dir(step.Path), 0o777), root.Symlink(content, step.Path))
	}
	if err := safefile.Write(r.store.abs(step.Path), []byte(content)); err != nil {
		return err
	}
	if info, err = root.Lstat(step.Path); err != nil {
		return err
	}
	mode := info.Mode().Perm() &^ 0o111
	if r.private[step.Path] {
		mode &= 0o700
	}
	if step.target.mode == modeExecutable {
		mode |= mode & 0o444 >> 2
	}
	return root.Chmod(step.Path, mode)
}
