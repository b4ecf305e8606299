package terminal

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var samples = []token{
	{menuKey, "\x03"}, {menuKey, "\x1b[99;5u"}, {menuKey, "\x1b[27;5;99~"}, {menuKey, "\x1b[99;5:1u"}, {menuKey, "\x1b[99;133u"},
	{menuKey, "\x1b[1089::99;5u"}, {menuKey, "\x1b[27;5;67~"},
	{released, "\x1b[99;5:3u"}, {released, "\x1b[1;1:3A"},
	{typed, "c"}, {typed, "あ"}, {typed, "\x1b[99;6u"}, {typed, "\x1b[106::99;5u"}, {typed, "\x1b[A"}, {typed, "\x1bOA"}, {typed, "\x1b\r"}, {typed, "\x1b[13;2u"},
	{enter, "\r"}, {enter, "\x1b[13u"}, {dismiss, "\x1b[27u"},
	{unrelated, "\x1b[I"}, {unrelated, "\x1b[<0;3;4M"}, {unrelated, "\x1b[M \x03!"}, {unrelated, "\x1b[?1u"}, {unrelated, "\x1b[12;1R"}, {unrelated, "\x1b[?62;4c"},
	{unrelated, "\x1b]11;rgb:0/0/0\x1b\\"}, {unrelated, "\x1b]10;x\a"}, {unrelated, "\x1bP>|tmux\x1b\\"},
	{pasted, "a\x03\r\x1b[99;5u日本\x1b[201"},
}

func TestKeysReadTheSameHoweverReadsSplitThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var input, want, got string
		for _, sample := range rapid.SliceOf(rapid.SampledFrom(samples)).Draw(t, "tokens") {
			kinds := strings.Repeat(string(rune('0'+sample.kind)), len(sample.data))
			if sample.kind == pasted {
				mark := strings.Repeat(string(rune('0'+bracket)), len(pasteStart))
				sample.data, kinds = pasteStart+sample.data+pasteEnd, mark+kinds+mark
			}
			input, want = input+sample.data, want+kinds
		}
		k, passed := keyReader{menu: 'c'}, ""
		for rest := input; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "read")
			for _, token := range k.read([]byte(rest[:n])) {
				passed, got = passed+token.data, got+strings.Repeat(string(rune('0'+token.kind)), len(token.data))
			}
			rest = rest[n:]
		}
		if passed != input || got != want {
			t.Fatalf("%q\npassed as %q\nkinds %s\nwant  %s", input, passed, got, want)
		}
	})
}

func TestAnyInputIsPassedOnWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := rapid.SliceOf(rapid.SampledFrom([]byte("\x1b\x1b[[]OPM019;:?u~\\\a\x03\x07\xe3\x81c"))).Draw(t, "input")
		k, passed := keyReader{menu: 'g'}, ""
		for _, token := range append(k.read(input), k.flush()...) {
			passed += token.data
		}
		if passed != string(input) {
			t.Fatalf("%q became %q", input, passed)
		}
	})
}
