//go:build e2e

package agents_test

import (
	"errors"
	"testing"

	"oyakata/workers"
	"oyakata/workers/agentcli"
)

func TestAPersonalSignInThatHasEnded(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.home.UseEndedSignIns()
		a.wantFailure(job{sample: "sign-in-ended"}, workers.CauseAuth, "no longer works")
		if err := agentcli.CheckLogin(a.cli, a.prepare()); !errors.Is(err, agentcli.ErrSignInEnded) {
			a.Errorf("CheckLogin returned %v", err)
		}
	}, "gemini", "qwen")
}
