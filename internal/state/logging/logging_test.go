package logging

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/state/config"
)

func settings(t testing.TB, level string) config.Log {
	return config.Log{
		Level: level, ToFile: true, Dir: filepath.Join(t.TempDir(), "logs"),
		MaxFileBytes: 5 << 20, MaxFiles: 10, RedactSecrets: true, PreviewChars: 12,
	}
}

func open(t testing.TB, cfg config.Log, secrets ...string) *Logger {
	l := Open(cfg, secrets)
	t.Cleanup(func() { l.Close() })
	return l
}

// written returns every byte of the log.
func written(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	for _, f := range list(t, dir) {
		data, err := os.ReadFile(f.Path)
		must(t, err)
		all.Write(data)
	}
	return all.String()
}

func list(t *testing.T, dir string) []File {
	t.Helper()
	files, err := Files(dir)
	must(t, err)
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLevelDecidesHowMuchContentIsWritten(t *testing.T) {
	for level, want := range map[string]string{
		"info":  "[30 bytes]",
		"debug": "héllo [redac… [30 bytes]",
		"trace": "héllo [redacted] and more",
	} {
		cfg := settings(t, level)
		open(t, cfg, "my-literal-key").Warn("user", Content("text", "héllo my-literal-key and more"))
		var got struct{ Level, Text string }
		must(t, json.Unmarshal([]byte(written(t, cfg.Dir)), &got))
		if got.Text != want || got.Level != "warn" {
			t.Errorf("at %s, wrote %+v, want the text %q", level, got, want)
		}
	}
}

func TestOtherHandlersLeaveContentOut(t *testing.T) {
	var out strings.Builder
	slog.New(slog.NewTextHandler(&out, nil)).Info("user", Content("text", "private"))
	if !strings.Contains(out.String(), `text="[7 bytes]"`) {
		t.Errorf("wrote %s", out.String())
	}
}

func TestNothingToWriteTouchesNoFile(t *testing.T) {
	off, noFile, quiet := settings(t, "off"), settings(t, "trace"), settings(t, "error")
	noFile.ToFile = false
	for _, cfg := range []config.Log{off, noFile, quiet} {
		open(t, cfg).Warn("dropped")
		if _, err := os.Stat(cfg.Dir); err == nil {
			t.Errorf("%+v made the folder", cfg)
		}
	}
}

func TestSecretsAreRemovedWhereverTheyAre(t *testing.T) {
	const literal = `hush"literal`
	cfg := settings(t, "trace")
	open(t, cfg, literal, "x").With("bound", literal).Info("with "+literal,
		"err", errors.New("401 for "+literal),
		"apiKey", "hush",
		"header", http.Header{"X-Api-Key": {"hush"}, "Accept": {"text/plain"}},
		"input", json.RawMessage(`{"list": [{"password": "hush", "id": 12345678901234567890}]}`),
		"bytes", []byte(literal),
		"inputTokens", 7,
		"odd", func() {},
		slog.Group("credentials", "user", "hush"),
	)
	got := written(t, cfg.Dir)
	if strings.Contains(got, "hush") {
		t.Errorf("a secret is in %s", got)
	}
	for _, kept := range []string{"401 for [redacted]", "text/plain", `"inputTokens":7`, "12345678901234567890"} {
		if !strings.Contains(got, kept) {
			t.Errorf("%s is missing from %s", kept, got)
		}
	}
}

func TestRedactionCanBeTurnedOff(t *testing.T) {
	cfg := settings(t, "info")
	cfg.RedactSecrets = false
	open(t, cfg, "literal").Info("literal", "apiKey", "plain")
	if got := written(t, cfg.Dir); strings.Contains(got, redacted) || !strings.Contains(got, "plain") {
		t.Errorf("wrote %s", got)
	}
}

func TestSecretsAreKnownByShape(t *testing.T) {
	body := strings.Repeat("A1", 16)
	r := newRedactor(nil)
	for text, want := range map[string]string{
		"use sk-ant-" + body + ".":                    "use [redacted].",
		`"one\nAIza` + body + `"`:                     `"one\n[redacted]"`,
		"ghp_" + body + " xoxb-" + body:               "[redacted] [redacted]",
		"id=AKIA" + body[:16]:                         "id=[redacted]",
		"eyJ" + body + "." + body + "." + body:        "[redacted]",
		"Authorization: Bearer " + body:               "Authorization: Bearer [redacted]",
		"authorization: Basic " + body:                "authorization: Basic [redacted]",
		"postgres://me:p@ss@db.test/a":                "postgres://[redacted]@db.test/a",
		"https://a.test/?key=" + body + "&alt=sse":    "https://a.test/?key=[redacted]&alt=sse",
		"export MY_API_KEY=" + body:                   "export MY_API_KEY=[redacted]",
		`{\"password\": \"two words\"}`:               `{\"password\": \"[redacted]\"}`,
		"a\n-----BEGIN RSA PRIVATE KEY-----\n" + body: "a\n[redacted]",
	} {
		if got := r.redact(text); got != want {
			t.Errorf("redact(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"task-" + body, "max_tokens: 12345678", "token := next()", "write to me@a.test"} {
		if got := r.redact(text); got != text {
			t.Errorf("redact(%q) = %q, want no change", text, got)
		}
	}
}

func BenchmarkRecord(b *testing.B) {
	l := open(b, settings(b, "info"), "my-literal-key").With("session", "s1")
	for b.Loop() {
		l.Info("tool result", "name", "read_file", "ms", 3, Content("output", "text"))
	}
}
