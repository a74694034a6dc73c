package fs_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func BenchmarkRead4KB(b *testing.B) {
	s := newSession(b, files{"a.txt": strings.Repeat(strings.Repeat("x", 63)+"\n", 64)})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.raw("read_file", []byte(`{"path":"a.txt"}`)); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSearch sets grep and glob beside ripgrep, on the tree at $BELAY_BENCH_TREE or a small one.
func BenchmarkSearch(b *testing.B) {
	dir := os.Getenv("BELAY_BENCH_TREE")
	sample := files{}
	for i := 0; i < 2000 && dir == ""; i++ {
		sample[fmt.Sprintf("d%d/f%d.go", i/20, i)] = strings.Repeat("func serve(w Writer, r *Request) error { return nil }\n", 80)
	}
	s := sessionAt(b, cmp.Or(dir, newSession(b, sample).dir))
	for _, c := range []struct {
		name, tool string
		args       args
		rg         []string
	}{
		{"literal", "grep", args{"pattern": "NoSuchHandler"}, []string{"NoSuchHandler"}},
		{"ignore_case", "grep", args{"pattern": "nosuchhandler", "ignore_case": true}, []string{"-i", "nosuchhandler"}},
		{"alternatives", "grep", args{"pattern": "FIXMEE|XXXTODO|hackish_"}, []string{"FIXMEE|XXXTODO|hackish_"}},
		{"common_literal", "grep", args{"pattern": `func [g-z]+\d{9}\(`}, []string{`func [g-z]+\d{9}\(`}},
		{"no_literal", "grep", args{"pattern": `[g-z]{9}\d{9}\s`}, []string{`[g-z]{9}\d{9}\s`}},
		{"glob", "glob", args{"pattern": "*.nosuch"}, []string{"--files", "-g", "*.nosuch"}},
	} {
		b.Run(c.name+"/belay", func(b *testing.B) {
			for b.Loop() {
				if out := s.ok(c.tool, c.args); strings.Contains(out, "[Cut") {
					b.Fatal("the search stopped early, so it cannot be compared")
				}
			}
		})
		b.Run(c.name+"/rg", func(b *testing.B) {
			if _, err := exec.LookPath("rg"); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				cmd := exec.Command("rg", append(c.rg, "--hidden", "--no-require-git", "--no-config", "-n", s.dir)...)
				if err := cmd.Run(); cmd.ProcessState.ExitCode() > 1 {
					b.Fatal(err)
				}
			}
		})
	}
}
