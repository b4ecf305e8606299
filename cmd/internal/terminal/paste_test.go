package terminal

import (
	"testing"
	"testing/synctest"
	"time"

	"oyakata/workers/agentcli"
)

// idleCLI seems idle, and counts how often it is asked.
type idleCLI struct {
	agentcli.Companion
	asked int
}

func (c *idleCLI) Activity() agentcli.Activity {
	c.asked++
	return agentcli.Idle
}

func TestNothingIsPastedWhileTheOperatorsTurnMayBeStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cli := &idleCLI{}
		r := &relay{companion: cli}
		r.promptSent.Store(new(time.Now()))
		time.Sleep(5 * time.Second)
		request := pasteRequest{"wake up", make(chan bool, 1)}
		r.beginPaste(request)
		if <-request.submitted || r.paste != nil || cli.asked > 0 {
			t.Error("the CLI's idleness was believed")
		}
		time.Sleep(turnStart)
		if r.turnMayBeStarting() {
			t.Error("a prompt that begins no turn keeps wake-ups out for good")
		}
	})
}
