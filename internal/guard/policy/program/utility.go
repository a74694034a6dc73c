package program

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
)

// utility handles the shell's built-ins, and the programs that read files and print.
func (a *analysis) utility() bool {
	before := a.Effects
	a.Class, a.Inspects, a.Alike = ReadUtility, true, true
	switch a.Name {
	case "cd", "pushd", "popd", "for":
		a.steer()
		a.read(a.args...)
	case "true", "false", ":", "exit", "return", "break", "continue", "shift", "wait", "export", "local", "declare",
		"readonly", "unset", "read", "command", "exec", "trap":
		a.steer()
		a.inert = len(a.args)
		// A declaration has arguments here only if it was disguised, as by "command export".
		if a.Name == "wait" && strings.HasPrefix(first(a.args), "-") || len(a.args) > 0 && shellparse.Among(a.Name, "export local declare readonly") {
			a.caveat("a variable that is set indirectly")
		}
	case "set":
		a.steer()
		for _, arg := range a.args {
			if strings.Trim(arg.Text, "-+euxvo") != "" && !shellparse.Among(arg.Text, "pipefail errexit nounset xtrace") {
				a.caveat("set " + arg.Text)
			}
		}
	case "echo", "pwd", "whoami", "id", "uname", "basename", "dirname", "sleep", "seq", "tr", "expr", "yes", "which", "type",
		"nproc", "arch", "uptime", "printenv", "env", "locale", "getconf", "tty", "groups", "ps", "pgrep", "free", "jobs", "cal":
		a.inert = len(a.args)
	case "printf":
		if format, rest := cut(a.args, 1); strings.HasPrefix(first(format), "-v") {
			a.caveat("printf -v")
		} else if len(format) > 0 && !format[0].Dynamic {
			a.inert = len(rest)
		}
	case "test":
		if slices.ContainsFunc(a.args, func(w word) bool { return w.Text == "-v" || w.Text == "-R" }) {
			a.caveat("test -v")
		}
		a.mention(a.args...)
	case "date":
		a.scan(options{text: "-d --date -I?", reads: "-f -r --file --reference", runs: "-s --set"})
	case "hostname":
		_, names := a.scan(options{runs: "-F --file"})
		a.Inspects = len(names) == 0
	case "grep", "rg":
		a.grep()
	case "sed":
		a.sed()
	case "awk":
		a.awk()
	case "find":
		a.find()
	case "jq":
		opts, operands := a.scan(options{text: "--indent --arg --argjson", reads: "-f --from-file -L --slurpfile --rawfile"})
		if len(opts) == 0 || opts.Only("-r -c -e -s -n -S -j -M -C --indent --raw-output") {
			_, operands = cut(operands, 1)
		}
		a.read(operands...)
	case "diff":
		opts, operands := a.scan(options{text: "-U -C -I -x -F --exclude --label"})
		a.use(File{Tree: opts.Has("-r --recursive") || len(operands) == 2 && a.env.IsDir(a.locate(operands[0]))}, operands...)
	case "uniq", "xxd":
		o := options{text: "-f -s -w"}
		if a.Name == "xxd" { // whose options may be spelled out, as in -ps or -revert
			o.text = "-s -l -g -c -a? -b? -e? -i? -p? -r? -u?"
		}
		_, operands := a.scan(o)
		in, out := cut(operands, 1)
		a.read(in...)
		a.write(out...)
	default:
		o, ok := readerOptions(a.Name)
		if !ok {
			a.Effects = before
			return false
		}
		_, operands := a.scan(o)
		a.read(operands...)
	}
	return true
}

