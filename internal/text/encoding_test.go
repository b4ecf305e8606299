package text_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"oyakata/internal/text"
)

func TestDecodeGoesByTheMarkThenUTF8ThenTheSetting(t *testing.T) {
	for _, c := range []struct{ setting, raw, want string }{
		{"", "é\r\n\ufffd", "é\r\n\ufffd"},
		{"cp932", "é", "é"},
		{"cp932", "\ufeffé", "é"},
		{"cp932", "\xff\xfe\x42\x30\xfd\xff", "あ\ufffd"},
		{"", "\xfe\xff\x30\x42", "あ"},
		{"CP932", "\x8a\x7a\xfb\xfc\xee\xe0", "額髙髙"},
		{"CP932", "\x8a\x7a\n\xf0\x40", "line 2: this line has a user-defined character (gaiji), which cannot be read as CP932"},
		{"CP932", "\xf9\xfc", "line 1: this line has a user-defined character (gaiji), which cannot be read as CP932"},
		{"Shift_JIS", "\x8a\x7a", "額"},
		{"euc_jp", "\xa4\xa2", "あ"},
		{"windows-1252", "op\xe7\xe3o n\xe3o \x80", "opção não €"},
		{"", "a\nop\xe7\xe3o n\xe3o", "line 2: this line is not valid UTF-8"},
		{"", "\ufffd\r\r\x8a\x7a", "line 3: this line is not valid UTF-8"},
		{"cp932", "\ufeff\x8a\x7a", "line 1: this line is not valid UTF-8"},
		{"cp932", "\x8a\x7a\r\ncaf\xe9\r\n", "line 2: this line is not valid cp932"},
		{"", "\xff\xfe\n\x00\x00\xd8", "line 2: this line is not valid UTF-16"},
		{"", "\xff\xfea\x00b", "line 1: this line is not valid UTF-16"},
		{"cp932", "a\x00\n\x00", "line 1: this line has a zero byte, as binary data and UTF-16 without a byte-order mark do"},
		{"", "\xff\xfe\x00\x00a\x00\x00\x00", "this is UTF-32"},
		{"", "\x1b$B3+\x1b(B", "this is ISO-2022-JP"},
		{"windows-1252", "PK\x03\x04\x14\x00\x00\x00\xe9", "this is not plain text"},
	} {
		declared, err := text.LookupEncoding(c.setting)
		if err != nil {
			t.Fatal(err)
		}
		got, err := text.Decode([]byte(c.raw), declared)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.raw, c.setting, got, c.want)
		}
	}
}

func TestUnusableEncodingsAreRefused(t *testing.T) {
	for _, name := range []string{"cp9322", "ansi", "utf-16", "UTF-16BE", "iso-2022-jp", "hz-gb-2312"} {
		if _, err := text.LookupEncoding(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCharactersAddUpToTheFileAndToItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		declared, err := text.LookupEncoding(rapid.SampledFrom([]string{"", "cp932", "euc-jp", "big5", "gb18030", "cp949", "latin1"}).Draw(t, "setting"))
		if err != nil {
			t.Fatal(err)
		}
		mark := rapid.SampledFrom([]string{"", "", "\ufeff", "\xff\xfe", "\xfe\xff"}).Draw(t, "mark")
		raw := slices.Concat([]byte(mark), rapid.SliceOfN(rapid.Byte(), 0, 8).Draw(t, "bytes"))
		encoding := text.EncodingOf(raw, declared)
		characters, sources := "", encoding.Mark
		for character, source := range encoding.Characters(raw) {
			characters += character
			sources += string(source)
		}
		if decoded, err := text.Decode(raw, declared); sources != string(raw) || err == nil && decoded != characters {
			t.Fatalf("%q gives %q from %q, and decodes as %q", raw, characters, sources, decoded)
		}
	})
}
