package hub_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// agents are programs that stand in for agents. Each keeps all that it is told in $HOME/told-TASK-RUN, and
// then runs the script $HOME/NAME with the number of that run in $RUN.
const agents = `
workspace: auto
workers:
  author: {command: &agent [sh, -c, 'RUN=$(($(ls "$HOME" | grep -c "^told-$OYAKATA_TASK_ID-") + 1)); cat > "$HOME/told-$OYAKATA_TASK_ID-$RUN"; . "$HOME/$WHO"'], env: {WHO: author}}
  rival: {command: *agent, env: {WHO: rival}}
  third: {command: *agent, env: {WHO: third}}
  critic: {command: *agent, env: {WHO: critic}}
`

const withCheck = agents + `
checks: {good: 'echo run >> "$HOME/checks"; echo "the first line of the output"; seq 50; grep good answer'}
`

func checksRun(p *product.Project) int { return strings.Count(p.Read("../checks"), "\n") }

func TestAReplyCarriesTheOutputOfTheFailedCheck(t *testing.T) {
	p := cleanRepository(t, withCheck)
	p.Write("../author", `[ $RUN -ge 2 ] && echo good > answer || echo bad > answer`)
	id := p.Run("delegate", "-w", "author", "--check", "good", "answer")
	if task := p.Expect(id, api.NeedsReview, "check good failed"); task.Attempts != 1 || task.CheckResult != api.CheckFailed {
		t.Fatalf("with no rounds by default: %+v", task)
	}
	p.Run("reply", id, "fix the failing check")
	equal(t, p.Expect(id, api.Done, "").CheckResult, api.CheckPassed)
	product.Contains(t, p.Read("../told-1-2"), "fix the failing check", "the first line of the output\n1\n2\n", "49\n50\n")

	p.Run("reply", id, "one more thing")
	p.Expect(id, api.Done, "")
	lacks(t, p.Read("../told-1-3"), "The check that failed")
}

func TestAFailedCheckGoesBackForSomeRoundsBeforeRecovery(t *testing.T) {
	p := cleanRepository(t, withCheck+"fix: 2\ncheck: good\n")
	p.Write("../author", `[ $RUN -ge 3 ] && echo good > answer || echo bad $RUN > answer`)

	tooFew := p.Expect(p.Run("delegate", "-w", "author", "--fix", "1", "answer"), api.NeedsReview, "rounds of mending used: 1")
	none := p.Expect(p.Run("delegate", "-w", "author", "--fix", "0", "answer"), api.NeedsReview, "check good failed")
	if tooFew.Attempts != 2 || !tooFew.Escalated || none.Attempts != 1 || p.Read("answer") != "" {
		t.Errorf("got %+v\nand %+v", tooFew, none)
	}
	if mended := p.Expect(p.Run("delegate", "-w", "author", "answer"), api.Done, ""); mended.Attempts != 3 || mended.Fixes != 2 {
		t.Errorf("got %+v", mended)
	}
	equal(t, p.Read("answer"), "good\n")
	product.Contains(t, p.Read("../told-3-3"), "failed its check", "the first line of the output")

	p.Fails(2, "a script cannot mend", "delegate", "-w", "shell", "--check", "good", "--fix", "1", "true")
	p.Fails(2, "has neither", "delegate", "-w", "author", "--check", "none", "--fix", "1", "x")
	p.Fails(2, "between 0 and 10", "delegate", "-w", "author", "--fix", "11", "x")
}

func TestTheDefaultCheckRunsOnlyOnChanges(t *testing.T) {
	p := cleanRepository(t, withCheck+"check: good\n")
	p.Expect(p.Shell("cat a.js"), api.Done, "a")
	p.Expect(p.Shell("touch in-place", "--workspace", "shared"), api.Done, "")
	p.Expect(p.Shell("touch unchecked", "--check", "none"), api.Done, "")
	equal(t, checksRun(p), 0)
	p.Expect(p.Shell("touch checked"), api.NeedsReview, "check good failed")
	p.Expect(p.Shell("true", "--check", "good"), api.NeedsReview, "check good failed")
}

func TestInitWritesTheTestCommandAsTheCheck(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Sh("rm AGENT.yaml; git init -q; printf 'test:\\n\\t@grep good answer\\n' > Makefile")
	product.Contains(t, p.Run("init"), "must pass `make test`")
	task := p.Expect(p.Shell("echo bad > answer", "--workspace", "auto"), api.NeedsReview, "check test failed")
	equal(t, task.Check, "test")
}
