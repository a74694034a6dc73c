package program

import (
	"strings"
)

func (a *analysis) sed() {
	opts, operands := a.scan(options{text: "-e --expression -i? -I? -l", reads: "-f --file"})
	inPlace := opts.Has("-i -I --in-place")
	if inPlace && len(operands) > 1 && operands[0].Text == "" { // the backup suffix, on BSD
		operands = operands[1:]
	}
	scripts := opts.Values("-e --expression")
	if len(scripts) == 0 && !opts.Has("-f --file") {
		scripts, operands = cut(operands, 1)
	}
	a.inert, a.Alike = 0, false // a script is code, wherever it stands
	for _, script := range scripts {
		if !a.sedScript(script) {
			a.Class, a.Inspects = Build, false
		}
	}
	if opts.Has("-f --file") {
		a.Class, a.Inspects = Build, false
	}
	if !inPlace {
		a.read(operands...)
		return
	}
	a.write(operands...)
	if a.Inspects {
		a.Class, a.Inspects = Filesystem, false
	}
}

// sedScript records the files that a script names, and reports whether it surely runs no program.
func (a *analysis) sedScript(script word) bool {
	rest, ok := script.Text, true
	for ok && rest != "" {
		command := rest[0]
		switch rest = rest[1:]; {
		case command == '/':
			rest, ok = skipDelimited(rest, '/', true)
		case (command == 's' || command == 'y') && rest != "":
			delimiter := rest[0]
			if rest, ok = skipDelimited(rest[1:], delimiter, command == 's'); ok {
				rest, ok = skipDelimited(rest, delimiter, false)
			}
			rest = strings.TrimLeft(rest, "gpiImM0123456789") // the flags e and w read as commands
		case strings.IndexByte("aicrRwW", command) >= 0:
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			if file := script.With(strings.TrimSpace(line)); command == 'w' || command == 'W' {
				a.write(file)
			} else if command == 'r' || command == 'R' {
				a.read(file)
			}
		default:
			ok = strings.IndexByte("0123456789$,+~!;{} \t\npPdDnNgGhHxqQlI=", command) >= 0
		}
	}
	return ok
}

// skipDelimited returns what follows the next unescaped delimiter. It gives up on one inside a
// pattern's brackets, on which versions of sed disagree.
func skipDelimited(s string, delimiter byte, pattern bool) (rest string, ok bool) {
	bracket := -1
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == delimiter:
			return s[i+1:], bracket < 0
		case c == '\\':
			i++
		case c == '[' && pattern && bracket < 0:
			bracket = i
		case c == ']' && bracket >= 0 && strings.TrimPrefix(s[bracket+1:i], "^") != "" && (s[i-1] != ':' || s[i-2] == '['):
			bracket = -1
		}
	}
	return "", false
}
