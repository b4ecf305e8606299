package terminal

import (
	"slices"
	"strings"
	"time"

	"oyakata/workers/agentcli"
)

const (
	// keyboardIdle is how long the keyboard must have been still before a wake-up is typed.
	keyboardIdle = time.Second
	// turnStart is how long a CLI may still seem idle after it was sent a prompt. A slash command begins no turn,
	// so the wait must end.
	turnStart = 10 * time.Second
	// enterDelay keeps a CLI from taking Enter for part of the paste.
	enterDelay = 300 * time.Millisecond
	// echoTimeout bounds the wait for the text to appear, during which keys are held.
	echoTimeout  = 3 * time.Second
	echoInterval = 50 * time.Millisecond
)

// pasteRequest asks the relay to type a wake-up, for a CLI that has no other way to be woken.
type pasteRequest struct {
	text      string
	submitted chan bool // with room for the answer
}

// paste is a wake-up between its text and its Enter. The operator's keys wait meanwhile, so that the
// two can never mix.
type paste struct {
	pasteRequest
	began time.Time
	shown bool
	next  <-chan time.Time
	held  []token
}

func (p *paste) due() <-chan time.Time {
	if p == nil {
		return nil
	}
	return p.next
}

// beginPaste types nothing unless every sign says that the prompt is empty and unattended.
func (r *relay) beginPaste(request pasteRequest) {
	safe := r.menu == nil && r.paste == nil && r.endCode == nil && !r.turnMayBeStarting() &&
		!r.drafting && time.Since(r.lastKey) > keyboardIdle && len(r.keys.pending) == 0 && !r.keys.inPaste &&
		r.companion.Activity() == agentcli.Idle &&
		r.screen.checkModes(func(m *modes) bool { return m.private[modeBracketedPaste] }) &&
		r.companion.PromptIsEmpty(r.shadow.lines())
	if !safe {
		request.submitted <- false
		return
	}
	r.send(pasteStart + request.text + pasteEnd)
	r.paste = &paste{pasteRequest: request, began: time.Now(), next: time.After(echoInterval)}
}

// turnMayBeStarting reports whether the CLI has yet to react to the operator's prompt. A wake-up that was pasted
// now would be left in the prompt as a draft, which keeps all later ones out.
func (r *relay) turnMayBeStarting() bool {
	sent := r.promptSent.Load()
	return sent != nil && time.Since(*sent) < turnStart
}

// continuePaste presses Enter only if the text has appeared in the prompt, and is still there, with
// the CLI still idle, a moment later.
func (r *relay) continuePaste() {
	p, lines := r.paste, r.shadow.lines()
	inPrompt := !r.companion.PromptIsEmpty(lines) && slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, wakePrefix) })
	switch {
	case !p.shown && inPrompt:
		p.shown, p.next = true, time.After(enterDelay)
		return
	case !p.shown && time.Since(p.began) < echoTimeout:
		p.next = time.After(echoInterval)
		return
	}
	submit := inPrompt && r.companion.Activity() == agentcli.Idle
	if submit {
		r.send("\r")
		time.Sleep(echoInterval) // or a CLI may read Enter and the held keys as one paste
	}
	r.paste, r.drafting = nil, !submit
	p.submitted <- submit
	r.route(p.held)
}
