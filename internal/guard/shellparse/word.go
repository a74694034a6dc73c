package shellparse

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands for an expansion that has no name. It is still dynamic when parsed again.
	unknown = "$(…)"

	// maxGuess is the size of the longest value that is remembered for a variable.
	maxGuess = 4096

	// bytesPerWord makes a long word count as several against maxWords.
	bytesPerWord = 64
)

// fields expands words into arguments.
func (w *walker) fields(words ...*syntax.Word) []Word {
	fields := make([]Word, 0, len(words))
	for _, word := range words {
		w.substitutions(word)
		if w.words > maxWords || tooManyBraces(word) {
			w.fail(errTooBig)
			continue
		}
		split := *word
		if !syntax.SplitBraces(&split) {
			fields = w.field(fields, word.Parts)
			continue
		}
		for _, parts := range braces(split.Parts) {
			fields = w.field(fields, parts)
		}
	}
	return fields
}

// field appends the arguments that one word without braces turns into.
func (w *walker) field(fields []Word, parts []syntax.WordPart) []Word {
	if w.words > maxWords {
		w.fail(errTooBig)
		return fields
	}
	word, pattern := w.expand(parts)
	texts := []string{word.Text}
	switch {
	case word.Splits && len(parts) == 1 && strings.Contains(word.Text, " "):
		texts = strings.Fields(word.Text)
	case hasWildcard(pattern):
		names, complete := w.glob(pattern)
		if len(names) > 0 {
			texts = names
		}
		word.Dynamic, word.Splits = word.Dynamic || !complete, word.Splits || !complete
	}
	w.words += len(texts) + len(word.Text)/bytesPerWord
	for _, text := range texts {
		fields = append(fields, word.With(text))
	}
	return fields
}

// value expands a word that is neither split nor globbed.
func (w *walker) value(word *syntax.Word) Word {
	w.substitutions(word)
	value, _ := w.expand(word.Parts)
	value.Splits = false
	w.words += len(value.Text) / bytesPerWord
	return value
}

// document returns the text of a here-document.
func (w *walker) document(r *syntax.Redirect) *Word {
	if r.Hdoc == nil {
		return &Word{}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return &Word{Text: r.Hdoc.Lit()}
	}
	return new(w.value(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: r.Hdoc.Parts}}}))
}

// expand returns a word's text, and the same as a pattern in which only unquoted wildcards count.
func (w *walker) expand(parts []syntax.WordPart) (word Word, pattern string) {
	var text, glob strings.Builder
	add := func(part Word, quoted bool) {
		if text.Len() > maxBytes {
			w.fail(errTooBig)
			return
		}
		text.WriteString(part.Text)
		glob.WriteString(escape(part.Text))
		splits := part.Splits || !quoted && (part.Dynamic || strings.Contains(part.Text, " "))
		word.Dynamic, word.Splits = word.Dynamic || part.Dynamic || splits, word.Splits || splits
	}
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			rest := p.Value
			if len(parts) == 1 && !strings.ContainsAny(rest, `\~`) {
				return Word{Text: rest}, rest
			}
			if i == 0 {
				var home Word
				home, rest = w.tilde(rest, len(parts) == 1)
				add(home, true)
			}
			text.WriteString(unescape(rest, ""))
			glob.WriteString(rest)
		case *syntax.SglQuoted:
			add(singleQuoted(p), true)
		case *syntax.DblQuoted:
			for _, inner := range p.Parts {
				add(w.expansion(inner), true)
			}
		default:
			add(w.expansion(p), false)
		}
	}
	return word.With(text.String()), glob.String()
}

