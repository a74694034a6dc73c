package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/llm"
)

// Object is a JSON object. Its keys are written in sorted order, so its encoding is stable.
type Object map[string]any

// With adds the fields of the JSON object raw, if it is one, to o. It returns o.
func (o Object) With(raw json.RawMessage) Object {
	var fields map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &fields) == nil {
		for name, value := range fields {
			o[name] = value
		}
	}
	return o
}

// Raw returns o's encoding, or nil if it has none.
func (o Object) Raw() json.RawMessage {
	raw, _ := appendJSON(nil, o)
	return raw
}

func appendJSON(dst []byte, v any) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Unmarshal decodes an event. A field of an unexpected type is passed over, as an unknown one is;
// but text that is not JSON fails the reply, since part of it would otherwise be lost unseen.
func Unmarshal(data []byte, v any) error {
	if _, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, v)); ok && string(data) != EndMarker {
		return &llm.Error{Kind: llm.FailCut, Retryable: true, Message: "the stream held a cut or malformed event"}
	}
	return nil
}

// IsSet reports whether a field was present and not null.
func IsSet(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// normalise returns raw in the form that it has after a trip through a journal, and that every
// provider accepts: compact, and with only whole characters. It returns nil if raw is not JSON.
func normalise(raw []byte) json.RawMessage {
	var buf bytes.Buffer
	if len(raw) == 0 || json.Compact(&buf, raw) != nil {
		return nil
	}
	raw = buf.Bytes()
	if utf8.Valid(raw) && !bytes.Contains(raw, []byte(`\ud`)) && !bytes.Contains(raw, []byte(`\uD`)) {
		return raw
	}
	// Decoding replaces stray bytes and the halves of surrogate pairs.
	dec := json.NewDecoder(&buf)
	dec.UseNumber()
	var v any
	if dec.Decode(&v) != nil {
		return nil
	}
	raw, _ = appendJSON(nil, v)
	return raw
}

// validText replaces each stray byte of s as a trip through a journal would.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// Blank reports whether s is empty or all white space.
func Blank(s string) bool { return strings.TrimSpace(s) == "" }

// Schema returns the schema of a tool's arguments, which are none if it gives no schema.
func Schema(t llm.Tool) json.RawMessage {
	if !IsSet(t.Schema) {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

// DataURL returns an image as a data: URL.
func DataURL(image *llm.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
