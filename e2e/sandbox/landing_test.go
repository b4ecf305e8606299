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

func TestSandboxedSettingsLandOnlyOnTheOperatorsWordByAnyWay(t *testing.T) {
	p, _ := newProject(t, "workspace: auto")
	succeeds(p, "edit", "echo 'run this' > .envrc")
	p.Expect(p.Shell("touch other", "--after", "1"), api.Done, "") // at full access
	p.Serve()
	master := p.MCP(api.Master)
	master.Fails("task 1 changes .envrc", "accept", product.Args{"task_id": 2})
	p.Run("accept", "1")
	p.Run("undo", "1")
	master.Fails("task 1 changes .envrc", "accept", product.Args{"task_id": 1})
	p.Sh("test ! -e .envrc")
}

func TestSandboxedWorkGetsTheDefaultCheckOnceItMayChangeFiles(t *testing.T) {
	p, _ := newProject(t, "workspace: auto\ncheck: test\nchecks: {test: 'false'}")
	succeeds(p, "read", "true")
	p.Run("reply", "1", "--access", "edit", "touch unchecked")
	p.Expect("1", api.NeedsReview, "check test failed")
	p.Sh("test ! -e unchecked")
}
