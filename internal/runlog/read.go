package runlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Record is one line of output, a part of one, or a cut: a stretch of the log that was not kept.
type Record struct {
	Start, End int64 // offsets; reading from End gives the next record
	Time       time.Time
	Stderr     bool
	Partial    bool   // the line goes on
	Data       []byte // valid until the next record is read
	Cut        bool   // the bytes from Start to End were not kept
}

// segment is one file of a log, by the offsets at which it starts and ends.
type segment struct{ start, end int64 }

func segments(dir string) []segment {
	entries, _ := os.ReadDir(dir) // a run that has not begun has an empty log
	var found []segment
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		start, err := strconv.ParseInt(digits, 10, 64)
		if !ok || err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			found = append(found, segment{start, start + info.Size()})
		}
	}
	slices.SortFunc(found, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return found
}

// Spans reports whether the log in dir still has its beginning, and reaches the offset end.
func Spans(dir string, end int64) bool {
	found := segments(dir)
	return end == 0 || len(found) > 0 && found[0].start == 0 && found[len(found)-1].end >= end
}

// Back returns the offset n kept bytes before the end of the log, or 0 if it has no more than that.
func Back(dir string, n int64) int64 { return BackFrom(dir, math.MaxInt64, n) }

// BackFrom is Back, counting back from offset instead of from the end.
func BackFrom(dir string, offset, n int64) int64 {
	for _, s := range slices.Backward(segments(dir)) {
		s.end = min(s.end, offset)
		if n < s.end-s.start {
			return s.end - n
		}
		n -= max(s.end-s.start, 0)
	}
	return 0
}

// Read calls each for the records that start at or after offset, until it returns false or the
// records that are complete now run out. It may run while the log is being written.
func Read(dir string, offset int64, each func(Record) bool) error {
	offset = max(offset, 0)
	for _, s := range segments(dir) {
		if s.end <= offset {
			continue
		}
		f, err := os.Open(segmentPath(dir, s.start))
		if errors.Is(err, fs.ErrNotExist) {
			continue // cut since it was listed
		}
		if err != nil {
			return err
		}
		more := s.start <= offset || each(Record{Start: offset, End: s.start, Cut: true})
		if more {
			offset, more, err = readSegment(f, s.start, max(offset, s.start), each)
		}
		_ = f.Close()
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func readSegment(f *os.File, start, offset int64, each func(Record) bool) (next int64, more bool, err error) {
	// Starting a byte early and dropping one line lands on a record, wherever offset points.
	skip := offset > start
	if skip {
		offset--
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(f, offset-start, 1<<62), 32<<10)
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			if skip {
				offset++
			}
			return offset, true, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return offset, false, err
		}
		record, ok := parse(line)
		record.Start, record.End = offset, offset+int64(len(line))
		offset = record.End
		if ok && !skip && !each(record) {
			return offset, false, nil
		}
		skip = false
	}
}

// parse reads one record. It reports false for what a crash can leave in a file, such as zero bytes.
func parse(line []byte) (Record, bool) {
	stamp, rest, _ := bytes.Cut(line, []byte{' '})
	ms, err := strconv.ParseInt(string(stamp), 10, 64)
	if err != nil || len(rest) < 3 {
		return Record{}, false
	}
	return Record{
		Time:    time.UnixMilli(ms),
		Stderr:  rest[0] == 'e' || rest[0] == 'E',
		Partial: rest[0] == 'O' || rest[0] == 'E',
		Data:    rest[2 : len(rest)-1],
	}, true
}
