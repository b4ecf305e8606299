package hermes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/research"
)

// boardPatience keeps an absent hub from holding up the work. What goes unread brings a follow-up.
const boardPatience = 3 * time.Second

// Board is the team's bulletin board. Both methods return what is new for this task.
type Board interface {
	// News does not wait for any. If either method fails, the research goes on without.
	News(ctx context.Context) ([]api.Message, error)
	// Progress posts how far the research has come.
	Progress(ctx context.Context, words string) ([]api.Message, error)
}

var errNoRun = errors.New("the run to continue has been deleted")

// Work runs a job as a worker. Its last event is api.AgentDone with the report, or else
// api.AgentFailed with the error that it also returns. self is as for Main.
func Work(ctx context.Context, job api.ResearchJob, self, env []string, board Board, emit func(api.AgentEvent)) error {
	w := &worker{job: job, board: board, emit: emit}
	report, err := w.work(ctx, engine{self}, env)
	last := api.AgentEvent{Type: api.AgentDone, Text: report}
	if err != nil {
		last = api.AgentEvent{Type: api.AgentFailed, Text: err.Error()}
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind == llm.RateLimited {
			last.Cause = api.CauseExhausted
		} else if errors.Is(err, errNoRun) {
			last.Cause = api.CauseNoConversation
		}
	}
	w.send(last)
	return err
}

type worker struct {
	job   api.ResearchJob
	board Board
	emit  func(api.AgentEvent)
	id    string
	model string
	used  api.Usage
}

func (w *worker) send(e api.AgentEvent) {
	e.Session, e.Model, e.Usage = w.id, w.model, w.used
	w.emit(e)
}

func (w *worker) note(words string) { w.send(api.AgentEvent{Type: api.AgentNote, Text: words}) }

func (w *worker) work(ctx context.Context, e engine, env []string) (string, error) {
	h, settings, err := configure(w.job, env, w.note)
	if err != nil {
		return "", err
	}
	if env = h.Env(env, w.note); w.job.Store != "" {
		// Searches are made from the question, and every other back end is someone else's service.
		if !slices.Equal(settings.Backends, []string{"searxng"}) {
			return "", api.Errorf(api.Refused, "this task is withheld, so it may search only a SearXNG of your own: set search to searxng, and search_url, for this worker in AGENT.yaml")
		}
		h, settings.LogDir, settings.DebugLogDir = home.Home(w.job.Store), home.Defaults().LogDir, home.Defaults().DebugLogDir
	}
	o := e.options(h, env)
	o.AnyModel, o.LocalOnly, o.Background, o.Hear = anyModel(w.job, settings), w.job.LocalOnly, w.job.Background, w.hear
	o.Progress = func(line string, used api.Usage) {
		w.used = used
		w.send(api.AgentEvent{Type: api.AgentCall, Text: line})
	}
	run, err := w.begin(h, settings, &o)
	if err != nil {
		return "", err
	}
	w.id = run.ID
	w.send(api.AgentEvent{Type: api.AgentStart, Text: fmt.Sprintf("Hermes run %s, in %s", run.ID, h)})
	outcome, err := research.Run(ctx, run, o)
	if err != nil {
		return "", errors.Join(err, run.Fail(err))
	}
	w.model = outcome.Model
	if err := run.Finish(outcome); err != nil { // the task still has the report
		w.note("The report could not be saved in the history: " + err.Error())
	}
	return outcome.Report, nil
}

// begin starts a run, takes up an unfinished one, or starts one that follows another up.
func (w *worker) begin(h home.Home, settings home.Settings, o *research.Options) (*home.Run, error) {
	if w.job.Earlier == "" {
		if err := home.CheckPrompt(w.job.Prompt); err != nil {
			return nil, err
		}
		return h.Begin(w.job.Prompt, settings)
	}
	earlier, err := h.Meta(w.job.Earlier)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errNoRun
	}
	if err != nil {
		return nil, err
	}
	settings.Language, settings.Strategy = earlier.Language, earlier.Strategy
	if w.job.Again && earlier.Status != home.Done {
		run, err := h.Reopen(earlier.ID)
		if err != nil {
			return nil, err
		}
		run.Settings = settings
		return run, run.Save()
	}
	o.Earlier = h.Folder(earlier.ID)
	if w.job.Again {
		return h.Begin(earlier.Prompt, settings)
	}
	o.FollowUp = w.job.Prompt
	return h.Begin(earlier.Prompt+"\n\n"+w.job.Prompt, settings)
}

// hear returns what the research must act on: instructions, and whatever is addressed to this task.
func (w *worker) hear(ctx context.Context, news string) (requests []string) {
	ctx, cancel := context.WithTimeout(ctx, boardPatience)
	defer cancel()
	var messages []api.Message
	if news != "" {
		messages, _ = w.board.Progress(ctx, news)
	} else {
		messages, _ = w.board.News(ctx)
	}
	for _, m := range messages {
		briefed := strings.Contains(w.job.Background, m.Quote())
		if m.Kind == api.KindInstruction && (m.To != api.Everyone || !briefed) || m.Kind == api.KindNote && m.To != api.Everyone {
			requests = append(requests, strings.TrimSpace(m.Text))
		}
	}
	return requests
}
