package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/sys/userfile"
)

const (
	// maxFileBytes limits what is read of a file that holds secrets.
	maxFileBytes   = 256 << 10
	maxEditedBytes = 16 << 20
	// maxFiles limits the files that are read for secrets.
	maxFiles = 1000
	// maxFolders limits the folders that are searched for such files, the nearest first.
	maxFolders = 2000
	// maxKnownFolders limits those folders together with the ones that appear later.
	maxKnownFolders = 10_000
	// maxMentions bounds the names that are tried from one text.
	maxMentions = 100
)

// finder knows which files hold secrets, and reads each again when it changes.
type finder struct {
	dirs  []string
	learn func(file, content string)
	deep  sync.Once
	// ready says that the first search has ended.
	ready atomic.Bool

	mu    sync.Mutex
	files map[string]version
	// listed is the version of each of dirs when its own entries were last looked at.
	listed []version

	searching sync.Mutex // is taken before mu
	// searched has the version of each folder when all that is in it was last looked at.
	searched map[string]version
}

type version struct {
	size     int64
	modified time.Time
}

func versionOf(path string) (v version) {
	if info, err := os.Stat(path); err == nil {
		v = version{info.Size(), info.ModTime()}
	}
	return v
}

// Search looks through the folders and all below them, once. A later call waits for the first to finish.
func (s *Set) Search() {
	if s == nil {
		return
	}
	s.finder.deep.Do(func() {
		s.finder.searching.Lock()
		defer s.finder.searching.Unlock()
		for _, dir := range s.finder.dirs {
			s.finder.search(dir)
		}
		s.finder.ready.Store(true)
	})
}

// SearchAgain looks through the folders that have changed since they were searched, and those that have appeared in
// them. That costs a system call for each folder, which is too much for every [Set.Refresh]. It does not wait for
// the first search.
func (s *Set) SearchAgain() {
	if s == nil || !s.finder.ready.Load() {
		return
	}
	f := &s.finder
	f.searching.Lock()
	defer f.searching.Unlock()
	var changed []string
	for dir, was := range f.searched {
		if now := versionOf(dir); now == (version{}) {
			delete(f.searched, dir)
		} else if now != was {
			changed = append(changed, dir)
		}
	}
	slices.Sort(changed)
	f.search(changed...)
}

// search looks through the folders, and through up to maxFolders below them that have not been searched, the nearest
// first. The caller holds searching.
func (f *finder) search(queue ...string) {
	for room := min(maxFolders, maxKnownFolders-len(f.searched)); len(queue) > 0; queue = queue[1:] {
		f.searched[queue[0]] = versionOf(queue[0])
		for _, dir := range f.list(queue[0]) {
			if _, known := f.searched[dir]; !known && room > 0 {
				queue, room = append(queue, dir), room-1
			}
		}
	}
}

// Refresh reads the files that have changed, those that have appeared directly in the folders, and those that the
// texts mention, as a command or a line of grep's does.
func (s *Set) Refresh(texts ...string) {
	if s == nil {
		return
	}
	f := &s.finder
	for _, path := range f.changed() {
		if slices.Contains(f.dirs, path) {
			f.list(path)
		} else {
			f.read(path)
		}
	}
	for _, text := range texts {
		for _, name := range mentions(text) {
			for _, dir := range f.dirs {
				if filepath.IsAbs(name) {
					dir = ""
				}
				f.read(filepath.Join(dir, name))
			}
		}
	}
}

func (f *finder) changed() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listed = append(f.listed, make([]version, len(f.dirs)-len(f.listed))...)
	for i, dir := range f.dirs {
		if now := versionOf(dir); now != f.listed[i] {
			f.listed[i], paths = now, append(paths, dir)
		}
	}
	for path, known := range f.files {
		if versionOf(path) != known {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// list reads the files in dir that hold secrets, and returns the folders in it that are the project's own.
func (f *finder) list(dir string) (folders []string) {
	entries, _ := os.ReadDir(dir)
	others := []string{".git", "node_modules", "vendor", "target", ".venv", "venv", "site-packages", "__pycache__", ".cache"}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && !slices.Contains(others, name) {
			folders = append(folders, filepath.Join(dir, name))
		} else if !entry.IsDir() && HoldsSecrets(name) {
			f.read(filepath.Join(dir, name))
		}
	}
	return folders
}

// read holds the lock throughout, so that no caller goes on before the file's secrets are known.
func (f *finder) read(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := versionOf(path)
	if known, ok := f.files[path]; known != now && (ok || len(f.files) < maxFiles) {
		f.files[path] = now
		raw, _ := userfile.Head(path, maxFileBytes)
		f.learn(filepath.Base(path), raw)
	}
}

// mentions returns the words of text that are the paths of files which hold secrets.
func mentions(text string) (paths []string) {
	hints := []string{".env", ".npmrc", ".pem", ".key", "id_rsa", "id_ed25519"}
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(text, hint) }) && !HoldsSecrets(text) {
		return nil
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`:;"'<>|&()=,@`, r) }) {
		if HoldsSecrets(word) && !slices.Contains(paths, word) {
			if paths = append(paths, word); len(paths) == maxMentions {
				break
			}
		}
	}
	return paths
}
