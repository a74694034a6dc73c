package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay/belay/internal/front/tui/look"
)

// maxOpen is how many marks of emphasis may wait for their partners. Further ones are text.
const maxOpen = 16

// spans paints the text of one line.
type spans struct {
	t *look.Theme
	// unfinished says that more may come, so that what is open is drawn as if it were closed.
	unfinished bool
	inLink     bool
	pieces     []string // painted
	open       []int    // the pieces that are marks of emphasis and have no partner yet
}

func inline(t *look.Theme, s string, unfinished bool) string {
	return (&spans{t: t, unfinished: unfinished}).paint(s)
}

func (p *spans) paint(s string) string {
	for at := 0; at < len(s); {
		at += p.next(s[:at], s[at:])
	}
	for p.unfinished && len(p.open) > 0 {
		p.close(len(p.open)-1, len(p.pieces[p.open[len(p.open)-1]]))
	}
	return strings.Join(p.pieces, "")
}

// next paints what s starts with, and returns its length.
func (p *spans) next(before, s string) int {
	switch s[0] {
	case '\\':
		if len(s) > 1 && strings.ContainsAny(s[1:2], "\\`*_~[]()<>#+-.!|$") {
			return p.add(s[1:2], 2)
		}
	case '`':
		return p.code(s)
	case '*', '_', '~':
		return p.emphasis(before, s)
	case '[', '!':
		if size := p.link(s); size > 0 {
			return size
		}
	case '<':
		if address, _, ok := strings.Cut(s[1:], ">"); ok && addressLen(address) == len(address) && address != "" {
			return p.add(p.t.Link.Paint(address), len(address)+2)
		}
	case 'h':
		if size := addressLen(s); size > 0 {
			return p.add(p.t.Link.Paint(s[:size]), size)
		}
	}
	size := 1
	for size < len(s) && strings.IndexByte("\\`*_~[!<", s[size]) < 0 && !strings.HasPrefix(s[size:], "http") {
		size++
	}
	return p.add(s[:size], size)
}

func (p *spans) add(piece string, size int) int {
	p.pieces = append(p.pieces, piece)
	return size
}

func (p *spans) code(s string) int {
	ticks := runOf(s, '`')
	end := ticks
	for end < len(s) && runOf(s[end:], '`') != ticks {
		end += max(runOf(s[end:], '`'), 1)
	}
	size := min(end+ticks, len(s))
	switch content := s[ticks:end]; {
	case end == len(s) && !p.unfinished:
		return p.add(s[:ticks], ticks)
	case p.t.Code == "":
		return p.add(s[:size], size)
	case ticks > 1:
		return p.add(p.t.Code.Paint(strings.TrimSpace(content)), size)
	default:
		return p.add(p.t.Code.Paint(content), size)
	}
}

// emphasis pairs a run of marks with those before it, or keeps it for one to come.
func (p *spans) emphasis(before, s string) int {
	mark, size := s[0], runOf(s, s[0])
	previous, _ := utf8.DecodeLastRuneInString(" " + before[max(len(before)-utf8.UTFMax, 0):])
	following, _ := utf8.DecodeRuneInString(s[size:min(size+utf8.UTFMax, len(s))] + " ")
	opens, closes := !unicode.IsSpace(following) || p.unfinished && size == len(s), !unicode.IsSpace(previous)
	// Marks inside a word are mostly code, as in snake_case, a*b or src/**/*.go.
	if mark == '_' || size == 1 {
		opens, closes = opens && !isAlphanumeric(previous), closes && !isAlphanumeric(following)
	}
	opens = opens && previous != '/' && (following != '/' && following != '.' || size > 1)
	if mark == '~' && size != 2 || size > 3 || p.t.Bold == "" {
		return p.add(s[:size], size)
	}
	left := size
	for i := len(p.open) - 1; closes && left > 0 && i >= 0; i-- {
		if opener := p.pieces[p.open[i]]; opener[0] == mark {
			n := min(left, len(opener))
			p.close(i, n)
			left -= n
		}
	}
	if left > 0 && opens && len(p.open) < maxOpen {
		p.open = append(p.open, len(p.pieces))
	}
	return p.add(s[:left], size)
}

// close uses n marks of an open run to style all that follows it.
func (p *spans) close(open, n int) {
	at := p.open[open]
	marks, style := p.pieces[at], [...]look.Style{1: p.t.Italic, 2: p.t.Bold, 3: p.t.Bold.With(p.t.Italic)}[n]
	if marks[0] == '~' {
		style = p.t.Strike
	}
	p.pieces = append(p.pieces[:at], marks[n:], style.Paint(strings.Join(p.pieces[at+1:], "")))
	if p.open = p.open[:open+1]; n == len(marks) {
		p.open = slices.Delete(p.open, open, open+1)
	}
}

// link paints a link or an image with its address in view, so that its words cannot mislead. It
// returns 0 if s starts with neither.
func (p *spans) link(s string) int {
	rest := strings.TrimPrefix(s, "!")
	end := closing(rest, '[', ']')
	if p.inLink || end < 0 || !strings.HasPrefix(rest[end+1:], "(") {
		return 0
	}
	words, target := rest[1:end], rest[end+1:]
	row := p.t.Link.Paint((&spans{t: p.t, inLink: true}).paint(words))
	if end = closing(target, '(', ')'); end < 0 {
		if p.unfinished {
			return p.add(row, len(s))
		}
		return 0
	}
	switch address := target[1:end]; {
	case words == "":
		row = p.t.Link.Paint(address)
	case address != "" && address != strings.Trim(words, "`"):
		row += p.t.Muted.Paint(" (" + address + ")")
	}
	return p.add(row, len(s)-len(target)+end+1)
}

// closing returns the offset of the partner of the bracket that s starts with, or -1.
func closing(s string, opener, closer byte) int {
	depth := 0
	for i := 0; i < len(s) && s[0] == opener; i++ {
		switch s[i] {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// addressLen returns the length of the web address that s starts with, or 0.
func addressLen(s string) int {
	if !strings.HasPrefix(s, "https://") && !strings.HasPrefix(s, "http://") {
		return 0
	}
	if end := strings.IndexAny(s, " <>`"); end >= 0 {
		s = s[:end]
	}
	return len(strings.TrimRight(s, `.,;:!?)]*_~"'`))
}

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxLatin1 && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
