package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/verify/runner"
)

// maxDoubts limits the doubts of a proof.
const maxDoubts = 20

// findings is what experiments have shown.
type findings struct {
	level  event.Level
	tried  []event.Trial
	doubts []event.Doubt

	fixed, broken, stillFailing, vanished, added, flaky []runner.Test
}

func (f *findings) try(e event.Experiment, result, note string) {
	f.tried = append(f.tried, event.Trial{Experiment: e, Result: result, Note: text.Line(note, 300)})
}

func (f *findings) doubt(kind event.DoubtKind, path string, line int, format string, args ...any) {
	f.doubts = append(f.doubts, event.Doubt{Kind: kind, Path: path, Line: line, Message: text.Line(fmt.Sprintf(format, args...), 500)})
}

func (f *findings) raise(level event.Level) {
	if f.level.Weaker(level) {
		f.level = level
	}
}

func (f *findings) merge(more findings) {
	f.raise(more.level)
	f.tried, f.doubts, f.flaky = append(f.tried, more.tried...), append(f.doubts, more.doubts...), append(f.flaky, more.flaky...)
	f.fixed, f.broken, f.stillFailing = append(f.fixed, more.fixed...), append(f.broken, more.broken...), append(f.stillFailing, more.stillFailing...)
	f.vanished, f.added = append(f.vanished, more.vanished...), append(f.added, more.added...)
}

// proof returns the findings as a receipt has them. Work that failed has no level, and needs no doubts.
func (f *findings) proof(c Contract, passed bool) event.Proof {
	p := event.Proof{Level: event.NoProof, Tried: append([]event.Trial{}, f.tried...), Doubts: []event.Doubt{}}
	t := &p.Tests
	t.Fixed, t.Counts.Fixed = list(f.fixed)
	t.Broken, t.Counts.Broken = list(f.broken)
	t.StillFailing, t.Counts.StillFailing = list(f.stillFailing)
	t.Vanished, t.Counts.Vanished = list(f.vanished)
	t.Added, t.Counts.Added = list(f.added)
	t.Flaky, t.Counts.Flaky = list(f.flaky)
	if !passed {
		return p
	}
	if p.Level = cmp.Or(f.level, event.NoProof); p.Level.Weaker(c.Require) {
		f.doubt(event.WeakProof, "", 0, "the proof is %s, and --require-proof asks for %s; see that a test fails without the change", p.Level, c.Require)
	}
	for _, d := range f.doubts {
		if (d.Kind != event.TestsChanged || !c.AllowTestChanges) && !slices.Contains(p.Doubts, d) && len(p.Doubts) < maxDoubts {
			p.Doubts = append(p.Doubts, d)
		}
	}
	return p
}

// list returns the first names of some tests, and how many there are. A name that is not unique gets its scope.
func list(tests []runner.Test) (_ []string, count int) {
	unique, named := map[string]runner.Test{}, map[string]int{}
	for _, t := range tests {
		if _, seen := unique[t.Key()]; !seen {
			unique[t.Key()], named[t.Name] = t, named[t.Name]+1
		}
	}
	names := []string{}
	for _, key := range slices.Sorted(maps.Keys(unique))[:min(len(unique), event.MaxTestNames)] {
		t := unique[key]
		if named[t.Name] > 1 {
			t.Name = t.Scope + ": " + t.Name
		}
		names = append(names, text.Line(t.Name, 200))
	}
	return names, len(unique)
}

// few names the first tests, for a sentence.
func few(tests []runner.Test) string {
	const most = 3
	names, count := list(tests)
	if count > most {
		return strings.Join(names[:most], ", ") + " and " + text.Count(count-most, "other test")
	}
	return strings.Join(names, ", ")
}

// whatFails says that the tests fail or, if none is known, the check.
func whatFails(tests []runner.Test) string {
	if _, count := list(tests); count > 1 {
		return few(tests) + " fail"
	}
	return cmp.Or(few(tests), "the check") + " fails"
}

func resultOf(passed bool) string {
	if passed {
		return event.TrialPassed
	}
	return event.TrialFailed
}
