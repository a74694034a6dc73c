package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay/belay/internal/sys/text"
)

// ErrBinary means that a file is not text.
var ErrBinary = errors.New("is not a text file")

// Encoding is the way in which a file spells its text. The zero Encoding is UTF-8, in which bytes
// that are not valid stand for themselves.
type Encoding struct {
	// Name is empty for UTF-8.
	Name  string
	bom   string
	codec encoding.Encoding
}

// Sniff returns the encoding that the first bytes of a file declare, or [ErrBinary].
func Sniff(head []byte) (Encoding, error) {
	marked := func(bom string) bool { return bytes.HasPrefix(head, []byte(bom)) }
	switch {
	case marked("\xef\xbb\xbf"):
		return Encoding{bom: "\xef\xbb\xbf"}, nil
	case marked("\xff\xfe") && !marked("\xff\xfe\x00\x00"): // the longer mark is UTF-32's
		return Encoding{"UTF-16", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, nil
	case marked("\xfe\xff"):
		return Encoding{"UTF-16", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}, nil
	}
	// Text in a legacy encoding can be far from UTF-8, but it has no NULs.
	if bytes.IndexByte(head[:min(len(head), 8000)], 0) >= 0 && text.IsBinary(head) {
		return Encoding{}, ErrBinary
	}
	return Encoding{}, nil
}

// Decode returns a file's text, without any byte-order mark. [Encoding.Encode] turns that text
// back into the very same bytes: a file for which it would not is [ErrBinary].
func Decode(data []byte) (string, Encoding, error) {
	enc, err := Sniff(data)
	switch {
	case err != nil:
		return "", enc, err
	case enc.codec != nil:
		if s, ok := enc.decode(data); ok {
			return s, enc, nil
		}
		return "", Encoding{}, ErrBinary
	case enc.bom == "" && singleByte(data):
		western := Encoding{Name: "Windows-1252", codec: charmap.Windows1252}
		if s, ok := western.decode(data); ok {
			return s, western, nil
		}
	}
	return string(data[len(enc.bom):]), enc, nil
}

func (e Encoding) decode(data []byte) (s string, lossless bool) {
	s, err := e.codec.NewDecoder().String(string(data[len(e.bom):]))
	if err != nil {
		return "", false
	}
	back, err := e.Encode(s)
	return s, err == nil && bytes.Equal(back, data)
}

// singleByte reports whether most of what is not ASCII in data is not UTF-8 either.
func singleByte(data []byte) bool {
	if utf8.Valid(data) {
		return false
	}
	balance := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			balance--
		} else if r == utf8.RuneError {
			balance++
		}
		data = data[size:]
	}
	return balance > 0
}

// Encode returns the bytes of a file that holds s.
func (e Encoding) Encode(s string) ([]byte, error) {
	if e.codec != nil {
		var err error
		if s, err = e.codec.NewEncoder().String(s); err != nil {
			return nil, fmt.Errorf("the new text has characters that %s, the file's encoding, lacks; "+
				"leave them out, or convert the file to UTF-8 first", e.Name)
		}
	}
	return append([]byte(e.bom), s...), nil
}

// Reader returns the text of a file too large for [Decode], given a reader at the file's start.
func (e Encoding) Reader(r io.Reader) io.Reader {
	_, _ = io.CopyN(io.Discard, r, int64(len(e.bom))) // a broken reader fails again when it is read
	if e.codec == nil {
		return r
	}
	return e.codec.NewDecoder().Reader(r)
}

// Conform returns the bytes that give a file wholly new content in the conventions of its old
// bytes: their encoding, their byte-order mark and, if most lines have them, CRLF endings.
func Conform(old []byte, content string) ([]byte, error) {
	was, enc, err := Decode(old)
	if err != nil {
		return []byte(content), nil
	}
	if enc.bom != "" {
		content = strings.TrimPrefix(content, "\ufeff")
	}
	if 2*strings.Count(was, crlf) > strings.Count(was, lf) {
		content = strings.ReplaceAll(toLF(content), lf, crlf)
	}
	return enc.Encode(content)
}
