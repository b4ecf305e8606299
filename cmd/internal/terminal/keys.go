package terminal

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// maxReply bounds an answer from the terminal that is held until its end.
	maxReply = 1 << 20
)

type tokenKind int

const (
	typed     tokenKind = iota
	pasted              // text inside a bracketed paste
	bracket             // the marks around it
	enter               // without modifiers
	dismiss             // Esc or Ctrl+C, which put nothing in a draft
	menuKey             // pressed, or repeating
	released            // a key let go, in the kitty protocol
	unrelated           // the mouse, focus, and answers to queries
)

// token is one thing from the operator's terminal, in the bytes that it came as.
type token struct {
	kind tokenKind
	data string
}

// keyReader splits the operator's input into tokens, however reads split it.
type keyReader struct {
	menu     byte // the letter that, with Ctrl, opens the menu
	pending  []byte
	inPaste  bool
	sawKitty bool // the terminal has answered a query of the kitty keyboard protocol
}

// read returns the tokens that data completes. Unless pending is then empty, flush must be called if
// nothing follows soon.
func (k *keyReader) read(data []byte) (tokens []token) {
	k.pending = append(k.pending, data...)
	for len(k.pending) > 0 {
		kind, n := k.next(k.pending)
		if n == 0 {
			break
		}
		tokens = append(tokens, token{kind, string(k.pending[:n])})
		k.pending = k.pending[n:]
	}
	return tokens
}

// flush gives up waiting for the rest of a sequence, or for the end of a paste.
func (k *keyReader) flush() []token {
	t := token{typed, string(k.pending)}
	if t.data == "\x1b" {
		t.kind = dismiss
	}
	k.pending, k.inPaste = nil, false
	if t.data == "" {
		return nil
	}
	return []token{t}
}

// next returns the kind and length of the first token, or a length of 0 if it is incomplete.
func (k *keyReader) next(b []byte) (tokenKind, int) {
	switch {
	case k.inPaste:
		return k.paste(b)
	case b[0] == k.menu&0x1f:
		return menuKey, 1
	case b[0] == '\r' || b[0] == '\n':
		return enter, 1
	case b[0] == 'c'&0x1f:
		return dismiss, 1
	case b[0] != esc && !utf8.FullRune(b):
		return typed, 0
	case b[0] != esc:
		_, n := utf8.DecodeRune(b)
		return typed, n
	case len(b) == 1:
		return dismiss, 0
	case b[1] == '[':
		return k.control(b)
	case b[1] == 'O': // SS3
		return typed, ifComplete(b, 3)
	case b[1] == ']' || b[1] == 'P' || b[1] == '_':
		return stringSequence(b)
	case b[1] == esc || b[1] == k.menu&0x1f:
		return dismiss, 1
	}
	return typed, 2 // with Alt
}

// ifComplete returns n, or 0 if b is still shorter than that.
func ifComplete(b []byte, n int) int {
	if len(b) < n {
		return 0
	}
	return n
}

func (k *keyReader) paste(b []byte) (tokenKind, int) {
	switch end := bytes.Index(b, []byte(pasteEnd)); {
	case end == 0:
		k.inPaste = false
		return bracket, len(pasteEnd)
	case end > 0:
		return pasted, end
	}
	n := len(b)
	for i := max(0, n-len(pasteEnd)); i < n; i++ {
		if strings.HasPrefix(pasteEnd, string(b[i:])) || !utf8.FullRune(b[i:]) {
			return pasted, i
		}
	}
	return pasted, n
}

// stringSequence reads an OSC, DCS or APC, which is how the terminal answers queries.
// One that a control key interrupts was Alt and a key.
func stringSequence(b []byte) (tokenKind, int) {
	for i := 2; i < len(b); i++ {
		switch {
		case b[i] == bel:
			return unrelated, i + 1
		case b[i] == esc && i+1 == len(b):
		case b[i] == esc && b[i+1] == '\\':
			return unrelated, i + 2
		case b[i] < ' ' || i > maxReply:
			return typed, i
		}
	}
	return unrelated, 0
}

func (k *keyReader) control(b []byte) (tokenKind, int) {
	end := 2
	for end < len(b) && b[end] >= ' ' && b[end] < '@' && end < maxSequence {
		end++
	}
	if end == len(b) {
		return typed, 0
	}
	switch params, final := string(b[2:end]), b[end]; {
	case final < '@' || final > '~':
		return typed, end
	case string(b[:end+1]) == pasteStart:
		k.inPaste = true
		return bracket, end + 1
	case final == 'M' && params == "": // the oldest form of mouse report
		return unrelated, ifComplete(b, end+4)
	case final == 'u' && strings.HasPrefix(params, "?"):
		k.sawKitty = true
		return unrelated, end + 1
	case params != "" && params[0] > ';', strings.IndexByte("IORMnty", final) >= 0:
		return unrelated, end + 1
	default:
		return k.key(strings.Split(params, ";"), final), end + 1
	}
}

// key classifies CSI code[:shifted[:base]] ; modifiers[:event] u, as the kitty protocol has it, and
// xterm's CSI 27 ; modifiers ; code ~.
func (k *keyReader) key(params []string, final byte) tokenKind {
	const ctrl, locks = 4, 64 | 128
	params = append(params, "", "")
	codes := strings.Split(params[0], ":")
	state, event, _ := strings.Cut(params[1], ":")
	n, _ := strconv.Atoi(state)
	modifiers := max(n-1, 0) &^ locks
	switch {
	case event == "3":
		return released
	case final == '~' && params[0] == "27":
		codes = params[2:3]
	case final != 'u':
		return typed
	}
	// The base is the key's place on a US keyboard, which counts only if the layout has no Latin letter there.
	code, _ := strconv.Atoi(codes[0])
	if code > 0x7f && len(codes) == 3 {
		code, _ = strconv.Atoi(codes[2])
	}
	if code >= 'A' && code <= 'Z' { // with Caps Lock
		code += 'a' - 'A'
	}
	switch {
	case modifiers == ctrl && code == int(k.menu):
		return menuKey
	case modifiers == 0 && code == '\r':
		return enter
	case modifiers == 0 && code == esc, modifiers == ctrl && code == 'c':
		return dismiss
	}
	return typed
}
