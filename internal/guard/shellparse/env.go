package shellparse

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxListings is how many folders one script's globs may read.
const maxListings = 2000

// Env is where a script starts. Its paths are absolute, with forward slashes.
type Env struct {
	Dir, Home string
	// Temp is the value of $TMPDIR, or "" if that is not known.
	Temp string
	// ReadDir lists a folder, as [os.ReadDir] does. If it is nil, the disk is empty.
	ReadDir func(dir string) ([]fs.DirEntry, error)
}

// IsAbs reports whether name starts at a root or a drive.
func IsAbs(name string) bool {
	return strings.HasPrefix(name, "/") || len(name) > 2 && name[1:3] == ":/"
}

// Locate returns the path of name as seen from dir, or "" if that depends on an unknown folder. It
// leaves ".." in place, since its meaning depends on links.
func Locate(dir, name string) string {
	switch {
	case IsAbs(name):
		return name
	case dir == "":
		return ""
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// IsDir reports whether name is a folder.
func (e *Env) IsDir(name string) bool {
	_, ok := e.list(name)
	return ok
}

// Holds reports whether dir has an entry with one of the names, in any letter case.
func (e *Env) Holds(dir string, names ...string) bool {
	entries, _ := e.list(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, entry.Name()) })
	})
}

func (e *Env) list(dir string) ([]fs.DirEntry, bool) {
	if e.ReadDir == nil || dir == "" {
		return nil, false
	}
	entries, err := e.ReadDir(dir)
	return entries, err == nil
}

// glob returns the names that match pattern, spelled as the shell would spell them. It is not
// complete if that takes too much reading, or the pattern is beyond [path.Match].
func (w *walker) glob(pattern string) (names []string, complete bool) {
	if strings.Contains(pattern, "[:") || len(w.dirs) > 1 && !IsAbs(pattern) {
		defer func() { complete = false }()
	}
	names = []string{""}
	globbed := false
	for part := range strings.SplitAfterSeq(strings.ReplaceAll(pattern, "[!", "[^"), "/") {
		part, slash := strings.CutSuffix(part, "/")
		literal := !hasWildcard(part)
		var next []string
		for _, prefix := range names {
			if literal && (!globbed || part == "" || part == "." || part == "..") {
				next = append(next, prefix+unescape(part, ""))
				continue
			}
			dir := Locate(w.dirs[len(w.dirs)-1], prefix)
			if w.listings++; dir == "" || w.listings > maxListings {
				return nil, false
			}
			entries, _ := w.env.list(dir)
			for _, entry := range entries {
				hidden := entry.Name()[0] == '.' && !strings.HasPrefix(unescape(part, ""), ".")
				matched, err := path.Match(part, entry.Name())
				if err != nil {
					return nil, false
				}
				if matched && !hidden && (!slash || !entry.Type().IsRegular()) {
					next = append(next, prefix+entry.Name())
				}
			}
		}
		if names, globbed = next, globbed || !literal; slash {
			for i := range names {
				names[i] += "/"
			}
		}
	}
	return names, true
}

// hasWildcard reports whether pattern has an unescaped *, ? or [...].
func hasWildcard(pattern string) bool {
	closed := strings.LastIndexByte(pattern, ']')
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '*', c == '?', c == '[' && i < closed:
			return true
		}
	}
	return false
}
