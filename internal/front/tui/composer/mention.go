package composer

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// trailing is the punctuation that belongs to a sentence, and not to the path that it ends with.
const trailing = `.,;:!?)]}'"`

// mention is an @path or an @"quoted path", in which a quote is doubled.
type mention struct {
	from, to       int
	quoted, closed bool
}

// Mentions returns the paths that a text names with @, each once. They need not exist.
func Mentions(text string) []string {
	var paths []string
	seen := map[string]bool{"": true}
	for m := range mentions(text, 0) {
		path := strings.TrimRight(text[m.from+1:m.to], trailing)
		if m.closed {
			path = strings.ReplaceAll(text[m.from+2:m.to-1], `""`, `"`)
		}
		if m.quoted == m.closed && !seen[path] {
			paths, seen[path] = append(paths, path), true
		}
	}
	return paths
}

// mentionOf spells a path so that [Mentions] reads it back.
func mentionOf(path string) string {
	if strings.ContainsFunc(path, unicode.IsSpace) || strings.Contains(path, `"`) || strings.TrimRight(path, trailing) != path {
		return `@"` + strings.ReplaceAll(path, `"`, `""`) + `"`
	}
	return "@" + path
}

// mentions yields those that start at an offset or later. An @ within a word, as in an email
// address, starts none.
func mentions(text string, from int) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		for {
			i := strings.IndexByte(text[from:], '@')
			if i < 0 {
				return
			}
			i, from = from+i, from+i+1
			if r, _ := utf8.DecodeLastRuneInString(text[:i]); i == 0 || unicode.IsSpace(r) || r == '(' {
				m := mentionAt(text, i)
				if from = m.to; !yield(m) {
					return
				}
			}
		}
	}
}

func mentionAt(text string, from int) mention {
	if !strings.HasPrefix(text[from:], `@"`) {
		if n := strings.IndexFunc(text[from:], unicode.IsSpace); n >= 0 {
			return mention{from: from, to: from + n}
		}
		return mention{from: from, to: len(text)}
	}
	m := mention{from: from, to: from + 2, quoted: true}
	for ; m.to < len(text) && text[m.to] != '\n' && !m.closed; m.to++ {
		if strings.HasPrefix(text[m.to:], `""`) {
			m.to++
		} else {
			m.closed = text[m.to] == '"'
		}
	}
	return m
}
