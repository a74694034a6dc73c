package git

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const maxArgumentBytes = 1024

// check refuses what is not one plain question, and gives a diff its mode.
func (q *query) check() error {
	diff := q.Operation == "diff"
	if diff && q.Mode == "" && q.Base != "" {
		q.Mode = "committed"
	}
	switch committed := diff && q.Mode == "committed"; {
	case committed && q.Base == "":
		return errors.New("a committed diff needs a base")
	case !committed && q.Base+q.Tip != "":
		return errors.New("base and tip are for a diff in the mode committed; name any other commit with revision")
	case q.Revision != "" && (diff || q.Operation == "status"):
		return errors.New("revision is for show, log, blame and rev-parse; a diff of commits takes base and tip")
	case q.Operation == "blame" && q.Path == "":
		return errors.New("blame needs a path")
	case q.MaxCount < 0 || q.MaxCount > maxCount:
		return fmt.Errorf("maxCount is 1 to %d", maxCount)
	case q.StartLine < 0 || q.EndLine < 0 || q.EndLine > 0 && q.EndLine < q.StartLine:
		return errors.New("lines count from 1, and endLine is not before startLine")
	case q.Path != "" && !plainPath(q.Path):
		return fmt.Errorf("%.100q is not one plain path below the working folder; give it relative, without .., .git, wildcards or options", q.Path)
	}
	for _, name := range q.revisions() {
		if !oneCommit(name) {
			return fmt.Errorf("%.100q is not one commit; give a hash or a ref, with ~N or ^N, and no range, reflog or option", name)
		}
	}
	return nil
}

// revisions returns the commits that q is about.
func (q *query) revisions() []string {
	switch {
	case q.Base != "":
		return []string{q.Base, cmp.Or(q.Tip, "HEAD")}
	case q.Operation == "diff" || q.Operation == "status" || q.Operation == "blame" && q.Revision == "":
		return nil
	}
	return []string{cmp.Or(q.Revision, "HEAD")}
}

func oneCommit(revision string) bool {
	name, steps := revision, ""
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name, steps = revision[:i], revision[i:]
	}
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._/+-", r)
	}
	return name != "" && name[0] != '-' && len(revision) <= maxArgumentBytes && !strings.Contains(name, "..") &&
		!strings.ContainsFunc(name, foreign) && strings.Trim(steps, "~^0123456789") == ""
}

func plainPath(path string) bool {
	return filepath.IsLocal(path) && len(path) <= maxArgumentBytes && !strings.ContainsAny(path[:1], "-:") &&
		!strings.ContainsAny(path, `*?\`) && !strings.ContainsFunc(path, unicode.IsControl) &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return part == ".." || strings.EqualFold(part, ".git") })
}
