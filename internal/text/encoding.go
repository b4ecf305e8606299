package text

import (
	"bytes"
	"cmp"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"oyakata/internal/phrase"
)

// Encoding is a way of storing text as bytes.
type Encoding struct {
	Name  string // for messages
	Mark  string // the byte-order mark that a file opens with, if any
	codec encoding.Encoding
}

// UTF8 is the encoding of a file when nothing says otherwise.
var UTF8 = Encoding{Name: "UTF-8", codec: unicode.UTF8}

var markedEncodings = []Encoding{
	{"UTF-8", "\xef\xbb\xbf", unicode.UTF8},
	{"UTF-16", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"UTF-16", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// extraNames are usual names that htmlindex lacks or, as browsers do, takes for Windows-1252.
var extraNames = map[string]encoding.Encoding{
	"cp932": japanese.ShiftJIS, "shiftjis": japanese.ShiftJIS, "eucjp": japanese.EUCJP,
	"cp936": simplifiedchinese.GBK, "cp949": korean.EUCKR, "cp950": traditionalchinese.Big5,
	"iso-8859-1": charmap.ISO8859_1, "latin1": charmap.ISO8859_1, "latin-1": charmap.ISO8859_1,
}

// LookupEncoding returns the encoding of a name such as cp932, and UTF8 for "". It refuses UTF-16,
// which only a byte-order mark selects, and encodings with escape sequences, in which a character
// cannot be replaced alone.
func LookupEncoding(name string) (Encoding, error) {
	key := strings.ReplaceAll(strings.ToLower(cmp.Or(name, "utf-8")), "_", "-")
	codec := extraNames[key]
	if codec == nil {
		codec, _ = htmlindex.Get(key) // nil for an unknown name
	}
	standardName, _ := htmlindex.Name(codec) // empty for an unknown name
	switch {
	case codec == unicode.UTF8:
		return UTF8, nil
	case codec == nil, codec == encoding.Replacement:
		return Encoding{}, phrase.Errorf("unknown encoding %q: use a name such as cp932, shift_jis, euc-jp or windows-1252", Head(name, 60))
	case codec == japanese.ISO2022JP, strings.HasPrefix(standardName, "utf-16"):
		return Encoding{}, phrase.Errorf("the encoding cannot be %s: save such files as UTF-8, or as UTF-16 with a byte-order mark", name)
	}
	return Encoding{Name: name, codec: codec}, nil
}

// EncodingOf returns the encoding that raw's byte-order mark names. Without a mark it is UTF8 if raw
// is valid UTF-8, and otherwise the declared encoding. Nothing is guessed.
func EncodingOf(raw []byte, declared Encoding) Encoding {
	for _, e := range markedEncodings {
		if bytes.HasPrefix(raw, []byte(e.Mark)) {
			return e
		}
	}
	if declared.codec == nil || utf8.Valid(raw) {
		return UTF8
	}
	return declared
}

// DecodeError says why bytes are not text. The caller adds the remedy.
type DecodeError struct {
	Line   int // from 1; 0 when the cause is the whole file
	Cause  phrase.Phrase
	Binary bool // the bytes are no text in any encoding
}

func (e *DecodeError) Error() string { return e.Words().String() }

// Words names the line and the cause.
func (e *DecodeError) Words() phrase.Phrase {
	if e.Line == 0 {
		return e.Cause
	}
	return phrase.Sprintf("line %d: %s", e.Line, e.Cause)
}

// Decode returns the text of a user's file, which is in the encoding that EncodingOf gives. The mark
// is removed, and line ends stay as they are. The error is a *DecodeError.
func Decode(raw []byte, declared Encoding) (string, error) {
	e := EncodingOf(raw, declared)
	decoded, _ := e.codec.NewDecoder().String(string(raw[len(e.Mark):])) // bad bytes become U+FFFD
	switch zero := strings.IndexByte(decoded, 0); {
	case bytes.HasPrefix(raw, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(raw, []byte("\x00\x00\xfe\xff")):
		return "", &DecodeError{Cause: phrase.Sprintf("this is UTF-32")}
	case zero >= 0 && bytes.Contains(raw, []byte{0, 0, 0}):
		return "", &DecodeError{Cause: phrase.Sprintf("this is not plain text"), Binary: true}
	case zero >= 0:
		return "", &DecodeError{Line: lastLine(decoded[:zero]), Cause: phrase.Sprintf("this line has a zero byte, as binary data and UTF-16 without a byte-order mark do")}
	case strings.Contains(decoded, "\x1b$B"):
		return "", &DecodeError{Cause: phrase.Sprintf("this is ISO-2022-JP")}
	case !strings.Contains(decoded, "\ufffd"):
		return decoded, nil
	}
	// U+FFFD may be in the file itself, or stand for bad bytes. Only its source tells which.
	var checked strings.Builder
	replacement, _ := e.Encode('\ufffd')
	for character, source := range e.Characters(raw) {
		if strings.Contains(character, "\ufffd") && !bytes.Equal(source, replacement) {
			return "", &DecodeError{Line: lastLine(checked.String()), Cause: e.whyUnreadable(source)}
		}
		checked.WriteString(character)
	}
	return decoded, nil
}

// whyUnreadable names the fault of a line that has these bytes, for which the library has no character.
func (e Encoding) whyUnreadable(code []byte) phrase.Phrase {
	if e.codec == japanese.ShiftJIS && len(code) == 2 && code[0] >= 0xf0 && code[0] <= 0xf9 {
		return phrase.Sprintf("this line has a user-defined character (gaiji), which cannot be read as %s", e.Name)
	}
	return phrase.Sprintf("this line is not valid %s", e.Name)
}

// lastLine returns the number of the line on which s ends, whichever line ends it has.
func lastLine(s string) int { return 1 + max(strings.Count(s, "\n"), strings.Count(s, "\r")) }

// Characters yields each character that follows raw's mark, with the bytes that it came from. Bytes
// that are no character give U+FFFD.
func (e Encoding) Characters(raw []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		decoder, buffer := e.codec.NewDecoder(), make([]byte, 32)
		for rest := raw[len(e.Mark):]; len(rest) > 0; {
			// The decoder takes nothing until it is offered a whole character.
			written, size := 0, 0
			for offered := 1; size == 0; offered++ {
				written, size, _ = decoder.Transform(buffer, rest[:offered], offered == len(rest))
			}
			if !yield(string(buffer[:written]), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Encode returns the bytes of a character, or false if the encoding cannot hold it.
func (e Encoding) Encode(r rune) ([]byte, bool) {
	data, err := e.codec.NewEncoder().Bytes(utf8.AppendRune(nil, r))
	return data, err == nil
}
