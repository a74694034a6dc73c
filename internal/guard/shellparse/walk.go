package shellparse

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Possible folders beyond this many, or with a longer path, count as unknown.
const (
	maxDirs     = 8
	maxDirBytes = 512
)

// walker follows a script in the order in which it would run.
type walker struct {
	env    *Env
	script Script
	err    error

	dirs     []string // where the shell may be if the last command succeeded
	visited  []string // where "cd -" may lead
	vars     map[string]Word
	stdin    input
	elevated bool

	depth, bytes, words, listings, moves int
}

func (w *walker) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *walker) unmodelled(what string) { w.script.Unmodelled = cmp.Or(w.script.Unmodelled, what) }

func (w *walker) emit(c Command) {
	if len(w.script.Commands) == maxCommands {
		w.fail(errTooBig)
		return
	}
	c.Dirs, c.Fed, c.Elevated = w.dirs, w.stdin.fed, w.elevated
	w.script.Commands = append(w.script.Commands, c)
}

// nested runs walk one level down, unless a limit has been reached.
func (w *walker) nested(walk func()) {
	switch {
	case w.depth == maxDepth:
		w.fail(errTooDeep)
	case w.words > maxWords:
		w.fail(errTooBig)
	default:
		w.depth++
		walk()
		w.depth--
	}
}

// subshell runs walk, and forgets where it went.
func (w *walker) subshell(walk func()) {
	dirs, stdin, elevated := w.dirs, w.stdin, w.elevated
	walk()
	w.dirs, w.stdin, w.elevated = dirs, stdin, elevated
}

// list walks statements that follow each other whether or not they succeed.
func (w *walker) list(stmts []*syntax.Stmt) {
	w.nested(func() {
		for _, s := range stmts {
			failed := w.stmt(s)
			w.dirs = union(failed, w.dirs)
		}
	})
}

// maybe walks statements that may be skipped.
func (w *walker) maybe(stmts []*syntax.Stmt) {
	before := w.dirs
	w.list(stmts)
	w.dirs = union(before, w.dirs)
}

// loop walks statements that may repeat. If they change folder, they may run anywhere.
func (w *walker) loop(stmts []*syntax.Stmt) {
	before, first := w.dirs, len(w.script.Commands)
	if w.list(stmts); slices.Equal(before, w.dirs) {
		return
	}
	w.dirs = union([]string{""}, w.dirs)
	for i := first; i < len(w.script.Commands); i++ {
		w.script.Commands[i].Dirs = union([]string{""}, w.script.Commands[i].Dirs)
	}
}

// stmt walks a statement, and returns where the shell may be if it fails.
func (w *walker) stmt(s *syntax.Stmt) (failed []string) {
	before, stdin := w.dirs, w.stdin
	redirects := w.redirects(s.Redirs)
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		failed = w.call(call, redirects)
	} else {
		if len(redirects) > 0 {
			w.emit(Command{Redirects: redirects})
		}
		failed = w.compound(s.Cmd)
	}
	w.stdin = stdin
	switch {
	case s.Background:
		w.dirs, failed = before, before
	case s.Negated:
		w.dirs, failed = failed, w.dirs
	}
	return failed
}

func (w *walker) compound(cmd syntax.Command) (failed []string) {
	switch c := cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return w.binary(c)
	case *syntax.Block:
		w.list(c.Stmts)
	case *syntax.Subshell:
		w.subshell(func() { w.list(c.Stmts) })
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			w.maybe(c.Cond)
			w.maybe(c.Then)
		}
	case *syntax.CaseClause:
		w.substitutions(c.Word)
		for _, item := range c.Items {
			for _, pattern := range item.Patterns {
				w.substitutions(pattern)
			}
			w.maybe(item.Stmts)
		}
	case *syntax.WhileClause:
		w.loop(slices.Concat(c.Cond, c.Do))
	case *syntax.ForClause:
		w.iterate(c.Loop)
		w.loop(c.Do)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			w.list([]*syntax.Stmt{c.Stmt})
		}
	case *syntax.DeclClause:
		w.declare(c)
	case *syntax.TestClause:
		w.test(c)
	case *syntax.FuncDecl:
		w.unmodelled("a function")
		w.maybe([]*syntax.Stmt{c.Body})
	default:
		w.unmodelled("arithmetic or a coprocess")
		w.emit(Command{})
		w.substitutions(c)
	}
	return w.dirs
}

func (w *walker) binary(c *syntax.BinaryCmd) (failed []string) {
	switch c.Op {
	case syntax.AndStmt:
		failed = w.stmt(c.X)
		return union(failed, w.stmt(c.Y))
	case syntax.OrStmt:
		failed = w.stmt(c.X)
		succeeded := w.dirs
		w.dirs = failed
		if failed = w.stmt(c.Y); exits(c.Y) {
			w.dirs, failed = succeeded, succeeded
		}
		w.dirs = union(w.dirs, succeeded)
		return failed
	}
	first := len(w.script.Commands)
	w.subshell(func() { w.stmt(c.X) })
	w.subshell(func() {
		w.stdin = output(w.script.Commands[first:])
		w.stmt(c.Y)
	})
	return w.dirs
}

func exits(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit" && len(s.Redirs) == 0
}

