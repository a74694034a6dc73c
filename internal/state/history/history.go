// Package history is a workspace's changes: one entry for each run, apply and undo. An entry says who changed each
// file, and holds both of its versions, so that any entry can be walked back without the others.
package history

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/state/snapshot"
	"github.com/belay/belay/internal/sys/atomicfile"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/slashpath"
)

// History is the entries of one workspace. They are kept beside its snapshots.
type History struct{ Store *snapshot.Store }

// Kind says what made an entry.
type Kind string

// The kinds of entry.
const (
	Run       Kind = "run"
	Apply     Kind = "apply"
	Promotion Kind = "promotion"
	Undo      Kind = "undo"
	Edits     Kind = "edits" // a person's, which a run then changed
)

// State says how an entry ended.
type State string

// The states of an entry.
const (
	Finished    State = "finished"
	Running     State = "running"
	Killed      State = "killed"
	Interrupted State = "interrupted" // an undo that has done only a part of what it lists
)

// Entry is one piece of work on the workspace.
type Entry struct {
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	State   State  `json:"state"`
	Title   string `json:"title,omitempty"`
	Session string `json:"session,omitempty"`
	Job     string `json:"job,omitempty"` // whose work an apply brought in
	// Nested says that it was done for another run, whose entry has its changes too.
	Nested bool `json:"nested,omitempty"`
	// NoModel says that it was a run of Belay's own work, such as checks.
	NoModel bool      `json:"noModel,omitempty"`
	Started time.Time `json:"startedAt"`
	Ended   time.Time `json:"endedAt,omitzero"`
	// Continues names the killed run or interrupted undo that this one took up, and which is undone with it.
	Continues string `json:"continues,omitempty"`
	Undoes    string `json:"undoes,omitempty"`
	// Before and After name snapshots. An undo takes none.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`

	// Unrecorded says that its first snapshot failed, so that what it changed is not known.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Files and Folders count the changes that it claims.
	Files   int `json:"files"`
	Folders int `json:"folders,omitempty"`
	// Repositories lists each .git that it destroyed and an undo puts back, and Lost what no undo can.
	Repositories []string         `json:"repositories,omitempty"`
	Lost         []string         `json:"lost,omitempty"`
	MovedRefs    []event.MovedRef `json:"movedRefs,omitempty"`
	Git          *event.GitWork   `json:"git,omitempty"`

	// Inferred lists files that it claims only because they changed during one of its commands.
	Inferred []string `json:"inferred,omitempty"`
	// Edits names the entry that has what others may have saved between two of its changes to a file. EditsUnlikely
	// says that all of that is more likely its own earlier work, so that nothing warns of it.
	Edits         string `json:"edits,omitempty"`
	EditsUnlikely bool   `json:"editsUnlikely,omitempty"`

	changes  []Change // nil until they are needed
	replaced []Change // those of that entry, until it is saved
}

// Change is a difference at one path, and whose it is.
type Change struct {
	snapshot.Delta
	Claim Claim `json:"claim,omitempty"`
}

// Matters reports whether e is what a person would take for the last thing that happened to their files.
func (e *Entry) Matters() bool {
	return e.State != Finished || e.Unrecorded || e.Edits != "" && !e.EditsUnlikely ||
		e.Kind != Edits && e.Files+e.Folders+len(e.Repositories)+len(e.Lost)+len(e.MovedRefs) > 0
}

// Time returns when e ended, or else when it began.
func (e *Entry) Time() time.Time {
	if e.Ended.IsZero() {
		return e.Started
	}
	return e.Ended
}

func (e *Entry) setChanges(changes []Change) {
	e.changes, e.Files, e.Folders = changes, 0, 0
	for _, c := range changes {
		if c.Claim.Listed() && c.IsFile() {
			e.Files++
		} else if c.Claim.Listed() {
			e.Folders++
		}
	}
}

// The files of an entry. Whoever works on one holds the lock on its log.
const (
	endedSuffix = ".json" // a line for the entry, and one for each change
	openSuffix  = ".open" // stands in for that until it ends
	logSuffix   = ".log"  // its activity
)

func (h History) path(name string) string { return filepath.Join(h.Store.Dir, "entries", name) }

// IDFor returns the id of the entry that a span of Belay 0.1.0 becomes, given its first snapshot.
func IDFor(seed string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(seed))) }

func newID() string { return IDFor(rand.Text()) }

