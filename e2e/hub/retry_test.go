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
		caller.Fails(4, "has read access", "retry", onAgent, "-w", "cat")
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
