package logging

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func messages(t *testing.T, r *Reader, n int) string {
	t.Helper()
	records, err := r.Last(n)
	must(t, err)
	var all []string
	for _, record := range records {
		all = append(all, record.Message)
	}
	return strings.Join(all, " ")
}

func TestLastFiltersAcrossFiles(t *testing.T) {
	cfg := settings(t, "trace")
	cfg.MaxFileBytes = 250
	l := open(t, cfg)
	l.Error("a", "session", "s1", "agent", "lead")
	l.Log(t.Context(), LevelTrace, "b", "session", "s1", "agent", "scout", "long", strings.Repeat("x", 100_000))
	l.Info("c", "session", "s2", "agent", "lead")
	l.Warn("d")
	for want, filter := range map[string]Filter{
		"b c d": {Level: LevelTrace},
		"a d":   {Level: slog.LevelWarn},
		"a b":   {Level: LevelTrace, Session: "s1"},
		"a c":   {Level: LevelTrace, Agent: "lead"},
	} {
		if got := messages(t, &Reader{Dir: cfg.Dir, Filter: filter}, 3); got != want {
			t.Errorf("%+v gives %q, want %q", filter, got, want)
		}
	}
}

func TestFollowSurvivesRotationAndClearing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := settings(t, "info")
		cfg.MaxFileBytes = 200
		l := open(t, cfg)
		l.Info("old")
		r := &Reader{Dir: cfg.Dir}
		var got strings.Builder
		got.WriteString(messages(t, r, 0))

		ctx, cancel := context.WithCancel(t.Context())
		seen, done := make(chan string), make(chan error)
		go func() { done <- r.Follow(ctx, func(r Record) error { seen <- r.Message; return nil }) }()
		for i := range 5 {
			l.Info(strconv.Itoa(i))
			got.WriteString(<-seen)
		}
		_, err := Clear(cfg.Dir)
		must(t, err)
		time.Sleep(2 * pollInterval)
		l.Info("new")
		got.WriteString(<-seen)
		cancel()
		if err := <-done; got.String() != "01234new" || !errors.Is(err, context.Canceled) {
			t.Errorf("followed %q, then %v", got.String(), err)
		}
	})
}

func TestRecordsCannotControlATerminal(t *testing.T) {
	const message = "a\x1b[2J\u009b\u202e\nb"
	cfg := settings(t, "info")
	open(t, cfg).Info(message, "word", "plain", "words", "x y\u009b", "n", 2)
	records, err := (&Reader{Dir: cfg.Dir}).Last(1)
	must(t, err)
	line := records[0].String()
	if !strings.Contains(line, `INFO  a\u001b[2J\u009b\u202e\nb pid=`) || !strings.HasSuffix(line, ` word=plain words="x y\u009b" n=2`) {
		t.Errorf("String = %s", line)
	}
	var back Record
	must(t, json.Unmarshal([]byte(records[0].JSON()), &back))
	if back.Message != message || strings.ContainsAny(records[0].JSON(), "\x1b\u009b\u202e\n") {
		t.Errorf("JSON = %q", records[0].JSON())
	}
}
