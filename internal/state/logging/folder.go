package logging

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// File is one file of the log.
type File struct {
	Path     string    `json:"path"`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`

	part
	info fs.FileInfo
}

// part identifies a file by its day, in UTC so that every process agrees, and its number that day.
type part struct {
	day    string
	number int
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func (p part) name() string { return fmt.Sprintf("belay-%s.%03d.jsonl", p.day, p.number) }

// parsePart accepts only the names that Belay gives. The folder may hold other people's files, and
// whatever counts as part of the log gets deleted.
func parsePart(name string) (part, bool) {
	day, rest, _ := strings.Cut(strings.TrimPrefix(name, "belay-"), ".")
	number, _ := strconv.Atoi(strings.TrimSuffix(rest, ".jsonl"))
	_, err := time.Parse(time.DateOnly, day)
	p := part{day, number}
	return p, err == nil && p.name() == name
}

// Files lists the log files in dir, oldest first. A folder that does not exist has none.
func Files(dir string) ([]File, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := []File{}
	for _, e := range entries {
		p, ok := parsePart(e.Name())
		if !ok {
			continue
		}
		// A file that has just been pruned by another process has no info.
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, File{filepath.Join(dir, e.Name()), info.Size(), info.ModTime(), p, info})
		}
	}
	slices.SortFunc(files, func(a, b File) int {
		return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.number, b.number))
	})
	return files, nil
}

// Clear deletes the log files in dir, and nothing else, and returns how many it deleted.
func Clear(dir string) (deleted int, err error) {
	files, err := Files(dir)
	for _, f := range files {
		if failure := os.Remove(f.Path); failure == nil {
			deleted++
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return deleted, err
}
