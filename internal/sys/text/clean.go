// Package text turns untrusted bytes into text that is safe to store, send and show.
package text

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns s as valid UTF-8 with no escape sequences and no control characters but newline and
// tab. A carriage return starts its line again, so a progress bar leaves only its last state.
func Clean(s string) string {
	if isClean(s) {
		return s
	}
	out := make([]byte, 0, len(s))
	lineStart, returned := 0, false
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == '\x1b':
			size = escapeLen(s[i:])
		case r == '\r':
			returned = true
		case r == '\n':
			out = append(out, '\n')
			lineStart, returned = len(out), false
		case !isControl(r):
			if returned {
				out, returned = out[:lineStart], false
			}
			out = utf8.AppendRune(out, r)
		}
		i += size
	}
	return string(out)
}

func isClean(s string) bool {
	for _, r := range s {
		if isControl(r) || r == utf8.RuneError {
			return false
		}
	}
	return true
}

func isControl(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' || 0x7f <= r && r <= 0x9f
}

// escapeLen returns the length of the escape sequence that starts s. An unfinished sequence ends
// with its line, so that it cannot swallow the output after it.
func escapeLen(s string) int {
	if len(s) < 2 {
		return 1
	}
	skip := func(i int, lo, hi byte) int {
		for i < len(s) && lo <= s[i] && s[i] <= hi {
			i++
		}
		return i
	}
	var i int
	switch s[1] {
	case '[':
		i = skip(2, 0x20, 0x3f)
	case ']', 'P', 'X', '^', '_':
		end := strings.IndexAny(s[2:], "\a\x1b\n")
		if end < 0 {
			return len(s)
		}
		return 2 + end
	default:
		i = skip(1, 0x20, 0x2f)
	}
	if i < len(s) && 0x30 <= s[i] && s[i] <= 0x7e {
		i++
	}
	return i
}

// IsBinary reports whether the first 8,000 bytes of b look like data rather than text: more than
// a tenth of them are NULs, unusual control characters or not UTF-8.
func IsBinary(b []byte) bool {
	b = b[:min(len(b), 8000)]
	odd := 0
	for rest := b; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 || r < ' ' && !bytes.ContainsRune([]byte("\a\b\t\n\f\r\x1b"), r) {
			odd++
		}
		rest = rest[size:]
	}
	return odd > 8 && odd*10 > len(b)
}

// Visible returns s with every character that a terminal would hide or obey written as an escape.
// Unlike [Clean] it drops nothing, so it suits text that a person is asked to approve.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
