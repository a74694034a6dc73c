package shellparse

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper describes a program whose arguments end in another command.
type wrapper struct {
	verb          string // the subcommands that make it a wrapper, if it needs one
	valued, plain string // the options that are modelled
	operands      int    // how many come before the command
}

func wrapperFor(program string) (wrapper, bool) {
	switch program {
	case "env":
		return wrapper{valued: "-u --unset -C --chdir -S --split-string", plain: "-i --ignore-environment"}, true
	case "timeout", "gtimeout":
		return wrapper{valued: "-k --kill-after -s --signal", plain: "-v --foreground --preserve-status", operands: 1}, true
	case "xargs":
		return wrapper{
			valued: "-I -i? -n -L -P -s -d -E -a --arg-file --max-args --max-procs --delimiter",
			plain:  "-0 -r -t -x --null --no-run-if-empty",
		}, true
	case "nice", "ionice":
		return wrapper{valued: "-n -c --adjustment"}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e"}, true
	case "command", "builtin", "exec", "nohup", "setsid", "time", "busybox":
		return wrapper{plain: "-p -f -v -V -w"}, true
	case "watch":
		return wrapper{valued: "-n --interval", plain: "-d -t -g -e"}, true
	case "flock", "taskset", "chroot":
		return wrapper{valued: "-w", plain: "-n -x -s -c", operands: 1}, true
	case "sudo", "doas", "pkexec":
		return wrapper{valued: "-u --user -g --group -p", plain: "-n -E -H -S -k -i -s"}, true
	case "npx", "bunx":
		return wrapper{plain: "--no-install --no -y --yes"}, true
	case "npm", "pnpm", "yarn", "bundle":
		return wrapper{verb: "exec"}, true
	case "uv", "poetry", "pipenv", "pdm":
		return wrapper{verb: "run", valued: "--extra --group --package --python -p", plain: "-q --frozen --locked --no-sync --offline"}, true
	}
	return wrapper{}, false
}

// run records a command, and those that it would start.
func (w *walker) run(c Command) (failed []string) {
	if len(c.Args) > 0 {
		c.Own = c.Args[1:]
	}
	switch program := c.Program(); program {
	case "cd", "pushd", "popd":
		before := w.dirs
		failed = w.cd(&c)
		w.subshell(func() { w.dirs = before; w.emit(c) })
		return failed
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "su":
		w.shell(c)
	case "eval":
		w.unmodelled("eval")
		w.evaluate(c, Join(c.Own))
	case "trap":
		if _, operands := ScanLeading(c.Own, ""); len(operands) > 1 && operands[0].Text != "-" {
			w.unmodelled("trap")
			w.subshell(func() { w.evaluate(c, operands[0]) })
		} else {
			w.emit(c)
		}
	case "find":
		w.find(c)
	case "read", "unset":
		_, names := Scan(c.Own, "-d -n -N -p -t -u")
		for _, name := range names {
			if !syntax.ValidName(name.Text) {
				w.unmodelled("a computed name")
			}
			w.set(name.Text, Word{Text: "$" + name.Text})
			c.Env = append(c.Env, Assignment{Name: name.Text})
		}
		w.emit(c)
	default:
		how, ok := wrapperFor(program)
		switch {
		case !ok || how.verb != "" && (len(c.Own) == 0 || c.Own[0].Text != how.verb):
			w.emit(c)
		case program == "command" || program == "builtin": // which can run cd in this shell
			return w.unwrap(c, how)
		default:
			w.subshell(func() { w.unwrap(c, how) })
		}
	}
	return w.dirs
}

func (w *walker) unwrap(c Command, how wrapper) (failed []string) {
	program, args := c.Program(), c.Own
	if how.verb != "" {
		args = args[1:]
	}
	opts, inner := ScanLeading(args, how.valued)
	inner = inner[min(how.operands, len(inner)):]
	if program == "command" && opts.Has("-v -V") {
		inner = nil
	}
	own := c.Own[:len(c.Own)-len(inner)]
	for Among(program, "env sudo") && len(inner) > 0 && (strings.Contains(inner[0].Text, "=") || inner[0].Text == "-") {
		name, value, _ := strings.Cut(inner[0].Text, "=")
		c.Env, inner = append(c.Env, Assignment{name, inner[0].With(value)}), inner[1:]
	}
	if !opts.Only(how.valued + " " + how.plain) {
		w.unmodelled("an option of " + program)
	}
	c.Own, c.Wraps = own, len(inner) > 0
	w.emit(c)

	w.elevated = w.elevated || Among(program, "sudo doas pkexec chroot")
	switch program {
	case "env":
		for _, dir := range opts.Values("-C --chdir") {
			w.dirs = w.enter(dir)
		}
		if split := opts.Values("-S --split-string"); len(split) > 0 {
			w.unmodelled("env -S")
			w.nestedScript(Join(slices.Concat(Words("env"), split, inner)))
			return w.dirs
		}
	case "watch":
		w.nestedScript(Join(inner))
		return w.dirs
	case "flock":
		if len(inner) > 1 && inner[0].Text == "-c" {
			w.nestedScript(inner[1])
			return w.dirs
		}
	case "xargs":
		inner = w.xargs(opts, inner)
	}
	if failed = w.dirs; len(inner) > 0 {
		w.nested(func() { failed = w.run(Command{Args: inner}) })
	}
	return failed
}

