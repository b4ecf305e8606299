package terminal

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxHeld is how much output waits while the menu is open, before the master has to wait too.
	maxHeld = 16 << 20
	// boundaryTimeout bounds the wait for the master to finish an escape sequence.
	boundaryTimeout = 200 * time.Millisecond
)

// screen is the operator's terminal as the master writes to it. It passes that on untouched, adds
// oyakata's own signals only between sequences, and can lend the terminal out and take it back.
type screen struct {
	out    io.Writer
	shadow *shadow
	name   string // the title, if the master sets none

	mu      sync.Mutex
	resumed sync.Cond
	scanner *scanner
	pausing chan struct{} // closed once a requested pause has begun
	paused  bool
	held    []byte
	queued  string // our own sequences, to write at the next boundary

	title  string // the master's
	count  int    // shown before it
	pushed bool   // the terminal's own title is on its stack
}

// newScreen calls osc for each OSC of the master's, before the terminal gets it.
func newScreen(out io.Writer, shadow *shadow, name string, osc func(string)) *screen {
	s := &screen{out: out, shadow: shadow, name: name}
	s.resumed.L = &s.mu
	s.scanner = newScanner(func(body string) {
		if kind, title, _ := strings.Cut(body, ";"); kind == "0" || kind == "2" {
			s.title = title
			if s.count > 0 {
				s.retitleLocked()
			}
		}
		osc(body)
	})
	return s
}

// Write takes the master's output. It never fails: a terminal that has gone is noticed on input.
func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.paused && len(s.held) > maxHeld {
		s.resumed.Wait()
	}
	if s.paused {
		s.held = append(s.held, data...)
	} else {
		s.passLocked(data)
	}
	return len(data), nil
}

func (s *screen) passLocked(data []byte) {
	m := &s.scanner.modes
	switches := m.switches
	s.scanner.scan(data)
	_, _ = s.out.Write(data)
	s.shadow.feed(data, m.alt || m.switches != switches)
	s.flushLocked()
}

// flushLocked writes our queued sequences and begins a requested pause, unless the master is in the
// middle of a sequence or a character.
func (s *screen) flushLocked() {
	if s.paused || !s.scanner.atBoundary() {
		return
	}
	s.writeLocked(s.queued)
	s.queued = ""
	if s.pausing != nil {
		s.pauseLocked()
	}
}

func (s *screen) writeLocked(sequences string) {
	if sequences != "" {
		_, _ = io.WriteString(s.out, sequences)
	}
}

func (s *screen) pauseLocked() {
	s.writeLocked(s.scanner.modes.leave())
	close(s.pausing)
	s.paused, s.pausing = true, nil
}

// pause holds the master's output back, and leaves the terminal as a shell expects it.
func (s *screen) pause() {
	begun := make(chan struct{})
	s.mu.Lock()
	s.pausing = begun
	s.flushLocked()
	s.mu.Unlock()
	select {
	case <-begun:
	case <-time.After(boundaryTimeout):
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pausing != nil {
			s.scanner.scan([]byte{0x18})
			s.writeLocked("\x18") // abandons the sequence
			s.pauseLocked()
		}
	}
}

// resume puts the master's modes and screen back, then passes on what it has written meanwhile.
// The terminal keeps the main screen by itself; the alternate one is painted from the shadow.
func (s *screen) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, content := &s.scanner.modes, ""
	if m.alt {
		content = s.shadow.paint()
	}
	s.writeLocked(m.screens(true) + content + m.toggles(true))
	held := s.held
	s.paused, s.held = false, nil
	s.flushLocked()
	for part := range slices.Chunk(held, 32<<10) {
		s.passLocked(part)
	}
	s.resumed.Broadcast()
}

// close leaves the terminal as it was found, for good.
func (s *screen) close() {
	s.showCount(0)
	s.pause()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeLocked(s.scanner.modes.resetColours())
	s.out, s.paused = io.Discard, false
}

// checkModes calls f with the master's present modes.
func (s *screen) checkModes(f func(*modes) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f(&s.scanner.modes)
}

// showCount puts a count before the title. Zero takes it away.
func (s *screen) showCount(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count != s.count {
		s.count = count
		s.retitleLocked()
		s.flushLocked()
	}
}

func (s *screen) retitleLocked() {
	title := cmp.Or(s.title, s.name)
	if s.count > 0 {
		title = fmt.Sprintf("(%d) %s", s.count, title)
		if !s.pushed && s.title == "" {
			s.queued += "\x1b[22;2t" // saves the terminal's own title
			s.pushed = true
		}
	}
	s.queued += "\x1b]2;" + title + "\a"
	if s.count == 0 && s.pushed {
		s.pushed = false
		if s.title == "" {
			s.queued += "\x1b[23;2t"
		}
	}
}

// ring rings the bell and sends a desktop notification of fixed words.
func (s *screen) ring(words string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	notification := "\x1b]9;oyakata: " + words + "\x1b\\"
	if kind := os.Getenv("TERM"); os.Getenv("VTE_VERSION") != "" || strings.HasPrefix(kind, "foot") || strings.HasPrefix(kind, "rxvt") {
		notification = "\x1b]777;notify;oyakata;" + words + "\x1b\\"
	}
	if len(s.queued) < maxSequence {
		s.queued += "\a" + notification
	}
	s.flushLocked()
}
