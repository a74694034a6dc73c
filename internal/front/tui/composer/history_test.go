package composer

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func add(t *testing.T, path string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err := AppendHistory(path, text); err != nil {
			t.Error(err)
		}
	}
}

func TestHistorySurvivesDamageAndIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if got := LoadHistory(path); got != nil {
		t.Errorf("a missing file holds %q", got)
	}
	damaged := `{"version":1,"text":"old"}` + "\r\n\x00\xff\n" + `{"version":2,"text":"newer"}` + "\n" + `{"version":1,"te`
	if err := os.WriteFile(path, []byte(damaged), 0o644); err != nil {
		t.Fatal(err)
	}
	add(t, path, "two\nlines", "two\nlines", " ", strings.Repeat("x", maxEntryBytes+1))
	if got := LoadHistory(path); !slices.Equal(got, []string{"old", "two\nlines"}) {
		t.Errorf("got %q", got)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHistoryIsBoundedAndKeepsTheNewest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history.jsonl")
	for i := range 20 {
		add(t, path, fmt.Sprint(i, strings.Repeat("x", 60<<10)))
	}
	info, err := os.Stat(path)
	if got := LoadHistory(path); err != nil || info.Size() > maxFileBytes || len(got) < 8 || !strings.HasPrefix(got[len(got)-1], "19x") {
		t.Errorf("%d entries are left in %v, %v", len(got), info, err)
	}
}

func TestTwoWritersLoseNoHistory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	var writers sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		writers.Go(func() {
			for i := range 20 {
				add(t, path, fmt.Sprint(name, i))
			}
		})
	}
	writers.Wait()
	if got := LoadHistory(path); len(got) != 40 {
		t.Errorf("got %q", got)
	}
}
