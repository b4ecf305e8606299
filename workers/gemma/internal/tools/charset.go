package tools

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/japanese"
)

// charset converts one character at a time.
type charset struct {
	name  string                   // empty if unknown
	next  func([]byte) (rune, int) // utf8.RuneError for bytes that are no character
	bytes func(rune) []byte        // nil for a character that it lacks
}

// detect returns the encoding of raw and the length of its byte order mark.
func detect(raw []byte) (charset, int) {
	set := charset{"UTF-8", utf8.DecodeRune, func(r rune) []byte { return utf8.AppendRune(nil, r) }}
	switch {
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return set, 3
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return utf16In(binary.LittleEndian), 2
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return utf16In(binary.BigEndian), 2
	case utf8.Valid(raw):
		return set, 0
	case isCP932(raw):
		return charset{"CP932", nextCP932, bytesCP932}, 0
	}
	// Only ASCII is sure to mean the same in an encoding that is not known.
	return charset{"", utf8.DecodeRune, func(r rune) []byte {
		if r >= utf8.RuneSelf {
			return nil
		}
		return []byte{byte(r)}
	}}, 0
}

func utf16In(order binary.ByteOrder) charset {
	next := func(b []byte) (rune, int) {
		if len(b) < 2 {
			return utf8.RuneError, len(b)
		}
		r := rune(order.Uint16(b))
		if !utf16.IsSurrogate(r) {
			return r, 2
		}
		if len(b) >= 4 {
			if r = utf16.DecodeRune(r, rune(order.Uint16(b[2:]))); r != utf8.RuneError {
				return r, 4
			}
		}
		return utf8.RuneError, 2
	}
	return charset{"UTF-16", next, func(r rune) []byte {
		units := utf16.AppendRune(nil, r)
		out := make([]byte, 2*len(units))
		for i, unit := range units {
			order.PutUint16(out[2*i:], unit)
		}
		return out
	}}
}

func isCP932(raw []byte) bool {
	for len(raw) > 0 {
		r, size := nextCP932(raw)
		if r == utf8.RuneError || r == 0 {
			return false
		}
		raw = raw[size:]
	}
	return true
}

func nextCP932(b []byte) (rune, int) {
	lead := b[0]
	switch {
	case lead < utf8.RuneSelf:
		return rune(lead), 1
	case lead >= 0xa1 && lead <= 0xdf:
		return '｡' + rune(lead-0xa1), 1
	case len(b) < 2 || lead == 0x80 || b[1] < 0x40 || b[1] == 0x7f || b[1] > 0xfc:
		return utf8.RuneError, 1
	case lead >= 0xf0 && lead <= 0xf9:
		// User-defined characters, which Windows maps to the private use area.
		cell := rune(b[1] - 0x40)
		if b[1] > 0x7f {
			cell--
		}
		return 0xe000 + rune(lead-0xf0)*188 + cell, 2
	}
	var out [8]byte
	n, _, _ := japanese.ShiftJIS.NewDecoder().Transform(out[:], b[:2], true) // a failure decodes as RuneError
	r, _ := utf8.DecodeRune(out[:n])
	return r, 2
}

func bytesCP932(r rune) []byte {
	if r < utf8.RuneSelf {
		return []byte{byte(r)}
	}
	out, err := japanese.ShiftJIS.NewEncoder().Bytes(utf8.AppendRune(nil, r))
	if err != nil {
		return nil
	}
	if out[0] == 0xed || out[0] == 0xee {
		// Windows writes IBM's copy of these characters, not NEC's.
		for code := 0xfa40; code <= 0xfc4b; code++ {
			ibm := []byte{byte(code >> 8), byte(code)}
			if same, _ := nextCP932(ibm); same == r {
				return ibm
			}
		}
	}
	return out
}
