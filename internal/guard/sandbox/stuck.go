package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox/layout"
	"github.com/belay/belay/internal/sys/git"
)

const stuckRemedy = "before switching back to a commit that has it, `git add` it; to stash, leave it out with `-- . ':!PATH'`; " +
	"to remove or replace it, a person can run the Git command outside Belay"

// stuck finds the protected paths that Git could not remove. Git only warns, and may exit 0 with the
// tree half changed, so all of the output counts, and not only a failed command's.
func (s symptoms) stuck(output string) (blocks []Block) {
	if !slices.ContainsFunc(removalFailures(), func(phrase string) bool { return strings.Contains(output, phrase) }) || policy.OnlyInspects(s.script) {
		return nil
	}
	top, ok := git.Root(layout.Real(s.dir))
	for line := range strings.Lines(output) {
		name := unremoved(line)
		if !ok || name == "" || len(blocks) == maxBlocks {
			continue
		}
		path := filepath.Join(top, name) // Git works from the top of the checkout
		b := Block{Source: SourceSandbox, Remedy: stuckRemedy, Message: path + " is protected, so Git could not remove or replace it, and it stays as it was"}
		if s.protects(path) && !slices.Contains(blocks, b) {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// removalFailures lists how Git starts to say that a file would not go, each before its own prefixes.
func removalFailures() []string {
	return []string{": unable to unlink old ", ": unable to unlink ", ": failed to remove "}
}

// unremoved returns the path that a line of Git's says the kernel would not let it remove, or "".
func unremoved(line string) string {
	for _, phrase := range removalFailures() {
		level, rest, ok := strings.Cut(line, phrase)
		if end := strings.LastIndex(rest, ": "); ok && end > 0 && slices.Contains([]string{"warning", "error", "fatal"}, level) &&
			says(rest[end:], "resource busy", "read-only file system", "operation not permitted") {
			return strings.Trim(rest[:end], "'")
		}
	}
	return ""
}
