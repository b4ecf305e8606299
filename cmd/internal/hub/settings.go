package hub

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/llm"
	"oyakata/internal/loopback"
	"oyakata/internal/phrase"
	"oyakata/orchestrator"
	"oyakata/workers"
)

// LoadConfig reads the file that config.Find returned. A mistake in it is an api.Invalid.
func LoadConfig(path string) (*config.Config, error) { return checked(config.Load(path)) }

func parseConfig(file api.ConfigFile) (*config.Config, error) {
	if file.Path == "" && len(file.Source) > 0 {
		return nil, api.Errorf(api.Invalid, "the configuration has a source but no path: give the path of the file that it came from")
	}
	if file.Path == "" {
		return LoadConfig("")
	}
	return checked(config.Parse(file.Path, file.Source))
}

// checked makes a mistake in the file an api.Invalid.
func checked(cfg *config.Config, err error) (*config.Config, error) {
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	return cfg, nil
}

// Survey describes the workers that a hub would have with this configuration and environment.
func Survey(cfg *config.Config, env []string, root, language string) []api.WorkerInfo {
	s := settings(cfg, env, root)
	return s.Describe(root, language)
}

// settings translates AGENT.yaml for the orchestrator.
func settings(cfg *config.Config, env []string, root string) orchestrator.Settings {
	return orchestrator.Settings{
		Workers: allWorkers(cfg, env, root), Env: env, Goal: cfg.Goal, Notes: cfg.Notes, Language: Language(cfg, env),
		Concurrency:  cfg.Limits.Concurrency,
		Limits:       workers.Limits{Timeout: cfg.Limits.Timeout, Stall: cfg.Limits.Stall, Memory: cfg.Limits.Memory, Processes: cfg.Limits.Processes, LogSize: cfg.Limits.LogSize},
		BudgetTokens: cfg.Limits.DailyBudgetTokens, BudgetUSD: cfg.Limits.DailyBudgetUSD,
		Recovery: cfg.Recovery.Actions, Retries: cfg.Recovery.Retries, OutageRetries: cfg.Recovery.OutageRetries,
		Backoff: cfg.Recovery.Backoff, QuestionTimeout: cfg.Recovery.QuestionTimeout, PermissionTimeout: cfg.Recovery.PermissionTimeout,
		Setup: cfg.Setup, Grants: cfg.Sandbox.Grants(root, environ.Get(env, "HOME")),
		Workspace: cfg.Workspace, Checks: cfg.Checks, Check: cfg.Check, Fix: cfg.Fix,
		Hooks: cfg.Hooks, Policy: rules(cfg, env, root), Cluster: clusterSettings(cfg),
		Audit: orchestrator.Audit{Level: cfg.Security.LogLevel, Retention: time.Duration(cfg.Security.RetentionDays) * 24 * time.Hour, Source: cfg.Source},
	}
}

// allWorkers returns, by name, the workers in AGENT.yaml and the one that each kind has without it.
func allWorkers(cfg *config.Config, env []string, root string) map[string]workers.Worker {
	names := slices.Collect(maps.Keys(cfg.Workers))
	for _, d := range workers.Drivers() {
		if !d.Traits().NeedsCommand {
			names = append(names, d.Kind())
		}
	}
	machine := workers.Machine{Env: env, Root: root}
	machine.HasModelServer = sync.OnceValue(func() bool { return llm.Answers(context.Background(), llm.Options{Env: env}) })
	all := map[string]workers.Worker{}
	for _, name := range names {
		w := Worker(cfg, name, env, root)
		_, configured := cfg.Workers[name]
		// This may wait for a model server, so it is called only where the answer matters.
		usable := func() bool {
			_, err := w.Program(env, root)
			return err == nil && (configured || w.Driver().Detected(machine))
		}
		switch traits := w.Driver().Traits(); {
		case traits.Ticket:
			w.ForMaster = true
		case cfg.AvailableWorkers != nil:
			w.ForMaster = slices.Contains(cfg.AvailableWorkers, name)
		case traits.Script && name == w.Kind:
			// The built-in shell runs anything, and giving it settings does not grant it to the master.
		default:
			w.ForMaster = configured || usable()
		}
		w.Absent = cfg.Cluster != nil && !usable()
		all[name] = w
	}
	return all
}

// Worker returns one worker as a hub would run it, but for ForMaster and Absent.
func Worker(cfg *config.Config, name string, env []string, root string) workers.Worker {
	c := cfg.Workers[name]
	w := workers.Worker{
		Name: name, Kind: cmp.Or(c.Kind, name), Model: c.Model, Models: c.Models, Price: c.Price, Fallback: c.Fallback, BaseURL: c.BaseURL, Access: c.Access,
		AllowCommands: c.AllowCommands, Network: c.Network, Hosts: c.Hosts, Command: c.Command, Env: c.Env,
		Locality: api.Locality(c.Locality), Concurrency: c.Concurrency, Timeout: c.Timeout,
		Language: cfg.Language, Settings: c.Settings,
	}
	w.Driver().Configure(&w, workers.Machine{Env: env, Root: root})
	if w.Driver().Traits().InPlace {
		w.Access = cmp.Or(w.Access, "full")
	}
	w.Access = cmp.Or(w.Access, "edit")
	switch {
	case w.Driver().Traits().Ticket:
		w.Locality = MasterLocality(cfg.Master)
	case w.Locality == "", llm.Forwarded(w.Model): // a forwarded model is in the cloud, whatever was declared
		w.Locality = api.Cloud
	}
	return w
}

// MasterLocality is what the master counts as: local if stated, or if its model is on this machine.
func MasterLocality(m config.Master) api.Locality {
	if llm.Forwarded(m.Model) {
		return api.Cloud
	}
	if m.Locality != "" {
		return api.Locality(m.Locality)
	}
	if u, err := url.Parse(m.BaseURL); err == nil && loopback.IsHost(u.Hostname()) {
		return api.Local
	}
	return api.Cloud
}

// Language is the configured language, or else the locale's: en or ja. cfg may be nil.
func Language(cfg *config.Config, env []string) string {
	if cfg != nil && cfg.Language != "" {
		return cfg.Language
	}
	locale := cmp.Or(environ.Get(env, "LC_ALL"), environ.Get(env, "LC_MESSAGES"), environ.Get(env, "LANG"))
	if strings.HasPrefix(locale, phrase.Japanese) {
		return phrase.Japanese
	}
	return phrase.English
}
