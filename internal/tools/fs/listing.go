package fs

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/tool"
)

// listing is output that is bounded, and says what it leaves out.
type listing struct {
	lines   []string
	bytes   int
	count   int // of the lines that are findings, not context
	cut     bool
	skipped int
	cause   error // of the first skip
}

// add adds a finding, or marks the listing as cut if it has limit of them already or is full.
func (l *listing) add(line string, limit int) bool {
	if l.cut = l.count == limit; l.cut || !l.addContext(line) {
		return false
	}
	l.count++
	return true
}

func (l *listing) addContext(line string) bool {
	if l.cut = l.bytes >= maxPageBytes; !l.cut {
		l.lines = append(l.lines, line)
		l.bytes += len(line) + 1
	}
	return !l.cut
}

// skip records that a file or folder could not be read.
func (l *listing) skip(cause error) {
	if l.skipped++; l.cause == nil {
		l.cause = cause
	}
}

// result says none if nothing was found, and remedy if more was than could be shown.
func (l *listing) result(none, remedy string) tool.Result {
	lines := l.lines
	if len(lines) == 0 {
		lines = append(lines, none)
	}
	if l.cut {
		lines = append(lines, fmt.Sprintf("[Cut after the first %d; %s.]", l.count, remedy))
	}
	if l.skipped > 0 {
		lines = append(lines, fmt.Sprintf("[%s could not be read. The first: %s.]",
			text.Count(l.skipped, "path"), text.Clip(l.cause.Error(), 500)))
	}
	return tool.Result{Text: strings.Join(lines, "\n")}
}
