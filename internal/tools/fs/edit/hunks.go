package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Hunk is one change to a run of whole lines.
type Hunk struct {
	// Anchors are lines that come before the change, in order, such as a class and its method.
	Anchors []string
	Lines   []Line
	// AtEnd says that the lines are the last in the file.
	AtEnd bool
}

// Patch applies hunks to text. Each applies at the first place, after the hunk before it, where
// its lines match exactly; failing that, where they differ only in indentation. A hunk that only
// adds lines puts them after its last anchor or, if it has none, at the end.
func Patch(ctx context.Context, text string, hunks []Hunk) (Result, error) {
	f := newFile(text)
	for i, h := range hunks {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		if err := f.apply(h); err != nil {
			return Result{}, fmt.Errorf("hunk %d: %w", i+1, err)
		}
	}
	return f.result()
}

// file is text whose lines are being changed, from the top down.
type file struct {
	lines        []string // each has an ending
	unended      bool     // the text did not end with one
	exact, loose func() *index
	indentUnit   func() string

	next int      // the first of lines that has been neither copied nor changed
	out  []string // what the lines before it became
	res  Result
}

func newFile(text string) *file {
	f := &file{unended: text != "" && !strings.HasSuffix(text, lf)}
	if strings.HasSuffix(text, "\r") {
		text += crlf // a bare LF would make that last byte part of the ending
	} else if f.unended {
		text += lastEnding(text)
	}
	f.lines = slices.Collect(strings.Lines(text))
	f.exact = sync.OnceValue(func() *index { return newIndex(f.lines, verbatim) })
	f.loose = sync.OnceValue(func() *index { return newIndex(f.lines, trimmed) })
	f.indentUnit = sync.OnceValue(func() string { return indentUnit(f.lines) })
	return f
}

func (f *file) apply(h Hunk) error {
	from, below := f.next, f.next
	for _, anchor := range h.Anchors {
		if from = f.findAnchor(anchor, below); from < 0 {
			return fmt.Errorf("no line after line %d matches its @@ header %.100q; "+
				"copy a line of the file there, and keep hunks in file order", below, anchor)
		}
		below = from + 1
	}
	want := expected(h.Lines)
	if len(want) == 0 {
		if len(h.Anchors) == 0 || h.AtEnd {
			below = len(f.lines)
		}
		f.change(below, h.Lines, false)
		return nil
	}
	if h.AtEnd {
		from = max(from, len(f.lines)-len(want))
	}

	if at := f.exact().find(want, from); at >= 0 {
		f.change(at, h.Lines, false)
		return nil
	}
	if at := f.loose().find(want, from); at >= 0 {
		if next := f.loose().find(want, at+1); next >= 0 && len(h.Anchors) == 0 {
			return &AmbiguousError{First: at + 1, Second: next + 1, Loose: true}
		}
		f.change(at, h.Lines, true)
		return nil
	}
	// Blank lines at the end are as often a gap before the next hunk as they are context.
	last := len(h.Lines)
	for last > 0 && h.Lines[last-1] == (Line{Keep, ""}) {
		last--
	}
	if last < len(h.Lines) {
		h.Lines = h.Lines[:last]
		return f.apply(h)
	}
	if at := f.loose().find(want, 0); at >= 0 {
		return fmt.Errorf("its lines are at line %d, but were expected after line %d; "+
			"keep hunks in file order, and do not let them overlap", at+1, from)
	}
	return &NoMatchError{Near: nearest(f.lines, want)}
}

// findAnchor returns the first line from there on that is anchor, else that contains it, else -1.
func (f *file) findAnchor(anchor string, from int) int {
	for _, x := range []func() *index{f.exact, f.loose} {
		if at := x().find([]string{anchor}, from); at >= 0 {
			return at
		}
	}
	for i := from; i < len(f.lines); i++ {
		if strings.Contains(f.lines[i], trimmed(anchor)) {
			return i
		}
	}
	return -1
}

// change runs script over the lines that start at index at.
func (f *file) change(at int, script []Line, loose bool) {
	old := f.lines[at : at+len(expected(script))]
	if loose {
		script = reindent(script, old, f.indentUnit())
		f.res.Reindented = true
	}
	eol := lf
	if len(f.lines) > 0 {
		_, eol = chomp(f.lines[max(at-1, 0)])
	}
	f.out = append(f.out, f.lines[f.next:at]...)
	first := len(f.out) + 1
	f.out = append(f.out, rewrite(old, script, eol)...)
	f.next = at + len(old)
	if f.res.Count++; f.res.Count == 1 {
		f.res.At = Span{first, max(first, len(f.out))}
	}
}

func (f *file) result() (Result, error) {
	f.res.Text = strings.Join(append(f.out, f.lines[f.next:]...), "")
	if f.unended {
		f.res.Text, _ = chomp(f.res.Text)
	}
	if len(f.res.Text) > MaxBytes {
		return Result{}, ErrTooLarge
	}
	return f.res, nil
}
