package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"oyakata/internal/text"
)

// document is a text file as the model sees it, in UTF-8 with \n, and the bytes that it came from.
type document struct {
	raw      []byte
	text     string
	encoding text.Encoding
	newline  string // the file's commonest line end
}

// newDocument decodes a file. The error is a *text.DecodeError.
func newDocument(raw []byte, declared text.Encoding) (*document, error) {
	content, err := text.Decode(raw, declared)
	if err != nil {
		return nil, err
	}
	d := &document{raw: raw, text: unixLines(content), encoding: text.EncodingOf(raw, declared), newline: "\n"}
	switch lines, crlf := strings.Count(content, "\n"), strings.Count(content, "\r\n"); {
	case crlf > 0 && 2*crlf >= lines:
		d.newline = "\r\n"
	case lines == 0 && strings.Contains(content, "\r"):
		d.newline = "\r"
		d.text = strings.ReplaceAll(content, "\r", "\n")
	}
	return d, nil
}

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// change replaces text[from:to].
type change struct {
	from, to int
	with     string
}

// apply returns the file's bytes after changes, which must be in order and must not overlap. Only the
// characters that change are encoded: the mark and every other byte are copied.
func (d *document) apply(changes ...change) ([]byte, error) {
	e := newEditor(d)
	done := 0
	for _, c := range changes {
		e.keep(done, c.from)
		if err := e.replace(c); err != nil {
			return nil, err
		}
		done = c.to
	}
	e.keep(done, len(d.text))
	return e.out, nil
}

// editor builds the new bytes of a document.
type editor struct {
	*document
	out     []byte
	offsets []int32 // in raw, of each byte of text and of its end
	// codes holds the bytes that the file has for each character, since CP932 has two codes for some.
	codes map[string][]byte
}

func newEditor(d *document) *editor {
	e := &editor{document: d, out: []byte(d.encoding.Mark), offsets: make([]int32, 0, len(d.text)+1), codes: map[string][]byte{}}
	offset, previous := len(d.encoding.Mark), ""
	for character, code := range d.encoding.Characters(d.raw) {
		if previous != "\r" || character != "\n" { // in text, \r\n is one byte
			for range len(character) {
				e.offsets = append(e.offsets, int32(offset))
			}
		}
		if e.codes[character] == nil {
			e.codes[character] = code
		}
		offset += len(code)
		previous = character
	}
	e.offsets = append(e.offsets, int32(offset))
	return e
}

// keep copies the bytes behind text[from:to].
func (e *editor) keep(from, to int) { e.out = append(e.out, e.raw[e.offsets[from]:e.offsets[to]]...) }

// write encodes new text, with the file's line ends.
func (e *editor) write(s string) error {
	for _, r := range strings.ReplaceAll(s, "\n", e.newline) {
		code, ok := e.codes[string(r)]
		if !ok {
			code, ok = e.encoding.Encode(r)
		}
		if !ok {
			return fmt.Errorf("the file is in %s, which cannot hold %q (%U). Nothing was changed. Use another character", e.encoding.Name, r, r)
		}
		e.out = append(e.out, code...)
	}
	return nil
}

// replace makes one change. It keeps the bytes of the lines that the change repeats, and of the
// unchanged start and end of each line that it rewrites.
func (e *editor) replace(c change) error {
	oldLines, newLines := strings.SplitAfter(e.text[c.from:c.to], "\n"), strings.SplitAfter(c.with, "\n")
	starts := []int{c.from}      // of each old line in text, and of the end
	unused := map[string][]int{} // the indexes of the old lines, by their text
	for i, line := range oldLines {
		starts = append(starts, starts[i]+len(line))
		unused[line] = append(unused[line], i)
	}
	oneForOne := len(oldLines) == len(newLines)
	origin := 0 // the old line that the next new one most likely comes from
	for i, line := range newLines {
		if oneForOne {
			origin = i
		}
		if same := unused[line]; len(same) > 0 && (!oneForOne || oldLines[i] != line) {
			origin = same[0]
			unused[line] = same[1:]
		}
		from, to := starts[origin], starts[origin+1]
		if oldLines[origin] == line {
			origin = min(origin+1, len(oldLines)-1)
		} else if !oneForOne {
			to = from + len(strings.TrimSuffix(oldLines[origin], "\n")) // a new line gets the usual line end
		}
		inner := e.narrow(change{from, to, line})
		e.keep(from, inner.from)
		if err := e.write(inner.with); err != nil {
			return err
		}
		e.keep(inner.to, to)
	}
	return nil
}

// narrow returns c without the characters at its start and end that it leaves as they were.
func (d *document) narrow(c change) change {
	for c.from < c.to {
		_, n := utf8.DecodeRuneInString(d.text[c.from:])
		if !strings.HasPrefix(c.with, d.text[c.from:c.from+n]) {
			break
		}
		c.from, c.with = c.from+n, c.with[n:]
	}
	for c.from < c.to {
		_, n := utf8.DecodeLastRuneInString(d.text[:c.to])
		if !strings.HasSuffix(c.with, d.text[c.to-n:c.to]) {
			break
		}
		c.to, c.with = c.to-n, c.with[:len(c.with)-n]
	}
	return c
}
