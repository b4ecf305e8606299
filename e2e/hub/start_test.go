package hub_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

func TestWithNoAgentInstalledTheOperatorIsTheMaster(t *testing.T) {
	t.Parallel()
	p := product.New(t, "master_agent: auto")
	term := termtest.Start(t, p.Program("start_master"))
	term.WaitFor("You are the master")
	term.Submit(`oyakata delegate -w shell --wait 'echo $((6*7))です; printf "\033]0;title\007\033[2Jplain\n"'`)
	term.WaitFor("42です\nplain")
	term.Submit("exit 5")
	if code := term.Wait(); code != 5 {
		t.Errorf("exit %d, want the master's 5", code)
	}
}

func TestAnyCommandCanBeTheMaster(t *testing.T) {
	t.Parallel()
	p := product.New(t, "master_agent: {command: [./master, first]}\n"+shellForMaster)
	p.Write("master", `#!/bin/sh
echo "arguments: $*"
grep スクレイパー "$OYAKATA_BRIEF_FILE"
oyakata delegate -w shell --wait 'echo by the worker'
oyakata stop
echo "stop gave $?"
`)
	term := termtest.Start(t, p.Command("start", "--", "--second"))
	if code := term.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
	product.Contains(t, term.Output(), "arguments: first --second", "世界一のスクレイパー", "by the worker", "stop gave 4")
}

func TestAnIdleHubLeaves(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Shell("true")
	product.Eventually(t, "the hub to leave", func() bool {
		return product.Finish(p.Program("/bin/sh", "-c", `grep -q "hub stopped" "$OYAKATA_STATE_DIR/hub.log"`)).Code == 0
	})
	product.Eventually(t, "its lock to be free", func() bool { return !p.Status().Running })
}

func TestAWorkerWithACommandMayHaveTheNameOfACLI(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {opencode: {command: [echo, my wrapper]}}")
	if task := p.Expect(p.Run("delegate", "-w", "opencode", "hello"), api.Done, "my wrapper"); task.Kind != "command" {
		t.Errorf("got %+v", task)
	}
}
