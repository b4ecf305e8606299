package agentcli

import (
	"context"

	"oyakata/internal/phrase"
)

// Activity is what an interactive CLI is doing.
type Activity int

// The activities. The zero value allows nothing to be typed.
const (
	Unknown Activity = iota
	Idle             // between turns; its prompt may hold a draft, or a picker may be open
	Busy
	Dialog // asking the operator for permission
)

// ErrNoChannel means that a CLI cannot be woken now except by typing.
var ErrNoChannel = phrase.Errorf("the CLI has no channel of its own for this")

// Companion follows one running master, and wakes it. It is safe for concurrent use.
type Companion interface {
	// Observe takes the body of each OSC sequence that the CLI writes, such as "0;a title", before
	// the terminal gets it. It returns what to write to the CLI's input at once, if anything:
	// that must get there before the terminal's answers to any later output.
	Observe(osc string) (reply string)
	Activity() Activity
	// Pending says what is unread, or "" for nothing. A CLI with no channel is given that with the
	// operator's next prompt.
	Pending(text string)
	// Wake starts a turn through the CLI's own channel, which leaves a draft, a dialog and shell
	// mode alone. It may be called in any activity but Busy, and waits for a CLI that is starting.
	Wake(context.Context, Wakeup) error
	// PromptIsEmpty reports whether the screen, as plain lines, shows beyond doubt the CLI's own
	// prompt with nothing in it: no draft, picker, dialog or other mode. It is asked only after
	// ErrNoChannel.
	PromptIsEmpty(screen []string) bool
}

// Notifier is a Companion whose activity can change with no OSC sequence to show it.
type Notifier interface {
	// Changes receives after each such change.
	Changes() <-chan struct{}
}

// Wakeup is a hint to read the board.
type Wakeup struct {
	Text string // one line of fixed words and task ids
	PID  int    // the CLI's process, or a near ancestor
}

// HelperCommand is the hidden oyakata command that a CLI's hooks run. Its arguments go to RunHelper.
const HelperCommand = "__agent"
