package ident

import (
	"strings"
	"testing"
)

func TestAnIDIsOnePlainWord(t *testing.T) {
	for id, want := range map[string]bool{
		"a": true, "Blair_1": true, "team.alpha": true, "日本語": true,
		"": false, ".": false, "..": false, "../a": false, "a/b": false, `a\b`: false, "-a": false, "a b": false,
		"a:b": false, "*": false, "a\x1b": false, strings.Repeat("a", MaxBytes+1): false,
	} {
		if got := Check(id) == nil; got != want {
			t.Errorf("Check(%q) passes: %t, want %t", id, got, want)
		}
	}
}

func TestSlug(t *testing.T) {
	for name, want := range map[string]string{
		"Code Reviewer (v2)": "code-reviewer-v2", "my_Agent": "my_agent", "../x": "x", "!!": "",
		strings.Repeat("é", 40): strings.Repeat("é", MaxBytes/2),
	} {
		if got := Slug(name); got != want {
			t.Errorf("Slug(%q) = %q, want %q", name, got, want)
		}
	}
}
