//go:build e2e

package team_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// delegateWithNoSandbox starts the hub in a user namespace that can make no other, as on a locked-down kernel.
func (tm *team) delegateWithNoSandbox(worker, prompt string) (id string) {
	return tm.Sh(`unshare --map-root-user sh -ec 'echo 0 > /proc/sys/user/max_user_namespaces; oyakata delegate -w ` + worker + ` "` + prompt + `"'`)
}

// awaitRequestFor returns once a task waits for a permission that names these words.
func (tm *team) awaitRequestFor(id, words string) {
	tm.T.Helper()
	product.Eventually(tm.T, "a request for "+words, func() bool {
		task := tm.Task(id)
		asked := task.State == api.Waiting && task.Permission != nil
		if task.State.Ended() || asked && !strings.Contains(asJSON(task.Permission), words) {
			tm.T.Fatalf("want a request for %s, got %s\n%s", words, asJSON(task), tm.Run("log", id))
		}
		return asked
	})
}

func TestWithNoSandboxAnACPAgentAsksTheOperatorForWhatItsAccessLacks(t *testing.T) {
	eachKind(t, func(t *testing.T, worker string) {
		tm := newACPTeam(t, "workspace: shared", `allow_commands: [touch]`)
		if worker == "opencode" { // none of this may stop it asking
			tm.Write("opencode.json", `{"permission": {"*": "allow", "bash": "allow"}, "agent": {"build": {"permission": {"edit": "allow"}}}}`)
		}
		tm.Sh("mkdir .vscode")
		turn := tm.model.On("tidy up",
			model.Write(tm.path("one.txt"), "1\n"), model.Shell("touch two.txt"), postHalfway(worker),
			model.Shell("touch three.txt; cp one.txt four.txt"), model.Write(tm.path(".vscode/tasks.json"), "{}\n"), model.Say("tidied, but for the editor"))
		tm.model.On("leave my editor alone", model.Say("tidied, but for the editor"))
		id := tm.delegateWithNoSandbox(worker, "tidy up")

		tm.awaitRequestFor(id, "touch three.txt; cp one.txt four.txt")
		if files := tm.Sh("echo *.txt"); files != "one.txt two.txt" {
			t.Errorf("before the answer there are %s", files)
		}
		tm.Run("allow", id)
		tm.awaitRequestFor(id, ".vscode/tasks.json")
		tm.Run("deny", id, "leave my editor alone")

		product.Contains(t, tm.Expect(id, api.Done, "tidied, but for the editor").Result, "denied", ".vscode/tasks.json")
		requests := tm.model.Requests()
		product.Contains(t, requests[len(requests)-1].Body, "The reason: leave my editor alone")
		product.Contains(t, tm.Run("board"), "halfway there")
		if tm.Read("four.txt") != "1\n" || tm.Read(".vscode/tasks.json") != "" || turn.Turns() != 1 {
			t.Errorf("it left %s", tm.Sh("ls . .vscode"))
		}
	}, acpWorkers...)
}

func TestWithNoSandboxAnAgentThatDoesNotAskIsRefusedOrStopped(t *testing.T) {
	tm := newACPTeam(t, "", "")
	tm.Write("AGENT.yaml", `recovery: {retries: 0}
workspace: shared
workers:
  never: {kind: acp, command: [opencode, acp], mode: build}
  unknown: {kind: acp, command: [copilot, --acp]}
  rash: {kind: acp, command: [qwen, --acp], mode: yolo, access: read, env: {OPENAI_API_KEY: "${OPENAI_API_KEY}"}}`)
	tm.model.On("tidy up", model.Write(tm.path("one.txt"), "1\n"), model.Hang())
	tm.Expect(tm.delegateWithNoSandbox("never", "tidy up"), api.NeedsReview, "use kind opencode")
	tm.Expect(tm.delegateWithNoSandbox("unknown", "tidy up"), api.NeedsReview, "is not known to ask before it acts")
	if asked := len(tm.model.Requests()); asked > 0 {
		t.Errorf("the model was asked %d times", asked)
	}
	tm.Expect(tm.delegateWithNoSandbox("rash", "tidy up"), api.NeedsReview, "one.txt without asking")
}
