// Package research is the two strategies, as steps over one state that is saved after each.
package research

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/fetch"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/search"
)

// Options are what a run needs beside its settings.
type Options struct {
	Env    []string
	Cache  string   // for fetched pages
	Parser []string // the command that reaches extract.Serve
	// Progress is told of each step, in the run's language, one call at a time.
	Progress func(line string, used api.Usage)

	// The rest is for a worker.

	AnyModel   bool   // if the model is not installed, choose one that is
	LocalOnly  bool   // refuse a model that is forwarded to a cloud
	Background string // what the team knows
	// Earlier is the folder of a run that this one continues, with FollowUp as the new request.
	Earlier, FollowUp string
	// Hear returns new instructions, after posting news if there is any.
	Hear func(ctx context.Context, news string) []string
}

// researcher is one run.
type researcher struct {
	Options
	*state
	set   home.Settings
	dir   string
	log   *slog.Logger
	words *prompts

	model    *llm.Model
	used     api.Usage
	searcher *search.Searcher
	fetcher  *fetch.Fetcher
	parser   *extract.Parser
	telling  sync.Mutex
}

// step names what is to be done next. The names are stored, and are the phases in the log.
type step string

const (
	normalise       step = "prompt_normalization"
	generateQueries step = "query_generation"
	research        step = "browser_search"
	process         step = "container_processing"
	draft           step = "draft_generation"
	decide          step = "validation_control"
	validate        step = "validation"
	reflect         step = "reflection"
	report          step = "final_report"
)

// Run takes a run from its saved step, or from the start, to its report. The caller records the ending.
func Run(ctx context.Context, run *home.Run, o Options) (home.Outcome, error) {
	r := &researcher{Options: o, set: run.Settings, dir: run.Dir, log: run.Log, words: promptsFor(run.Settings.Language)}
	if err := r.open(run.Prompt); err != nil {
		return home.Outcome{}, err
	}
	if err := r.equip(ctx); err != nil {
		return home.Outcome{}, err
	}
	defer r.fetcher.Close()
	steps := map[step]func(context.Context) (step, error){
		normalise: r.normalise, generateQueries: r.generateQueries, research: r.research, process: r.process,
		draft: r.draft, decide: r.decide, validate: r.validate, reflect: r.reflect,
	}
	for r.Next != report {
		do := steps[r.Next]
		if do == nil {
			return home.Outcome{}, fmt.Errorf("%s names an unknown step, %q: start a new run", stateFile, r.Next)
		}
		r.log.Info("", "phase", string(r.Next), "round", r.Round)
		next, err := do(ctx)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return home.Outcome{}, err
		}
		if r.hear(ctx, ""); next == report && r.Stale {
			next = draft
		}
		r.Next = next
		if err := r.save(); err != nil {
			return home.Outcome{}, err
		}
	}
	r.log.Info("", "phase", string(report))
	return r.report(), nil
}

// equip finds what is missing before any work is done.
func (r *researcher) equip(ctx context.Context) (err error) {
	s := r.set
	if r.searcher, err = search.New(search.Options{Backends: s.Backends, URL: s.SearchURL, Env: r.Env, Log: r.log}); err != nil {
		return &home.InputError{Message: phrase.Text(err.Error())}
	}
	if r.parser, err = extract.New(extract.Options{Runtime: s.Container, Self: r.Parser, Env: r.Env, Log: r.log}); err != nil {
		return &home.ToolError{Err: err}
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	r.fetcher = fetch.New(fetch.Options{AllowPrivate: s.AllowPrivate, Cache: r.Cache, CacheFor: s.CacheFor, BrowserPath: s.BrowserPath, Env: r.Env, Log: r.log})
	return nil
}

func (r *researcher) tell(message phrase.Phrase) {
	r.telling.Lock()
	defer r.telling.Unlock()
	r.Progress(text.Line(message.In(r.set.Language), 300), r.used)
}

// note records, for the report and the log, something that did not go as it should.
func (r *researcher) note(message phrase.Phrase) {
	line := message.In(r.set.Language)
	r.Notes = appendNew(r.Notes, line)
	r.log.Warn(line)
	r.tell(message)
}

func (r *researcher) hear(ctx context.Context, news string) {
	if r.Hear == nil {
		return
	}
	for _, instruction := range r.Hear(ctx, news) {
		r.Requests, r.Stale = appendNew(r.Requests, instruction), true
		r.tell(phrase.HermesAlsoAsked.With(instruction))
	}
}
