package skill

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/define/ident"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
)

// Set is some skills, in order of precedence.
type Set []*Skill

// IDs lists the skills' ids.
func (set Set) IDs() []string {
	ids := make([]string, len(set))
	for i, s := range set {
		ids[i] = s.ID
	}
	return ids
}

// Dirs lists the skills' folders, which the policy and the sandbox must let a run read.
func (set Set) Dirs() (dirs []string) {
	for _, s := range set {
		if s.Dir != "" {
			dirs = append(dirs, s.Dir)
		}
	}
	return dirs
}

func (set Set) where(keep func(*Skill) bool) Set {
	return slices.DeleteFunc(slices.Clone(set), func(s *Skill) bool { return !keep(s) })
}

func isWildcard(pattern string) bool { return pattern == "*" || strings.HasSuffix(pattern, ":*") }

// answersTo reports whether pattern is the skill's id, its bare id, its name, PLUGIN:* or *.
func (s *Skill) answersTo(pattern string) bool {
	if isWildcard(pattern) {
		return strings.HasPrefix(s.ID, strings.TrimSuffix(pattern, "*"))
	}
	return strings.EqualFold(pattern, s.ID) || strings.EqualFold(pattern, ident.Bare(s.ID)) || pattern == s.Name
}

// Find returns the skill that has an id or else, while it is unique, a bare id or name.
func (set Set) Find(name string) (*Skill, error) {
	found := set.where(func(s *Skill) bool { return strings.EqualFold(s.ID, name) })
	if len(found) == 0 && !isWildcard(name) {
		found = set.where(func(s *Skill) bool { return s.answersTo(name) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fault.New("skill_ambiguous", "%.80q could be any of %s; name one in full", name, strings.Join(found.IDs(), ", "))
	case len(set) == 0:
		return nil, fault.New("skill_not_found", "there is no skill %.80q; `belay skills list` shows what is enabled", name)
	}
	return nil, fault.New("skill_not_found", "there is no skill %.80q; choose from %s", name, text.Line(strings.Join(set.IDs(), ", "), 1000))
}

// skipped returns the first skipped skill that answers to pattern.
func (x *Index) skipped(pattern string) (Skip, bool) {
	for _, skip := range x.Skipped {
		if (&Skill{ID: skip.ID, Name: skip.ID}).answersTo(pattern) && (skip.Fault || skip.disabled) {
			return skip, true
		}
	}
	return Skip{}, false
}

// Find is like [Set.Find], and says why if the skill was skipped.
func (x *Index) Find(name string) (*Skill, error) {
	s, err := x.Skills.Find(name)
	if skip, ok := x.skipped(name); ok && fault.Code(err) == "skill_not_found" {
		return nil, fault.New("skill_skipped", "the skill %s (%s) is skipped: %s", skip.ID, skip.Path, skip.Reason)
	}
	return s, err
}

// Select returns the skills that patterns name. A pattern that names none is an error, unless the
// person disabled them; the others are still returned.
func (x *Index) Select(patterns []string) (Set, error) {
	var first error
	chosen := map[*Skill]bool{}
	for _, pattern := range patterns {
		found := x.Skills.where(func(s *Skill) bool { return s.answersTo(pattern) })
		if pattern != "*" && (!isWildcard(pattern) || len(found) == 0) {
			s, err := x.Find(pattern)
			if skip, _ := x.skipped(pattern); !skip.disabled && first == nil {
				first = err
			}
			found = Set{s}
		}
		for _, s := range found {
			chosen[s] = true
		}
	}
	return x.Skills.where(func(s *Skill) bool { return chosen[s] }), first
}
