package frontmatter

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// block is a line that starts with a key, and the lines up to the next one.
type block struct {
	key, rest  string // of its first line
	start, end int    // indexes of lines
}

// blocks divides lines at their keys. The first key sets the margin.
func blocks(lines []string) []block {
	var found []block
	margin := -1
	for i, line := range lines {
		text := strings.TrimLeftFunc(line, unicode.IsSpace)
		key, rest, ok := strings.Cut(text, ":")
		key = unquote(key)
		if indent := len(line) - len(text); ok && isKey(key) && !strings.HasPrefix(rest, "//") && (margin < 0 || indent <= margin) {
			margin = max(margin, indent)
			found = append(found, block{key: key, rest: strings.TrimSpace(rest), start: i})
		}
		if len(found) > 0 && text != "" && text[0] != '#' {
			found[len(found)-1].end = i + 1
		}
	}
	return found
}

func isKey(s string) bool {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	return s != "" && s[0] != '-' && !strings.ContainsFunc(s, odd)
}

// parseLines reads each key by itself, so that a fault in one leaves the others as YAML has them.
func parseLines(src string, firstLine int) ([]field, error) {
	lines := strings.Split(src, "\n")
	found := blocks(lines)
	for i, line := range lines {
		if len(found) > 0 && i == found[0].start {
			break
		}
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return nil, fmt.Errorf(`line %d: %.40q is not a setting; write each as "key: value"`, firstLine+i, line)
		}
	}
	var fields []field
	for _, b := range found {
		more := lines[b.start+1 : b.end]
		parsed, err := parseYAML(b.key+": "+b.rest+"\n"+strings.Join(more, "\n"), firstLine+b.start)
		if err != nil && !errors.Is(err, errNotYAML) {
			return nil, err
		}
		if len(parsed) != 1 {
			parsed = []field{{key: b.key, line: firstLine + b.start, value: literal(b.rest, more)}}
		}
		fields = append(fields, parsed[0])
	}
	return fields, nil
}

// literal takes a value as it stands: a list if every line has a dash, and otherwise text.
func literal(first string, more []string) any {
	if strings.Trim(first, "|>+-") == "" {
		first = ""
	}
	words, items := []string{first}, []any{}
	for _, line := range more {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		words = append(words, line)
		if item, ok := strings.CutPrefix(line, "-"); ok {
			items = append(items, unquote(item))
		}
	}
	if first == "" && len(items) == len(words)-1 {
		return items
	}
	return unquote(strings.Join(words, " "))
}

// unquote trims white space and one pair of quotes, which a word processor may have curled.
func unquote(s string) string {
	s = strings.TrimSpace(s)
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if inner, ok := strings.CutPrefix(s, pair[0]); ok && strings.HasSuffix(inner, pair[1]) {
			return strings.TrimSuffix(inner, pair[1])
		}
	}
	return s
}
