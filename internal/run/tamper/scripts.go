package tamper

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
)

// maxScripts bounds how many files are followed from the checks.
const maxScripts = 50

// scriptFinder collects the workspace's files that define a check, as opposed to those it examines.
type scriptFinder struct {
	workspace string
	read      func(name string) string // as it was before the run
	found     map[string]bool
}

func (f *scriptFinder) scan(script, dir string) {
	parsed, _ := shellparse.Parse(script, &shellparse.Env{Dir: filepath.ToSlash(dir)}) // what came before a fault still counts
	for _, c := range parsed.Commands {
		if len(c.Args) == 0 {
			continue
		}
		switch program := strings.TrimRight(c.Program(), "0123456789."); {
		case strings.Contains(c.Args[0].Text, "/") && f.add(c.Dir(), c.Args[0].Text) != "":
		case program == "make" || program == "gmake":
			f.addAll(path.Join(c.Dir(), after(c.Args, "-C", ".")), after(c.Args, "-f", "Makefile"), "makefile", "GNUmakefile")
		case program == "just":
			f.addAll(c.Dir(), "justfile", "Justfile")
		case slices.Contains([]string{"npm", "yarn", "pnpm"}, program):
			f.addPackage(c)
		case slices.Contains([]string{"sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php"}, program):
			f.addOperand(c)
		}
	}
}

// add notes a file, and returns its name within the workspace, or "" if it is outside or known.
func (f *scriptFinder) add(dir, name string) string {
	if !path.IsAbs(name) {
		name = path.Join(dir, name)
	}
	rel, err := filepath.Rel(f.workspace, filepath.FromSlash(name))
	if rel = filepath.ToSlash(rel); err != nil || !filepath.IsLocal(rel) || f.found[rel] || len(f.found) >= maxScripts {
		return ""
	}
	f.found[rel] = true
	return rel
}

func (f *scriptFinder) addAll(dir string, names ...string) {
	for _, name := range names {
		f.add(dir, name)
	}
}

// addOperand notes the file that an interpreter is given, unless it is given code or a module.
func (f *scriptFinder) addOperand(c shellparse.Command) {
	for _, arg := range c.Args[1:] {
		if slices.Contains([]string{"-c", "-m", "--eval", "--test"}, arg.Text) {
			return
		}
		if !strings.HasPrefix(arg.Text, "-") {
			// A test that is run directly may still gain tests.
			if !isTest(arg.Text) || path.Ext(arg.Text) == ".sh" {
				f.add(c.Dir(), arg.Text)
			}
			return
		}
	}
}

// addPackage notes package.json, and follows the script that the command names.
func (f *scriptFinder) addPackage(c shellparse.Command) {
	manifest := f.add(c.Dir(), "package.json")
	if manifest == "" {
		return
	}
	scripts := packageScripts(f.read(manifest))
	for _, arg := range c.Args[1:] {
		f.scan(scripts[arg.Text], c.Dir())
	}
}

// after returns the argument that follows flag, or else fallback.
func after(args []shellparse.Word, flag, fallback string) string {
	if i := slices.IndexFunc(args[:len(args)-1], func(w shellparse.Word) bool { return w.Text == flag }); i >= 0 {
		return args[i+1].Text
	}
	return fallback
}
