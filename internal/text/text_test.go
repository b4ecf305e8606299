package text

import (
	"testing"
	"time"
)

func TestText(t *testing.T) {
	for i, c := range [][2]string{
		{Plain("a\x1b[31mb\x1b]52;c;eA==\x07c\u009b\u202ed\x00\r\ne\rf\tg\xff"), "abcd\ne\nf\tg\uFFFD"},
		{Plain("a\x1b]0;never ended\nstill shown"), "a\nstill shown"},
		{Line(" 日本語\n の  文です ", 6), "日本語 の…"},
		{Head("日本語", 7), "日本"},
		{Tail("日本語", 7), "本語"},
		{Clip("0123456789", 4), "01\n[… 6 bytes cut …]\n89"},
		{LastLines("a\nb\nc\n", 2), "b\nc\n"},
		{LastLines("a\nb", 5), "a\nb"},
		{LastLines("", 1), ""},
		{Choose("x", []string{"gemini", "shell"}).String(), `"x": choose from: gemini, shell`},
		{Suggest("GEMNII", []string{"gemma", "gemini"}), "gemini"},
		{Size(1 << 20), "1 MiB"},
		{Size(1500), "1500 bytes"},
		{Span(125 * time.Minute), "2h05m"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %q, want %q", i, c[0], c[1])
		}
	}
}
