package hermes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/passage"
	"oyakata/workers/hermes/internal/search"
)

// taskOptions are the options that a task may set. The model and its address are not among them, since only
// the operator chooses those.
var taskOptions = []string{"language", "strategy", "queries", "loops", "sources", "query_count", "min_validation", "max_validation", "min_sources", "max_sources"}

// CheckOptions refuses a task's options that Work would not accept, with api.Invalid.
func CheckOptions(options map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(taskOptions, name) {
			return api.Errorf(api.Invalid, "hermes has no option %s", text.Choose(name, taskOptions))
		}
	}
	s := home.Defaults()
	if err := s.Apply(options); err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	return nil
}

// configure returns a job's home and settings. The task's options override AGENT.yaml, which overrides
// config.yaml.
func configure(job api.ResearchJob, env []string, warn func(phrase.Phrase)) (home.Home, home.Settings, error) {
	h, err := home.Locate(job.Home, env)
	if err != nil {
		return "", home.Settings{}, err
	}
	s, found, err := h.Load(warn)
	if errors.Is(err, home.ErrForeign) && job.Home == "" {
		warn(phrase.Sprintf("%s belongs to another program, so %s is used. To choose a folder, set home for this worker in AGENT.yaml.", h, job.SpareHome))
		h = home.Home(job.SpareHome)
		s, found, err = h.Load(warn)
	}
	if err != nil {
		return "", s, err
	}
	if !found && !passage.Japanese(job.Prompt) {
		s.Language = phrase.English
	}
	switch {
	case job.BaseURL != "":
		s.APIBase, s.Provider = job.BaseURL, ""
	case s.APIBase == home.Defaults().APIBase: // let llm.Connect search the usual ports, as it does for gemma
		s.APIBase, s.Provider = "", ""
	}
	s.Provider = cmp.Or(job.Provider, s.Provider)
	s.Model = cmp.Or(job.Model, s.Model)
	s.Context = cmp.Or(job.Context, s.Context)
	s.Language = cmp.Or(job.Language, s.Language)
	if job.Search == "" && job.SearchURL != "" {
		job.Search = "searxng"
	}
	if err := s.UseSearch(job.Search, ""); err != nil {
		return "", s, err
	}
	s.SearchURL = cmp.Or(job.SearchURL, s.SearchURL)
	if job.AllowPrivate != nil {
		s.AllowPrivate = *job.AllowPrivate
	}
	return h, s, s.Apply(job.Options)
}

// checkModelIsHere refuses a server on another machine for a job that counts as local only because its model is
// on this one. The hub judges that by AGENT.yaml, and config.yaml may name another server.
func checkModelIsHere(job api.ResearchJob, s home.Settings, env []string) error {
	if endpoint, loopback := llm.Endpoint(s.APIBase, env); job.Files.ModelHere && !loopback {
		return api.Errorf(api.Refused, "this task's files must stay on this machine, but Hermes's config.yaml names the model server %s: "+
			"set base_url for this worker in AGENT.yaml, and locality: local if that server is your own", endpoint)
	}
	return nil
}

// ModelServers returns the addresses at which a job may look for its model. It returns none if the job would
// fail before that, and Work then says why.
func ModelServers(job api.ResearchJob, env []string) []string {
	_, s, err := configure(job, env, func(phrase.Phrase) {})
	if err != nil || checkModelIsHere(job, s, env) != nil {
		return nil
	}
	return llm.Addresses(llm.Options{URL: s.APIBase, Provider: s.Provider, Env: env})
}

// mayChooseModel reports whether another installed model may replace a missing one, which is so if the user
// has named no model for this server.
func mayChooseModel(job api.ResearchJob, s home.Settings) bool {
	return job.Model == "" && (job.BaseURL != "" || s.Model == home.Defaults().Model)
}

// Check tests a job's set-up without searching. It returns a line that names the model and the search back
// ends, and any warnings. An error says how to fix the set-up. self is as for Main.
func Check(ctx context.Context, job api.ResearchJob, self, env []string) (summary phrase.Phrase, caveats []phrase.Phrase, err error) {
	warn := func(words phrase.Phrase) { caveats = append(caveats, words) }
	h, s, err := configure(job, env, warn)
	if err != nil {
		return summary, caveats, err
	}
	env = h.Env(env, warn)
	o := llm.Options{URL: s.APIBase, Provider: s.Provider, Model: s.Model, Window: s.Context, Env: env, LocalOnly: job.LocalOnly}
	model, err := llm.Connect(ctx, o)
	if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.NoModel && !e.Retryable() && mayChooseModel(job, s) {
		o.Model = ""
		model, err = llm.Connect(ctx, o)
	}
	if err != nil {
		return summary, caveats, err
	}
	log := slog.New(warningHandler(warn))
	if _, err := search.New(search.Options{Backends: s.Backends, URL: s.SearchURL, Env: env, Log: log}); err != nil {
		return summary, caveats, err
	}
	if _, err := extract.New(extract.Options{Runtime: s.Container, Self: engine{self}.options(h, env).Parser, Env: env, Log: log}); err != nil {
		return summary, caveats, err
	}
	return phrase.Sprintf("%s at %s, searching with %s", model.Name, model.URL, strings.Join(s.Backends, ", ")), caveats, nil
}

// warningHandler is a slog.Handler that passes on the messages of warnings.
type warningHandler func(phrase.Phrase)

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (w warningHandler) WithAttrs([]slog.Attr) slog.Handler { return w }
func (w warningHandler) WithGroup(string) slog.Handler      { return w }

func (w warningHandler) Handle(_ context.Context, r slog.Record) error {
	words := r.Message
	r.Attrs(func(a slog.Attr) bool {
		if a.Key != "component" {
			words += " (" + a.String() + ")"
		}
		return true
	})
	w(phrase.Text(words))
	return nil
}
