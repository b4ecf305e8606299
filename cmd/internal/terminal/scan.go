package terminal

import (
	"bytes"
	"unicode/utf8"
)

const (
	esc = 0x1b
	bel = 0x07
	// maxSequence bounds what is kept of one escape sequence. Longer ones are images and the like.
	maxSequence = 2048
)

type scanState int

const (
	ground scanState = iota
	afterEscape
	inControl // CSI
	inString  // OSC, DCS, APC, PM or SOS
	afterStringEscape
)

// scanner follows the master's output without changing it, however writes split it.
type scanner struct {
	modes modes
	osc   func(body string)

	state scanState
	kind  byte // the byte after ESC, in a string
	body  []byte
	tail  []byte // the last bytes, to tell whether a character is complete
}

// atBoundary reports whether something else can be written to the terminal now.
func (s *scanner) atBoundary() bool {
	for i := range s.tail {
		if !utf8.FullRune(s.tail[i:]) {
			return false
		}
	}
	return s.state == ground
}

func (s *scanner) scan(data []byte) {
	s.tail = append(s.tail, data[max(0, len(data)-utf8.UTFMax+1):]...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-utf8.UTFMax+1):])]
	for i := 0; i < len(data); i++ {
		if s.state == ground {
			skip := bytes.IndexByte(data[i:], esc)
			if skip < 0 {
				return
			}
			i += skip
		}
		s.step(data[i])
	}
}

func (s *scanner) step(c byte) {
	switch {
	case c == 0x18 || c == 0x1a: // CAN and SUB abandon any sequence
		s.state = ground
	case s.state == inString && c == esc:
		s.state = afterStringEscape
	case s.state == inString && c == bel && s.kind == ']', s.state == afterStringEscape && c == '\\':
		s.state = ground
		if s.kind == ']' && len(s.body) < maxSequence {
			s.modes.osc(s.body)
			s.osc(string(s.body))
		}
	case s.state == inString:
		s.keep(c)
	case c == esc:
		s.state, s.body = afterEscape, s.body[:0]
	case s.state == afterStringEscape:
		s.state, s.body = afterEscape, s.body[:0]
		s.step(c)
	case c < ' ':
	case s.state == inControl && c >= '@':
		s.state = ground
		s.modes.control(s.body, c)
	case s.state == inControl || c < '0':
		s.keep(c)
	case len(s.body) > 0: // such as ESC ( B
		s.state = ground
	case c == '[':
		s.state = inControl
	case bytes.IndexByte([]byte("]P_^X"), c) >= 0:
		s.state, s.kind = inString, c
	default:
		s.state = ground
		s.modes.escape(c)
	}
}

func (s *scanner) keep(c byte) {
	if len(s.body) < maxSequence {
		s.body = append(s.body, c)
	}
}
