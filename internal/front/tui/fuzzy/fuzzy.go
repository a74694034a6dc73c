// Package fuzzy finds the names and paths that a few typed letters stand for.
package fuzzy

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay/belay/internal/front/tui/look"
)

// The ranks of a match, best first. They are few, so that sorting by them takes one pass.
const (
	exact    = iota
	baseName // the start of what follows the last slash
	prefix
	wordStart
	inBaseName
	inside
	tight // the letters in order, with few others among them
	inDetail
	loose
	none
)

// Index is a list that can be searched.
type Index struct{ names, details []string }

// Add lists a name. Its detail, which may be empty, matches only where it holds a whole typed word.
func (x *Index) Add(name, detail string) {
	x.names, x.details = append(x.names, strings.ToLower(name)), append(x.details, strings.ToLower(detail))
}

// Find returns the positions of the entries that match every word of a query, whatever their case.
// The best come first, and equals keep their order.
func (x *Index) Find(query string) []int {
	query = strings.ToLower(strings.TrimSpace(query))
	words := strings.Fields(query)
	var ranked [none][]int
	for i, name := range x.names {
		worst := exact
		for w := 0; w < len(words) && worst < none && name != query; w++ {
			worst = max(worst, rank(name, x.details[i], words[w]))
		}
		if worst < none {
			ranked[worst] = append(ranked[worst], i)
		}
	}
	return slices.Concat(ranked[:]...)
}

func rank(name, detail, word string) int {
	at := strings.Index(name, word)
	if at < 0 {
		from, to := scatter(name, word, nil)
		switch {
		case to > 0 && to-from <= 2*len(word):
			return tight
		case strings.Contains(detail, word):
			return inDetail
		case to > 0:
			return loose
		}
		return none
	}
	switch base := name[strings.LastIndexByte(name, '/')+1:]; {
	case name == word:
		return exact
	case strings.HasPrefix(base, word):
		return baseName
	case at == 0:
		return prefix
	case strings.IndexByte("/-_.: ", name[at-1]) >= 0:
		return wordStart
	case strings.Contains(base, word):
		return inBaseName
	}
	return inside
}

// scatter finds the letters of word in name, in order, and returns the span that holds them, which
// is empty if there is none. It tells found, if that is not nil, the offset of each.
func scatter(name, word string, found func(at int)) (from, to int) {
	for _, r := range word {
		i := strings.IndexRune(name[to:], r)
		if i < 0 {
			return 0, 0
		}
		_, size := utf8.DecodeRuneInString(name[to+i:])
		to += i + size
	}
	// Going back from the last letter gives the shortest span that ends there.
	for from = to; word != ""; {
		r, size := utf8.DecodeLastRuneInString(word)
		word, from = word[:len(word)-size], strings.LastIndexFunc(name[:from], func(c rune) bool { return c == r })
		if found != nil {
			found(from)
		}
	}
	return from, to
}

// Mark paints the letters that a query matches in an unstyled row. It marks only ASCII letters that
// stand alone, because a style must not split a grapheme.
func Mark(style look.Style, row, query string) string {
	folded := []byte(row)
	for i, c := range folded {
		if c < utf8.RuneSelf {
			folded[i] = byte(unicode.ToLower(rune(c)))
		}
	}
	marked := make([]bool, len(row)+1)
	mark := func(at int) { marked[at] = row[at] < utf8.RuneSelf && (at+1 == len(row) || row[at+1] < utf8.RuneSelf) }
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		at := strings.LastIndex(string(folded), word)
		if at < 0 {
			scatter(string(folded), word, mark)
			continue
		}
		for i := range len(word) {
			mark(at + i)
		}
	}
	var b strings.Builder
	for from, to := 0, 1; to <= len(row); to++ {
		switch {
		case marked[from] && !marked[to]:
			b.WriteString(style.Paint(row[from:to]))
		case !marked[from] && (marked[to] || to == len(row)):
			b.WriteString(row[from:to])
		default:
			continue
		}
		from = to
	}
	return b.String()
}
