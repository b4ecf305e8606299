package terminal

import (
	"strings"
	"unicode"
)

// maxUnsent bounds a transcript that nobody has taken.
const maxUnsent = 200 << 10

// transcript turns a screen that is drawn over and over into lines that each appear once: a line is
// recorded when it scrolls away or has stood still. Spinners and frames never are.
type transcript struct {
	recorded map[string]int  // on the screen, and in the transcript already
	seen     map[string]bool // on the screen at the last look
	unsent   []byte
}

// trimFrame drops the frame around a line, and the whole of one that has no words.
func trimFrame(line string) string {
	if !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return ""
	}
	frame := func(r rune) bool { return r >= 0x2500 && r <= 0x259f } // box drawing and blocks
	return strings.TrimLeftFunc(strings.TrimRightFunc(line, func(r rune) bool { return frame(r) || unicode.IsSpace(r) }), frame)
}

func (t *transcript) add(line string) {
	if len(t.unsent) > maxUnsent {
		t.unsent = append(t.unsent[:0], skipMark+"\n"...)
	}
	t.unsent = append(append(t.unsent, line...), '\n')
}

func (t *transcript) scrolled(line string) {
	line = trimFrame(line)
	if t.recorded[line] > 0 {
		t.recorded[line]--
	} else if line != "" {
		t.add(line)
	}
}

// look records the lines that have not changed since the last look, or with all every line. The
// cursor's row is still being written. It reports whether another look could record more.
func (t *transcript) look(screen []string, cursorRow int, all bool) (unsettled bool) {
	recorded, seen := map[string]int{}, map[string]bool{}
	for row, line := range screen {
		line = trimFrame(line)
		switch {
		case line == "":
			continue
		case t.recorded[line] > 0:
			t.recorded[line]--
			recorded[line]++
		case all || t.seen[line] && row != cursorRow:
			t.add(line)
			recorded[line]++
		case row != cursorRow:
			unsettled = true
		}
		seen[line] = true
	}
	t.recorded, t.seen = recorded, seen
	return unsettled
}

func (t *transcript) take() string {
	text := string(t.unsent)
	t.unsent = t.unsent[:0]
	return text
}
