package logging

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/belay/belay/internal/sys/sleep"
)

const (
	// maxLineBytes is the longest line that is read. A longer one is passed over.
	maxLineBytes = 16 << 20
	pollInterval = 100 * time.Millisecond
)

// Reader reads the records of a log folder that match a filter, across its files.
type Reader struct {
	Dir    string
	Filter Filter

	read map[string]position // by path
}

// position is how far a file has been read.
type position struct {
	info   fs.FileInfo
	offset int64
}

// Last returns the last n records, oldest first, and leaves the reader at the end of the log.
func (r *Reader) Last(n int) ([]Record, error) {
	files, err := Files(r.Dir)
	if err != nil {
		return nil, err
	}
	r.read = map[string]position{}
	var last []Record
	for _, f := range slices.Backward(files) {
		end := f.Bytes
		if wanted := n - len(last); wanted > 0 {
			var found []Record
			end, err = r.scan(f.Path, 0, func(record Record) error {
				found = append(found, record)
				found = found[max(0, len(found)-wanted):]
				return nil
			})
			if err != nil {
				return nil, err
			}
			last = append(found, last...)
		}
		r.read[f.Path] = position{f.info, end}
	}
	return last, nil
}

// Follow passes each new record to show, through rotation and clearing, until ctx ends or something
// fails. It returns that failure, or the context's cause.
func (r *Reader) Follow(ctx context.Context, show func(Record) error) error {
	for {
		if err := r.poll(show); err != nil {
			return err
		}
		if !sleep.For(ctx, pollInterval) {
			return context.Cause(ctx)
		}
	}
}

func (r *Reader) poll(show func(Record) error) error {
	files, err := Files(r.Dir)
	if err != nil {
		return err
	}
	read := make(map[string]position, len(files))
	for _, f := range files {
		var offset int64
		if old, ok := r.read[f.Path]; ok && os.SameFile(old.info, f.info) && old.offset <= f.Bytes {
			offset = old.offset
		}
		if offset < f.Bytes {
			if offset, err = r.scan(f.Path, offset, show); err != nil {
				return err
			}
		}
		read[f.Path] = position{f.info, offset}
	}
	r.read = read
	return nil
}

// scan shows the records in a file from offset on, and returns the offset after its last whole line.
func (r *Reader) scan(path string, offset int64, show func(Record) error) (int64, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil // pruned since it was listed
	} else if err != nil {
		return offset, err
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	var line []byte
	var length int64
	for in := bufio.NewReaderSize(f, 64<<10); ; {
		piece, err := in.ReadSlice('\n')
		if length += int64(len(piece)); length <= maxLineBytes {
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return offset, nil
		case err != nil:
			return offset, err
		}
		if record, ok := parseRecord(line); ok && r.Filter.matches(record) {
			if err := show(record); err != nil {
				return offset, err
			}
		}
		offset, line, length = offset+length, line[:0], 0
	}
}
