package hub_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestARetryRunsNoProseAndGainsNoAccess(t *testing.T) {
	t.Parallel()
	p := product.New(t, "available_workers: [shell, cat, gemma, hermes]\nrecovery: {resource_exhausted: notify_master}\nworkers: {cat: {command: [cat]}}")
	p.Serve()
	const prose = "touch up the wording"
	onAgent := p.Run("delegate", "-w", "gemma", "--access", "read", prose)
	onCommand := p.Run("delegate", "-w", "cat", prose)
	onTicket := p.Run("delegate", "-w", "master", prose)
	p.Wait(onAgent)
	p.Wait(onCommand)
	p.Run("cancel", onTicket)
	for _, caller := range []*product.Project{p, as(p, api.Master)} {
		for _, id := range []string{onAgent, onCommand, onTicket} {
			caller.Fails(4, "would run its prompt as a script", "retry", id, "-w", "shell")
		}
	}
	// A program is held to the task's access by a sandbox, or else is refused.
	if retried := p.Try("retry", onAgent, "-w", "cat"); retried.Code != 0 {
		product.Contains(t, retried.Err, "only a sandbox can hold worker cat to read access")
	} else if task := p.Wait(onAgent); task.Access != "read" {
		t.Errorf("the task was retried at %s access", task.Access)
	}
	p.Sh("test ! -e wording")

	research := p.Run("delegate", "-w", "hermes", prose)
	p.Wait(research)
	if got := product.JSON[api.Task](p, "retry", research, "-w", "gemma"); got.Access != "read" {
		t.Errorf("research, which changes no files, was retried at %s access", got.Access)
	}
}

func TestAQueuedPromptDoesNotBecomeAScriptWhenItsWorkerChangesKind(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {mine: {command: [cat]}}")
	id := p.Run("delegate", "-w", "mine", "--after", p.Shell(p.Gate("go")), "touch up the wording")
	p.Write("AGENT.yaml", "workers: {mine: {kind: shell}}")
	p.Run("reload")
	p.Write("go", "")
	p.Expect(id, api.NeedsReview, "would run its prompt as a script")
	p.Sh("test ! -e wording")
}
