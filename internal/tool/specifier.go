package tool

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/guard/policy"
)

// Allowed returns the allow list that a list of tools amounts to when it names the shell only with
// Claude Code's specifiers, as in Bash(git add:*). It returns nil if the list leaves commands free.
func Allowed(patterns []string) ([]policy.Rule, error) {
	rules, err := CommandRules(patterns)
	if err != nil || len(rules) == 0 {
		return nil, err
	}
	for _, pattern := range patterns {
		if isShell(pattern) && !HasSpecifier(pattern) {
			return nil, nil
		}
	}
	rest, err := policy.ParseRules([]string{"fetch(*)", "mcp(*/*)"})
	return append(rules, rest...), err
}

// CommandRules returns a rule for each Bash(specifier) among patterns.
func CommandRules(patterns []string) ([]policy.Rule, error) {
	var rules []policy.Rule
	for _, pattern := range patterns {
		if !isShell(pattern) || !HasSpecifier(pattern) {
			continue
		}
		_, inside, _ := strings.Cut(strings.TrimSuffix(pattern, ")"), "(")
		for specifier := range strings.SplitSeq(inside, ",") {
			prefix := strings.TrimRight(specifier, " :*")
			if prefix == "" {
				prefix = "*"
			}
			rule, err := policy.ParseRule("command(" + prefix + ")")
			if err != nil {
				return nil, fmt.Errorf("cannot follow %s: %w", pattern, err)
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// HasSpecifier reports whether a pattern names only some uses of its tool.
func HasSpecifier(pattern string) bool { return strings.Contains(pattern, "(") }

func isShell(pattern string) bool {
	var shell Tool
	shell.Name = "bash"
	return shell.Is(pattern)
}
