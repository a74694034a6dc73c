package web

import (
	"strings"
	"testing"
)

func TestMarkdownKeepsCellsApartAndSkipsAHiddenMain(t *testing.T) {
	const row = "<tr><td>port<td>80<td>8 bits</table>"
	for page, want := range map[string]string{
		"<table><tr><td>a<br>b<td>c<td>d" + row:                    "| port | 80 | 8 bits |",
		"<table><tr><td><p>a<p>b<td>c<td>d" + row:                  "| a<br /><br />b | c | d |",
		"<table><tr><td><ul><li>a<li>b</ul><td>c" + row:            "- a - b c port | 80 | 8 bits",
		"<table role=presentation><tr><td>a<td>b" + row:            "a | b port | 80 | 8 bits",
		"<main hidden>old</main><main>REAL</main>":                 "REAL",
		"<div hidden><main>old</main></div>aside<main>REAL</main>": "REAL",
	} {
		got, err := Markdown(page, "http://site.test/")
		if err != nil || !strings.Contains(strings.Join(strings.Fields(got), " "), want) || strings.Contains(got, "old") {
			t.Errorf("%s: got %q, %v", page, got, err)
		}
	}
}
