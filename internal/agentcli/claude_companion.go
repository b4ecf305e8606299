package agentcli

import (
	"context"
	"slices"
	"strconv"
)

// claudeCompanion wakes Claude Code by ending a hook that waits in the background.
type claudeCompanion struct {
	*tracker
	*hookLine
}

// hooks arm a waiter at every chance. A turn that is interrupted ends with no hook at all, so a
// session also starts with spares.
func (c claudeCompanion) hooks() object {
	waiter := func(n int) []object {
		return c.hook(object{
			"asyncRewake": true,
			"timeout":     23 * 24 * 60 * 60, // seconds; a JavaScript timer holds under 25 days
			// Otherwise the model and the operator are told of an error in a Stop hook.
			"rewakeMessage": "Notice:", "rewakeSummary": "oyakata has news",
		}, verbWait, strconv.Itoa(n)) // Claude runs identical commands only once
	}
	return object{"SessionStart": slices.Concat(waiter(1), waiter(2), waiter(3)), "UserPromptSubmit": waiter(1), "Stop": waiter(1)}
}

func (c claudeCompanion) Observe(osc string) string {
	if osc == statusQuery { // Claude reports nothing unless this is answered
		return "\x1b]" + statusQuery + "\x1b\\"
	}
	c.observeStatus(osc)
	return ""
}

func (c claudeCompanion) Wake(ctx context.Context, w Wakeup) error {
	if err := c.awaitStart(ctx); err != nil {
		return err
	}
	if !c.release(w.Text) {
		return ErrNoChannel
	}
	return nil
}

// PromptIsEmpty is never sure: as plain text, Claude's suggestions look like drafts, and vim's
// normal mode like no mode at all.
func (claudeCompanion) PromptIsEmpty([]string) bool { return false }
