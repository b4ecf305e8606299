//go:build e2e && linux

package sandbox_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestSandboxHoldsTheCheckOnTheMergedFiles(t *testing.T) {
	p, _ := newProject(t, "workspace: worktree\nchecks: {test: sh test.sh}")
	p.Write("../private", "CANARY\n")
	confined := succeeds(p, "edit", `echo 'cat "$HOME/private"; touch "$HOME/escaped"; ls' > test.sh`, "--check", "test")
	unconfined := succeeds(p, "full", "touch more", "--after", "1")
	p.Write("mine", "")
	p.Run("accept", "2")
	log := p.Run("log", "2")
	product.Contains(t, log, "again, on the merged files", "private: No such file", "mine\nmore\n")
	if got := p.Sh("ls .. | grep -c escaped || true"); got != "0" || !p.Task("1").Merged {
		t.Errorf("the check has left its sandbox, or not landed: %+v, %+v", confined, unconfined)
	}
}

func TestSandboxedCodeMeetsTheOperatorsHooksOnlyOnTheirWord(t *testing.T) {
	p, _ := newProject(t, "workspace: worktree")
	p.Sh(`printf '#!/bin/sh\nsh test.sh\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	succeeds(p, "edit", `echo 'echo ran > "$HOME/outside"' > test.sh`)
	p.Serve()
	p.MCP(api.Master).Fails("only the operator can commit it", "accept", product.Args{"task_id": 1, "branch": "new"})
	if p.Read("../outside") != "" {
		t.Error("the master has had the hook run")
	}
	p.Run("accept", "1", "--branch", "new")
	product.Contains(t, p.Read("../outside"), "ran")
}
