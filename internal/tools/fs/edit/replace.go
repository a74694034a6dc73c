package edit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Span is a run of lines, counted from 1.
type Span struct{ First, Last int }

// Result is text that has been changed.
type Result struct {
	Text string
	// Count is how many places changed, and At gives the lines of Text that hold the first.
	Count int
	At    Span
	// Reindented says that the old text matched only when indentation was disregarded.
	Reindented bool
}

// NoMatchError means that the old text is not in the file.
type NoMatchError struct {
	// Near gives the lines that look most like it. It is zero if none do.
	Near Span
}

func (*NoMatchError) Error() string { return "the text to replace was not found" }

// AmbiguousError means that the old text is in the file more than once.
type AmbiguousError struct {
	// First and Second are the lines on which the first two matches start.
	First, Second int
	// Loose says that these match only when indentation is disregarded.
	Loose bool
}

func (e *AmbiguousError) Error() string {
	how := ""
	if e.Loose {
		how = " if indentation is disregarded"
	}
	return fmt.Sprintf("the text to replace occurs more than once%s, first at lines %d and %d", how, e.First, e.Second)
}

// Errors that leave a file as it is.
var (
	ErrEmpty     = errors.New("the text to replace is empty")
	ErrUnchanged = errors.New("the new text is the same as the old")
	ErrTooLarge  = fmt.Errorf("the result would be larger than the limit of %d MiB", MaxBytes>>20)
)

// Replace replaces the one occurrence of from in text, or all of them, with to. Both are literal,
// except that LF and CRLF match each other. If from does not occur, Replace accepts the one run of
// whole lines that differs from it only in indentation, and indents to likewise.
func Replace(text, from, to string, all bool) (Result, error) {
	from, to = toLF(from), toLF(to)
	switch from {
	case "":
		return Result{}, ErrEmpty
	case to:
		return Result{}, ErrUnchanged
	}
	flat := toLF(text)
	first := strings.Index(flat, from)
	if first < 0 {
		return replaceLoosely(text, from, to)
	}
	lineAt := func(i int) int { return 1 + strings.Count(flat[:i], lf) }
	if next := strings.Index(flat[first+1:], from); next >= 0 && !all {
		return Result{}, &AmbiguousError{First: lineAt(first), Second: lineAt(first + 1 + next)}
	}
	count := strings.Count(flat, from)
	if int64(len(text))+int64(count)*int64(len(to)-len(from)) > MaxBytes {
		return Result{}, ErrTooLarge
	}
	line := lineAt(first)
	at := Span{line, line + strings.Count(strings.TrimSuffix(to, lf), lf)}
	return Result{Text: splice(text, flat, from, to), Count: count, At: at}, nil
}

// splice replaces in text every occurrence of from that is found in flat, its LF-only twin.
func splice(text, flat, from, to string) string {
	if len(flat) == len(text) {
		return strings.ReplaceAll(text, from, to)
	}
	script := diff(strings.Split(from, lf), strings.Split(to, lf))
	final := lastEnding(text)
	var out strings.Builder
	restOfLine := "" // from the end of the latest match through the next line ending
	for {
		before, after, found := strings.Cut(flat, from)
		if !found {
			return out.String() + text
		}
		start := rawLen(text, len(before))
		end := start + rawLen(text[start:], len(from))
		// Matches on one long line share a single search for its end.
		if end < len(restOfLine) {
			restOfLine = restOfLine[end:]
		} else if restOfLine = text[end:]; strings.Contains(restOfLine, lf) {
			restOfLine = restOfLine[:strings.Index(restOfLine, lf)+1]
		}
		_, eol := chomp(restOfLine)
		lines := rewrite(strings.SplitAfter(text[start:end], lf), script, cmp.Or(eol, final))
		lines[len(lines)-1] = to[strings.LastIndex(to, lf)+1:] // the file supplies what ends it
		out.WriteString(text[:start])
		out.WriteString(strings.Join(lines, ""))
		text, flat = text[end:], after
	}
}

// rawLen returns how many bytes of text make up the first n bytes of its LF-only twin.
func rawLen(text string, n int) int {
	i := 0
	for ; n > 0; n-- {
		if strings.HasPrefix(text[i:], crlf) {
			i++
		}
		i++
	}
	return i
}

func replaceLoosely(text, from, to string) (Result, error) {
	script := diff(wholeLines(from), wholeLines(to))
	want := expected(script)
	file := newFile(text)
	at := file.loose().find(want, 0)
	// Without the same newline at the end of both, the request is about joining or splitting lines.
	wholly := to == "" || strings.HasSuffix(from, lf) == strings.HasSuffix(to, lf)
	if at < 0 || !wholly || strings.TrimSpace(from) == "" {
		return Result{}, &NoMatchError{Near: nearest(file.lines, want)}
	}
	if next := file.loose().find(want, at+1); next >= 0 {
		return Result{}, &AmbiguousError{First: at + 1, Second: next + 1, Loose: true}
	}
	if to == "" && !strings.HasSuffix(from, lf) {
		script = append(script, Line{Add, ""}) // the last line's ending was not included
	}
	file.change(at, script, true)
	res, err := file.result()
	if err == nil && res.Text == text {
		return Result{}, &NoMatchError{Near: Span{at + 1, at + len(want)}}
	}
	return res, err
}

func wholeLines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, lf), lf)
}
