package shellparse

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBraces is how many words one word's braces may make.
const maxBraces = 1024

// tooManyBraces reports whether merely finding a word's brace expansions would take too long.
func tooManyBraces(word *syntax.Word) bool {
	opened := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened += strings.Count(lit.Value, "{")
		}
	}
	return opened > 16 || opened > 0 && len(word.Parts) > 64
}

// braces returns the words that brace expansion makes of parts. Braces that would make too many
// are left in place, and count as an unknown part.
func braces(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if b, ok := part.(*syntax.BraceExp); ok {
			if all := alternatives(b); len(all) > 0 && len(all)*len(words) <= maxBraces {
				choices = all
			}
		}
		if len(choices) == 1 {
			for i := range words {
				words[i] = appendParts(words[i], choices[0])
			}
			continue
		}
		var next [][]syntax.WordPart
		for _, word := range words {
			for _, choice := range choices {
				next = append(next, appendParts(slices.Clone(word), choice))
			}
		}
		words = next
	}
	return words
}

// appendParts joins neighbouring literals, so that a "~" is seen with the slash that follows it.
func appendParts(word, parts []syntax.WordPart) []syntax.WordPart {
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok && len(word) > 0 {
			if last, ok := word[len(word)-1].(*syntax.Lit); ok && len(last.Value) < maxGuess {
				word[len(word)-1] = &syntax.Lit{Value: last.Value + lit.Value}
				continue
			}
		}
		word = append(word, part)
	}
	return word
}

func alternatives(b *syntax.BraceExp) (all [][]syntax.WordPart) {
	if !b.Sequence {
		for _, elem := range b.Elems {
			if all = append(all, braces(elem.Parts)...); len(all) > maxBraces {
				return nil
			}
		}
		return all
	}
	first, last := b.Elems[0].Lit(), b.Elems[1].Lit()
	from, _ := strconv.Atoi(first)
	to, _ := strconv.Atoi(last)
	format := strconv.Itoa
	if len(first) == 1 && len(last) == 1 {
		from, to, format = int(first[0]), int(last[0]), func(c int) string { return string(rune(c)) }
	}
	if len(b.Elems) > 2 || format(from) != first || format(to) != last || from < 0 || to-from > maxBraces {
		return nil
	}
	for i := range to - from + 1 {
		all = append(all, []syntax.WordPart{&syntax.Lit{Value: format(from + i)}})
	}
	return all
}
