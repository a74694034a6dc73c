package markdown

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/front/tui/highlight"
	"github.com/belay/belay/internal/front/tui/look"
)

// parser can be copied to try out a line: it never writes to an array that it shares.
type parser struct {
	within     []container
	fence      fence
	held       Block // a table that may go on, or a line that may turn out to head one
	last       kind
	gap        bool // a blank line has come since the last block
	unfinished bool
	blocks     []Block
}

// container is a quote or a list item.
type container struct {
	mark   string // ">", "-", a task's box, or a number with its dot
	indent int    // of an item's further lines in the source
	opens  bool   // on this line
}

type fence struct {
	mark   string // empty outside code
	indent int
	lexer  highlight.Lexer
}

func (p *parser) take() (blocks []Block) {
	blocks, p.blocks = p.blocks, nil
	return blocks
}

func (p *parser) line(line string) {
	line, kept := p.continues(look.Plain(line))
	if p.fence.mark != "" {
		// Models often indent code less than its list item, so only the end of a quote ends it.
		if !slices.ContainsFunc(p.within[kept:], container.isQuote) {
			p.code(line)
			return
		}
		p.fence = fence{}
	}
	if kept == len(p.within) && p.extendTable(line) {
		return
	}
	p.release()
	p.within = slices.Clip(p.within[:kept])
	for len(p.within) < maxDepth && !isRule(line) {
		c, rest, ok := opening(line)
		if !ok {
			break
		}
		p.within, line = append(p.within, c), rest
	}
	p.leaf(line)
}

// continues strips the marks of the containers that a line is still in, and counts those.
func (p *parser) continues(line string) (string, int) {
	for i, c := range p.within {
		switch indent := indentOf(line); {
		case c.isQuote() && strings.HasPrefix(line[indent:], ">"):
			line = strings.TrimPrefix(line[indent+1:], " ")
		case !c.isQuote() && (indent == len(line) || indent >= max(c.indent-2, 2)):
			line = line[min(indent, c.indent):]
		default:
			return line, i
		}
	}
	return line, len(p.within)
}

// opening returns the container that a line starts, and the rest of the line.
func opening(line string) (c container, rest string, ok bool) {
	indent := indentOf(line)
	if rest, ok := strings.CutPrefix(line[indent:], ">"); ok {
		return container{mark: ">", opens: true}, strings.TrimPrefix(rest, " "), true
	}
	mark, rest, spaced := strings.Cut(line[indent:], " ")
	c = container{mark: mark, indent: indent + len(mark) + 1, opens: true}
	switch punctuation := strings.TrimLeft(mark, "0123456789"); {
	case mark == "-" || mark == "*" || mark == "+":
		c.mark = "-"
		if box, task, _ := strings.Cut(strings.Replace(rest, "[ ]", unchecked, 1), " "); box == unchecked || strings.EqualFold(box, checked) {
			c.mark, rest = strings.ToLower(box), task
		}
	case punctuation != "." && punctuation != ")", len(mark) < 2, len(mark) > 10:
		return c, line, false
	}
	return c, strings.TrimLeft(rest, " "), spaced
}

// leaf reads what is left of a line inside its containers.
func (p *parser) leaf(line string) {
	content := strings.TrimSpace(line)
	hashes, ticks := runOf(content, '#'), max(runOf(content, '`'), runOf(content, '~'))
	switch {
	case content == "" && !slices.ContainsFunc(p.within, container.opensItem):
		p.gap = true
	case ticks >= 3 && !strings.Contains(content[ticks:], "`"):
		name, _, _ := strings.Cut(strings.TrimSpace(content[ticks:]), " ")
		p.fence = fence{mark: content[:ticks], indent: indentOf(line), lexer: highlight.For(name)}
		p.gap = p.gap || len(p.within) == 0
	case indentOf(line) >= 4 && len(p.within) == 0 && (p.gap || p.last == code):
		p.emit(Block{kind: code, code: new(highlight.Lexer).Next(line[4:])})
	case isRule(content):
		p.emit(Block{kind: rule})
	case 1 <= hashes && hashes <= 6 && strings.HasPrefix(content[hashes:], " "):
		if bare := strings.TrimRight(content, "#"); strings.HasSuffix(bare, " ") {
			content = bare
		}
		p.gap = true
		p.emit(Block{kind: heading, level: hashes, text: strings.TrimSpace(content[hashes:])})
	case strings.Contains(content, "|"):
		p.held = p.place(Block{kind: paragraph, text: content})
	default:
		p.emit(Block{kind: paragraph, text: content})
	}
}

func (p *parser) code(line string) {
	if content := strings.TrimSpace(line); strings.HasPrefix(content, p.fence.mark) &&
		runOf(content, content[0]) == len(content) && indentOf(line) < p.fence.indent+4 {
		p.fence, p.gap = fence{}, len(p.within) == 0
		return
	}
	p.emit(Block{kind: code, code: p.fence.lexer.Next(line[min(indentOf(line), p.fence.indent):])})
}

// place puts a block in the present containers, whose marks it uses up.
func (p *parser) place(b Block) Block {
	b.within, b.gap, b.unfinished = p.within, p.gap && p.last != none, p.unfinished
	p.within, p.gap, p.last = slices.Clone(p.within), false, b.kind
	for i := range p.within {
		p.within[i].opens = false
	}
	return b
}

func (p *parser) emit(b Block) { p.blocks = append(p.blocks, p.place(b)) }

func (p *parser) release() {
	if p.held.kind != none {
		p.blocks, p.held = append(p.blocks, p.held), Block{}
	}
}

// extendTable reports whether a line was taken as part of a table.
func (p *parser) extendTable(line string) bool {
	if p.held.kind == none || !strings.Contains(line, "|") {
		return false
	}
	if p.held.kind == paragraph {
		head, aligns := cells(p.held.text), alignments(line)
		if len(aligns) != len(head) || len(head) > maxColumns {
			return false
		}
		p.held.kind, p.held.aligns, p.held.cells = table, aligns, [][]string{head}
		return true
	}
	if full := p.held; len(full.cells) > maxTableRows {
		p.release()
		p.gap = true
		p.held = p.place(Block{kind: table, aligns: full.aligns, cells: full.cells[:1]})
	}
	// Cells beyond the last column join it: they mostly come from a bar that was not escaped.
	row, last := cells(line), len(p.held.aligns)-1
	if len(row) > last {
		row = append(row[:last], strings.Join(row[last:], " | "))
	}
	row = append(row, make([]string, last+1-len(row))...)
	p.held.cells, p.held.unfinished = append(slices.Clip(p.held.cells), row), p.unfinished
	return true
}

func isRule(line string) bool {
	marks := strings.ReplaceAll(line, " ", "")
	return len(marks) >= 3 && strings.ContainsAny(marks[:1], "-*_=") && runOf(marks, marks[0]) == len(marks)
}

func indentOf(line string) int { return runOf(line, ' ') }

// runOf counts the times that s starts with c.
func runOf(s string, c byte) (n int) {
	for n < len(s) && s[n] == c {
		n++
	}
	return n
}