// iterate shows the items of a for loop as the arguments of a command called "for".
func (w *walker) iterate(loop syntax.Loop) {
	iter, ok := loop.(*syntax.WordIter)
	if !ok {
		w.unmodelled("arithmetic")
		w.substitutions(loop)
		return
	}
	args := append(Words("for"), w.fields(iter.Items...)...)
	guess := Word{Text: "$" + iter.Name.Value}
	if len(args) > 1 {
		guess = args[1]
	}
	w.set(iter.Name.Value, guess)
	w.emit(Command{Args: args, Own: args[1:], Env: []Assignment{{Name: iter.Name.Value}}})
}

// test shows [[ ]] as the command "test".
func (w *walker) test(c *syntax.TestClause) {
	args := Words("test")
	syntax.Walk(c, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Word:
			args = append(args, w.value(n))
			return false
		case *syntax.UnaryTest:
			args = append(args, Word{Text: n.Op.String()})
		case *syntax.BinaryTest:
			if strings.HasPrefix(n.Op.String(), "-") {
				w.unmodelled("arithmetic")
			}
		}
		return true
	})
	w.emit(Command{Args: args, Own: args[1:]})
}

func (w *walker) declare(c *syntax.DeclClause) {
	cmd := Command{Args: Words(c.Variant.Value)}
	for _, a := range c.Args {
		switch {
		case a.Name == nil:
			w.unmodelled(c.Variant.Value + " with an option or a computed name")
			w.substitutions(a)
		case !a.Naked:
			cmd.Env = append(cmd.Env, w.assign(a, true))
		}
	}
	w.emit(cmd)
}

// assign expands an assignment, and remembers it if it outlasts its command.
func (w *walker) assign(a *syntax.Assign, lasting bool) Assignment {
	value := Word{}
	if a.Index != nil || a.Array != nil {
		w.unmodelled("an array")
		w.substitutions(a)
		value = Word{Text: unknown, Dynamic: true}
	} else if a.Value != nil {
		value = w.value(a.Value)
	}
	if lasting {
		w.set(a.Name.Value, value)
	}
	return Assignment{a.Name.Value, value}
}

// set remembers a variable's value, but only as a guess: the assignment may not have run.
func (w *walker) set(name string, value Word) {
	if w.vars == nil {
		w.vars = map[string]Word{}
	}
	if len(value.Text) > maxGuess {
		value.Text = "$" + name
	}
	w.vars[name] = Word{Text: value.Text, Dynamic: true}
}

func (w *walker) call(call *syntax.CallExpr, redirects []Redirect) (failed []string) {
	c := Command{Args: w.fields(call.Args...), Redirects: redirects}
	for _, a := range call.Assigns {
		c.Env = append(c.Env, w.assign(a, len(call.Args) == 0))
	}
	return w.run(c)
}

// cd follows cd, pushd or popd.
func (w *walker) cd(c *Command) (failed []string) {
	before := w.dirs
	opts, operands := Scan(c.Own, "")
	switch program := c.Program(); {
	case len(opts) > 0 || len(operands) > 1:
		w.dirs = []string{""}
	case len(operands) == 0 && program == "cd":
		c.Own = []Word{w.variable("HOME")}
		w.dirs = w.enter(c.Own[0])
	case len(operands) == 0 || operands[0].Text == "-" || program == "popd":
		if w.dirs = w.visited; w.dirs == nil {
			w.dirs = []string{""}
		}
	default:
		w.dirs = w.enter(operands[0])
	}
	w.visited = union(w.visited, before)
	if len(w.dirs) == 1 && w.env.IsDir(w.dirs[0]) {
		return w.dirs
	}
	return before
}

// enter returns the folders to which a change to target may lead.
func (w *walker) enter(target Word) (dirs []string) {
	if w.moves++; w.moves > maxMoves {
		w.fail(errTooBig)
		return []string{""}
	}
	if target.Dynamic || target.Found {
		if dirs = []string{""}; strings.Contains(target.Text, "$") {
			return dirs
		}
	}
	for _, from := range w.dirs {
		to := Locate(from, target.Text)
		if len(to) > maxDirBytes {
			to = ""
		} else if to != "" {
			to = path.Clean(to)
		}
		dirs = union(dirs, []string{to})
	}
	return dirs
}

func (w *walker) redirects(redirs []*syntax.Redirect) (files []Redirect) {
	for _, r := range redirs {
		if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
			w.unmodelled("a named file descriptor")
		}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			w.stdin = input{fed: true, text: w.document(r)}
		case syntax.WordHdoc:
			w.stdin = input{fed: true, text: new(w.value(r.Word))}
		default:
			reads := r.Op == syntax.RdrIn || r.Op == syntax.DplIn
			if reads || r.Op == syntax.RdrInOut {
				w.stdin = input{fed: true}
			}
			for _, target := range w.fields(r.Word) {
				duplicate := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && !target.Dynamic && strings.Trim(target.Text, "0123456789-") == ""
				if !duplicate {
					files = append(files, Redirect{target, !reads})
				}
			}
		}
	}
	return files
}

// union returns the folders of a and then those of b, so that b's likeliest stays last.
func union(a, b []string) []string {
	if len(a) == 0 || slices.Equal(a, b) {
		return b
	}
	all := slices.DeleteFunc(slices.Clone(a), func(dir string) bool { return slices.Contains(b, dir) })
	if all = append(all, b...); len(all) > maxDirs {
		all = all[len(all)-maxDirs:]
		all[0] = ""
	}
	return all
}
