package runlog

import (
	"errors"
	"os"
	"slices"

	"oyakata/internal/phrase"
)

const (
	// A log has three files, and for a moment four.
	maxFiles    = 4
	maxFileSize = 1 << 30
)

// Uncopied returns the next piece of a log to copy to another machine. A file of the log is named by
// the offset of its first byte, and copied says how many bytes of each have been copied. files are all
// that the log now has, and data is up to size bytes of file, the first with more to copy.
func Uncopied(dir string, copied map[int64]int64, size int) (files []int64, file int64, data []byte) {
	for _, s := range segments(dir) {
		files = append(files, s.start)
		left := s.end - s.start - copied[s.start]
		if left <= 0 || len(data) > 0 {
			continue
		}
		f, err := os.Open(segmentPath(dir, s.start))
		if err != nil {
			continue // it was cut since it was listed
		}
		data = make([]byte, min(left, int64(size)))
		n, _ := f.ReadAt(data, copied[s.start]) // the next call returns whatever this one misses
		_ = f.Close()
		file, data = s.start, data[:n]
	}
	return files, file, data
}

// Mirror writes what Uncopied returned on another machine, and removes the files that the log no
// longer has. The same piece may be written twice.
func Mirror(dir string, files []int64, file, offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if len(files) > maxFiles || !slices.Contains(files, file) || file < 0 || offset < 0 || offset > maxFileSize {
		return phrase.Errorf("the piece is not part of a log of at most 2 GiB")
	}
	for _, s := range segments(dir) {
		if !slices.Contains(files, s.start) {
			_ = os.Remove(segmentPath(dir, s.start))
		}
	}
	f, err := os.OpenFile(segmentPath(dir, file), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	return errors.Join(err, f.Close())
}
