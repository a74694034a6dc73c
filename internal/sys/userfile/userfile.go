// Package userfile reads files as people and their editors really save them.
package userfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the file at path as by [Decode]. A file of more than limit bytes is an error, and so
// is anything but a regular file: a pipe or device in a cloned repository must not stall a run.
func Read(path string, limit int64) (string, error) {
	f, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return ReadAll(f, path, limit)
}

// Head returns up to limit bytes of a regular file as they are, or "", and reports whether that is surely all of it.
// Like [Read], it never waits on a named pipe.
func Head(path string, limit int64) (content string, whole bool) {
	f, err := openRegular(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit))
	return string(data), err == nil && int64(len(data)) < limit
}

func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// ReadAll is like [Read] for a stream, which errors call name.
func ReadAll(r io.Reader, name string, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", TooLarge(name, limit)
	}
	return Decode(data), nil
}

// TooLarge is the error for a file of more than limit bytes.
func TooLarge(name string, limit int64) error {
	n, unit := limit>>10, "KiB"
	if limit%(1<<20) == 0 {
		n, unit = limit>>20, "MiB"
	}
	return fmt.Errorf("%s is larger than the limit of %d %s; shorten it", name, n, unit)
}

// Text returns content without its byte-order mark, and in UTF-8 if that said UTF-16. No encoding is guessed, so other
// bytes stay as they are, for [CheckUTF8] to name.
func Text(content string) string {
	s, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // it replaces broken UTF-16
	return s
}

// Decode is [Text] with LF line endings.
func Decode(data []byte) string {
	s := strings.TrimLeft(Text(string(data)), "\ufeff") // some tools add a second mark
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// CheckUTF8 names the first line of a decoded file that is in some other encoding. A NUL counts, since UTF-16 without
// a byte-order mark is full of them.
func CheckUTF8(src string) error {
	number := 0
	for line := range strings.Lines(src) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return nil
}

// ReadText is like [ReadAll], and refuses what [CheckUTF8] does.
func ReadText(r io.Reader, name string, limit int64) (string, error) {
	src, err := ReadAll(r, name, limit)
	if odd := CheckUTF8(src); odd != nil {
		return "", fmt.Errorf("%s: %w", name, odd)
	}
	return src, err
}
