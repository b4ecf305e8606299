package cli

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/cmd/internal/config"
	"oyakata/cmd/internal/hub"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/runnable"
	"oyakata/internal/text"
)

// config checks AGENT.yaml, and returns the configuration in force, or nil if there is none. The other
// checks run the programs and call the servers that it names, so they must not use an unapproved file.
func (c *checkup) config(p project) *config.Config {
	cfg := c.configFile(p)
	if cfg != nil {
		if pending := p.pending(cfg); len(pending) > 0 {
			c.add("config", "warn", "these changes to AGENT.yaml take effect with `oyakata reload`, and are checked after that:\n%s", phrase.Paragraphs(pending...))
		}
	}
	inForce, err := p.inForce()
	if err != nil && cfg != nil {
		c.failWith("config", err)
	}
	return inForce
}

// configFile returns nil if AGENT.yaml has a mistake.
func (c *checkup) configFile(p project) *config.Config {
	cfg, _, err := p.load()
	switch name := filepath.Base(p.config); {
	case err != nil:
		c.fail("config", exitUsage, err)
	case p.config == "" && p.hadFile(p.root):
		c.add("config", "note", "there is no AGENT.yaml in %s any more", p.root)
	case p.config == "":
		c.add("config", "note", "no AGENT.yaml, so the defaults apply in %s; `oyakata init` writes one", p.root)
		for _, stray := range config.Strays(p.root) {
			c.add("config", "warn", "%s has oyakata's settings, but is not read: rename it to %s", stray, config.FileName)
		}
	case name != config.FileName && name != config.MarkdownName:
		c.add("config", "note", "%s is read in place of %s, which is the name to give it", p.config, config.FileName)
	default:
		c.add("config", "ok", "%s", p.config)
	}
	return cfg
}

// commands looks for the programs of checks and hooks, and runs none.
func (c *checkup) commands(p project, cfg *config.Config) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Checks)) {
		switch err := runnable.CheckScript(cfg.Checks[name], p.root, os.Environ()); {
		case err == nil:
			c.add("check "+name, "ok", "%s", text.Line(cfg.Checks[name], 100))
		case cfg.Cluster != nil:
			c.add("check "+name, "warn", "it can pass only on a node: %v", err)
		default:
			c.fail("check "+name, exitMissingTool, err)
		}
	}
	for _, hook := range cfg.Hooks {
		on := phrase.Sprintf("on %s: ", strings.Join(hook.On, ", "))
		if err := runnable.CheckScript(hook.Run, p.root, os.Environ()); err != nil {
			c.fail("hook", exitMissingTool, phrase.Sprintf("%s%v", on, err))
		} else {
			c.add("hook", "ok", "%s%s", on, text.Line(hook.Run, 100))
		}
	}
}

func (c *checkup) policy(ctx context.Context, p project, cfg *config.Config, here []api.WorkerInfo) {
	if len(cfg.Security.Classes) == 0 {
		return
	}
	isolation, err := hub.Isolate(ctx, cfg, os.Environ(), p.root, p.state)
	switch {
	case err != nil:
		c.failWith("policy", err)
		return
	case isolation.On:
		c.add("policy", "ok", "agents run in bubblewrap, which hides what their classes do not allow")
	case cfg.Security.Isolation == "off":
		c.add("policy", "note", "isolation is off: tasks are routed, withheld and recorded, but no file is hidden")
	}
	notes := isolation.Notes(here)
	for _, warning := range append(isolation.Inspect(ctx), notes...) {
		c.add("policy", "warn", "%s", warning)
	}
}
