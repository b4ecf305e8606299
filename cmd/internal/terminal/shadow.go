package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/vt"
)

const (
	// maxBehind bounds the output that the shadow has yet to take in. Past it, scrolling text is
	// skipped, so that a flood costs the relay nothing.
	maxBehind = 128 << 10
	// maxMustKeep is the same for output that cannot be skipped: past it, the master waits.
	maxMustKeep = 2 << 20
	skipMark    = "[… output too fast to record …]"
)

// shadow is a terminal emulator that trails the real one. It can paint the master's screen again,
// say what is on it, and give its text as a transcript.
type shadow struct {
	changed chan struct{}

	queueMu sync.Mutex
	queue   []piece
	behind  int

	mu         sync.Mutex
	emulator   *vt.Emulator
	drained    chan struct{}
	transcript transcript
}

type piece struct {
	data []byte
	keep bool
}

func newShadow(cols, rows int) *shadow {
	s := &shadow{changed: make(chan struct{}, 1)}
	s.startLocked(cols, rows)
	return s
}

func (s *shadow) startLocked(cols, rows int) {
	emulator, drained := vt.NewEmulator(cols, rows), make(chan struct{})
	emulator.SetScrollbackSize(2000)
	s.emulator, s.drained = emulator, drained
	go func() { // only the real terminal answers queries
		_, _ = io.Copy(io.Discard, emulator)
		close(drained)
	}()
}

func (s *shadow) stopLocked() {
	if pipe, ok := s.emulator.InputPipe().(io.Closer); ok {
		_ = pipe.Close()
		<-s.drained
	}
}

func (s *shadow) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
}

// feed queues output. keep marks what the alternate screen's contents depend on.
func (s *shadow) feed(data []byte, keep bool) {
	s.queueMu.Lock()
	if s.behind > maxBehind && !keep {
		s.queue = slices.DeleteFunc(s.queue, func(p piece) bool { return !p.keep })
		s.queue, s.behind = append(s.queue, piece{data: []byte("\x18\r\n" + skipMark + "\r\n")}), 0
	}
	s.queue, s.behind = append(s.queue, piece{slices.Clone(data), keep}), s.behind+len(data)
	overdue := s.behind > maxMustKeep
	s.queueMu.Unlock()
	notify(s.changed)
	if overdue {
		s.catchUp(func() {})
	}
}

// catchUp feeds the emulator all queued output, then calls f. Should the emulator fail on what it was given, it is
// replaced by a blank one: the master's session matters more.
func (s *shadow) catchUp(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cols, rows := s.emulator.Width(), s.emulator.Height()
	defer func() {
		if recover() != nil {
			s.stopLocked()
			s.startLocked(cols, rows)
		}
	}()
	s.queueMu.Lock()
	queue := s.queue
	s.queue, s.behind = nil, 0
	s.queueMu.Unlock()
	for _, p := range queue {
		if p.keep && !s.emulator.IsAltScreen() {
			s.transcript.look(s.linesLocked(), -1, true) // before that screen is hidden
		}
		for part := range slices.Chunk(p.data, 2048) {
			_, _ = s.emulator.Write(part)
			for _, line := range s.emulator.Scrollback().Lines() {
				s.transcript.scrolled(line.String())
			}
			s.emulator.ClearScrollback()
		}
	}
	f()
}

func (s *shadow) resize(cols, rows int) { s.catchUp(func() { s.emulator.Resize(cols, rows) }) }

func (s *shadow) linesLocked() []string { return strings.Split(s.emulator.String(), "\n") }

// lines returns the text on the screen.
func (s *shadow) lines() (lines []string) {
	s.catchUp(func() { lines = s.linesLocked() })
	return lines
}

// paint returns what draws the screen and places the cursor.
func (s *shadow) paint() string {
	var out strings.Builder
	out.WriteString("\x1b[m\x1b[2J\x1b[?7l") // no wrapping, should the terminal find a character wider
	s.catchUp(func() {
		for i, line := range strings.Split(s.emulator.Render(), "\n") {
			fmt.Fprintf(&out, "\x1b[%dH%s\x1b[m", i+1, strings.TrimSuffix(line, "\r"))
		}
		cursor := s.emulator.CursorPosition()
		fmt.Fprintf(&out, "\x1b[%d;%dH", cursor.Y+1, cursor.X+1)
	})
	return out.String() + "\x1b[?7h"
}

// record returns the transcript since the last call, and whether the screen has lines that may yet
// join it. The last call takes everything.
func (s *shadow) record(last bool) (text string, unsettled bool) {
	s.catchUp(func() {
		unsettled = s.transcript.look(s.linesLocked(), s.emulator.CursorPosition().Y, last)
		text = s.transcript.take()
	})
	return text, unsettled
}
