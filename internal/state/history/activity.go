package history

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/belay/belay/internal/state/snapshot"
	"github.com/belay/belay/internal/sys/slashpath"
)

// Activity is what an entry's maker is doing, and so which changes can be its own.
type Activity struct {
	// Command says that anything may change. Script is the command's text, if there is one.
	Command bool   `json:"command,omitempty"`
	Script  string `json:"script,omitempty"`
	// Paths are the only ones that a file tool changes.
	Paths []string `json:"paths,omitempty"`
	// Background says that a command which was left running, such as a server, may change anything.
	Background bool `json:"background,omitempty"`
}

func (a Activity) writes(path string) bool {
	return slices.ContainsFunc(a.Paths, func(p string) bool { return slashpath.Within(p, path) || slashpath.Within(path, p) })
}

// claim returns whose a change to path is, if it comes during a.
func (a Activity) claim(path string) Claim {
	switch {
	case a.Command || a.writes(path):
		return Own
	case a.Background:
		return Unsure
	}
	return Others
}

// record is one line of an entry's log.
type record struct {
	// Activity begins at Time, in nanoseconds since 1970, and lasts until the next.
	Time     int64     `json:"time,omitempty"`
	Activity *Activity `json:"activity,omitempty"`
	// Seen lists paths that the kernel reported. A folder that was moved ends in a slash.
	Seen map[Claim][]string `json:"seen,omitempty"`
	// Interim has what others had left at some paths, which are quoted, just before the next activity.
	Interim map[string]snapshot.Version `json:"interim,omitempty"`
	// Doubtful is like Interim, for what a long command may have left as well.
	Doubtful map[string]snapshot.Version `json:"doubtful,omitempty"`
	// Watched says whether the kernel reports every deletion in the folders that there were at the start.
	Watched *bool `json:"watched,omitempty"`
}

// period is an activity with its times.
type period struct {
	Activity
	from, to int64
}

// sight is a claim under which the kernel reported a path, and the line of the log that has it.
type sight struct {
	claim Claim
	line  int
}

// timeline is an entry's log, read back.
type timeline struct {
	periods           []period
	seen              map[string][]sight
	interim, doubtful map[string][]interim
	// since has, for a path whose change begins with an interim version, the line from which its sightings count.
	since   map[string]int
	watched bool
	// alive is the last time at which the entry's process is known to have lived.
	alive int64
}

// timeline reads an entry's log. The last period of one whose process has gone ends when the log was last touched.
func (h History) timeline(id string, live bool) *timeline {
	t := &timeline{
		seen: map[string][]sight{}, interim: map[string][]interim{}, doubtful: map[string][]interim{},
		since: map[string]int{}, alive: time.Now().UnixNano(),
	}
	if info, err := os.Stat(h.path(id + logSuffix)); err == nil && !live {
		t.alive = info.ModTime().UnixNano()
	}
	data, _ := os.ReadFile(h.path(id + logSuffix))
	for number, line := range slices.Collect(bytes.Lines(data)) {
		var r record
		if json.Unmarshal(line, &r) != nil {
			continue // a kill or a full disk tore it
		}
		if r.Activity != nil {
			if n := len(t.periods); n > 0 {
				t.periods[n-1].to = r.Time
			}
			t.periods = append(t.periods, period{*r.Activity, r.Time, t.alive})
		}
		for claim, paths := range r.Seen {
			for _, path := range paths {
				t.seen[path] = append(t.seen[path], sight{claim, number})
			}
		}
		for quoted, v := range r.Interim {
			path, _ := strconv.Unquote(quoted)
			t.interim[path] = append(t.interim[path], interim{v, number})
		}
		for quoted, v := range r.Doubtful {
			path, _ := strconv.Unquote(quoted)
			t.doubtful[path] = append(t.doubtful[path], interim{v, number})
		}
		if r.Watched != nil {
			t.watched = *r.Watched
		}
	}
	return t
}
