package terminal

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	modeAltScreen      = 1049
	modeBracketedPaste = 2004
	// maxPen bounds the styles kept since the last reset. The latest override the rest.
	maxPen = 1024
	// maxKeyboards bounds a stack of keyboard flags, as terminals do.
	maxKeyboards = 16
)

// privateModes are the DEC modes that must not outlive the master, each with its usual value: cursor
// keys, wrapping, the cursor, the keypad, mouse and focus reports, paste, synchronised output, and
// reports of theme and size.
var privateModes = map[int]bool{
	1: false, 7: true, 25: true, 66: false, 9: false, 1000: false, 1002: false, 1003: false, 1004: false, 1005: false,
	1006: false, 1015: false, 1016: false, modeBracketedPaste: false, 2026: false, 2027: false, 2031: false, 2048: false, 9001: false,
}

// modes is how the master has set the terminal up.
type modes struct {
	private map[int]bool // the present value of each of privateModes
	alt     bool
	// keyboards holds the kitty protocol's flags, a stack for each screen, above what was there.
	keyboards map[bool][]string
	otherKeys string // xterm's modifyOtherKeys
	keypad    bool
	cursor    string          // its shape
	region    string          // of scrolling
	pen       []byte          // the styles set since the last reset
	colours   map[string]bool // the OSCs that reset the colours that were set
	switches  int             // counts changes between the main and the alternate screen
}

// usualModes are those of a terminal as a shell leaves it.
func usualModes() modes {
	return modes{private: maps.Clone(privateModes), keyboards: map[bool][]string{}, colours: map[string]bool{}}
}

func (m *modes) escape(cmd ansi.Cmd) {
	switch cmd {
	case '=', '>':
		m.keypad = cmd == '='
	case 'c': // a full reset
		switches := m.switches
		*m = usualModes()
		m.switches = switches + 1
	}
}

func (m *modes) osc(body []byte) {
	for _, colour := range []string{"10", "11", "12"} {
		if value, ok := bytes.CutPrefix(body, []byte(colour+";")); ok && !bytes.HasPrefix(value, []byte("?")) {
			m.colours["1"+colour] = true
		}
	}
}

func (m *modes) control(body []byte, final byte) {
	if final == 'm' && (len(body) == 0 || body[0] <= ';') {
		m.style(body)
		return
	}
	if !strings.ContainsRune("hlmnuqr", rune(final)) {
		return
	}
	switch params := string(body); {
	case (final == 'h' || final == 'l') && strings.HasPrefix(params, "?"):
		for word := range strings.SplitSeq(params[1:], ";") {
			n, _ := strconv.Atoi(word)
			m.set(n, final == 'h')
		}
	case final == 'u' && params != "":
		m.keyboard(params[0], params[1:])
	case (final == 'm' || final == 'n') && strings.HasPrefix(params, ">4"):
		m.otherKeys = strings.TrimPrefix(strings.TrimPrefix(params[2:], ";"), "0")
	case final == 'q' && strings.HasSuffix(params, " "):
		m.cursor = strings.Trim(params, "0 ")
	case final == 'r' && strings.Trim(params, "0123456789;") == "":
		m.region = params
	}
}

func (m *modes) style(body []byte) {
	if first, _, more := bytes.Cut(body, []byte(";")); len(bytes.Trim(first, "0")) == 0 {
		m.pen = m.pen[:0]
		if !more {
			return
		}
	}
	if len(m.pen) > maxPen {
		older := m.pen[len(m.pen)/2:]
		m.pen = m.pen[:copy(m.pen, older[bytes.IndexByte(older, 'm')+1:])]
	}
	m.pen = append(append(append(m.pen, esc, '['), body...), 'm')
}

func (m *modes) set(n int, on bool) {
	if n == modeAltScreen || n == 1047 || n == 47 {
		m.alt = on
		m.switches++
	}
	if _, tracked := m.private[n]; tracked {
		m.private[n] = on
	}
}

func (m *modes) keyboard(operation byte, params string) {
	// Each entry is the sequence that made it, and any that then changed it.
	stack, sequence := m.keyboards[m.alt], "\x1b["+string(operation)+params+"u"
	n, _ := strconv.Atoi(params)
	switch {
	case operation == '>' && len(stack) < maxKeyboards:
		stack = append(stack, sequence)
	case operation == '<':
		stack = stack[:max(0, len(stack)-max(n, 1))]
	case operation == '=' && len(stack) == 0:
		stack = []string{sequence}
	case operation == '=' && len(stack[len(stack)-1]) < maxPen:
		stack[len(stack)-1] += sequence
	}
	m.keyboards[m.alt] = stack
}

// kittyKeys reports whether Esc arrives as a sequence, so that a lone ESC is always the start of one.
func (m *modes) kittyKeys() bool { return len(m.keyboards[m.alt]) > 0 }

func popKeyboards(stack []string) string {
	if len(stack) == 0 {
		return ""
	}
	if stack[0][2] == '=' { // which changed what was there
		return popKeyboards(stack[1:]) + "\x1b[=0u"
	}
	return fmt.Sprintf("\x1b[<%du", len(stack))
}

// leave returns what takes the terminal from these modes to the usual ones.
func (m *modes) leave() string { return m.toggles(false) + m.screens(false) }

// screens returns what selects the master's screen and keyboard flags, or without enter what undoes that.
func (m *modes) screens(enter bool) string {
	main, alt := m.keyboards[false], m.keyboards[true]
	switch {
	case enter && m.alt:
		return strings.Join(main, "") + "\x1b[?1049h" + strings.Join(alt, "")
	case enter:
		return strings.Join(main, "")
	case m.alt:
		return popKeyboards(alt) + "\x1b[?1049l" + popKeyboards(main)
	}
	return popKeyboards(main)
}

// toggles returns what sets the other modes, or without enter what undoes them.
func (m *modes) toggles(enter bool) string {
	var out strings.Builder
	either := func(set bool, entering, leaving string) {
		if set && enter {
			out.WriteString(entering)
		} else if set {
			out.WriteString(leaving)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(m.private)) {
		on, off := fmt.Sprintf("\x1b[?%dh", n), fmt.Sprintf("\x1b[?%dl", n)
		either(m.private[n] && !privateModes[n], on, off)
		either(!m.private[n] && privateModes[n], off, on)
	}
	either(m.otherKeys != "", "\x1b[>4;"+m.otherKeys+"m", "\x1b[>4m")
	either(m.keypad, "\x1b=", "\x1b>")
	either(m.cursor != "", "\x1b["+m.cursor+" q", "\x1b[0 q")
	// Setting the region moves the cursor.
	either(m.region != "", "\x1b7\x1b["+m.region+"r\x1b8", "\x1b7\x1b[r\x1b8")
	either(len(m.pen) > 0, string(m.pen), "\x1b[m")
	return out.String()
}

// resetColours returns what undoes the colours that the master set. It is not part of leave, because
// the menu keeps those colours.
func (m *modes) resetColours() (out string) {
	for _, reset := range slices.Sorted(maps.Keys(m.colours)) {
		out += "\x1b]" + reset + "\a"
	}
	return out
}