// ids lists the entries that have a file with that suffix.
func (h History) ids(suffix string) (ids []string) {
	files, _ := os.ReadDir(h.path(""))
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// storedChange quotes its path, because JSON cannot hold a name that is not UTF-8.
type storedChange struct {
	Quoted string `json:"path"`
	Change
}

func (h History) save(e *Entry, suffix string) error {
	var data bytes.Buffer
	out := json.NewEncoder(&data)
	err := out.Encode(e)
	for _, c := range e.changes {
		err = errors.Join(err, out.Encode(storedChange{strconv.Quote(c.Path), c}))
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(h.path(e.ID+suffix), data.Bytes())
}

// Get returns the entry with that id, or nil if there is none.
func (h History) Get(id string) (*Entry, error) {
	e, err := h.read(filepath.Base(id)+endedSuffix, false)
	if errors.Is(err, fs.ErrNotExist) {
		e, err = h.read(filepath.Base(id)+openSuffix, false)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return e, err
}

func (h History) read(name string, withChanges bool) (*Entry, error) {
	f, err := os.Open(h.path(name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var e Entry
	in := json.NewDecoder(bufio.NewReader(f))
	for err = in.Decode(&e); err == nil && withChanges; {
		var c storedChange
		if err = in.Decode(&c); errors.Is(err, io.EOF) {
			return &e, nil
		} else if err == nil {
			c.Path, err = strconv.Unquote(c.Quoted)
			e.changes = append(e.changes, c.Change)
		}
	}
	if err != nil {
		return nil, fault.New("snapshot_invalid", "cannot read %s (%w); delete it to go on without that entry", f.Name(), err)
	}
	return &e, nil
}

// Changes returns all that changed during an entry that has ended, whoever changed it.
func (h History) Changes(e *Entry) ([]Change, error) {
	if e.changes == nil && e.State != Running {
		whole, err := h.read(e.ID+endedSuffix, true)
		if err != nil {
			return nil, err
		}
		e.changes = whole.changes
	}
	return e.changes, nil
}

// List returns the entries, the latest first.
func (h History) List() (entries []*Entry, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(h.ids(endedSuffix), h.ids(openSuffix)...)))) {
		e, err := h.Get(id)
		if err != nil {
			return nil, err
		}
		if e != nil {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return b.Time().Compare(a.Time()) })
	return entries, nil
}

// Chain returns e and the entries that it continues, the latest first.
func (h History) Chain(e *Entry) (chain []*Entry, err error) {
	for e != nil && err == nil {
		if chain = append(chain, e); e.Continues == "" {
			break
		}
		e, err = h.Get(e.Continues)
	}
	return chain, err
}

// Net returns what the entries, the latest first, claim together at the paths that they choose.
func (h History) Net(entries []*Entry, paths Paths) ([]snapshot.Delta, error) {
	net := map[string]snapshot.Delta{}
	for _, e := range entries {
		changes, err := h.Changes(e)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if !paths.Choose(c.Path) || !c.Claim.Listed() && len(paths) == 0 {
				continue
			}
			if later, ok := net[c.Path]; ok {
				c.To = later.To
			}
			net[c.Path] = c.Delta
		}
	}
	deltas := slices.DeleteFunc(slices.Collect(maps.Values(net)), func(d snapshot.Delta) bool { return d.From.Same(d.To) })
	slices.SortFunc(deltas, func(a, b snapshot.Delta) int { return strings.Compare(a.Path, b.Path) })
	return deltas, nil
}

// SinceFirst is like Net, but compares with the files as they are now, which it stores.
func (h History) SinceFirst(ctx context.Context, entries []*Entry) ([]snapshot.Delta, error) {
	deltas, err := h.Net(entries, nil)
	if err != nil || len(deltas) == 0 {
		return nil, err
	}
	direct := map[string]bool{".": true}
	err = h.Store.Add(ctx, func(put func([]byte) error) (err error) {
		for i, d := range deltas {
			var content []byte
			if deltas[i].To = (snapshot.Version{}); h.isDirect(direct, path.Dir(d.Path)) {
				deltas[i].To, content, err = h.Store.Current(d.Path)
			}
			if now := deltas[i].To.Blob; err == nil && now != "" && now != d.To.Blob {
				err = put(content)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return slices.DeleteFunc(deltas, func(d snapshot.Delta) bool { return d.From.Same(d.To) }), err
}

// Paths chooses some files of an entry: those that are named, or in a named folder. With none, it chooses all.
type Paths []string

// Choose reports whether a path is among them.
func (p Paths) Choose(path string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(named string) bool { return named == "." || slashpath.Within(named, path) })
}

// isHeld reports whether a process is working on the entry.
func (h History) isHeld(id string) bool {
	f, err := filelock.Open(h.path(id+logSuffix), os.O_RDWR)
	if err == nil {
		filelock.Release(f)
	}
	return errors.Is(err, filelock.ErrHeld)
}

func (h History) remove(e *Entry) {
	for _, suffix := range []string{endedSuffix, openSuffix, logSuffix} {
		os.Remove(h.path(e.ID + suffix))
	}
}
