package tools

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// document is a file as the model sees it, in UTF-8 with \n, together with
// the bytes that each part came from, so that only what changes is re-encoded.
type document struct {
	raw     []byte
	text    string
	charset charset
	newline string  // the commonest line ending
	offsets []int32 // in raw, of each byte of text and of its end; nil if they are the same
}

// decode reports false for a binary file.
func decode(raw []byte) (*document, bool) {
	set, start := detect(raw)
	d := &document{raw: raw, charset: set, newline: "\n"}
	if set.name == "UTF-8" && start == 0 && bytes.IndexByte(raw, '\r') < 0 {
		d.text = string(raw)
		return d, bytes.IndexByte(raw, 0) < 0
	}
	out := make([]byte, 0, len(raw))
	d.offsets = make([]int32, 0, len(raw)+1)
	lf, crlf := 0, 0
	for i := start; i < len(raw); {
		r, size := set.next(raw[i:])
		switch {
		case r == 0:
			return nil, false
		case r == '\n':
			lf++
		case r == '\r' && i+size < len(raw):
			if after, more := set.next(raw[i+size:]); after == '\n' {
				r, size = '\n', size+more
				crlf++
			}
		}
		out = utf8.AppendRune(out, r)
		for len(d.offsets) < len(out) {
			d.offsets = append(d.offsets, int32(i))
		}
		i += size
	}
	d.offsets = append(d.offsets, int32(len(raw)))
	d.text = string(out)
	if crlf > 0 && crlf >= lf {
		d.newline = "\r\n"
	} else if lf+crlf == 0 && strings.Contains(d.text, "\r") {
		d.newline, d.text = "\r", strings.ReplaceAll(d.text, "\r", "\n")
	}
	return d, true
}

func (d *document) offset(i int) int {
	if d.offsets == nil {
		return i
	}
	return int(d.offsets[i])
}

// source returns the bytes behind text[from:to].
func (d *document) source(from, to int) []byte { return d.raw[d.offset(from):d.offset(to)] }

// change replaces text[from:to].
type change struct {
	from, to int
	with     string
}

// apply returns the file's bytes after changes, which are in order and apart.
func (d *document) apply(changes ...change) ([]byte, error) {
	out := bytes.Clone(d.raw[:d.offset(0)])
	// CP932 spells some characters in several ways: follow the file.
	spelling := map[rune][]byte{}
	if d.charset.name == "CP932" {
		for i, r := range d.text {
			if r >= utf8.RuneSelf && spelling[r] == nil {
				spelling[r] = d.source(i, i+utf8.RuneLen(r))
			}
		}
	}
	done := 0
	for _, c := range changes {
		data, err := d.encode(c, spelling)
		if err != nil {
			return nil, err
		}
		out = append(append(out, d.source(done, c.from)...), data...)
		done = c.to
	}
	return append(out, d.source(done, len(d.text))...), nil
}

// narrow drops what the two ends of a change leave as it was.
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

// encode reuses the bytes of the lines that a change repeats, and of the two
// ends of each line that it rewrites.
func (d *document) encode(c change, spelling map[rune][]byte) ([]byte, error) {
	old, lines := strings.SplitAfter(d.text[c.from:c.to], "\n"), strings.SplitAfter(c.with, "\n")
	starts, unused := []int{c.from}, map[string][]int{}
	for i, line := range old {
		starts, unused[line] = append(starts, starts[i]+len(line)), append(unused[line], i)
	}
	oneForOne := len(old) == len(lines)
	var out []byte
	next := 0 // the old line that the next new one most likely comes from
	for i, line := range lines {
		if oneForOne {
			next = i
		}
		if same := unused[line]; len(same) > 0 && (!oneForOne || old[i] != line) {
			next, unused[line] = same[0], same[1:]
		}
		from, to := starts[next], starts[next+1]
		if old[next] == line {
			next = min(next+1, len(old)-1)
		} else if !oneForOne {
			to = from + len(strings.TrimSuffix(old[next], "\n")) // a new line gets the usual ending
		}
		inner := d.narrow(change{from, to, line})
		out = append(out, d.source(from, inner.from)...)
		for _, r := range strings.ReplaceAll(inner.with, "\n", d.newline) {
			data := spelling[r]
			if data == nil {
				data = d.charset.bytes(r)
			}
			if data == nil {
				return nil, fmt.Errorf("the file is in %s, which cannot hold %q (%U). Nothing was changed. Use another character",
					cmp.Or(d.charset.name, "an unknown encoding"), r, r)
			}
			out = append(out, data...)
		}
		out = append(out, d.source(inner.to, to)...)
	}
	return out, nil
}
