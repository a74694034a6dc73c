package policy

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/sys/slashpath"
)

type verb string

const (
	verbCommand verb = "command"
	verbExact   verb = "exact"
	verbLine    verb = "line"
	verbRead    verb = "read_file"
	verbWrite   verb = "write_file"
	verbFetch   verb = "fetch"
	verbMCP     verb = "mcp"
	verbTool    verb = "tool"
)

const (
	// maxRuleBytes limits a rule.
	maxRuleBytes = 4096
	// anyNames ends an exact rule that takes any number of plain names.
	anyNames = "..."
)

// Rule describes a set of actions. The zero Rule matches none.
type Rule struct {
	verb    verb
	pattern string
	// words holds, for each word of a command, what it may be.
	words [][]string
	// open says that an exact rule ends in anyNames.
	open bool
	// glob is the pattern of a file rule as a key, once a policy has bound it to its folders.
	glob string
}

// ParseRule reads a rule: command(git status|log), exact(rm -rf build), line(git * --force),
// read_file(GLOB), write_file(GLOB), fetch(HOST), mcp(SERVER/TOOL) or tool(NAME).
func ParseRule(text string) (Rule, error) {
	name, rest, opened := strings.Cut(strings.TrimSpace(text), "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	r := Rule{verb: verb(name), pattern: strings.TrimSpace(pattern)}
	var err error
	switch {
	case !opened || !closed:
		err = errors.New("write it as verb(pattern), such as command(go test) or read_file(docs/**)")
	case len(text) > maxRuleBytes || !utf8.ValidString(text) || strings.ContainsFunc(r.pattern, unicode.IsControl):
		err = fmt.Errorf("it must be one line of text, of at most %d bytes", maxRuleBytes)
	case r.pattern == "":
		err = fmt.Errorf("its pattern is empty; %s(*) matches everything", name)
	case strings.HasPrefix(r.pattern, "regex:"):
		err = errors.New("regular expressions are not supported; use a|b in a command, and * or ** in a path")
	default:
		err = r.compile()
	}
	if err != nil {
		return Rule{}, fmt.Errorf("bad rule %.100q: %w", text, err)
	}
	return r, nil
}

func (r *Rule) compile() error {
	switch r.verb {
	case verbCommand:
		return r.compileCommand()
	case verbExact:
		return r.compileExact()
	case verbLine:
	case verbRead, verbWrite:
		if !doublestar.ValidatePattern(r.pattern) {
			return errors.New("its glob has an unclosed [ or {, or ends in a backslash")
		}
		if strings.LastIndex(r.pattern, "{workspace}") > 0 || strings.HasPrefix(r.pattern, "{workspace}") && !slashpath.Within("{workspace}", r.pattern) {
			return errors.New("{workspace} can only start a path, as in {workspace}/docs/**")
		}
	case verbFetch:
		return checkHost(r.pattern)
	case verbMCP:
		if server, tool, ok := strings.Cut(r.pattern, "/"); server == "" || ok && tool == "" || strings.Contains(r.pattern, " ") {
			return errors.New("write mcp(server/tool), or mcp(server/*) for all of a server's tools")
		}
	case verbTool:
		if strings.ContainsAny(r.pattern, " /") {
			return errors.New("write the name of one tool, such as tool(process)")
		}
	default:
		return fmt.Errorf("there is no verb %.20q; the verbs are command, exact, line, read_file, write_file, fetch, mcp and tool", r.verb)
	}
	return nil
}

func (r *Rule) compileCommand() error {
	fields := strings.Fields(r.pattern)
	r.pattern = strings.Join(fields, " ")
	for _, field := range fields {
		choices := strings.Split(field, "|")
		if slices.Contains(choices, "") || strings.ContainsAny(field, `;&<>'"`) {
			return errors.New("it must be the first words of one command, unquoted, with | only between choices, as in command(git status|log)")
		}
		if strings.HasSuffix(field, ":*") {
			return errors.New("a command rule is a prefix already; leave out :*")
		}
		r.words = append(r.words, choices)
	}
	for len(r.words) > 0 && slices.Equal(r.words[len(r.words)-1], []string{"*"}) {
		r.words = r.words[:len(r.words)-1]
	}
	return nil
}

func (r *Rule) compileExact() error {
	for rest := r.pattern; rest != ""; rest = strings.TrimLeftFunc(rest, unicode.IsSpace) {
		word := firstField(rest)
		size := len(word)
		switch {
		case rest == anyNames && len(r.words) > 0:
			r.open = true
			return nil
		case rest[0] == '"':
			quoted, err := strconv.QuotedPrefix(rest)
			if size = len(quoted); err != nil || firstField(rest[size:]) != "" {
				return errors.New(`a quoted word must be closed and followed by a space, as in exact(echo "a b" c)`)
			}
			word, _ = strconv.Unquote(quoted) // valid, as just checked
		}
		r.words, rest = append(r.words, []string{word}), rest[size:]
	}
	return nil
}

// firstField returns text up to its first space of any kind, since pasted rules hold no-break ones.
func firstField(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}

// quoteWord spells a word as an exact rule reads it.
func quoteWord(word string) string {
	if quoted := strconv.Quote(word); word == "" || word == anyNames || len(quoted) != len(word)+2 || strings.ContainsAny(word, " '") {
		return quoted
	}
	return word
}

// String returns the rule as [ParseRule] reads it.
func (r Rule) String() string { return r.verb.of(r.pattern) }

// MarshalText returns the rule as [ParseRule] reads it.
func (r Rule) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a rule with [ParseRule].
func (r *Rule) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRule(string(text))
	return err
}

func (v verb) of(pattern string) string { return string(v) + "(" + pattern + ")" }

func checkHost(pattern string) error {
	host, port := splitHost(pattern)
	name := strings.TrimPrefix(host, "*.")
	_, badPort := strconv.ParseUint(port, 10, 16)
	badName := name == "" || strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(".-_", c)
	})
	if badName && host != "*" && net.ParseIP(host) == nil || port != "" && badPort != nil {
		return fmt.Errorf("%.100q is not a host; write example.com, *.example.com or localhost:5432, with no scheme or path", pattern)
	}
	return nil
}

// splitHost returns the host of HOST[:PORT] in its plainest form, and the port or "".
func splitHost(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, ".")), port
}
