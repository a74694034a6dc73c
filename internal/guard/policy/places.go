package policy

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/guard/shellparse"
	"github.com/belay/belay/internal/sys/slashpath"
)

// credentials lists what nothing may read or write, relative to the user's home.
func credentials() []string {
	return []string{
		".ssh", ".aws", ".azure", ".gnupg", ".kube", ".netrc", ".npmrc", ".pypirc", ".git-credentials", ".config/git/credentials",
		".config/gh", ".config/gcloud", ".docker/config.json", ".cargo/credentials.toml",
		".gemini", ".antigravity", ".agy-worker", ".codex", ".claude.json", ".claude/.credentials.json",
		".config/github-copilot", ".local/share/opencode/auth.json", ".pi/agent/auth.json", "Library/Keychains",
	}
}

// projectControls lists what controls Belay, Git or another agent, relative to any folder.
func projectControls() []string {
	return []string{
		".git/hooks", ".git/config", ".git/config.worktree", ".git/commondir", ".husky", ".belay", "belay.config.json", ".mcp.json",
		".agents/hooks.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks",
		".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json", ".cursor/mcp.json", ".cursor/hooks.json",
	}
}

// places knows which paths are special. Its paths have forward slashes, and a key is a path in the
// form in which two names for one file are equal.
type places struct {
	foldCase bool
	resolver func(string) string
	aliases  func(string) []string

	workspace, home, belayHome, temp string
	workspaceKey, belayKey           string
	origin                           string // the workspace itself, unless that is a worktree

	secrets, controls []string
	secretKeys        []string
	controlNames      []string
	readable          []string
	protect           []string // globs, relative to the workspace
}

func newPlaces(goos string, spec *Spec) (*places, error) {
	l := &places{
		foldCase: goos == "darwin" || goos == "windows", resolver: spec.Resolve, aliases: spec.Aliases, controlNames: projectControls(),
		workspace: clean(spec.Workspace), home: clean(spec.UserHome), belayHome: clean(spec.BelayHome),
	}
	l.origin = clean(cmp.Or(spec.Origin, spec.Workspace))
	l.workspaceKey, l.belayKey, l.temp = l.key(l.workspace), l.key(l.belayHome), l.resolve("/tmp")
	for _, name := range credentials() {
		l.secrets = l.withTarget(l.secrets, path.Join(l.home, name))
	}
	if spec.Links != nil {
		own := append(slices.Clone(l.secrets), l.belayHome+"/credentials.json", l.belayHome+"/config.json")
		for _, link := range spec.Links(own, []string{l.workspace, l.home}) {
			l.secrets = l.withTarget(l.secrets, clean(link))
		}
	}
	l.secrets = append(l.secrets, l.aliasesOf(l.belayHome)...)
	for _, secret := range l.secrets {
		l.secretKeys = append(l.secretKeys, l.key(secret))
	}
	for _, name := range l.controlNames {
		l.controls = l.withTarget(l.controls, path.Join(l.workspace, name))
	}
	for _, control := range slices.Concat(spec.Controls, []string{l.home + "/.gitconfig", l.home + "/.config/git"}) {
		l.controls = l.withTarget(l.controls, clean(control))
	}
	for _, dir := range spec.Readable {
		l.readable = append(l.readable, clean(dir))
	}
	for _, given := range spec.Protect {
		glob := strings.TrimPrefix(strings.TrimPrefix(clean(given), l.workspace+"/"), l.origin+"/")
		if given == "" || !doublestar.ValidatePattern(glob) || shellparse.IsAbs(glob) || slashpath.Within("..", glob) {
			return nil, fmt.Errorf("cannot protect %q; give a glob inside the workspace, such as tests/** or **/*_test.go", given)
		}
		if glob == "." {
			glob = "**"
		} else if !strings.Contains(glob, "/") && isGlob(glob) {
			glob = "**/" + glob
		}
		l.protect = append(l.protect, glob)
	}
	return l, nil
}

// withTarget appends a path and, if links or mounts lead to the same file, those places too.
func (l *places) withTarget(paths []string, name string) []string {
	if target := l.resolve(name); target != name {
		paths, name = append(paths, name), target
	}
	return append(append(paths, name), l.aliasesOf(name)...)
}

// aliasesOf returns the other paths at which mounts show a resolved path, or a part of it.
func (l *places) aliasesOf(name string) (others []string) {
	if l.aliases == nil {
		return nil
	}
	for _, other := range l.aliases(filepath.FromSlash(name)) {
		// A folder of Belay's home may be mounted as the workspace.
		if other = clean(other); !slashpath.Within(other, l.workspace) {
			others = append(others, other)
		}
	}
	return others
}

func (l *places) resolve(name string) string { return clean(l.resolver(filepath.FromSlash(name))) }

func (l *places) key(name string) string { return l.fold(filepath.ToSlash(name)) }

func (l *places) fold(name string) string {
	if l.foldCase {
		return strings.ToLower(strings.ToUpper(name)) // both ways, for letters such as the long s
	}
	return name
}

