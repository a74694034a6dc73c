package fs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/tool"
	"github.com/belay/belay/internal/tools/fs/edit"
)

const (
	// maxLineBytes is how much of one line is shown.
	maxLineBytes = 2000
	// maxPageBytes is the size at which output stops. It leaves room for one more line or path,
	// with every byte escaped, and for a closing note.
	maxPageBytes = tool.MaxResultBytes - 25_000
)

// page is a run of numbered lines.
type page struct {
	text    []byte
	last    int  // the number of the last line that was read, whether shown or skipped
	more    bool // there are lines after it
	escaped bool // some bytes are shown as escapes
}

// fill adds up to limit lines of r, from line number first. It holds no more of r than its buffer.
func (p *page) fill(ctx context.Context, r *bufio.Reader, first, limit int) error {
	for shown := 0; shown < limit && len(p.text) < maxPageBytes; {
		line, err := r.ReadSlice('\n')
		if len(line) == 0 {
			return ignoreEOF(err)
		}
		p.last++
		show, clipped := p.last >= first, false
		if show {
			clipped = p.add(line)
			shown++
		}
		size := len(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.ReadSlice('\n')
			size += len(line)
			err = cmp.Or(ctx.Err(), err)
		}
		if clipped {
			p.text = fmt.Appendf(p.text, "… [line clipped: it has %d bytes]", size)
		}
		if show {
			p.text = append(p.text, '\n')
		}
		if p.last%1024 == 0 {
			err = cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			return ignoreEOF(err)
		}
	}
	_, err := r.Peek(1)
	p.more = err == nil
	return ignoreEOF(err)
}

// add shows a line after its number. No whitespace comes between them, so none can be mistaken for
// indentation.
func (p *page) add(line []byte) (clipped bool) {
	if body, ended := bytes.CutSuffix(line, []byte("\n")); ended {
		line = bytes.TrimSuffix(body, []byte("\r"))
	}
	if clipped = len(line) > maxLineBytes; clipped {
		line = []byte(text.Head(string(line[:maxLineBytes+1]), maxLineBytes))
	}
	p.text = append(strconv.AppendInt(p.text, int64(p.last), 10), '|')
	before := len(p.text)
	p.text = appendVisible(p.text, line)
	p.escaped = p.escaped || len(p.text)-before != len(line)
	return clipped
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// excerpt returns the lines of s in and around span, numbered, and at most 30 of them.
func excerpt(ctx context.Context, s string, span edit.Span) string {
	var p page
	first := max(span.First-2, 1)
	_ = p.fill(ctx, bufio.NewReader(strings.NewReader(s)), first, min(span.Last+2-first+1, 30)) // only ctx can fail
	return strings.TrimSuffix(string(p.text), "\n")
}

// visible returns s as by [appendVisible].
func visible(s string) string { return string(appendVisible(nil, []byte(s))) }

// appendVisible appends s, writing as \xNN each byte that [text.Clean] would drop or alter.
func appendVisible(out, s []byte) []byte {
	done := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c <= '~' || c == '\t' {
			i++
		} else if r, size := utf8.DecodeRune(s[i:]); size > 1 && r > 0x9f {
			i += size
		} else {
			out = fmt.Appendf(append(out, s[done:i]...), `\x%02x`, c)
			i++
			done = i
		}
	}
	return append(out, s[done:]...)
}
