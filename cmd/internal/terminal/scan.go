package terminal

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

const (
	esc = 0x1b
	bel = 0x07
	// maxSequence bounds what is kept of one escape sequence. Longer ones are images and the like.
	maxSequence = 2048
)

// scanner follows the master's output without changing it, however writes split it.
type scanner struct {
	modes  modes
	parser *ansi.Parser
	params []byte // of the present control sequence, as the master wrote them
	tail   []byte // the last bytes, to tell whether a character is complete
}

// newScanner calls osc with the body of each OSC.
func newScanner(osc func(body string)) *scanner {
	s := &scanner{modes: usualModes(), parser: ansi.NewParser()}
	s.parser.SetDataSize(maxSequence)
	s.parser.SetHandler(ansi.Handler{
		HandleEsc: s.modes.escape,
		HandleCsi: func(cmd ansi.Cmd, _ ansi.Params) { s.modes.control(s.params, cmd.Final()) },
		HandleOsc: func(_ int, body []byte) {
			if len(body) < maxSequence {
				s.modes.osc(body)
				osc(string(body))
			}
		},
	})
	return s
}

// atBoundary reports whether something else can be written to the terminal now.
func (s *scanner) atBoundary() bool {
	for i := range s.tail {
		if !utf8.FullRune(s.tail[i:]) {
			return false
		}
	}
	return s.parser.State() == parser.GroundState
}

// scan gives the parser only the escape sequences. Skipping the text is quicker, and keeps bytes that
// are not UTF-8 from being taken for 8-bit controls.
func (s *scanner) scan(data []byte) {
	s.tail = append(s.tail, data[max(0, len(data)-utf8.UTFMax+1):]...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-utf8.UTFMax+1):])]
	for i := 0; i < len(data); i++ {
		if s.parser.State() == parser.GroundState {
			skip := bytes.IndexByte(data[i:], esc)
			if skip < 0 {
				return
			}
			i += skip
		}
		switch s.parser.Advance(data[i]) {
		case parser.ClearAction:
			s.params = s.params[:0]
		case parser.PrefixAction, parser.ParamAction, parser.CollectAction:
			if len(s.params) < maxSequence {
				s.params = append(s.params, data[i])
			}
		}
	}
}
