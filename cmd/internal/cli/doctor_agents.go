package cli

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/runnable"
	"oyakata/internal/text"
	"oyakata/workers/gemma"
	"oyakata/workers/hermes"
)

// modelPatience is how long doctor gives a model server.
const modelPatience = 10 * time.Second

// agents examines the master and every worker, all at once since each may take seconds.
func (c *checkup) agents(ctx context.Context, p project, cfg *config.Config, nodes []api.Node) {
	here := hub.Survey(cfg, os.Environ(), p.root)
	onNodes := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n api.Node) bool { return slices.Contains(n.Workers, name) })
	}
	parts := make([]checkup, 1+len(here))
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
	master, err := findMaster(cfg.Master, p.root)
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
		c.working("master", strings.TrimSpace(master.Title+" "+version)+" ("+master.Program+")", caveats)
	}
}

func (c *checkup) worker(ctx context.Context, p project, cfg *config.Config, w api.WorkerInfo, onNode bool) {
	check, builtIn := "worker "+w.Name, w.Kind == "gemma" || w.Kind == "hermes"
	_, configured := cfg.Workers[w.Name]
	needed := w.ForMaster
	if builtIn { // otherwise it is offered only because a server answers
		needed = configured || slices.Contains(cfg.AvailableWorkers, w.Name)
	}
	if w.Kind == api.Ticket {
		return
	}
	if onNode && (w.Problem != "" || builtIn && !configured) {
		c.add(check, "ok", "a node offers it")
		return
	}
	description, caveats, err := examineWorker(ctx, p, cfg, w)
	switch {
	case err != nil && needed:
		c.fail(check, exitMissingTool, err)
	case err != nil:
		c.add(check, "note", "%v", err)
	case !w.ForMaster && !builtIn:
		c.working(check, "for the operator only: it is not in available_workers", caveats)
	default:
		c.working(check, string(w.Locality)+", "+description, caveats)
	}
}

func examineWorker(ctx context.Context, p project, cfg *config.Config, w api.WorkerInfo) (description string, caveats []string, err error) {
	settings, env := cfg.Workers[w.Name], hub.WorkerEnviron(cfg, w.Name, os.Environ())
	brief, cancel := context.WithTimeout(ctx, modelPatience)
	defer cancel()
	switch {
	case w.Problem != "":
		return "", nil, api.Errorf(api.MissingTool, "%s", w.Problem)
	case w.Kind == "gemma":
		description, caveats, err = gemma.Check(brief, hub.GemmaJob(cfg, w.Name, os.Environ(), p.root, p.state), env)
		description = w.Access + " access: " + description
	case w.Kind == "hermes":
		description, caveats, err = hermes.Check(brief, hub.HermesJob(cfg, w.Name, os.Environ(), p.root, p.state), hermesArgs, env)
	case w.Kind == "command":
		description, err = w.Access+" access: "+w.Abilities, runnable.CheckCommand(settings.Command, p.root, env)
	default:
		var version string
		version, caveats, err = hub.ExamineCLI(ctx, cfg, w.Name, os.Environ(), p.root)
		if description = w.Access + " access: " + w.Abilities; version != "" {
			description = "version " + version + ", " + description
		}
	}
	return description, append(caveats, settingCaveats(settings, p.root, env)...), err
}

var variableReference = text.Regexp(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// settingCaveats names the variables and programs that a worker's settings count on in vain.
func settingCaveats(w config.Worker, root string, env []string) (caveats []string) {
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		for _, match := range variableReference().FindAllStringSubmatch(w.Env[name], -1) {
			if os.Getenv(match[1]) == "" {
				caveats = append(caveats, "env."+name+" uses "+match[0]+", which is not set here: export it, then run `oyakata reload`")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Servers)) {
		server := w.Servers[name]
		if err := runnable.CheckCommand(server.Command, root, env); err != nil {
			caveats = append(caveats, "mcp_servers."+name+": "+err.Error())
		}
		if server.TokenEnv != "" && environ.Get(env, server.TokenEnv) == "" {
			caveats = append(caveats, "mcp_servers."+name+": the worker has no "+server.TokenEnv+": export it, then run `oyakata reload`")
		}
	}
	return caveats
}
