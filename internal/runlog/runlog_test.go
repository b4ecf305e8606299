package runlog

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a default: -rapid.seed=0 tries new cases
	m.Run()
}

func readAll(t rapid.TB, dir string, offset int64) (records []Record) {
	t.Helper()
	err := Read(dir, offset, func(r Record) bool {
		r.Data = bytes.Clone(r.Data)
		records = append(records, r)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// stream puts one stream's records back together.
func stream(records []Record, stderr bool) string {
	var all []byte
	for _, r := range records {
		if !r.Cut && r.Stderr == stderr {
			all = append(all, r.Data...)
			if !r.Partial {
				all = append(all, '\n')
			}
		}
	}
	return string(all)
}

func onDisk(dir string) (total int64) {
	for _, s := range segments(dir) {
		total += s.end - s.start
	}
	return total
}

func isCut(r Record) bool { return r.Cut }

// piece is bytes of any kind, with what could be taken for framing, repeated past a record's size.
var piece = rapid.Custom(func(t *rapid.T) []byte {
	unit := rapid.OneOf(
		rapid.SliceOfN(rapid.Byte(), 0, 8),
		rapid.SampledFrom([][]byte{[]byte("\n"), []byte("親方"), []byte("1 o x\n"), []byte("x"), {0}, {0x80}, {0xe8, 0xa6}}),
	).Draw(t, "unit")
	return bytes.Repeat(unit, rapid.SampledFrom([]int{1, 1, 2, 40, 700, maxChunk, maxChunk + 1}).Draw(t, "times"))
})

// written makes a log of any writes, and returns what went to stdout and to stderr.
func written(t *rapid.T, parent string, size int64) (dir string, sent map[bool]string) {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		t.Fatal(err)
	}
	w, sent := NewWriter(dir, size), map[bool]string{}
	for _, data := range rapid.SliceOfN(piece, 0, 12).Draw(t, "writes") {
		stderr := rapid.Bool().Draw(t, "stderr")
		w.Write(stderr, data)
		sent[stderr] += string(data)
		if onDisk(dir) > max(size, minSize) {
			t.Fatalf("%d bytes are on disk", onDisk(dir))
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return dir, sent
}

func TestAnyWritesReadBack(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, sent := written(t, parent, 1<<30)
		records := readAll(t, dir, 0)
		if stream(records, false) != sent[false] || stream(records, true) != sent[true] {
			t.Fatalf("read back %q and %q", stream(records, false), stream(records, true))
		}
		if slices.ContainsFunc(records, func(r Record) bool { return r.Cut || len(r.Data) > maxChunk }) {
			t.Fatal("a record is a cut, or too long")
		}
	})
}

func TestTheBoundKeepsTheHeadAndTheTail(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(0, 20000).Draw(t, "size")
		dir, sent := written(t, parent, size)
		records := readAll(t, dir, 0)
		at := int64(0)
		for _, r := range records {
			if r.Start != at {
				t.Fatalf("a record begins at %d, after one that ends at %d", r.Start, at)
			}
			at = r.End
		}
		cut := slices.IndexFunc(records, isCut)
		if cut == 0 || cut >= 0 && (cut == len(records)-1 || slices.ContainsFunc(records[cut+1:], isCut)) || onDisk(dir) > max(size, minSize) {
			t.Fatalf("want a head, at most one cut and a tail within the bound; the first cut is record %d of %d", cut, len(records))
		}
		for stderr, all := range sent {
			if cut < 0 && stream(records, stderr) != all {
				t.Fatal("something is missing, with no cut")
			}
			if cut > 0 && (!strings.HasPrefix(all, stream(records[:cut], stderr)) || !strings.HasSuffix(all, stream(records[cut:], stderr))) {
				t.Fatal("the head or the tail is not what was written")
			}
		}
	})
}

