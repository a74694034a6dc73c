// Package mounts finds the other paths at which this machine shows a file: bind mounts on Linux, and the data
// volume on macOS.
package mounts

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/slashpath"
)

// Table is the machine's mounts at one moment.
type Table []mount

// mount shows the folder root of a file system at point.
type mount struct{ device, root, point string }

// Read returns the mounts as they are now, or none if the system does not tell.
func Read() Table {
	if runtime.GOOS == "darwin" {
		// Most of the tree is the data volume's, and is joined to the root by firm links.
		return Table{{"data", "/", "/"}, {"data", "/", "/System/Volumes/Data"}}
	}
	data, _ := os.ReadFile("/proc/self/mountinfo")
	return parse(string(data))
}

func parse(mountinfo string) (t Table) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(mountinfo) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			t = append(t, mount{device: fields[2], root: unescape(fields[3]), point: unescape(fields[4])})
		}
	}
	return t
}

// Aliases returns the other paths that show path, or something below it. The path need not exist, but must lead
// through no symbolic link.
func (t Table) Aliases(path string) (aliases []string) {
	for _, own := range t {
		rest, ok := below(own.point, path)
		if !ok {
			continue
		}
		inner := filepath.Join(own.root, rest)
		for _, other := range t {
			if other.device != own.device || other == own {
				continue
			}
			original, alias := path, ""
			if rest, ok := below(other.root, inner); ok {
				alias = filepath.Join(other.point, rest)
			} else if rest, ok := below(inner, other.root); ok {
				original, alias = filepath.Join(path, rest), other.point
			}
			// The table also lists mounts that later ones cover, so the files themselves decide.
			if alias != "" && alias != original && !slices.Contains(aliases, alias) && same(original, alias) {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}

// same reports whether two paths are one file, or would be once it was created.
func same(a, b string) bool {
	first, missing := os.Lstat(a)
	second, err := os.Lstat(b)
	if missing != nil && err != nil && filepath.Base(a) == filepath.Base(b) && a != filepath.Dir(a) {
		return same(filepath.Dir(a), filepath.Dir(b))
	}
	return missing == nil && err == nil && os.SameFile(first, second)
}

// below returns the part of path that follows dir, if it lies there.
func below(dir, path string) (string, bool) {
	return strings.TrimPrefix(path, dir), slashpath.Within(dir, path)
}
