package home

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Tail reads a folder of daily logs as they grow.
type Tail struct {
	dir, since string
	keep       func(Line) bool
	offsets    map[string]int64
}

// NewTail returns a Tail for the lines that keep accepts. It starts at the day of since, or the day before,
// which a writer in another time zone may have been in.
func NewTail(dir string, since time.Time, keep func(Line) bool) *Tail {
	return &Tail{dir: dir, since: since.AddDate(0, 0, -1).Format(logDay), keep: keep, offsets: map[string]int64{}}
}

// Read returns the whole lines that it has not returned before, oldest file first.
func (t *Tail) Read() (lines []Line, err error) {
	days, err := namesIn(t.dir, logPrefix, logSuffix)
	for _, day := range days {
		if day >= t.since && err == nil {
			err = t.readDay(day, func(line Line) { lines = append(lines, line) })
		}
	}
	return lines, err
}

// Recent is Read for only the last n lines. It goes back no more days than it needs to, and later reads go
// on from the end.
func (t *Tail) Recent(n int) ([]Line, error) {
	days, err := namesIn(t.dir, logPrefix, logSuffix)
	var recent []Line
	for i := len(days) - 1; i >= 0 && err == nil && (len(recent) < n || days[i] >= t.since); i-- {
		var lines []Line
		err = t.readDay(days[i], func(line Line) {
			lines = append(lines, line)
			lines = lines[max(0, len(lines)-n):]
		})
		recent = append(lines, recent...)
	}
	return recent[max(0, len(recent)-n):], err
}

func (t *Tail) readDay(day string, each func(Line)) error {
	f, err := os.Open(filepath.Join(t.dir, logPrefix+day+logSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() < t.offsets[day] { // someone emptied it
		t.offsets[day] = 0
	}
	unread := info.Size() - t.offsets[day]
	if unread == 0 {
		return nil
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(f, t.offsets[day], unread), 4*maxLogLine)
	for {
		raw, err := reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil // a line without its end is still being written
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		t.offsets[day] += int64(len(raw))
		if line := parseLine(strings.TrimRight(string(raw), "\r\n")); t.keep(line) {
			each(line)
		}
	}
}
