package cli

import (
	"context"
	"os"
	"slices"
	"sync"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/cmd/internal/terminal"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/internal/sandbox"
	"oyakata/workers"
)

// agents examines the master and every worker, all at once since each may take seconds.
func (c *checkup) agents(ctx context.Context, p project, cfg *config.Config, here []api.WorkerInfo, nodes []api.Node) {
	onNodes := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n api.Node) bool { return slices.Contains(n.Workers, name) })
	}
	parts := slices.Repeat([]checkup{{language: c.language}}, 1+len(here))
	var examining sync.WaitGroup
	examining.Go(func() { parts[0].master(ctx, p, cfg) })
	for i, w := range here {
		examining.Go(func() { parts[1+i].worker(ctx, p, cfg, w, onNodes(w.Name)) })
	}
	examining.Wait()
	for _, part := range parts {
		c.findings = append(c.findings, part.findings...)
	}
	for _, name := range cfg.AvailableWorkers {
		if !onNodes(name) && !slices.ContainsFunc(here, func(w api.WorkerInfo) bool { return w.Name == name }) {
			c.add("worker "+name, "warn", "it is not on this machine, and no node is known to offer it: check the name, or join that node")
		}
	}
}

func (c *checkup) master(ctx context.Context, p project, cfg *config.Config) {
	master, err := terminal.Find(cfg.Master, p.root)
	if err != nil {
		c.failWith("master", err)
		return
	}
	version, caveats, err := master.Examine(ctx, p.root)
	if err == nil {
		err = runnable.CheckCommand(master.Command, p.root, os.Environ())
	}
	switch {
	case err != nil:
		c.fail("master", exitMissingTool, err)
	case master.Fallback:
		c.add("master", "note", "no agent CLI is installed, so you are the master, in a shell; install one of those below to put it in charge")
	default:
		c.working("master", phrase.Sprintf("%s (%s)", phrase.Join(" ", master.Words(), phrase.Text(version)), master.Program), caveats)
	}
}

func (c *checkup) worker(ctx context.Context, p project, cfg *config.Config, w api.WorkerInfo, onNode bool) {
	traits := workers.TraitsOf(w.Kind)
	if traits.Ticket {
		return
	}
	check := "worker " + w.Name
	_, configured := cfg.Workers[w.Name]
	if onNode && (w.Problem != "" || traits.BuiltIn && !configured) {
		c.add(check, "ok", "a node offers it")
		return
	}
	needed := w.ForMaster
	if traits.BuiltIn { // it may be offered only because a model server answers
		needed = configured || slices.Contains(cfg.AvailableWorkers, w.Name)
	}
	machine := workers.Machine{Env: os.Environ(), Root: p.root, State: string(p.state)}
	worker := hub.Worker(cfg, w.Name, machine.Env, p.root)
	worker.HasSandbox = sandbox.Available(machine.Env) == nil
	diagnosis, err := worker.Examine(ctx, machine)
	if cfg.Limits.DailyBudgetUSD > 0 && !worker.CanPrice("") {
		diagnosis.Caveats = append(diagnosis.Caveats, worker.UnpricedAdvice())
	}
	switch {
	case err != nil && needed:
		c.fail(check, exitMissingTool, phrase.Paragraphs(phrase.Of(err), phrase.Paragraphs(diagnosis.Caveats...)))
	case err != nil:
		c.add(check, "note", "%v", phrase.Paragraphs(phrase.Of(err), phrase.Paragraphs(diagnosis.Caveats...)))
	case !w.ForMaster && !traits.BuiltIn:
		c.working(check, phrase.Sprintf("for the operator only: it is not in available_workers"), diagnosis.Caveats)
	default:
		c.working(check, phrase.Sprintf("%s, %s", w.Locality, diagnosis.Description), diagnosis.Caveats)
	}
}
