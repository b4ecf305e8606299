package product

import (
	"errors"
	"os"
	"testing"
	"time"
)

// FullPipe returns a pipe that takes no more, and that nobody reads.
func FullPipe(t testing.TB) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	_ = w.SetWriteDeadline(time.Now().Add(time.Second))
	if _, err := w.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("filling a pipe: %v", err)
	}
	return w
}