// expand makes an absolute path of one that is relative, or starts with ~ or {workspace}. It
// passes the folder that it puts in through quote.
func (l *places) expand(name string, quote func(string) string) string {
	base := l.workspace
	switch head, rest, _ := strings.Cut(name, "/"); {
	case head == "~":
		base, name = l.home, rest
	case head == "{workspace}":
		name = rest
	case shellparse.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(quote(base), name)
}

func (l *places) root(name string) string {
	return l.resolve(l.expand(strings.TrimSuffix(filepath.ToSlash(name), "/**"), path.Clean))
}

// show returns a path as a person would write it.
func (l *places) show(name string) string {
	if rest, ok := strings.CutPrefix(name, l.workspace+"/"); ok {
		return rest
	}
	if l.home != "/" && slashpath.Within(l.home, name) {
		return "~" + name[len(l.home):]
	}
	return name
}

// secret returns the hidden place in which key lies, or "".
func (l *places) secret(key string) string {
	if slashpath.Within(l.belayKey, key) && !l.inWorktree(key) && !l.inAny(l.readable, key) {
		return l.belayHome
	}
	for i, secret := range l.secretKeys {
		if slashpath.Within(secret, key) {
			return l.secrets[i]
		}
	}
	if strings.HasPrefix(key, "/proc/") && (strings.HasSuffix(key, "/environ") || strings.HasSuffix(key, "/mem")) {
		return key // where a process, Belay included, keeps its keys
	}
	return ""
}

// inWorktree reports whether key lies in a workspace that is itself inside Belay's home.
func (l *places) inWorktree(key string) bool {
	return slashpath.Within(l.workspaceKey, key) && !slashpath.Within(l.workspaceKey, l.belayKey)
}

// secretBelow returns a hidden place that lies below the folder key, or "".
func (l *places) secretBelow(key string) string {
	if i := slices.IndexFunc(l.secretKeys, func(secret string) bool { return slashpath.Within(key, secret) }); i >= 0 {
		return l.secrets[i]
	}
	if slashpath.Within(key, l.belayKey) {
		return l.belayHome
	}
	return ""
}

// control returns the controlling file or folder that writing to key would change, or "". With
// tree, all that lies below key is written too.
func (l *places) control(key string, tree bool) string {
	if slashpath.Within(l.belayKey, key) && !l.inWorktree(key) {
		return l.belayHome
	}
	for _, control := range l.controls {
		if c := l.key(control); slashpath.Within(c, key) || tree && slashpath.Within(key, c) {
			return control
		}
	}
	// Other repositories and sub-projects have controls too, which are known by name.
	rest := l.local(key)
	for _, name := range l.controlNames {
		if strings.Contains(rest, name) && strings.Contains(rest+"/", "/"+name+"/") {
			return key[:strings.LastIndex(key+"/", "/"+name+"/")+1+len(name)]
		}
	}
	if _, inner, ok := strings.Cut(rest, "/.git/"); ok && (strings.HasPrefix(inner, "modules/") || strings.HasPrefix(inner, "worktrees/")) {
		if strings.Contains(inner+"/", "/hooks/") || shellparse.Among(path.Base(inner), "config config.worktree commondir") {
			return key
		}
	}
	if path.Base(rest) == ".git" && !tree { // a file that says where the repository is
		return key
	}
	return ""
}

// local returns the part of key whose names count: those that lead to the workspace do not.
func (l *places) local(key string) string {
	if slashpath.Within(l.workspaceKey, key) {
		return key[len(strings.TrimSuffix(l.workspaceKey, "/")):]
	}
	return key
}

// protected returns the --protect glob that writing to key would break, or "".
func (l *places) protected(key string, tree bool) string {
	rest, ok := strings.CutPrefix(key, strings.TrimSuffix(l.workspaceKey, "/")+"/")
	if !ok {
		return ""
	}
	for _, glob := range l.protect {
		if pattern := l.fold(glob); matchTree(pattern, rest) || tree && slashpath.Within(rest, pattern) {
			return glob
		}
	}
	return ""
}

// unfitToWrite says why dir cannot be a write root, or returns "".
func (l *places) unfitToWrite(dir string) string {
	switch key := l.key(dir); {
	case slashpath.Within(key, l.key(l.home)) || strings.HasSuffix(key, "/") || strings.HasSuffix(key, ":"):
		return "is the root or the home folder, or contains it"
	case slashpath.Within(key, l.belayKey):
		return "is Belay's home, or contains it"
	case l.secret(key) != "" || l.control(key, false) != "":
		return "is under a hard deny"
	}
	return ""
}

func (l *places) inAny(dirs []string, key string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return slashpath.Within(l.key(dir), key) })
}

// matchTree reports whether a valid glob matches name, or a folder above it.
func matchTree(glob, name string) bool {
	return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
}

func clean(name string) string { return path.Clean(filepath.ToSlash(name)) }

const globSyntax = `*?[]{}\`

func isGlob(s string) bool { return strings.ContainsAny(s, globSyntax) }

// QuoteGlob returns a glob that matches only name.
func QuoteGlob(name string) string {
	var b strings.Builder
	for i := range len(name) {
		if strings.IndexByte(globSyntax, name[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(name[i])
	}
	return b.String()
}
