package webtext

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
)

func TestAPageIsReadInTheEncodingThatItDeclares(t *testing.T) {
	const japanese = "日本の西では六月から長い雨が続きます。"
	longHead := "<!--" + strings.Repeat(" ", 1100) + "-->"
	for name, c := range map[string]struct{ encoding, contentType, mark, text string }{
		"header":                 {"shift_jis", "text/html; charset=Shift_JIS", "", longHead + japanese},
		"header over meta":       {"windows-1252", "text/html; charset=iso-8859-1", "", "<meta charset=koi8-r>opção não"},
		"meta":                   {"euc-jp", "text/html", "", "<meta charset=euc-jp>" + japanese},
		"meta for Windows-1252":  {"windows-1252", "text/html", "", "<meta charset=windows-1252>opção não"},
		"http-equiv":             {"iso-2022-jp", "", "", `<meta http-equiv=Content-Type content="text/html; charset=ISO-2022-JP">` + japanese},
		"mark over header":       {"utf-16le", "text/html; charset=shift_jis", "\xff\xfe", japanese},
		"UTF-8 mark":             {"utf-8", "text/plain", "\xef\xbb\xbf", japanese},
		"nothing":                {"utf-8", "text/plain", "", japanese},
		"nothing, after ASCII":   {"utf-8", "text/html", "", longHead + japanese},
		"unknown label":          {"utf-8", "text/html; charset=nonsense", "", longHead + japanese},
		"nothing, and empty too": {"utf-8", "", "", ""},
	} {
		enc, err := htmlindex.Get(c.encoding)
		if err != nil {
			t.Fatal(err)
		}
		body, err := enc.NewEncoder().String(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Decode([]byte(c.mark+body), c.contentType); got != c.text || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestInvalidBytesAreReplaced(t *testing.T) {
	head := strings.Repeat("雨", 400)
	for _, mark := range []string{"", "\xef\xbb\xbf"} {
		if got, err := Decode([]byte(mark+head+"\xff"), "text/plain"); got != head+"\uFFFD" || err != nil {
			t.Errorf("mark %q: got %q, %v", mark, got, err)
		}
	}
}
