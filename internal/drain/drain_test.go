package drain

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestOutputPastItsDeadlineIsNotCutShort(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close() // held open throughout, as by a process outside the tree
	want := strings.Repeat("x", 4000)
	if _, err := w.WriteString(want); err != nil || r.SetReadDeadline(time.Now().Add(-time.Second)) != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(&Reader{File: r, Late: 1 << 20}); err != nil || string(got) != want {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}
