package logging

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRotationKeepsTheNewestFilesAndStrangers(t *testing.T) {
	cfg := settings(t, "info")
	cfg.MaxFileBytes, cfg.MaxFiles = 1024, 3
	must(t, os.MkdirAll(cfg.Dir, 0o700))
	stranger := filepath.Join(cfg.Dir, "belay-notes.jsonl")
	must(t, os.WriteFile(stranger, nil, 0o600))
	l := open(t, cfg)
	for i := range 200 {
		l.Info("record", "n", i)
	}
	files := list(t, cfg.Dir)
	if len(files) != 3 || !strings.HasSuffix(written(t, cfg.Dir), `"n":199}`+"\n") {
		t.Errorf("%d files hold:\n%s", len(files), written(t, cfg.Dir))
	}
	for _, f := range files {
		if f.Bytes > cfg.MaxFileBytes || runtime.GOOS != "windows" && f.info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", f.Path, f.Bytes, f.info.Mode())
		}
	}
	must(t, l.Close())
	if n, err := Clear(cfg.Dir); n != 3 || err != nil {
		t.Errorf("Clear = %d, %v", n, err)
	}
	_, err := os.Stat(stranger)
	must(t, err)
}

func TestEachDayStartsAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := settings(t, "info")
		l := open(t, cfg)
		l.Info("today")
		time.Sleep(24 * time.Hour)
		l.Info("tomorrow")
		if files := list(t, cfg.Dir); len(files) != 2 || filepath.Base(files[1].Path) != "belay-2000-01-02.001.jsonl" {
			t.Errorf("files = %v", files)
		}
	})
}

func TestWritersShareAFolder(t *testing.T) {
	cfg := settings(t, "info")
	cfg.MaxFileBytes, cfg.MaxFiles = 4096, 1000
	var wg sync.WaitGroup
	for range 8 {
		l := open(t, cfg)
		wg.Go(func() {
			for range 200 {
				l.Info("record")
			}
		})
	}
	wg.Wait()
	records, err := (&Reader{Dir: cfg.Dir}).Last(10_000)
	if len(records) != 1600 || err != nil {
		t.Errorf("read %d records, %v; want 1600", len(records), err)
	}
}

func TestFailureIsReportedAtCloseAndWritingResumes(t *testing.T) {
	cfg := settings(t, "info")
	must(t, os.WriteFile(cfg.Dir, nil, 0o600))
	l := open(t, cfg)
	l.Info("lost")
	must(t, os.Remove(cfg.Dir))
	l.Info("kept")
	if l.Close() == nil {
		t.Error("Close hid the failure")
	}
	l.Info("late")
	if got := messages(t, &Reader{Dir: cfg.Dir}, 10); got != "kept" {
		t.Errorf("the log holds %q", got)
	}
}

func TestTornLineSpoilsOnlyItself(t *testing.T) {
	cfg := settings(t, "info")
	open(t, cfg).Info("torn")
	must(t, os.Truncate(list(t, cfg.Dir)[0].Path, 20))
	open(t, cfg).Info("whole")
	if got := messages(t, &Reader{Dir: cfg.Dir}, 10); got != "whole" {
		t.Errorf("the log holds %q", got)
	}
}
