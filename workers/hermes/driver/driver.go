// Package driver is the driver of the kind hermes. It is apart from package hermes so that the hermes
// program, which also builds for Windows, links nothing of the hub.
package driver

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
	"oyakata/workers/builtin"
	"oyakata/workers/hermes"
)

const (
	kind = "hermes"
	// defaultTimeout is long because research on a local model is slow.
	defaultTimeout = 2 * time.Hour
)

// Driver is the driver of the kind hermes.
type Driver struct{ builtin.Driver }

// settings are the keys of AGENT.yaml that this driver reads itself.
type settings struct {
	builtin.ModelSettings
	api.Research
}

func (Driver) Kind() string               { return kind }
func (Driver) Free(w workers.Worker) bool { return w.OwnModel }

func (Driver) Traits() workers.Traits {
	return workers.Traits{BuiltIn: true, RunsNoCommands: true, ChangesNoFiles: true, SearchesWeb: true, OfflineOnFiles: true, Cites: true}
}

func (Driver) Keys() []string {
	return builtin.Keys("search", "search_url", "allow_private_hosts", "home")
}

func (Driver) ReadSettings(m yamlfile.Mapping) any {
	search := m.Get("search").Alias(map[string]string{"searx": "searxng"})
	s := settings{
		ModelSettings: builtin.ReadModelSettings(m),
		Research: api.Research{
			Search:    search.Enum("", "duckduckgo", "searxng", "tavily", "perplexity", "brave"),
			SearchURL: m.Get("search_url").ServerURL(),
			Home:      m.Get("home").Code(),
		},
	}
	if private := m.Get("allow_private_hosts"); private.Present() {
		s.AllowPrivate = new(private.Bool(false))
	}
	return s
}

func (d Driver) Configure(w *workers.Worker, m workers.Machine) {
	d.Driver.Configure(w, m)
	w.LocalOnFiles = w.Locality == "" && w.OwnModel
	w.Timeout = cmp.Or(w.Timeout, defaultTimeout)
	s, _ := w.Settings.(settings) // nil if AGENT.yaml does not mention the worker
	if s.Home != "" && !filepath.IsAbs(s.Home) && !strings.HasPrefix(s.Home, "~") {
		s.Home = filepath.Join(m.Root, s.Home)
	}
	w.Settings = s
}

func (Driver) Examine(ctx context.Context, w workers.Worker, m workers.Machine) (workers.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(ctx, builtin.ExamineTimeout)
	defer cancel()
	summary, caveats, err := hermes.Check(ctx, jobFor(w, m.State), []string{api.HermesCommand}, w.Environ(m.Env))
	return workers.Diagnosis{Description: summary, Caveats: caveats}, err
}

func (Driver) Abilities(workers.Worker) phrase.Phrase {
	return phrase.Sprintf("the research agent: give it a question, and it searches the web and returns a report with checked quotations, in minutes. " +
		"Given files or folders (text, Markdown, HTML, PDF, docx), it researches only those, offline, and is then as local as its model. " +
		"Options: language (ja, en), strategy (workflow, iterative), queries, loops, sources")
}

func (Driver) CheckOptions(_ workers.Worker, options map[string]string) error {
	return hermes.CheckOptions(options)
}

// jobFor returns what the agent is told of w, whatever its task.
func jobFor(w workers.Worker, state string) api.ResearchJob {
	s, _ := w.Settings.(settings)
	return api.ResearchJob{
		Research: s.Research, Language: w.Language, SpareHome: filepath.Join(state, kind),
		Provider: s.Provider, BaseURL: w.BaseURL, Model: w.Model, Context: s.Context, LocalOnly: w.Locality == api.Local,
	}
}

// keepsToItself reports whether a run's pages and report must stay out of the agent's homes, which other tasks
// and the master can read.
func keepsToItself(in workers.Invocation) bool {
	return in.Confine.Output != "" || len(in.Delegation.Files) > 0 && len(in.Confine.Own) > 0
}

// SandboxNeeds keeps the network for a task that searches the web. One with files needs only its model. A task
// that keeps to itself may only read the agent's homes, which it needs for its settings.
func (Driver) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	job := jobFor(in.Worker, in.State)
	needs := workers.SandboxNeeds{Network: len(in.Delegation.Files) == 0}
	if !needs.Network {
		job.Files.ModelHere = in.Worker.LocalOnFiles
		needs.Hosts = hermes.ModelServers(job, in.Environ)
	}
	if !keepsToItself(in) {
		needs.Write = []string{job.SpareHome}
		return needs, nil
	}
	needs.Read = []string{environ.ExpandHome(in.Environ, cmp.Or(job.Home, "~/.hermes")), job.SpareHome}
	return needs, nil
}

func (Driver) Command(in workers.Invocation) (process workers.Process, err error) {
	job := jobFor(in.Worker, in.State)
	job.Prompt, job.Background, job.Options = in.Prompt, in.Context, in.Delegation.Options
	job.Earlier, job.Again = in.Resume, !in.FollowUp
	job.Proxied = in.Proxied
	if keepsToItself(in) {
		job.Store = in.KindDir
	}
	if len(in.Delegation.Files) > 0 {
		if job.Files, err = filesOf(in); err != nil {
			return process, err
		}
	}
	return builtin.Process(job, api.HermesCommand, api.HermesWork)
}
