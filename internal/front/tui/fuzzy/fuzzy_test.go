package fuzzy

import (
	"slices"
	"testing"
)

func TestBestMatchesComeFirst(t *testing.T) {
	names := []string{"my/api/index.go", "domain.go", "README.md", "cmd/main.go", "m_a_i_n", "Main", "notes"}
	var x Index
	for _, name := range names {
		x.Add(name, map[string]string{"notes": "The main ideas"}[name])
	}
	for query, want := range map[string][]string{
		"MAIN":    {"Main", "cmd/main.go", "domain.go", "m_a_i_n", "notes", "my/api/index.go"},
		"go  cmd": {"cmd/main.go"},
		"zz":      nil,
		"":        names,
	} {
		var got []string
		for _, i := range x.Find(query) {
			got = append(got, names[i])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestMarkPaintsMatchesAndSplitsNoGrapheme(t *testing.T) {
	for _, c := range [][3]string{
		{"cmd/Main.go", "main", "cmd/[Main\x1b[m.go"},
		{"compact", "cpt", "[c\x1b[mom[p\x1b[mac[t\x1b[m"},
		{"e\u0301漢x", "e漢x", "e\u0301漢[x\x1b[m"},
		{"plain", "z", "plain"},
		{"", "z", ""},
	} {
		if got := Mark("[", c[0], c[1]); got != c[2] {
			t.Errorf("%q in %q gives %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
