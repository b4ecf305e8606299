package terminal

import (
	"strings"
	"testing"
)

func newTestScreen(t *testing.T) (*screen, *strings.Builder) {
	out, shadow := &strings.Builder{}, newShadow(20, 4)
	t.Cleanup(shadow.close)
	return newScreen(out, shadow, "project", func(string) {}), out
}

func write(s *screen, output string) {
	for _, b := range []byte(output) {
		_, _ = s.Write([]byte{b})
	}
}

func TestWhateverTheMasterSetIsUndone(t *testing.T) {
	for output, want := range map[string]string{
		"plain \x1b[31mred\x1b[0m \x1b[?25l\x1b[?25h\x1b[>1u\x1b[<u\x1b[?u\x1b]11;?\a": "",
		"\x1b[?1002;1006h\x1b[?25l\x1b[?2004h":                                         "\x1b[?25h\x1b[?1002l\x1b[?1006l\x1b[?2004l",
		"\x1b[>1u\x1b[?1049h\x1b[>5u\x1b[>7u":                                          "\x1b[<2u\x1b[?1049l\x1b[<1u",
		"\x1b[>4;2m\x1b=\x1b[5 q\x1b[2;3r\x1b[1m":                                      "\x1b[>4m\x1b>\x1b[0 q\x1b7\x1b[r\x1b8\x1b[m",
		"\x1b[=1;1u\x1b]12;red\a":                                                      "\x1b[=0u\x1b]112\a",
		"\x1b[?1049h\x1bc":                                                             "",
		"\x1b]0;cut short":                                                             "\x18",
	} {
		s, out := newTestScreen(t)
		write(s, output)
		s.close()
		if out.String() != output+want {
			t.Errorf("after %q came %q, want %q", output, strings.TrimPrefix(out.String(), output), want)
		}
	}
}

func TestOurSignalsComeOnlyBetweenTheMastersSequencesAndCharacters(t *testing.T) {
	s, out := newTestScreen(t)
	write(s, "\x1b]0;mine\a日"[:10])
	s.showCount(2)
	write(s, "日"[1:]+"\x1b]2;next\x1b\\\x1b[3")
	s.showCount(0)
	write(s, "1m")
	if want := "\x1b]0;mine\a日\x1b]2;(2) mine\a\x1b]2;next\x1b\\\x1b]2;(2) next\a\x1b[31m\x1b]2;next\a"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestTheTranscriptHasEachLineOnce(t *testing.T) {
	s, _ := newTestScreen(t)
	all := ""
	for _, frame := range []string{"one\r\n╭───╮\r\n│ two │\r\n", "spin 1", "\rspin 2", "\r\x1b[Ksame\r\nsame\r\n", "", "\x1b[H\x1b[Ksame", "\x1b[4Hlast"} {
		write(s, frame)
		text, _ := s.shadow.record(strings.HasSuffix(frame, "last"))
		all += text
	}
	if want := "one\n two\nsame\nsame\nsame\nlast\n"; all != want {
		t.Errorf("got %q, want %q", all, want)
	}
}

func TestAFloodIsPassedOnWholeAndRecordedInBoundedSpace(t *testing.T) {
	s, out := newTestScreen(t)
	block := []byte(strings.Repeat("flood\r\n", 4000))
	for range 200 {
		_, _ = s.Write(block)
	}
	write(s, "the end")
	text, _ := s.shadow.record(true)
	if out.Len() != 200*len(block)+7 || len(text) > maxUnsent+100 || !strings.Contains(text, "too fast") || !strings.HasSuffix(text, "the end\n") {
		t.Errorf("passed %d bytes, recorded %d", out.Len(), len(text))
	}
}
