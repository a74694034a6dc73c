package shellparse

import (
	"slices"
	"strings"
)

// input is what is known of standard input.
type input struct {
	fed   bool
	text  *Word // its content
	names *Word // the files that it lists
}

// output returns what is known of the output of the commands on the left of a pipe.
func output(cmds []Command) input {
	for len(cmds) > 1 && selects(&cmds[len(cmds)-1]) {
		cmds = cmds[:len(cmds)-1]
	}
	in := input{fed: true}
	if len(cmds) != 1 {
		return in
	}
	c := &cmds[0]
	opts, operands := Scan(c.Own, "")
	switch c.Program() {
	case "echo", "printf":
		in.text = &Word{Text: strings.ReplaceAll(Join(operands).Text, `\n`, "\n"), Dynamic: true}
	case "find":
		if !slices.ContainsFunc(c.Own, func(w Word) bool { return w.Text == "-printf" }) {
			in.names = new(Found(Roots(c.Own)[0]))
		}
	case "ls":
		in.names = new(Found(Word{Text: "."}))
	case "grep", "rg":
		if opts.Has("-l -L --files-with-matches") {
			in.names = new(Found(Word{Text: "."}))
		}
	case "git":
		if len(operands) > 0 && (operands[0].Text == "ls-files" || operands[0].Text == "diff" && opts.Has("--name-only") || operands[0].Text == "grep" && opts.Has("-l")) {
			in.names = new(Found(Word{Text: "."}))
		}
	}
	return in
}

// selects reports whether a command only drops or reorders the lines of its input.
func selects(c *Command) bool {
	opts, operands := Scan(c.Own, "-n")
	switch c.Program() {
	case "sort", "uniq", "head", "tail":
		return c.Fed && len(operands) == 0
	case "grep":
		return c.Fed && len(operands) == 1 && opts.Only("-v -i -E -F -z")
	}
	return false
}

// Found returns the word that stands for the files found under root.
func Found(root Word) Word {
	root.Found = true
	return root.With(strings.TrimSuffix(root.Text, "/") + "/{}")
}

// Roots returns the folders in which find, given these arguments, would search.
func Roots(args []Word) []Word {
	for len(args) > 0 && Among(args[0].Text, "-H -L -P -E -O1 -O2 -O3 --") {
		args = args[1:]
	}
	if end := slices.IndexFunc(args, func(w Word) bool { return strings.HasPrefix(w.Text, "-") || Among(w.Text, "( !") }); end >= 0 {
		args = args[:end]
	}
	if len(args) == 0 {
		return Words(".")
	}
	return args
}
