package skill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/text"
)

const (
	catalogHeading = "Skills. When one fits the task, load it with the skill tool before you start:\n"
	catalogMore    = "(%d more: the skill named * lists them all.)\n"
)

// Catalog returns the part of a prompt that offers the skills, in at most maxBytes, or "" if there
// is none to offer. The most used come first. Descriptions are shortened before any skill is left out.
func (set Set) Catalog(maxBytes int, uses map[string]int) string {
	ranked := set.where(func(s *Skill) bool { return !s.Manual })
	if len(ranked) == 0 {
		return ""
	}
	slices.SortStableFunc(ranked, func(a, b *Skill) int { return cmp.Compare(uses[b.ID], uses[a.ID]) })

	var lines []string
	for _, width := range []int{1024, 300, 160} {
		if lines = ranked.lines(width, maxBytes-len(catalogHeading)); len(lines) == len(ranked) {
			return catalogHeading + strings.Join(lines, "")
		}
	}
	for ; ; lines = lines[:len(lines)-1] {
		catalog := catalogHeading + strings.Join(lines, "") + fmt.Sprintf(catalogMore, len(ranked)-len(lines))
		if len(catalog) <= maxBytes || len(lines) == 0 {
			return text.Head(catalog, maxBytes)
		}
	}
}

// lines describes the skills in order, each in up to width characters, until room runs out.
func (set Set) lines(width, room int) (lines []string) {
	for _, s := range set {
		line := "- " + s.ID + ": " + text.Line(s.Description, width) + "\n"
		if room -= len(line); room < 0 {
			break
		}
		lines = append(lines, line)
	}
	return lines
}
