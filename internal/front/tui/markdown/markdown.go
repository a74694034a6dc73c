// Package markdown draws Markdown in a terminal, also while it is still arriving.
//
// It reads a line at a time and never goes back, so a line keeps its own row, as in a chat, and
// emphasis ends with its line. HTML is text.
package markdown

import (
	"strings"

	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/sys/text"
)

// These bound the work that one block takes. Nothing beyond them is lost.
const (
	maxLineBytes = 4096 // a longer line is read as several
	maxTableRows = 100  // and a longer table too
	maxColumns   = 32   // a wider table is read as text
	maxDepth     = 8    // and so are the marks of deeper lists and quotes
)

// Render returns the rows of a whole text.
func Render(t *look.Theme, source string, width int) []string {
	var s Stream
	return Rows(t, append(s.Add(source), s.End()...), width)
}

// Rows returns the rows of some blocks.
func Rows(t *look.Theme, blocks []Block, width int) (rows []string) {
	for _, b := range blocks {
		rows = append(rows, b.rows(t, width)...)
	}
	return t.Fit(rows, width)
}

// Stream turns a text into blocks as it arrives. They are the same however the text is split.
type Stream struct {
	parser  parser
	partial string // the line that has no end yet
}

// Add takes more of the text, and returns the blocks that it finishes.
func (s *Stream) Add(more string) []Block {
	rest := s.partial + more
	for {
		head := text.Head(rest, maxLineBytes)
		end := strings.IndexByte(rest[:min(len(rest), maxLineBytes+1)], '\n')
		switch space := strings.LastIndexByte(head, ' '); {
		case end >= 0:
			head = rest[:end+1]
		case len(rest) <= maxLineBytes:
			s.partial = rest
			return s.parser.take()
		case space > 0:
			head = head[:space+1]
		}
		s.parser.line(strings.TrimSuffix(head, "\n"))
		rest = rest[len(head):]
	}
}

// Pending returns a guess at the blocks that are not finished.
func (s *Stream) Pending() []Block {
	p := s.parser
	// Marks alone do not yet say what they start.
	if strings.Trim(s.partial, " \t`~#*-+_=>|:") != "" {
		p.unfinished = true
		p.line(s.partial)
	}
	if head := cells(p.held.text); p.held.kind == paragraph && p.held.text[0] == '|' && len(head) <= maxColumns {
		p.held.kind, p.held.cells, p.held.aligns = table, [][]string{head}, make([]align, len(head))
	}
	p.release()
	return p.take()
}

// End returns the last blocks.
func (s *Stream) End() []Block {
	if s.partial != "" {
		s.parser.line(s.partial)
	}
	s.parser.release()
	s.partial = ""
	return s.parser.take()
}
