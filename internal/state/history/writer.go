package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/state/snapshot"
	"github.com/belay/belay/internal/sys/filestat"
)

// writer carries out a plan in the workspace. Each file is whole at every moment, as it was or as it will be, and
// no link out of the workspace is followed.
type writer struct {
	History
	plan     *Plan
	id       string
	aside    map[string]bool // the files that are renamed, because the store could not take them
	progress Progress
	root     *os.Root

	mu   sync.Mutex
	done int
}

func (w *writer) write(ctx context.Context) (err error) {
	if w.root, err = os.OpenRoot(w.Store.Workspace); err != nil {
		return err
	}
	defer w.root.Close()
	all := slices.Concat(w.plan.Folders, w.plan.Steps)
	slices.SortFunc(all, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
	for _, s := range all {
		if s.From.Mode.IsDir() && s.From.Mode&0o700 != 0o700 {
			_ = w.root.Chmod(s.Path, s.From.Mode|0o700) // or else writing in it fails, and says so
		}
	}
	// Removals come first, because a file may be going back to where a folder now is.
	for _, s := range slices.Backward(all) {
		if err := cmp.Or(context.Cause(ctx), w.clear(s)); err != nil {
			return err
		}
	}
	for _, s := range all {
		if s.To.Mode.IsDir() {
			if err := errors.Join(w.root.MkdirAll(path.Dir(s.Path), 0o777), w.root.MkdirAll(s.Path, s.To.Mode.Perm()|0o700)); err != nil {
				return err
			}
		}
	}
	if err := w.restoreAll(ctx); err != nil {
		return err
	}
	for _, s := range slices.Backward(all) {
		if s.To.Mode.IsDir() {
			err = errors.Join(err, w.root.Chmod(s.Path, s.To.Mode))
		}
	}
	return err
}

func (w *writer) advance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done++; w.progress != nil {
		w.progress(w.done, len(w.plan.Steps))
	}
}

// isAsPlanned is false for a file that has been written since the plan was made, whose content is not stored.
func isAsPlanned(info fs.FileInfo, err error, v snapshot.Version) bool {
	return err != nil || v.IsFile() && info.Size() == v.Size && info.ModTime().UnixNano() == v.Modified
}

// clear removes what is at a step's path, unless a file can simply take its place.
func (w *writer) clear(s Step) error {
	switch {
	case s.From.Mode.IsDir() && !s.To.Mode.IsDir():
		w.removeTemps(s.Path)
		if err := w.root.Remove(s.Path); err != nil && s.To.Exists {
			return err
		}
	case w.aside[s.Path]:
		if err := w.root.Rename(s.Path, w.asideName(s.Path)); err != nil {
			return err
		}
	case s.From.IsFile() && !s.To.IsFile():
		if info, err := w.root.Lstat(s.Path); !isAsPlanned(info, err, s.From) {
			return errChanging(s.Delta)
		}
		if err := w.root.Remove(s.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if s.IsFile() && !s.To.IsFile() {
		w.advance()
	}
	return nil
}

func (w *writer) removeTemps(dir string) {
	temps, _ := fs.ReadDir(w.root.FS(), dir)
	for _, e := range temps {
		if strings.HasPrefix(e.Name(), snapshot.TempPrefix) {
			_ = w.root.Remove(path.Join(dir, e.Name()))
		}
	}
}

func (w *writer) asideName(name string) string { return name + ".undone-" + w.id }

func (w *writer) asideNames() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(w.aside)) {
		if w.aside[name] {
			names = append(names, w.asideName(name))
		}
	}
	return names
}

// restoreAll shares the files among a few goroutines, each of which reads its blobs from one process.
func (w *writer) restoreAll(ctx context.Context) error {
	steps := slices.DeleteFunc(slices.Clone(w.plan.Steps), func(s Step) bool { return !s.To.IsFile() })
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var working sync.WaitGroup
	for some := range slices.Chunk(steps, max(len(steps)/min(runtime.GOMAXPROCS(0), 8)+1, 200)) {
		working.Go(func() {
			if err := w.restoreSome(ctx, some); err != nil {
				stop(err)
			}
		})
	}
	working.Wait()
	return context.Cause(ctx)
}

func (w *writer) restoreSome(ctx context.Context, steps []Step) error {
	var (
		dir     *os.Root
		dirName string
		blobs   []string
		stored  []Step
	)
	closeDir := func() {
		if dir != nil {
			dir.Close()
		}
	}
	defer closeDir()
	restore := func(s Step, content []byte) (err error) {
		if name := path.Dir(s.Path); name != dirName {
			closeDir()
			if dir, err = w.root.OpenRoot(name); errors.Is(err, fs.ErrNotExist) && w.root.MkdirAll(name, 0o777) == nil {
				dir, err = w.root.OpenRoot(name)
			}
			dirName = name
		}
		if err = cmp.Or(err, context.Cause(ctx)); err == nil {
			err = w.restore(dir, s, content)
		}
		if err == nil {
			w.advance()
		}
		return err
	}
	for _, s := range steps {
		if !s.To.IsBulky() && !s.From.SameContent(s.To) {
			blobs, stored = append(blobs, s.To.Blob), append(stored, s)
		} else if err := restore(s, nil); err != nil {
			return err
		}
	}
	return w.Store.Blobs(ctx, blobs, func(i int, content []byte) error { return restore(stored[i], content) })
}

// restore writes a file beside its place in dir, and then moves it there.
func (w *writer) restore(dir *os.Root, s Step, content []byte) error {
	name := path.Base(s.Path)
	old, err := dir.Lstat(name)
	switch {
	case !isAsPlanned(old, err, s.From):
		return errChanging(s.Delta)
	case s.From.SameContent(s.To):
		return dir.Chmod(name, s.To.Mode)
	}
	// The name is always the same, so that resuming clears what a kill left.
	temp := fmt.Sprintf("%s%.8x", snapshot.TempPrefix, sha256.Sum256([]byte(name)))
	if err = w.create(dir, temp, s, content, old); errors.Is(err, fs.ErrExist) && dir.Remove(temp) == nil {
		err = w.create(dir, temp, s, content, old)
	}
	if err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp)
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	return nil
}

func (w *writer) create(dir *os.Root, name string, s Step, content []byte, old fs.FileInfo) error {
	if s.To.Mode&fs.ModeSymlink != 0 {
		return dir.Symlink(string(content), name)
	}
	f, err := dir.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if old != nil {
		_ = filestat.CopyOwner(f, old) // if this user may
	}
	if s.To.IsBulky() {
		err = copyFrom(f, w.Store.KeptFile(s.Path, s.To))
	} else {
		_, err = f.Write(content)
	}
	if err = errors.Join(err, f.Chmod(s.To.Mode), f.Close()); err == nil && s.To.IsBulky() {
		err = dir.Chtimes(name, time.Time{}, time.Unix(0, s.To.Modified)) // which is how such a version is known
	}
	return err
}

func copyFrom(to *os.File, file string) error {
	from, err := os.Open(file)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}
