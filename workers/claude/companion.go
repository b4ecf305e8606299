package claude

import (
	"context"
	"slices"
	"strconv"

	"oyakata/workers/agentcli"
)

// companion wakes Claude Code by ending a hook that waits in the background.
type companion struct {
	*agentcli.ActivityTracker
	*agentcli.HookSocket
}

// hooks arm a waiter at every chance. A turn that is interrupted ends with no hook at all, so a
// session also starts with spares.
func (c companion) hooks() object {
	waiter := func(n int) []object {
		return c.Hook(object{
			"asyncRewake": true,
			"timeout":     23 * 24 * 60 * 60, // seconds; a JavaScript timer holds under 25 days
			// Otherwise the model and the operator are told of an error in a Stop hook.
			"rewakeMessage": "Notice:", "rewakeSummary": "oyakata has news",
		}, agentcli.VerbWait, strconv.Itoa(n)) // Claude runs identical commands only once
	}
	return object{"SessionStart": slices.Concat(waiter(1), waiter(2), waiter(3)), "UserPromptSubmit": waiter(1), "Stop": waiter(1)}
}

func (c companion) Observe(osc string) string {
	if osc == agentcli.StatusQuery { // Claude reports nothing unless this is answered
		return "\x1b]" + agentcli.StatusQuery + "\x1b\\"
	}
	c.ObserveStatus(osc)
	return ""
}

func (c companion) Wake(ctx context.Context, w agentcli.Wakeup) error {
	if err := c.AwaitStart(ctx); err != nil {
		return err
	}
	if !c.WakeWaiter(w.Text) {
		return agentcli.ErrNoChannel
	}
	return nil
}

// PromptIsEmpty is never sure: as plain text, Claude's suggestions look like drafts, and vim's
// normal mode like no mode at all.
func (companion) PromptIsEmpty([]string) bool { return false }
