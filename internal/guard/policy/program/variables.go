package program

import (
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
)

// redirectsPrograms reports whether an assignment changes which code a command runs, or what the
// words of later commands mean.
func redirectsPrograms(set shellparse.Assignment) bool {
	switch name := set.Name; name {
	case "PAGER", "GIT_PAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR":
		return set.Value.Dynamic || !shellparse.Among(set.Value.Text, "cat true :")
	case "PATH", "HOME", "PWD", "OLDPWD", "TMPDIR", "CDPATH", "IFS", "ENV", "SHELL", "SHELLOPTS", "GLOBIGNORE", "PS4",
		"PROMPT_COMMAND", "XDG_CONFIG_HOME", "SSH_ASKPASS", "LESSOPEN", "TAR_OPTIONS", "RIPGREP_CONFIG_PATH", "ZDOTDIR":
		return true
	default:
		return hasAnyPrefix(name, "LD_ DYLD_ BASH GIT_") && !harmless(name)
	}
}

// harmless reports whether a variable is known to leave a reading command a reading command.
func harmless(name string) bool {
	return name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") ||
		hasAnyPrefix(name, "LC_ GIT_AUTHOR_ GIT_COMMITTER_") ||
		shellparse.Among(name, "CI LANG TZ TERM COLUMNS NO_COLOR PAGER GIT_PAGER GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS")
}

func hasAnyPrefix(s, prefixes string) bool {
	for prefix := range strings.SplitSeq(prefixes, " ") {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
