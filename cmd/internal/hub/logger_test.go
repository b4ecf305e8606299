package hub

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestAStalledLogCountsEveryLineThatItDrops(t *testing.T) {
	r, w := io.Pipe() // a write waits for its reader
	q := startLogQueue(w, func() { _ = w.Close() })
	const lines = 5000
	line := []byte(strings.Repeat("x", 1000) + " kept\n")
	for range lines {
		if _, err := q.Write(line); err != nil {
			t.Fatal(err)
		}
	}
	q.close()
	log, err := io.ReadAll(r)
	dropped := 0
	for _, match := range regexp.MustCompile(`"dropped":(\d+)`).FindAllSubmatch(log, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		dropped += n
	}
	if kept := strings.Count(string(log), " kept\n"); err != nil || dropped == 0 || kept+dropped != lines {
		t.Errorf("of %d lines, %d were kept and %d counted as dropped: %v", lines, kept, dropped, err)
	}
}