// tilde expands a "~" at the start of a word, or after NAME=, and returns the rest.
func (w *walker) tilde(lit string, whole bool) (head Word, rest string) {
	name, rest, ok := strings.Cut(lit, "~")
	if !ok || name != "" && (!strings.HasSuffix(name, "=") || !syntax.ValidName(name[:len(name)-1])) {
		return Word{}, lit
	}
	user := rest
	if end := strings.IndexAny(rest, "/:"); end >= 0 {
		user, whole = rest[:end], true
	}
	switch {
	case !whole:
		return Word{}, lit
	case user == "":
		head = w.variable("HOME")
	case user == "+":
		head = w.variable("PWD")
	case strings.HasSuffix(w.env.Home, "/"+user):
		head = Word{Text: w.env.Home, Dynamic: true}
	default:
		head = Word{Text: unknown, Dynamic: true}
	}
	return head.With(name + head.Text), rest[len(user):]
}

// expansion returns the value of a part that may stand inside double quotes.
func (w *walker) expansion(part syntax.WordPart) Word {
	switch p := part.(type) {
	case *syntax.Lit:
		return Word{Text: unescape(p.Value, "$`\"\\")}
	case *syntax.ProcSubst:
		return Word{Text: "/dev/fd/63"}
	case *syntax.ParamExp:
		if p.Param == nil || p.Length {
			break
		}
		value := w.variable(p.Param.Value)
		value.Dynamic = value.Dynamic || p.Excl || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil
		value.Splits = p.Param.Value == "@"
		return value
	}
	return Word{Text: unknown, Dynamic: true}
}

func (w *walker) variable(name string) Word {
	if value, ok := w.vars[name]; ok {
		return value
	}
	var value Word
	switch name {
	case "HOME":
		value.Text = w.env.Home
	case "TMPDIR":
		value.Text = w.env.Temp
	case "PWD":
		value = Word{Text: w.dirs[len(w.dirs)-1], Dynamic: len(w.dirs) > 1}
	}
	if value.Text == "" {
		return Word{Text: "$" + name, Dynamic: true}
	}
	return value
}

// substitutions walks the commands that expanding node would run.
func (w *walker) substitutions(node syntax.Node) {
	if word, ok := node.(*syntax.Word); ok && word.Lit() != "" {
		return
	}
	enter := func(stmts ...*syntax.Stmt) (descend bool) {
		w.subshell(func() { w.list(stmts) })
		return false
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			return enter(n.Stmts...)
		case *syntax.ProcSubst:
			return enter(n.Stmts...)
		case *syntax.Stmt: // of a coprocess
			return enter(n)
		case *syntax.ExtGlob:
			w.unmodelled("an extended glob")
		case *syntax.ArithmExp:
			// Arithmetic evaluates the contents of variables, which can hold substitutions.
			for inner := range syntax.Preorder(n.X) {
				if word, ok := inner.(*syntax.Word); ok && !isNumber(word.Lit()) {
					w.unmodelled("arithmetic")
				}
			}
		case *syntax.ParamExp:
			if evaluates(n) {
				w.unmodelled("a parameter expansion that evaluates or assigns")
			}
		}
		return true
	})
}

func evaluates(p *syntax.ParamExp) bool {
	if p.Exp != nil {
		if op := p.Exp.Op; op == syntax.OtherParamOps || op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			return true
		}
	}
	index, _ := p.Index.(*syntax.Word)
	return p.Excl || p.Slice != nil || p.Index != nil && (index == nil || !isNumber(index.Lit()))
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// singleQuoted decodes '...' and $'...'. An escape that Go and Bash do not share makes a guess of it.
func singleQuoted(q *syntax.SglQuoted) (word Word) {
	if !q.Dollar {
		return Word{Text: q.Value}
	}
	var text []byte
	for rest := q.Value; rest != ""; {
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '\'')
		switch {
		case err != nil:
			word.Dynamic, text, tail = true, append(text, rest[0]), rest[1:]
		case r == 0:
			tail = ""
		case multibyte:
			text = append(text, string(r)...)
		default:
			text = append(text, byte(r))
		}
		rest = tail
	}
	return word.With(string(text))
}

// unescape drops the backslash before each of the special bytes, or before any if none is given.
func unescape(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || strings.IndexByte(special, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// escape makes a pattern that matches only s.
func escape(s string) string {
	for _, special := range [...]string{`\`, "*", "?", "["} {
		s = strings.ReplaceAll(s, special, `\`+special)
	}
	return s
}
