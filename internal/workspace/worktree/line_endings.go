package worktree

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

var lf, crlf = []byte("\n"), []byte("\r\n")

// convertsEndings reports whether git stores both versions of a file with LF,
// whatever is on the disk. If so, a difference in line endings is git's doing and
// not the worker's.
func (r *repo) convertsEndings(ctx context.Context, was change, old []byte, nextID string, next []byte) (bool, error) {
	if !bytes.Contains(old, crlf) && !bytes.Contains(next, crlf) || !storedAsLF(next, nextID) {
		return false, nil
	}
	if storedAsLF(old, was.oldID) {
		return true, nil
	}
	// The file may have been committed with CRLF before git was told to convert it.
	id, err := r.withStdin(string(old)).Output(ctx, "hash-object", "--stdin", "--path="+was.path)
	return err == nil && storedAsLF(old, id), err
}

// storedAsLF reports whether the blob id is data with LF for each CRLF.
func storedAsLF(data []byte, id string) bool {
	data = bytes.ReplaceAll(data, crlf, lf)
	h := sha1.New()
	if len(id) == 2*sha256.Size {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil)) == id
}

// keepEndings gives each line of next the ending that it has in old, and new
// lines the one that old has most.
func keepEndings(old, next []byte) []byte {
	lines := bytes.Count(old, lf)
	if lines == 0 {
		return next
	}
	usual := lf
	if 2*bytes.Count(old, crlf) > lines {
		usual = crlf
	}
	endings := map[string][][]byte{}
	for line := range bytes.Lines(old) {
		if body, ending := cutEnding(line); ending != nil {
			endings[string(body)] = append(endings[string(body)], ending)
		}
	}
	out := make([]byte, 0, len(next))
	for line := range bytes.Lines(next) {
		body, ending := cutEnding(line)
		if ending != nil {
			ending = usual
			if known := endings[string(body)]; len(known) > 0 {
				ending, endings[string(body)] = known[0], known[1:]
			}
		}
		out = append(append(out, body...), ending...)
	}
	return out
}

func cutEnding(line []byte) (body, ending []byte) {
	for _, ending := range [][]byte{crlf, lf} {
		if body, ok := bytes.CutSuffix(line, ending); ok {
			return body, ending
		}
	}
	return line, nil
}