// readerOptions describes the programs whose operands are all files to read.
func readerOptions(name string) (options, bool) {
	switch name {
	case "cat", "tac", "rev", "nl", "cmp", "comm", "od", "hexdump", "strings", "fold", "fmt", "expand", "unexpand", "realpath", "readlink",
		"df", "cksum", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "zcat", "tsort":
		return options{}, true
	case "head", "tail":
		return options{text: "-n -c --lines --bytes"}, true
	case "ls":
		return options{text: "-I --ignore --hide"}, true
	case "wc", "du":
		return options{text: "-d --exclude", runs: "--files0-from"}, true
	case "cut", "paste":
		return options{text: "-d -f -c -b --delimiter --output-delimiter"}, true
	case "column", "join":
		return options{text: "-s -o -e"}, true
	case "stat":
		return options{text: "-c --format --printf"}, true
	case "file":
		return options{reads: "-m", runs: "-C --compile -f --files-from"}, true
	case "base64":
		return options{text: "-w", writes: "-o --output"}, true
	case "tree":
		return options{text: "-L -I -P", writes: "-o", runs: "-R"}, true
	case "sort":
		return options{text: "-k -t -S --key", writes: "-o --output -T --temporary-directory", runs: "--compress-program --files0-from"}, true
	}
	return options{}, false
}

func (a *analysis) grep() {
	o := options{
		text:  "-e --regexp -m -A -B -C -d --include --exclude --exclude-dir --max-count --context",
		reads: "-f --file --exclude-from",
	}
	if a.Name == "rg" {
		o.text += " -g --glob --iglob -t --type -T --type-not -r --replace -j -M -E --max-depth --sort --color"
		o.runs = "--pre --hostname-bin"
	}
	opts, operands := a.scan(o)
	if !slices.ContainsFunc(opts, func(o shellparse.Option) bool { return o.Is("-e -f --regexp --file") || o.Name == "--files" }) {
		_, operands = cut(operands, 1)
	}
	recursive := a.Name == "rg" && (len(operands) > 0 || !a.cmd.Fed) || opts.Has("-r -R -d --recursive --dereference-recursive --directories")
	if recursive && len(operands) == 0 {
		operands = shellparse.Words(".")
	}
	a.use(File{Tree: recursive}, operands...)
}

func (a *analysis) find() {
	a.read(shellparse.Roots(a.args)...)
	for i, arg := range a.args {
		value, _ := cut(a.args[i+1:], 1)
		switch arg.Text {
		case "-name", "-iname", "-path", "-regex":
			a.text(value...)
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			a.write(value...)
		case "-files0-from":
			a.read(value...)
			a.caveat("find " + arg.Text)
		case "-delete":
			a.Class, a.Name, a.Inspects, a.Alike = Destructive, "find -delete", false, false
			a.Args = slices.Concat(shellparse.Words("find", "-delete"), a.args)
			for _, root := range shellparse.Roots(a.args) {
				if i == len(a.args)-1 && findsLocks(a.args[:i]) && slices.Contains(strings.Split(root.Text, "/"), ".git") {
					a.write(root.With(root.Text + "/*.lock"))
				} else {
					a.write(shellparse.Found(root))
				}
			}
			return
		}
	}
}

// findsLocks reports whether every file that passes find's tests is surely named *.lock.
func findsLocks(args []word) bool {
	opts, _ := shellparse.Scan(args, "-name -type -mmin -mtime -maxdepth")
	return opts.Only("-name -type -mmin -mtime -maxdepth") &&
		!slices.ContainsFunc(args, func(w word) bool { return w.Dynamic || shellparse.Among(w.Text, "! , (") }) &&
		slices.ContainsFunc(opts.Values("-name"), func(w word) bool { return strings.HasSuffix(w.Text, ".lock") })
}

func (a *analysis) awk() {
	opts, operands := a.scan(options{text: "-F -v -e", reads: "-f -i -E"})
	var code []word
	if !opts.Has("-f -e -E") {
		code, operands = cut(operands, 1)
	}
	a.read(operands...)
	program := strings.ReplaceAll(first(code), "||", "")
	_, printed, _ := strings.Cut(program, "print")
	if !opts.Only("-F -v") || strings.ContainsAny(program, "|@") || strings.Contains(printed, ">") ||
		slices.ContainsFunc([]string{"system", "getline", "ARGV", "SYMTAB"}, func(s string) bool { return strings.Contains(program, s) }) {
		a.Class, a.Inspects = Build, false
	}
	if slices.ContainsFunc(opts.Values("-i"), func(w word) bool { return w.Text == "inplace" }) {
		a.write(operands...)
	}
	a.Alike = false
}
