package edit

import (
	"iter"
	"strings"
	"unicode"
)

// maxCompared is how many of the wanted lines [nearest] goes by.
const maxCompared = 20

// nearest returns the run of lines that most resembles want, or the zero Span. Each line votes, for
// every word that it shares with a wanted line, for the start that would bring the two together.
func nearest(lines, want []string) Span {
	want = want[:min(len(want), maxCompared)]
	wantedIn := map[string][]int{}
	for i, l := range want {
		for word := range words(l) {
			if in := wantedIn[word]; len(in) == 0 || in[len(in)-1] != i {
				wantedIn[word] = append(in, i)
			}
		}
	}
	votes := make([]int, len(lines))
	votedOn := map[string]int{}
	best := 0
	for n, l := range lines {
		for word := range words(l) {
			if wantedIn[word] == nil || votedOn[word] == n+1 {
				continue
			}
			votedOn[word] = n + 1
			for _, i := range wantedIn[word] {
				if start := n - i; start >= 0 {
					if votes[start] += len(word); votes[start] > votes[best] {
						best = start
					}
				}
			}
		}
	}
	if len(lines) == 0 || votes[best] == 0 {
		return Span{}
	}
	return Span{best + 1, min(best+len(want), len(lines))}
}

func words(line string) iter.Seq[string] {
	return strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
