package logging

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"
)

// Record is one line of the log, read back.
type Record struct {
	Time    time.Time `json:"time"`
	Level   string    `json:"level"`
	Message string    `json:"msg"`
	Session string    `json:"session"`
	Agent   string    `json:"agent"`

	line []byte // compact JSON
}

// parseRecord reports false for a line that is not a record, such as one torn by a full disk.
func parseRecord(line []byte) (Record, bool) {
	var r Record
	var compact bytes.Buffer
	if json.Unmarshal(line, &r) != nil || r.Level == "" || json.Compact(&compact, line) != nil {
		return r, false
	}
	r.line = compact.Bytes()
	return r, true
}

// JSON returns the record as one line of JSON that is safe to print on a terminal.
func (r Record) JSON() string { return escapeControls(string(r.line)) }

// String returns the record as one line for people that is safe to print on a terminal.
func (r Record) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %-5s %s", r.Time.Local().Format("2006-01-02 15:04:05.000"), strings.ToUpper(r.Level), r.Message)
	// The line is a valid object, so reading it token by token, which keeps its order, cannot fail.
	dec := json.NewDecoder(bytes.NewReader(r.line))
	for _, err := dec.Token(); err == nil && dec.More(); {
		name, _ := dec.Token()
		var value json.RawMessage
		err = dec.Decode(&value)
		if name == slog.TimeKey || name == slog.LevelKey || name == slog.MessageKey {
			continue
		}
		if word := bytes.Trim(value, `"`); len(word) > 0 && !bytes.ContainsAny(word, ` "\=`) {
			value = word
		}
		fmt.Fprintf(&b, " %s=%s", name, value)
	}
	return escapeControls(b.String())
}

// escapeControls spells out, as JSON would, every character that a terminal might obey.
func escapeControls(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Filter chooses records. An empty Session or Agent matches any.
type Filter struct {
	Level   slog.Level // the least severe level wanted
	Session string
	Agent   string
}

func (f Filter) matches(r Record) bool {
	level, err := ParseLevel(r.Level)
	return err == nil && level >= f.Level &&
		(f.Session == "" || f.Session == r.Session) && (f.Agent == "" || f.Agent == r.Agent)
}
