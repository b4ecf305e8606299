package runlog

import (
	"errors"
	"os"
	"slices"
)

const (
	// A log has three files, and for a moment four.
	mostFiles   = 4
	largestFile = 1 << 30
)

// Uncopied returns the log's files, by their offsets, and up to size bytes of the first that has more
// than copied says.
func Uncopied(dir string, copied map[int64]int64, size int) (files []int64, file int64, data []byte) {
	for _, s := range segments(dir) {
		files = append(files, s.start)
		if left := s.end - s.start - copied[s.start]; left > 0 && len(data) == 0 {
			if f, err := os.Open(segmentPath(dir, s.start)); err == nil {
				data = make([]byte, min(left, int64(size)))
				n, _ := f.ReadAt(data, copied[s.start])
				file, data, _ = s.start, data[:n], f.Close()
			}
		}
	}
	return files, file, data
}

// Mirror writes what Uncopied returned on another machine, and removes the files that the log no
// longer has. The same piece may be written twice.
func Mirror(dir string, files []int64, file, offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if len(files) > mostFiles || !slices.Contains(files, file) || file < 0 || offset < 0 || offset > largestFile {
		return errors.New("the piece is not part of a log of at most 2 GiB")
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
