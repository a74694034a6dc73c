package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNeedles is where one pass for each needle stops being quicker than the automaton.
const maxNeedles = 16

// byFrequency lists the common bytes of source code, the commonest first.
const byFrequency = " \tetrsinaolcdu_pfm0,.()h=g\"b/1vy;:*-xETSRIAkCNw2{}OLPDM'F><[]3U4B68#V5G&9H7+W\\X!KzYq|j"

// needle is a literal, which is sought by way of its rarest byte.
type needle struct {
	text []byte
	fold bool // ASCII letters match in either case, except that at rare
	rare int
}

// required returns needles of which every match of re holds one, or nil if it knows of none.
func required(re *syntax.Regexp) []needle {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return folded(re.Rune)
		}
		if !slices.Contains(re.Rune, utf8.RuneError) { // which matches any invalid byte
			return []needle{newNeedle(string(re.Rune), false)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		var best []needle
		for _, sub := range re.Sub {
			if needles := required(sub); worth(needles) > worth(best) {
				best = needles
			}
		}
		return best
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			needles := required(sub)
			if all = append(all, needles...); needles == nil || len(all) > maxNeedles {
				return nil
			}
		}
		return all
	}
	return nil
}

// worth ranks a set of needles by its shortest, which lets the most lines through. The ones that
// are not ASCII are rare at any length.
func worth(needles []needle) int {
	if needles == nil {
		return 0
	}
	shortest := maxPatternBytes
	for _, n := range needles {
		if n.text[0] < utf8.RuneSelf {
			shortest = min(shortest, len(n.text))
		}
	}
	return shortest
}

// folded returns needles for a literal in any case, made from its longest stretch of ASCII.
func folded(literal []rune) []needle {
	runs := strings.FieldsFunc(string(literal), func(r rune) bool { return r >= utf8.RuneSelf })
	if len(runs) == 0 {
		return nil
	}
	run := strings.ToLower(slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) }))
	lower := newNeedle(run, true)
	needles := []needle{lower}
	if upper := bytes.ToUpper(lower.text); upper[lower.rare] != lower.text[lower.rare] {
		needles = append(needles, needle{upper, true, lower.rare})
	}
	// Two ASCII letters have a third form: the Kelvin sign and the long s.
	for _, letter := range "ks" {
		if strings.ContainsRune(run, letter) {
			needles = append(needles, newNeedle(string(unicode.SimpleFold(letter)), false))
		}
	}
	return needles
}

func newNeedle(text string, fold bool) needle {
	n := needle{text: []byte(text), fold: fold}
	// A byte that is not listed has the index -1, and so the highest rank.
	rank := func(c byte) uint { return uint(strings.IndexByte(byFrequency, c)) }
	for i, c := range n.text {
		if rank(c) >= rank(n.text[n.rare]) {
			n.rare = i
		}
	}
	return n
}

// index returns where n first starts in b at or after from, or len(b).
func (n needle) index(b []byte, from int) int {
	for ; from+len(n.text) <= len(b); from++ {
		skip := bytes.IndexByte(b[from+n.rare:], n.text[n.rare])
		if from += skip; skip < 0 || from+len(n.text) > len(b) {
			break
		}
		if found := b[from : from+len(n.text)]; found[0]|0x20 != n.text[0]|0x20 {
			continue // most false starts end here, without a call
		} else if n.fold && bytes.EqualFold(found, n.text) || bytes.Equal(found, n.text) {
			return from
		}
	}
	return len(b)
}