// xargs completes a command with the arguments that it would be given.
func (w *walker) xargs(opts Options, inner []Word) []Word {
	items := []Word{{Text: unknown, Dynamic: true, Splits: true}}
	switch in := w.stdin; {
	case len(inner) == 0:
		return nil
	case opts.Has("-a --arg-file"):
	case in.names != nil:
		items[0] = *in.names
	case in.text != nil && len(in.text.Text) < maxGuess && strings.TrimSpace(in.text.Text) != "":
		items = Words(strings.Fields(in.text.Text)...)
		for i := range items {
			items[i].Dynamic, items[i].Splits = true, true
		}
	}
	w.stdin = input{}
	if !opts.Has("-I -i") {
		return slices.Concat(inner, items)
	}
	return replace(inner, append(opts.Values("-I -i"), Word{Text: "{}"})[0].Text, items[0])
}

// find separates find's own arguments from the commands of its -exec actions.
func (w *walker) find(c Command) {
	var actions [][]Word
	rest := c.Own
	for c.Own = nil; len(rest) > 0; {
		arg := rest[0]
		if c.Own, rest = append(c.Own, arg), rest[1:]; !Among(arg.Text, "-exec -execdir -ok -okdir") {
			continue
		}
		end := 0
		for end < len(rest) && rest[end].Text != ";" && (rest[end].Text != "+" || end == 0 || rest[end-1].Text != "{}") {
			end++
		}
		if strings.HasSuffix(arg.Text, "dir") {
			w.unmodelled("find " + arg.Text)
		}
		actions, rest = append(actions, rest[:end]), rest[min(end+1, len(rest)):]
	}
	w.emit(c)
	roots := Roots(c.Own)
	for _, action := range actions {
		for _, root := range roots {
			if w.words += len(action) + 1; w.words > maxWords {
				w.fail(errTooBig)
				return
			}
			w.subshell(func() { w.nested(func() { w.run(Command{Args: replace(action, "{}", Found(root))}) }) })
		}
	}
}

// replace puts item wherever args hold the marker.
func replace(args []Word, marker string, item Word) []Word {
	args = slices.Clone(args)
	for i, arg := range args {
		if n := strings.Count(arg.Text, marker); n*len(item.Text) > maxGuess {
			args[i] = Word{Text: unknown, Dynamic: true}
		} else if n > 0 {
			args[i] = Word{Text: strings.ReplaceAll(arg.Text, marker, item.Text), Dynamic: arg.Dynamic || item.Dynamic, Found: item.Found}
		}
	}
	return args
}

// shell follows a shell into the script of its -c option or its input. A script file is not read.
func (w *walker) shell(c Command) {
	const valued, plain = "-o -O", "-c -l -e -u -x -v -s --login --noprofile --norc --posix"
	opts, operands := ScanLeading(c.Own, valued)
	script := Word{Text: unknown, Dynamic: true}
	switch {
	case c.Program() == "su":
		opts, _ = Scan(c.Own, "-c --command")
		script = Join(opts.Values("-c --command"))
	case opts.Has("-c") && len(operands) > 0:
		script = operands[0]
	case opts.Has("--version --help") || len(operands) > 0 && !opts.Has("-s") && isScriptFile(operands[0].Text):
		w.emit(c)
		return
	case w.stdin.text != nil && len(operands) == 0:
		script = *w.stdin.text
	}
	if !opts.Only(valued+" "+plain) || opts.Has("-O") || Among(c.Program(), "zsh ksh") && strings.ContainsAny(script.Text, "(=") {
		w.unmodelled("an option or the syntax of " + c.Program())
	}
	for _, a := range c.Env {
		w.set(a.Name, a.Value)
	}
	w.subshell(func() {
		if !opts.Has("-c") {
			w.stdin = input{}
		}
		w.evaluate(c, script)
	})
}

func isScriptFile(operand string) bool {
	return operand != "-" && !strings.HasPrefix(operand, "+") && !strings.HasPrefix(operand, "/dev/")
}

// evaluate records a command whose work is to run script.
func (w *walker) evaluate(c Command, script Word) {
	c.Own, c.Wraps = nil, true
	w.emit(c)
	w.elevated = w.elevated || c.Program() == "su"
	w.nestedScript(script)
}

func (w *walker) nestedScript(script Word) {
	_, err := w.source(script.Text)
	if script.Dynamic || script.Found {
		w.unmodelled("a script that is put together as it runs")
	}
	if !script.Dynamic || !syntaxError(err) {
		w.fail(err)
	}
}

// syntaxError tells a fault that may lie in a guess from a limit that was reached.
func syntaxError(err error) bool {
	_, ok := errors.AsType[syntax.ParseError](err)
	return ok
}
