package logging

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// rotatingFile appends each write to the newest log file.
//
// Processes share the folder without a lock. No file is ever renamed, each process reaches the same
// name for the next one, and the kernel keeps appends whole. The price is that writers who race can
// take a file past its limit by one record each.
type rotatingFile struct {
	dir      string
	maxBytes int64
	maxFiles int

	mu     sync.Mutex
	file   *os.File // nil before the first write and after a failed one
	info   fs.FileInfo
	day    string
	closed bool
	err    error // the first failure
}

func (r *rotatingFile) Write(record []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return 0, fs.ErrClosed
	}
	if day := today(); !r.canAppend(day, len(record)) {
		r.release()
		err = r.open(day, len(record))
	}
	if err == nil {
		n, err = r.file.Write(record)
	}
	if err != nil {
		r.err = cmp.Or(r.err, err)
		r.release()
	}
	return n, err
}

// canAppend asks the folder, not the descriptor: another process may have filled or deleted the file.
func (r *rotatingFile) canAppend(day string, size int) bool {
	if r.file == nil || r.day != day {
		return false
	}
	info, err := os.Stat(r.file.Name())
	return err == nil && os.SameFile(info, r.info) && r.fits(info.Size(), size)
}

// fits lets a record that is larger than the limit have a file to itself.
func (r *rotatingFile) fits(used int64, size int) bool {
	return used == 0 || used+int64(size) <= r.maxBytes
}

// open opens the day's last file, or the next if that has no room for size bytes, and prunes.
func (r *rotatingFile) open(day string, size int) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	files, err := Files(r.dir)
	if err != nil {
		return err
	}
	next := part{day, 1}
	for _, f := range files {
		if f.day == day {
			if next = f.part; !r.fits(f.Bytes, size) {
				next.number++
			}
		}
	}
	r.day = day
	if r.file, err = os.OpenFile(filepath.Join(r.dir, next.name()), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if r.info, err = r.file.Stat(); err != nil {
		return err
	}
	others := slices.DeleteFunc(files, func(f File) bool { return f.part == next })
	for _, f := range others[:max(0, len(others)+1-max(r.maxFiles, 1))] {
		_ = os.Remove(f.Path) // another process may be first, and the next rotation tries again
	}
	return r.endTornLine()
}

// endTornLine keeps half a record, left by a full disk, from spoiling the next one.
func (r *rotatingFile) endTornLine() error {
	if r.info.Size() == 0 {
		return nil
	}
	var last [1]byte
	_, err := r.file.ReadAt(last[:], r.info.Size()-1)
	if err == nil && last[0] != '\n' {
		_, err = r.file.WriteString("\n")
	}
	return err
}

func (r *rotatingFile) release() {
	if r.file != nil {
		r.err = cmp.Or(r.err, r.file.Close())
		r.file = nil
	}
}

func (r *rotatingFile) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.release()
	r.closed = true
	return r.err
}
