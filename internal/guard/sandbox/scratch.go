package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/sandbox/layout"
	"github.com/belay/belay/internal/guard/sandbox/toolchain"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/proc"
)

const scratchPrefix = "belay-s"

// Scratch is a temporary folder that outlasts a sandbox, and that Belay's own tools can reach too.
type Scratch struct {
	// Dir is "" if the machine has no place for one.
	Dir  string
	lock *os.File
}

// NewScratch makes an empty one, and removes in the background those that a killed Belay has left.
func NewScratch() *Scratch {
	holder, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return &Scratch{}
	}
	s := &Scratch{Dir: filepath.Join(layout.Real(holder), "tmp")}
	// The lock comes first, so a folder that has a "tmp" and no holder is abandoned.
	if s.lock, err = filelock.Open(filepath.Join(holder, "lock"), os.O_CREATE|os.O_RDWR); errors.Join(err, os.Mkdir(s.Dir, 0o700)) != nil {
		s.Remove()
		return &Scratch{}
	}
	go removeAbandoned(filepath.Dir(holder))
	return s
}

func removeAbandoned(temp string) {
	for _, name := range namesIn(temp) {
		if !strings.HasPrefix(name, scratchPrefix) {
			continue
		}
		s := Scratch{Dir: filepath.Join(temp, name, "tmp")}
		if info, err := os.Lstat(s.Dir); err == nil && owned(info) && layout.Real(s.Dir) == filepath.Join(layout.Real(temp), name, "tmp") {
			if s.lock, err = filelock.Open(filepath.Join(temp, name, "lock"), os.O_RDWR); err == nil {
				s.Remove()
			}
		}
	}
}

// Remove deletes the folder with all that it holds.
func (s *Scratch) Remove() {
	if s.Dir != "" {
		_ = layout.RemoveTree(s.Dir) // a later start tries again
		s.lock.Close()
		_ = os.RemoveAll(filepath.Dir(s.Dir))
	}
}

// mentioned lists the paths that commands are told of, and so must find even below a private folder.
func (o *Options) mentioned() []string {
	paths := slices.Concat([]string{o.Dir, layout.Real(o.Dir), o.Workspace}, o.Visible, o.Writable, o.Protected)
	for _, setting := range proc.Without(o.Env, "TMPDIR", "TMP", "TEMP", "OLDPWD") {
		_, value, _ := strings.Cut(setting, "=")
		paths = append(paths, toolchain.Paths(value)...)
	}
	return paths
}

// IsScratch reports whether a path lies in the part of /tmp that commands have to themselves in the back end
// [Namespaces]. The rest is the entries that hold something which they are told of.
func (o *Options) IsScratch(path string) bool {
	temp := layout.Real("/tmp")
	if layout.WithinAny(temp, append([]string{o.Workspace}, o.Writable...)) {
		return false
	}
	top := topEntry(temp, path)
	if top == "" {
		return path == temp
	}
	sharesTop := func(shown string) bool { return topEntry(temp, shown) == top }
	return !sharesTop(o.Workspace) && !slices.ContainsFunc(slices.Concat(o.mentioned(), o.Hidden), sharesTop)
}

// topEntry returns the entry of dir that is path or holds it, or "".
func topEntry(dir, path string) string {
	rest, ok := strings.CutPrefix(path, dir+"/")
	if !ok {
		return ""
	}
	top, _, _ := strings.Cut(rest, "/")
	return filepath.Join(dir, top)
}
