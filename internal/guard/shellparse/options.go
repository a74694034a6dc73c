package shellparse

import (
	"slices"
	"strings"
)

// Option is one option of a command, such as "-o" or "--output".
type Option struct {
	Name  string
	Value Word
}

// Options is the options of a command, in order.
type Options []Option

// Scan splits arguments into options and operands, as getopt_long does. Valued lists the options
// that take a value, with spaces between them; a final "?" marks one whose value must be attached.
func Scan(args []Word, valued string) (Options, []Word) { return scan(args, valued, false) }

// ScanLeading is like [Scan] for a program whose options end at its first operand.
func ScanLeading(args []Word, valued string) (Options, []Word) { return scan(args, valued, true) }

func scan(args []Word, valued string, leading bool) (opts Options, operands []Word) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, attached := strings.Cut(arg.Text, "=")
		switch {
		case arg.Text == "--":
			return opts, append(operands, args[i+1:]...)
		case len(arg.Text) < 2 || arg.Text[0] != '-':
			if leading {
				return opts, args[i:]
			}
			operands = append(operands, arg)
			continue
		case arg.Text[1] != '-' && (len(name) == 2 || !Among(name, valued)):
			opts, name, value = cluster(opts, arg.Text[1:], valued)
			attached = value != ""
		}
		opt := Option{Name: name}
		if attached {
			opt.Value = arg.With(value)
		} else if i+1 < len(args) && Among(name, valued) {
			i++
			opt.Value = args[i]
		}
		opts = append(opts, opt)
	}
	return opts, operands
}

// cluster appends all but the last option in letters such as "xzf", and returns that with its value.
func cluster(opts Options, letters, valued string) (_ Options, name, value string) {
	for {
		name, letters = "-"+letters[:1], letters[1:]
		if letters == "" || Among(name, valued) || Among(name+"?", valued) {
			return opts, name, letters
		}
		opts = append(opts, Option{Name: name})
	}
}

// Is reports whether the option is one of names, or abbreviates a long one.
func (o Option) Is(names string) bool {
	for name := range strings.SplitSeq(names, " ") {
		if name = strings.TrimSuffix(name, "?"); name == o.Name || len(o.Name) > 2 && o.Name[1] == '-' && strings.HasPrefix(name, o.Name) {
			return true
		}
	}
	return false
}

// Has reports whether one of names was given, perhaps abbreviated.
func (opts Options) Has(names string) bool {
	return slices.ContainsFunc(opts, func(o Option) bool { return o.Is(names) })
}

// Only reports whether every option is one of names, spelled in full.
func (opts Options) Only(names string) bool {
	return !slices.ContainsFunc(opts, func(o Option) bool { return !Among(o.Name, names) && !Among(o.Name+"?", names) })
}

// Values returns the values that were given for any of names.
func (opts Options) Values(names string) (values []Word) {
	for _, o := range opts {
		if o.Value.Text != "" && o.Is(names) {
			values = append(values, o.Value)
		}
	}
	return values
}

// Among reports whether word is in a list of words with spaces between them.
func Among(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word {
			return word != ""
		}
	}
	return false
}
