package yamlfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/japanese"
)

const saveAsUTF8 = "save the file as UTF-8"

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns a text file's contents as UTF-8, with "\n" line ends and no byte-order mark. It
// reads UTF-8, UTF-16 in either byte order (each with or without a mark) and Shift_JIS (CP932).
// Anything else gives an *Error without a file name.
func Decode(raw []byte) (string, error) {
	text, problem := decode(raw)
	if problem != nil {
		return "", &Error{Problems: []Problem{*problem}}
	}
	return text, nil
}

func decode(raw []byte) (string, *Problem) {
	text := string(raw)
	switch {
	case strings.HasPrefix(text, "\xff\xfe\x00\x00"), strings.HasPrefix(text, "\x00\x00\xfe\xff"):
		return "", &Problem{0, "this is UTF-32: " + saveAsUTF8}
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"), strings.Contains(text, "\x00"):
		var ok bool
		if text, ok = fromUTF16(raw); !ok {
			return "", &Problem{0, "this is not plain text, or it mixes encodings: " + saveAsUTF8}
		}
	case strings.Contains(text, "\x1b$B"):
		return "", &Problem{0, "this is ISO-2022-JP: " + saveAsUTF8}
	case !utf8.Valid(raw):
		var ok bool
		if text, ok = fromShiftJIS(raw); !ok {
			return "", &Problem{firstInvalidLine(raw), "this line is not UTF-8, UTF-16 or Shift_JIS: " + saveAsUTF8}
		}
	}
	// Joining files leaves marks at the start of later lines, and DOS tools end a file with Ctrl+Z.
	text = strings.ReplaceAll(newlines.Replace(text), "\n\ufeff", "\n")
	return strings.TrimSuffix(strings.TrimLeft(text, "\ufeff"), "\x1a"), nil
}

func fromUTF16(raw []byte) (string, bool) {
	if len(raw)%2 != 0 {
		return "", false
	}
	order, ok := byteOrder(raw)
	if !ok {
		return "", false
	}
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	text := string(utf16.Decode(units))
	return text, !strings.ContainsAny(text, "\x00\ufffd")
}

// byteOrder reads the mark or, without one, picks the order that gives more ASCII: keys,
// indentation and line ends are ASCII in any language.
func byteOrder(raw []byte) (binary.ByteOrder, bool) {
	switch string(raw[:2]) {
	case "\xff\xfe":
		return binary.LittleEndian, true
	case "\xfe\xff":
		return binary.BigEndian, true
	}
	var little, big int
	for i := 0; i < len(raw); i += 2 {
		if raw[i+1] == 0 && raw[i] < utf8.RuneSelf {
			little++
		}
		if raw[i] == 0 && raw[i+1] < utf8.RuneSelf {
			big++
		}
	}
	// One or two zero bytes are damage to an 8-bit file, not evidence of UTF-16.
	enough := max(little, big) > 2
	if big > little {
		return binary.BigEndian, enough
	}
	return binary.LittleEndian, enough
}

// fromShiftJIS also judges whether the result is Japanese, since many bytes in other encodings
// happen to be valid Shift_JIS: Latin-1 gives lone kanji, and EUC-JP gives half-width katakana.
func fromShiftJIS(raw []byte) (string, bool) {
	if mostlyUTF8(raw) {
		return "", false
	}
	out, err := japanese.ShiftJIS.NewDecoder().Bytes(raw)
	if err != nil || bytes.ContainsRune(out, utf8.RuneError) {
		return "", false
	}
	var likely, unlikely int
	var previous rune
	for _, r := range string(out) {
		switch {
		case r >= '\uff61' && r <= '\uff9f':
			unlikely++
		case r >= '\u3000' && r <= '\u30ff', r >= '\uff01' && r <= '\uff5e',
			unicode.Is(unicode.Han, r) && unicode.Is(unicode.Han, previous):
			likely++
		}
		previous = r
	}
	return string(out), likely > unlikely
}

// mostlyUTF8 tells a damaged UTF-8 file from one in another encoding.
func mostlyUTF8(raw []byte) bool {
	balance := 0
	for _, r := range string(raw) {
		switch {
		case r == utf8.RuneError:
			balance--
		case r >= 0x800: // Shift_JIS often forms two-byte sequences by chance, but seldom longer ones
			balance += 2
		}
	}
	return balance > 0 || bytes.HasPrefix(raw, []byte("\ufeff"))
}

func firstInvalidLine(raw []byte) int {
	for i, line := range strings.Split(newlines.Replace(string(raw)), "\n") {
		if !utf8.ValidString(line) {
			return i + 1
		}
	}
	return 0
}
