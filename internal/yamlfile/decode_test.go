package yamlfile_test

import (
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"oyakata/internal/yamlfile"
)

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	raw, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestDecodeReadsWhatEditorsSave(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, e := range encodings {
		for _, goal := range []string{"plain", "開発", "Webサイトから一覧表①を取得する　ｱﾌﾟﾘ"} {
			for _, end := range []string{"\n", "\r\n", "\r"} {
				got, err := yamlfile.Decode([]byte(encode(t, e, "a: 1"+end+"goal: "+goal+end)))
				if want := "a: 1\ngoal: " + goal + "\n"; got != want || err != nil {
					t.Errorf("%s, %q: got %q, %v; want %q", name, end, got, err, want)
				}
			}
		}
	}
}

func TestDecodeRefusesOtherEncodings(t *testing.T) {
	const unknown = "line 2: this line is not valid UTF-8: save the file as UTF-8"
	const damaged = "line 1: this line is not valid UTF-16: save the file as UTF-8"
	const zero = "line 1: this line has a zero byte, as binary data and UTF-16 without a byte-order mark do: save the file as UTF-8"
	for name, tt := range map[string]struct{ raw, want string }{
		"Windows-1252":    {encode(t, charmap.Windows1252, "a: 1\nb: don’t parse résumés\n"), unknown},
		"Shift_JIS":       {encode(t, japanese.ShiftJIS, "a: 1\r\nb: データを取得\r\n"), unknown},
		"UTF-16, no mark": {encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "a: 1\n"), zero},
		"EUC-JP":          {encode(t, japanese.EUCJP, "a: 1\nb: データを取得\n"), unknown},
		"damaged UTF-8":   {"a: あいうえお\nb: \xe3\x81\n", unknown},
		"ISO-2022-JP":     {encode(t, japanese.ISO2022JP, "b: 開発\n"), "this is ISO-2022-JP: save the file as UTF-8"},
		"UTF-32":          {encode(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "a: 1"), "this is UTF-32: save the file as UTF-8"},
		"cut UTF-16":      {"\xff\xfea\x00b", damaged},
		"lone surrogate":  {"\xff\xfea\x00\x00\xd8", damaged},
		"one zero byte":   {"a: 1\x00\n", zero},
		"a word document": {"PK\x03\x04\x14\x00\x00\x00\x00\x00\x08\x00", "this is not plain text: save the file as UTF-8"},
	} {
		if got, err := yamlfile.Decode([]byte(tt.raw)); err == nil || err.Error() != tt.want {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, tt.want)
		}
	}
}
