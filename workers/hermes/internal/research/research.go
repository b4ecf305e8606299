// Package research takes a topic to a report, by the workflow or the iterative strategy. Both are
// sequences of steps over one state, which is saved after each step so that a run can be resumed.
package research

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/fetch"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/local"
	"oyakata/workers/hermes/internal/search"
)

// Options are what a run needs beside its settings.
type Options struct {
	Env    []string
	Cache  string       // for fetched pages
	Parser []string     // the command that reaches extract.Serve
	Bounds local.Bounds // on the documents that the run's settings name
	// Progress is told of each step, in the run's language, one call at a time.
	Progress func(line string, used api.Usage)

	// The rest is for a worker.

	AnyModel   bool   // if the model is not installed, choose one that is
	LocalOnly  bool   // refuse a model that is forwarded to a cloud
	Proxied    bool   // the only way to the model is a sandbox's proxy
	Background string // the project's goal and notes, for the model
	// Earlier is the folder of a run that this one continues, with FollowUp as the new request.
	Earlier, FollowUp string
	// Instructions returns new instructions, after posting news if there is any.
	Instructions func(ctx context.Context, news string) []string
}

// researcher is one run.
type researcher struct {
	Options
	*state
	settings home.Settings
	dir      string
	log      *slog.Logger
	prompts  *prompts

	model    *llm.Model
	used     api.Usage
	searcher *search.Searcher
	fetcher  *fetch.Fetcher
	parser   *extract.Parser

	mu sync.Mutex // serialises Progress, and guards Notes while pages are read
}

// step names what is to be done next. The names are stored, and are the phases in the log.
type step string

const (
	normalise       step = "prompt_normalization"
	readDocuments   step = "document_reading"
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
	r := &researcher{Options: o, settings: run.Settings, dir: run.Dir, log: run.Log, prompts: promptsFor(run.Settings.Language)}
	if err := r.loadOrCreateState(run.Prompt); err != nil {
		return home.Outcome{}, err
	}
	if err := r.setUp(ctx); err != nil {
		return home.Outcome{}, err
	}
	steps := map[step]func(context.Context) (step, error){
		normalise: r.normalise, generateQueries: r.generateQueries, research: r.research, process: r.process,
		draft: r.draft, decide: r.decide, validate: r.validate, reflect: r.reflect,
	}
	if r.isLocal() {
		steps[readDocuments], steps[research] = r.readDocuments, r.searchDocuments
	} else {
		defer r.fetcher.Close()
	}
	for r.Next != report {
		do := steps[r.Next]
		if do == nil {
			return home.Outcome{}, phrase.Errorf("%s names an unknown step, %q: start a new run", stateFile, r.Next)
		}
		r.log.Info("", "phase", string(r.Next), "round", r.Round)
		next, err := do(ctx)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return home.Outcome{}, err
		}
		r.readInstructions(ctx, "")
		if next == report && r.Stale {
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

// setUp makes the parser, and for the web the searcher and the fetcher. It connects to the model, so that a bad
// setting fails before any work is done.
func (r *researcher) setUp(ctx context.Context) (err error) {
	s := r.settings
	if !r.isLocal() {
		if r.searcher, err = search.New(search.Options{Backends: s.Backends, URL: s.SearchURL, Env: r.Env, Log: r.log}); err != nil {
			return &home.InputError{Message: phrase.Of(err)}
		}
	}
	if r.parser, err = extract.New(extract.Options{Runtime: s.Container, Self: r.Parser, Env: r.Env, Log: r.log}); err != nil {
		return &home.ToolError{Err: err}
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	if !r.isLocal() {
		r.fetcher = fetch.New(fetch.Options{AllowPrivate: s.AllowPrivate, Cache: r.Cache, CacheFor: s.CacheFor, BrowserPath: s.BrowserPath, Env: r.Env, Log: r.log})
	}
	return nil
}

// progress shows the user a step. It may be called from any goroutine.
func (r *researcher) progress(message phrase.Phrase) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Progress(text.Line(message.In(r.settings.Language), 300), r.used)
}

// addNote records a problem that does not stop the run. It goes to the report, the log and the user. It
// may be called from any goroutine.
func (r *researcher) addNote(message phrase.Phrase) {
	line := message.In(r.settings.Language)
	r.mu.Lock()
	r.Notes = appendNew(r.Notes, line)
	r.mu.Unlock()
	r.log.Warn(line)
	r.progress(message)
}

// readInstructions posts news to the team, if there is any, and adds the instructions that have arrived to the
// run's requests. It does nothing unless Hermes runs as a worker.
func (r *researcher) readInstructions(ctx context.Context, news string) {
	if r.Instructions == nil {
		return
	}
	for _, instruction := range r.Instructions(ctx, news) {
		r.Requests = appendNew(r.Requests, instruction)
		r.Stale = true
		r.progress(phrase.HermesAlsoAsked.With(instruction))
	}
}
