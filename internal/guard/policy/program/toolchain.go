package program

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
)

// toolchain handles interpreters, compilers, test runners and package managers.
func (a *analysis) toolchain() bool {
	switch a.Name {
	case "python", "node", "ruby", "perl", "php", "deno", "java", "sh", "bash", "dash", "zsh", "source", ".", "tsx", "ts-node":
		a.interpreter()
	case "make", "cmake", "ctest", "ninja", "cc", "c++", "gcc", "g++", "clang", "clang++", "rustc", "rustfmt", "javac", "jar",
		"gofmt", "goimports", "golangci-lint", "staticcheck", "tsc", "eslint", "prettier", "jest", "vitest", "mocha", "vite", "biome",
		"pytest", "ruff", "mypy", "pyright", "black", "isort", "flake8", "pylint", "coverage", "tox", "shellcheck",
		"mvn", "mvnw", "gradle", "gradlew":
		a.Class, a.Alike = Build, true
		a.buildArguments()
	default:
		verbs, ok := verbsOf(a.Name)
		if !ok {
			return false
		}
		a.subcommand(verbs)
	}
	return true
}

func (a *analysis) interpreter() {
	a.Class = Build
	opts, rest := shellparse.ScanLeading(a.args, "-c -e -p -m -W -X --eval --print")
	if module := opts.Values("-m"); a.Name == "python" && first(module) == "pip" {
		a.Name, a.args = "pip", rest
		a.Args = append(shellparse.Words("pip"), rest...)
		a.toolchain()
		return
	} else if a.Name == "python" && shellparse.Among(first(module), "pytest unittest") {
		a.Name, a.Alike = "python -m "+first(module), first(a.args) == "-m"
	}
	opts, operands := a.scan(options{text: "-c -e -m -k --eval --print -i?"})
	a.inert = 0 // computed code could name any path
	if (a.Name == "perl" || a.Name == "ruby") && opts.Has("-i") && opts.Has("-e") {
		a.write(operands...)
	} else {
		a.mention(operands...)
	}
}

// buildArguments records the files that a build tool is given, and those that it is told to write.
func (a *analysis) buildArguments() {
	rewrites := shellparse.Among(a.Name, "gofmt goimports prettier") &&
		slices.ContainsFunc(a.args, func(w word) bool { return w.Text == "-w" || w.Text == "--write" })
	for i := 0; i < len(a.args); i++ {
		arg := a.args[i]
		name, attached, isAttached := strings.Cut(arg.Text, "=")
		patterns := shellparse.Among(name, "-run -skip -bench -fuzz -ldflags -k -t --grep --tests")
		outputs := shellparse.Among(name, "-o -coverprofile --outDir --out-dir --target-dir --junitxml")
		value := arg.With(attached)
		if (patterns || outputs) && !isAttached && i+1 < len(a.args) {
			i++
			value = a.args[i]
		}
		switch {
		case patterns:
			a.text(value)
		case outputs:
			a.write(value)
		case rewrites && !strings.HasPrefix(name, "-"):
			a.write(arg)
		default:
			a.mention(arg)
		}
	}
}

// verbs sorts a program's subcommands. Each field is a list with spaces between its words.
type verbs struct {
	builds, installs string
	publishes        string // with the person's credentials
	system           bool   // whether it installs for the whole machine
}

func verbsOf(name string) (verbs, bool) {
	switch name {
	case "go":
		return verbs{builds: "build test vet run fmt generate list doc version env tool clean work fix mod", installs: "get install"}, true
	case "npm", "pnpm", "yarn", "bun":
		return verbs{
			builds:    "test run start build lint typecheck ls list why pack",
			installs:  "install ci update upgrade uninstall remove dlx create",
			publishes: "publish unpublish login",
		}, true
	case "cargo":
		return verbs{
			builds:    "build test check run clippy fmt doc bench clean tree metadata nextest new init",
			installs:  "install add remove update fetch",
			publishes: "publish login yank",
		}, true
	case "pip":
		return verbs{builds: "list show freeze check", installs: "install uninstall download"}, true
	case "uv", "poetry", "pipenv", "pdm", "pipx":
		return verbs{builds: "venv build tree show check", installs: "install add remove sync lock update pip tool", publishes: "publish"}, true
	case "gem", "bundle", "composer", "conda", "rustup":
		return verbs{installs: "install add require update", publishes: "push"}, true
	case "apt", "apt-get", "dnf", "yum", "apk", "zypper", "brew", "snap":
		return verbs{installs: "install add remove del purge update upgrade", system: true}, true
	}
	return verbs{}, false
}

func (a *analysis) subcommand(v verbs) {
	a.buildArguments()
	opts, rest := shellparse.ScanLeading(a.args, "-C --prefix --dir --cwd --filter --workspace -w --manifest-path --directory -o")
	if strings.HasPrefix(first(rest), "+") { // a Rust toolchain
		rest = rest[1:]
	}
	if len(rest) == 0 {
		if len(opts) > 0 && opts.Only("--version -V -v --help -h") {
			a.Class = Build
		} else if a.Name == "yarn" {
			a.Class = Install
		}
		return
	}
	verb := usualVerb(a.Name, rest[0].Text)
	if all, _ := shellparse.Scan(a.args, ""); v.system && all.Has("-o --option -c --config-file") {
		a.caveat("a setting for " + a.Name)
	}
	a.Args = slices.Concat(a.Args[:1], []word{rest[0].With(verb)}, rest[1:])
	if isSubcommand(rest[0]) {
		a.Name += " " + verb
	}
	switch next := first(rest[1:]); {
	case shellparse.Among(verb, v.installs), a.Name == "go mod" && next == "download":
		a.Class, a.Outside = Install, v.system
	case shellparse.Among(verb, v.publishes):
		a.Class, a.Outside, a.Unique = Network, true, true
	case shellparse.Among(verb, v.builds):
		a.Class, a.Alike = Build, verb != "mod"
	}
}

// usualVerb writes out the short forms of subcommands.
func usualVerb(program, verb string) string {
	node := shellparse.Among(program, "npm pnpm yarn bun")
	switch {
	case node && shellparse.Among(verb, "i in add"):
		return "install"
	case node && verb == "run-script":
		return "run"
	case verb == "t" && (node || program == "cargo"):
		return "test"
	}
	return verb
}
