package store

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/belay/belay/internal/sys/fault"
)

func mustOpen(t *testing.T, home string) *DB {
	t.Helper()
	db, err := Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestManyFirstOpensLoseNothingAndKeepTheFilesPrivate(t *testing.T) {
	home := filepath.Join(t.TempDir(), "odd ?#% name")
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			db, err := Open(t.Context(), home)
			if err == nil {
				defer db.Close()
				err = db.AddDenial(t.Context(), "p", Denial{Message: "'); DROP TABLE denials; --", Action: []byte("{}")})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got, err := mustOpen(t, home).Denials(t.Context(), "p"); err != nil || len(got) != 8 || string(got[0].Action) != "{}" {
		t.Errorf("got %v, %v", got, err)
	}
	files, _ := os.ReadDir(home)
	for _, f := range files {
		if info, _ := f.Info(); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %s", f.Name(), info.Mode())
		}
	}
}

func TestEachProjectKeepsItsNewestDenials(t *testing.T) {
	db := mustOpen(t, t.TempDir())
	for i := range MaxDenials + 3 {
		project := "busy"
		if i == 0 {
			project = "quiet"
		}
		if err := db.AddDenial(t.Context(), project, Denial{Rule: fmt.Sprint(i)}); err != nil {
			t.Fatal(err)
		}
	}
	busy, _ := db.Denials(t.Context(), "busy")
	quiet, _ := db.Denials(t.Context(), "quiet")
	if len(busy) != MaxDenials || busy[0].Rule != fmt.Sprint(MaxDenials+2) || len(quiet) != 1 {
		t.Errorf("kept %d and %d", len(busy), len(quiet))
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	home := t.TempDir()
	if _, err := mustOpen(t, home).sql.Exec("PRAGMA user_version = 999"); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), home); fault.Code(err) != "database_too_new" {
		t.Errorf("got %v", err)
	}
}
