// Package runlog stores a process's output in bounded space, and reads it back from any point.
//
// A log is a series of records, one a line: the Unix time in milliseconds, a space, a letter, a
// space and the bytes. The letter is o for stdout and e for stderr, in upper case when the line goes
// on in a later record. The series is split into files named output.<offset of their first byte>.
// The first file is always kept, and so are the last two; the offsets show what was cut between.
package runlog

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	prefix = "output."
	// maxChunk bounds one record's data, so that a reader's page can always hold one.
	maxChunk = 2048
	// framing is the room kept for a record's time, letter, spaces and newline.
	framing = 24
	minSize = 1024
)

// Writer appends to a log. It is safe for concurrent use.
type Writer struct {
	dir  string
	size int64

	mu     sync.Mutex
	file   *os.File // nil if none is open, and then writing to it fails
	offset int64    // of the next byte
	room   int64    // left in file
	kept   []int64  // the files after the first, oldest first
	buf    []byte
	split  [2][]byte // for stdout and stderr, the first bytes of a character whose rest has not arrived
	err    error
}

// NewWriter continues, or starts, the log in dir, which will take at most size bytes.
func NewWriter(dir string, size int64) *Writer {
	w := Begin(dir, size)
	for _, s := range segments(dir) {
		if s.start > 0 {
			w.kept = append(w.kept, s.start)
		}
		w.offset = s.end
	}
	w.reopen()
	return w
}

// Begin is NewWriter for a folder that has no log yet. It reads nothing.
func Begin(dir string, size int64) *Writer { return &Writer{dir: dir, size: max(size, minSize)} }

// reopen continues the last file if that ends with a whole record. A log that several writers write in
// turn is then cut no sooner than a log with one writer.
func (w *Writer) reopen() {
	start, size := int64(0), w.size/2
	if n := len(w.kept); n > 0 {
		start, size = w.kept[n-1], w.size/4
	}
	f, err := os.OpenFile(segmentPath(w.dir, start), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return
	}
	last := []byte{0}
	if _, err := f.ReadAt(last, w.offset-start-1); err != nil || last[0] != '\n' {
		_ = f.Close()
		return
	}
	w.file = f
	w.room = size - (w.offset - start)
}

// Write records data. What cannot be written becomes a cut, and Close reports why.
func (w *Writer) Write(stderr bool, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	split := &w.split[0]
	if stderr {
		split = &w.split[1]
	}
	if len(*split) > 0 {
		data = append(*split, data...)
	}
	n := wholeCharacters(data)
	*split = bytes.Clone(data[n:])
	w.record(stderr, data[:n])
}

// wholeCharacters returns the length of data without a last character that is incomplete. Programs
// write in blocks of bytes, and readers take each record as text.
func wholeCharacters(data []byte) int {
	for i := max(0, len(data)-utf8.UTFMax+1); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			return i
		}
	}
	return len(data)
}

func (w *Writer) record(stderr bool, data []byte) {
	stamp := strconv.AppendInt(nil, time.Now().UnixMilli(), 10)
	for len(data) > 0 {
		piece, rest, whole := nextPiece(data, int(min(maxChunk, w.size/4-framing)))
		data = rest
		if int64(len(w.buf)+len(stamp)+len(piece)+4) > w.room {
			w.flush()
			w.rotate()
		}
		w.buf = append(append(w.buf, stamp...), ' ', letter(stderr, whole), ' ')
		w.buf = append(append(w.buf, piece...), '\n')
	}
	w.flush()
}

// nextPiece splits off the data of one record, at most chunk bytes. whole says that it ends a line.
func nextPiece(data []byte, chunk int) (piece, rest []byte, whole bool) {
	if i := bytes.IndexByte(data[:min(len(data), chunk+1)], '\n'); i >= 0 {
		return data[:i], data[i+1:], true
	}
	n := min(len(data), chunk)
	for n < len(data) && n > chunk-utf8.UTFMax && !utf8.RuneStart(data[n]) {
		n--
	}
	return data[:n], data[n:], false
}

func letter(stderr, whole bool) byte {
	c := byte('O')
	if stderr {
		c = 'E'
	}
	if whole {
		c += 'a' - 'A'
	}
	return c
}

func (w *Writer) flush() {
	if len(w.buf) == 0 {
		return
	}
	w.room -= int64(len(w.buf))
	if _, err := w.file.Write(w.buf); err != nil {
		w.fail(err)
		w.room = 0
	}
	w.offset += int64(len(w.buf))
	w.buf = w.buf[:0]
}

// fail gives up on the current file. The next write tries a new one.
func (w *Writer) fail(err error) {
	w.err = cmp.Or(w.err, err)
	w.closeFile()
}

func (w *Writer) closeFile() {
	_ = w.file.Close()
	w.file = nil
}

// rotate starts a new file, and removes the oldest but for the first, so that the log keeps its size.
func (w *Writer) rotate() {
	w.closeFile()
	w.room = w.size / 2
	if w.offset > 0 {
		w.room = w.size / 4
		// A file that is empty, because writing failed, must not push out one that has records.
		if last := len(w.kept) - 1; last >= 0 && empty(segmentPath(w.dir, w.kept[last])) {
			_ = os.Remove(segmentPath(w.dir, w.kept[last]))
			w.kept = w.kept[:last]
		}
		for len(w.kept) >= 2 {
			_ = os.Remove(segmentPath(w.dir, w.kept[0]))
			w.kept = w.kept[1:]
		}
		w.kept = append(w.kept, w.offset)
	}
	f, err := os.OpenFile(segmentPath(w.dir, w.offset), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		w.fail(err)
		return
	}
	w.file = f
}

func empty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}

// Flush makes all of the log readable, and returns the first error that lost any of it.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record(false, w.split[0])
	w.record(true, w.split[1])
	w.split = [2][]byte{}
	return w.err
}

// End returns the offset of the next byte.
func (w *Writer) End() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.offset
}

// Close flushes the log, and syncs its files to disk.
func (w *Writer) Close() error {
	_ = w.Flush() // its error is w.err, which is returned below
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFile()
	w.room = 0
	if w.offset == 0 || w.err != nil {
		return w.err
	}
	for _, start := range append([]int64{0}, w.kept...) {
		f, err := os.Open(segmentPath(w.dir, start))
		if err == nil {
			err = errors.Join(f.Sync(), f.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func segmentPath(dir string, start int64) string {
	return filepath.Join(dir, prefix+strconv.FormatInt(start, 10))
}
