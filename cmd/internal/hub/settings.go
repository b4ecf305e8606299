package hub

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/cmd/internal/config"
	"oyakata/hooks"
	"oyakata/internal/agentcli"
	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/statedir"
	"oyakata/orchestrator"
	"oyakata/workers"
	"oyakata/workers/hermes"
)

// hermesTimeout is long because research on a local model is slow.
const hermesTimeout = 2 * time.Hour

func names() config.Names { return config.Names{Agents: agentcli.Names()} }

// LoadConfig reads the file that config.Find returned. A mistake in it is an api.Invalid.
func LoadConfig(path string) (*config.Config, error) { return checked(config.Load(path, names())) }

func parseConfig(file api.ConfigFile) (*config.Config, error) {
	if file.Path == "" {
		return LoadConfig("")
	}
	return checked(config.Parse(file.Path, file.Source, names()))
}

func checked(cfg *config.Config, err error) (*config.Config, error) {
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	return cfg, nil
}

// Survey describes the workers that a hub would have with this configuration and environment.
func Survey(cfg *config.Config, env []string, root string) []api.WorkerInfo {
	s := settings(cfg, env, root)
	return s.Describe(root)
}

func settings(cfg *config.Config, env []string, root string) orchestrator.Settings {
	s := orchestrator.Settings{
		Workers: map[string]workers.Worker{}, Env: env, Goal: cfg.Goal, Notes: cfg.Notes, Language: Language(cfg, env),
		Concurrency:  cfg.Limits.Concurrency,
		Limits:       workers.Limits{Timeout: cfg.Limits.Timeout, Memory: cfg.Limits.Memory, Processes: cfg.Limits.Processes, LogSize: cfg.Limits.LogSize},
		BudgetTokens: cfg.Limits.DailyBudgetTokens, BudgetUSD: cfg.Limits.DailyBudgetUSD,
		Recovery: cfg.Recovery.Actions, Retries: cfg.Recovery.Retries, Backoff: cfg.Recovery.Backoff, QuestionTimeout: cfg.Recovery.QuestionTimeout,
		Workspace: cfg.Workspace, Checks: cfg.Checks, Policy: rules(cfg, env, root), Cluster: clusterSettings(cfg),
		Audit: orchestrator.Audit{Level: cfg.Security.LogLevel, Retention: time.Duration(cfg.Security.RetentionDays) * 24 * time.Hour, Source: cfg.Source},
	}
	for _, hook := range cfg.Hooks {
		s.Hooks = append(s.Hooks, hooks.Command(hook))
	}
	all := append([]string{workers.Shell, workers.Gemma, workers.Hermes, api.Ticket}, slices.Collect(maps.Keys(cfg.Workers))...)
	for _, cli := range agentcli.All() {
		all = append(all, cli.Info().Kind)
	}
	slices.Sort(all)
	modelAnswers := sync.OnceValue(func() bool { return llm.Answers(context.Background(), llm.Options{Env: env}) })
	for _, name := range slices.Compact(all) {
		_, configured := cfg.Workers[name]
		w := worker(cfg, name, env)
		if name == api.Ticket {
			w.ForMaster, w.Locality = true, MasterLocality(cfg.Master)
		} else if cfg.AvailableWorkers != nil {
			w.ForMaster = slices.Contains(cfg.AvailableWorkers, name)
		} else if name == workers.Gemma || name == workers.Hermes {
			w.ForMaster = configured || modelAnswers()
		} else if name != workers.Shell { // tuning it is not granting it
			_, missing := w.Program(env, root)
			w.ForMaster = configured || missing == nil
		}
		w.Absent = cfg.Cluster != nil && absent(w, configured, env, root, modelAnswers)
		s.Workers[name] = w
	}
	return s
}

func worker(cfg *config.Config, name string, env []string) workers.Worker {
	c := cfg.Workers[name]
	w := workers.Worker{
		Name: name, Kind: cmp.Or(c.Kind, name), Model: c.Model, BaseURL: c.BaseURL, Access: cmp.Or(c.Access, "edit"),
		AllowCommands: c.AllowCommands, Network: c.Network, Command: c.Command, Env: c.Env,
		Locality: api.Locality(cmp.Or(c.Locality, string(api.Cloud))), Concurrency: c.Concurrency, Timeout: c.Timeout,
		Provider: c.Provider, Context: c.Context, Servers: c.Servers, Encoding: c.Encoding,
	}
	if w.Kind == workers.Gemma || w.Kind == workers.Hermes {
		endpoint, loopback := llm.Endpoint(c.BaseURL, w.Environ(env))
		w.Endpoint, w.OwnModel = endpoint, (loopback || w.Locality == api.Local) && !llm.Forwarded(c.Model)
	}
	if w.Kind == workers.Gemma && c.Locality == "" && w.OwnModel {
		w.Locality = api.Local
	}
	if llm.Forwarded(c.Model) { // whatever was declared
		w.Locality = api.Cloud
	}
	if w.Kind == workers.Hermes {
		w.Research, w.VetOptions, w.Timeout = c.Research, hermes.CheckOptions, cmp.Or(c.Timeout, hermesTimeout)
		w.Language = cfg.Language
	}
	return w
}

// WorkerEnviron is the environment that a worker would get.
func WorkerEnviron(cfg *config.Config, name string, env []string) []string {
	return worker(cfg, name, env).Environ(env)
}

// HermesJob returns the settings of a worker of kind hermes.
func HermesJob(cfg *config.Config, name string, env []string, root string, state statedir.Dir) api.ResearchJob {
	return worker(cfg, name, env).ResearchJob(root, string(state))
}

// GemmaJob returns the settings of a worker of kind gemma, to work in dir.
func GemmaJob(cfg *config.Config, name string, env []string, dir string, state statedir.Dir) api.AgentJob {
	return worker(cfg, name, env).AgentJob(dir, string(state))
}

// MasterLocality is what the master counts as: local if stated, or if its model is on this machine.
func MasterLocality(m config.Master) api.Locality {
	if llm.Forwarded(m.Model) {
		return api.Cloud
	}
	if m.Locality != "" {
		return api.Locality(m.Locality)
	}
	if u, err := url.Parse(m.BaseURL); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		return api.Local
	}
	return api.Cloud
}

// Language is the configured language, or else the locale's: en or ja.
func Language(cfg *config.Config, env []string) string {
	if cfg.Language != "" {
		return cfg.Language
	}
	for _, name := range []string{"LC_ALL=", "LC_MESSAGES=", "LANG="} {
		if i := slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name) && pair != name }); i >= 0 {
			if strings.HasPrefix(env[i], name+"ja") {
				return "ja"
			}
			break
		}
	}
	return "en"
}
