package extract

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding/htmlindex"

	"oyakata/internal/text"
)

var (
	headerCharset = text.Regexp(`(?i)charset\s*=\s*["']?([\w:.-]+)`)
	metaCharset   = text.Regexp(`(?i)<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)`)
)

// decode returns body as UTF-8. It believes a BOM, the header's parameters, a
// meta tag, valid UTF-8 and the detector in that order, but passes over a
// declaration that the bytes plainly contradict.
func decode(body []byte, params string) string {
	for bom, name := range map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"} {
		if rest, ok := bytes.CutPrefix(body, []byte(bom)); ok {
			return convert(rest, name).text
		}
	}
	evident := evidentCharset(body)
	var declared []string
	for _, m := range [][][]byte{headerCharset().FindSubmatch([]byte(params)), metaCharset().FindSubmatch(body[:min(len(body), 16<<10)])} {
		if m != nil {
			declared = append(declared, canonical(string(m[1])))
		}
	}
	for _, name := range declared {
		// The Chinese and Korean sets have kana too, so kana do not contradict them.
		agrees := evident == "" || evident == name || evident == "euc-jp" && slices.Contains([]string{"gbk", "gb18030", "euc-kr"}, name)
		if name == "" || !agrees || strings.HasPrefix(name, "utf-16") && !bytes.Contains(body, []byte{0}) {
			continue
		}
		if c := convert(body, name); c.sound() {
			return c.text
		}
	}
	if evident != "" {
		return convert(body, evident).text
	}
	asUTF8 := convert(body, "utf-8")
	if asUTF8.sound() {
		return asUTF8.text
	}
	// Markup and scripts would drown the few bytes that tell.
	sample := body[max(0, slices.IndexFunc(body, func(b byte) bool { return b >= utf8.RuneSelf })-64):]
	guesses, _ := chardet.NewHtmlDetector().DetectAll(sample[:min(len(sample), 64<<10)]) // an error means no guess
	for _, guess := range guesses {
		if name := canonical(guess.Charset); name != "" && !strings.HasPrefix(name, "utf-16") {
			if c := convert(body, name); c.sound() {
				return c.text
			}
		}
	}
	return asUTF8.text
}

// evidentCharset names the charset if chance cannot explain how well it fits.
func evidentCharset(body []byte) string {
	c := convert(body, "utf-8")
	if c.wide == 0 && (bytes.Contains(body, []byte("\x1b$B")) || bytes.Contains(body, []byte("\x1b$@"))) {
		return "iso-2022-jp"
	}
	if c.wide == 0 {
		return ""
	}
	if c.sound() && c.wide >= 4 {
		return "utf-8"
	}
	for _, name := range []string{"shift_jis", "euc-jp"} {
		if c := convert(body, name); c.sound() && c.kana >= 3 && c.kana*10 >= c.wide {
			return name
		}
	}
	return ""
}

// canonical returns the standard name for a label, or "".
func canonical(label string) string {
	switch label = strings.ToLower(label); label {
	case "cp932", "shiftjis":
		return "shift_jis"
	case "eucjp", "euc_jp":
		return "euc-jp"
	case "gb-18030":
		return "gb18030"
	}
	enc, err := htmlindex.Get(label)
	if err != nil {
		return ""
	}
	if name, err := htmlindex.Name(enc); err == nil && name != "replacement" {
		return name
	}
	return ""
}

// conversion is a body read in one charset, with counts of its characters.
type conversion struct {
	text            string
	wide, kana, bad int // beyond ASCII; full-width kana; undecodable
}

func (c conversion) sound() bool { return c.bad*20 <= c.wide }

// convert reads body in a canonical charset, and drops a last character that was cut.
func convert(body []byte, name string) conversion {
	enc, _ := htmlindex.Get(name)
	if i := bytes.LastIndexByte(body, '\x1b'); name == "iso-2022-jp" && i >= 0 && i >= len(body)-2 {
		body = body[:i]
	}
	out, _ := enc.NewDecoder().Bytes(body) // decoders replace what they cannot read
	c := conversion{text: strings.TrimSuffix(string(out), "\uFFFD")}
	for _, r := range c.text {
		if r >= utf8.RuneSelf {
			c.wide++
		}
		if r == utf8.RuneError {
			c.bad++
		} else if 'ぁ' <= r && r <= 'ヶ' {
			c.kana++
		}
	}
	return c
}
