package skill

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	check "github.com/belay/belay/internal/define/definetest"
)

func sampleIndex(t *testing.T) *Index {
	dir := check.Tree(t, check.Files{
		"one/SKILL.md":       check.Skill("one"),
		"project/a/SKILL.md": check.Skill("the project's"),
		"project/b/SKILL.md": "No front matter.",
		"project/notes.txt":  "",
		"linked":             "-> project",
		"user/a/SKILL.md":    check.Skill("the user's"),
		"user/b/SKILL.md":    check.Skill("b", "name: Bee"),
		"user/My C/SKILL.md": check.Skill("c"),
		"user/empty/file":    "",
		"user/gone":          "-> nowhere",
		"user/off/SKILL.md":  check.Skill("off"),
		"user/shared":        "-> ../elsewhere",
		"elsewhere/SKILL.md": check.Skill("shared"),
		"p/lint/SKILL.md":    check.Skill("p"),
		"p/solo/SKILL.md":    check.Skill("solo"),
		"q/lint/SKILL.md":    check.Skill("q"),
	})
	at := func(source, name, plugin string) Place {
		return Place{Source: source, Dir: filepath.Join(dir, name), Plugin: plugin}
	}
	return Discover([]Place{
		at(Path, "one", ""), at(Path, "typo", ""), at(Project, "project", ""), at(Project, "linked", ""), at(Project, "absent", ""),
		at(User, "user", ""), at(Plugin, "p", "p"), at(Plugin, "q", "q"),
	}, []string{"off"})
}

func TestTheFirstGoodSkillWinsAndEachSkipHasAReason(t *testing.T) {
	x := sampleIndex(t)
	check.Equal(t, "ids", x.Skills.IDs(), []string{"one", "a", "my-c", "b", "shared", "p:lint", "p:solo", "q:lint", "delegating", "writing-skills"})
	check.Equal(t, "a", x.Skills[1].Description, "the project's")
	want := [][2]string{
		{"typo", "check the path"}, {"b", "no description"}, {"a", "replaced by"}, {"empty", "no SKILL.md"}, {"gone", "nowhere"}, {"off", "skills.disabled"},
	}
	if len(x.Skipped) != len(want) {
		t.Fatalf("skipped %v, want %v", x.Skipped, want)
	}
	for i, skip := range x.Skipped {
		check.Equal(t, "id", skip.ID, want[i][0])
		check.Contains(t, skip.Reason, want[i][1])
	}
}

func TestSelect(t *testing.T) {
	x := sampleIndex(t)
	for patterns, want := range map[string]string{
		"": "", "b a": "a b", "Bee": "b", "solo": "p:solo", "p:* q:lint": "p:lint p:solo q:lint", "off a": "a",
		"*": strings.Join(x.Skills.IDs(), " "),
	} {
		set, err := x.Select(strings.Fields(patterns))
		check.Must(t, err)
		check.Equal(t, patterns, strings.Join(set.IDs(), " "), want)
	}
	for pattern, want := range map[string]string{"lint": "p:lint, q:lint", "nope": "no skill", "r:*": "no skill", "empty": "no SKILL.md"} {
		_, err := x.Select([]string{"a", pattern})
		check.Fails(t, err, want)
	}
}

func TestCatalogKeepsToItsLimit(t *testing.T) {
	var set Set
	for i := range 40 {
		set = append(set, &Skill{ID: fmt.Sprint("s", i), Description: "two\nlines \x1b[31m" + strings.Repeat("é", 400)})
	}
	set[1].Manual = true
	for limit := 256; limit < 40_000; limit += 997 {
		catalog := set.Catalog(limit, map[string]int{"s30": 2, "s20": 1})
		listed := strings.Count(catalog, "\n- ")
		switch {
		case len(catalog) > limit:
			t.Errorf("%d bytes for a limit of %d", len(catalog), limit)
		case strings.Contains(catalog, "- s1:") || strings.Contains(catalog, "\x1b"):
			t.Errorf("a manual skill or an escape is in %q", catalog)
		case listed < 39:
			check.Contains(t, catalog, fmt.Sprintf("(%d more", 39-listed))
		case limit > 35_000:
			check.Contains(t, catalog, set[0].Description[len("two\nlines \x1b[31m"):])
		}
		if lines := strings.Split(catalog, "\n"); listed >= 3 {
			check.Equal(t, "order", lines[1][:6]+lines[2][:6]+lines[3][:15], "- s30:- s20:- s0: two lines")
		}
	}
	check.Equal(t, "with nothing to offer", set[1:2].Catalog(6000, nil), "")
}

func BenchmarkDiscover100(b *testing.B) {
	files := check.Files{}
	for i := range 100 {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = check.Skill(strings.Repeat("Use when needed. ", 15), "name: s", "license: MIT") + strings.Repeat("A line of text.\n", 300)
	}
	places := []Place{{Source: User, Dir: check.Tree(b, files)}}
	for b.Loop() {
		Discover(places, nil).Skills.Catalog(6000, nil)
	}
}