func TestAnyOffsetIsSafe(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := written(t, parent, rapid.Int64Range(minSize, 20000).Draw(t, "size"))
		all := readAll(t, dir, 0)
		offsets := rapid.OneOf(rapid.Int64(), rapid.Int64Range(-1, Back(dir, 0)+1), rapid.Map(rapid.Int64Range(0, 30000), func(n int64) int64 { return Back(dir, n) }))
		for _, offset := range rapid.SliceOfN(offsets, 10, 10).Draw(t, "offsets") {
			var want []Record
			for _, r := range all {
				if r.Cut && r.End > offset {
					r.Start = max(r.Start, offset)
				}
				if r.Start >= offset {
					want = append(want, r)
				}
			}
			if got := readAll(t, dir, offset); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("from %d: got %d records, want %d", offset, len(got), len(want))
			}
		}
	})
}

func TestNoRecordSplitsACharacter(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(parent, "")
		text := strings.Repeat(rapid.StringN(1, 5, -1).Draw(t, "unit")+"親𠮷", 300)
		w := NewWriter(dir, 1<<30)
		for block := range slices.Chunk([]byte(text), rapid.IntRange(1, 5000).Draw(t, "block")) {
			w.Write(false, block)
		}
		records := readAll(t, dir, 0)
		if w.Close() != nil || stream(records, false) != text || slices.ContainsFunc(records, func(r Record) bool { return !utf8.Valid(r.Data) }) {
			t.Fatal("the text was changed, or split within a character")
		}
	})
}

func TestReadingWhileItIsWritten(t *testing.T) {
	const lines = 20000
	dir := t.TempDir()
	closed := make(chan error, 1)
	go func() {
		w := NewWriter(dir, 8<<10)
		for i := 1; i <= lines; i++ {
			w.Write(false, fmt.Appendln(nil, i))
		}
		closed <- w.Close()
	}()
	offset, last, afterCut := int64(0), 0, false
	for over := false; !over; {
		over = len(closed) > 0
		for _, r := range readAll(t, dir, offset) {
			n, _ := strconv.Atoi(string(r.Data))
			if r.Start != offset || !r.Cut && (n <= last || n != last+1 && !afterCut) {
				t.Fatalf("after line %d, which ends at %d, came %+v", last, offset, r)
			}
			offset, last, afterCut = r.End, max(last, n), r.Cut
		}
	}
	if err := <-closed; err != nil || last != lines {
		t.Errorf("read to line %d: %v", last, err)
	}
}

func TestWritingResumesAfterAFailure(t *testing.T) {
	dir := t.TempDir() + "/run"
	hide := func(from, to string) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	w := NewWriter(dir, 1<<20)
	w.Write(false, []byte("head\n"))
	_ = w.file.Close()
	hide(dir, dir+".away")
	for range 5 {
		w.Write(false, []byte("lost\n"))
	}
	hide(dir+".away", dir)
	w.Write(false, []byte("tail\n"))
	if w.Close() == nil {
		t.Error("the loss was not reported")
	}
	if records := readAll(t, dir, 0); stream(records, false) != "head\ntail\n" || !records[1].Cut {
		t.Errorf("got %+v", records)
	}
}

func TestContinuingALogThatACrashDamaged(t *testing.T) {
	for name, files := range map[string]map[int64]string{
		"half a record": {0: "1 o kept\n2 o ha"},
		"zeros":         {0: "1 o kept\n" + strings.Repeat("\x00", 40<<10) + "\n\n"},
		"an empty file": {0: "1 o kept\n", 9: ""},
	} {
		dir := t.TempDir()
		for start, content := range files {
			if err := os.WriteFile(segmentPath(dir, start), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w, more := NewWriter(dir, 4096), strings.Repeat("more\n", 80) // which takes two files
		w.Write(false, []byte(more))
		if err := w.Close(); err != nil || stream(readAll(t, dir, 0), false) != "kept\n"+more {
			t.Errorf("%s: %v, %q", name, err, stream(readAll(t, dir, 0), false))
		}
	}
}
