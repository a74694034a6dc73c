// Package safefile reads and changes the very files that were approved.
//
// [Resolve] turns a path into one that passes through no symbolic link. Every other function takes
// such a path and fails rather than follow a link, so one that appears between the approval and the
// act cannot redirect it.
package safefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxPathBytes limits a path.
	maxPathBytes = 4096
	// maxLinks limits the symbolic links in a path.
	maxLinks  = 40
	separator = string(filepath.Separator)
)

// Resolve returns the absolute path that name leads to from the folder cwd. It expands a leading
// "~" and follows every link, dangling ones too. As in the kernel, ".." after a link is the parent
// of the link's target. The path need not exist.
func Resolve(cwd, name string) (string, error) { return View{}.Resolve(cwd, name) }

// ResolveParent is like [Resolve], but if name is itself a link it returns the link's own path.
func ResolveParent(cwd, name string) (string, error) { return View{}.ResolveParent(cwd, name) }

func (v View) resolve(cwd, name string, followLast bool) (string, error) {
	if len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("a path must have at most %d bytes, and no NUL", maxPathBytes)
	}
	rest := filepath.FromSlash(name)
	if rest == "~" || strings.HasPrefix(rest, "~"+separator) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~ (%w); use an absolute path", err)
		}
		rest = home + rest[1:]
	}
	if !filepath.IsAbs(cwd) {
		return "", errors.New("the working folder is not an absolute path: " + cwd)
	}
	if root, _ := splitRoot(cwd, rest); root == "" {
		rest = cwd + separator + rest // Join would cancel ".." against a link
	}

	// Most paths have no link, which the kernel can tell in one call.
	if (v.Dir == "" || !Holds(v.At, rest)) && rest == filepath.Clean(rest) && hasNoLink(rest) {
		return rest, nil
	}

	path, rest := splitRoot(cwd, rest)
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, separator)
		rest = strings.TrimLeft(rest, separator)
		parent := path
		if path = filepath.Join(parent, part); rest == "" && !followLast {
			break
		}
		target, err := os.Readlink(v.locate(path))
		if err != nil {
			continue // not a link, or else opening it will say what is wrong
		}
		if links++; links > maxLinks {
			return "", fmt.Errorf("%s leads to a loop of symbolic links", name)
		}
		if path, target = splitRoot(parent, target); path == "" {
			path = parent
		}
		rest = target + separator + rest
	}
	return v.locate(path), nil
}

// splitRoot cuts the root, if any, from the start of path. A root with no volume takes that of dir.
func splitRoot(dir, path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	rest = path[len(volume):]
	if volume == "" {
		if !strings.HasPrefix(rest, separator) {
			return "", rest
		}
		volume = filepath.VolumeName(dir)
	}
	return volume + separator, strings.TrimLeft(rest, separator)
}
