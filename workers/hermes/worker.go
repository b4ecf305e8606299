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
	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/home"
	"oyakata/workers/hermes/internal/research"
)

// boardTimeout keeps an absent hub from holding up the work. A message that goes unread is delivered later, as
// a follow-up.
const boardTimeout = 3 * time.Second

// Board is the team's bulletin board. Both methods return the messages that are new for this task.
// If either fails, the research goes on without them.
type Board interface {
	// News returns at once, even if there are no messages.
	News(ctx context.Context) ([]api.Message, error)
	// Progress posts how far the research has come.
	Progress(ctx context.Context, words string) ([]api.Message, error)
}

var errNoRun = phrase.Errorf("the run to continue has been deleted")

// Work runs a job as a worker. Its last event is api.AgentDone with the report, or else
// api.AgentFailed with the error that it also returns. self is as for Main.
func Work(ctx context.Context, job api.ResearchJob, self, env []string, board Board, emit func(api.AgentEvent)) error {
	w := &worker{job: job, board: board, emit: emit}
	report, err := w.research(ctx, engine{self}, env)
	last := api.AgentEvent{Type: api.AgentDone, Text: report}
	if err != nil {
		last = api.AgentFailure(err, llm.CauseOf(err))
		if errors.Is(err, errNoRun) {
			last.Cause = api.CauseNoConversation
		}
	}
	w.send(last)
	return err
}

// worker is one call of Work. It adds the run's id, model and usage to every event.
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

// research runs the job to its end, and returns the report.
func (w *worker) research(ctx context.Context, e engine, env []string) (string, error) {
	warn := func(words phrase.Phrase) { w.note(words.String()) }
	h, settings, err := configure(w.job, env, warn)
	if err != nil {
		return "", err
	}
	env = h.Env(env, warn)
	if err := checkModelIsHere(w.job, settings, env); err != nil {
		return "", err
	}
	settings.Documents = w.job.Files.Paths
	if w.job.Store != "" {
		// Queries reveal the question, and every back end but SearXNG is someone else's service.
		if settings.Documents == nil && !slices.Equal(settings.Backends, []string{"searxng"}) {
			return "", api.Errorf(api.Refused, "this task is withheld, so it may search only a SearXNG of your own: set search to searxng, and search_url, for this worker in AGENT.yaml")
		}
		// The report and the logs stay in the task's own store, out of the user's home.
		h = home.Home(w.job.Store)
		settings.LogDir, settings.DebugLogDir = home.Defaults().LogDir, home.Defaults().DebugLogDir
	}
	o := e.options(h, env)
	o.Bounds.Allowed, o.Bounds.Hidden = w.job.Files.Allowed, w.job.Files.Hidden
	o.AnyModel = mayChooseModel(w.job, settings)
	o.LocalOnly, o.Proxied, o.Background = w.job.LocalOnly, w.job.Proxied, w.job.Background
	o.Instructions = w.instructions
	o.Progress = func(line string, used api.Usage) {
		w.used = used
		w.send(api.AgentEvent{Type: api.AgentCall, Text: line})
	}
	run, err := w.openRun(h, settings, &o)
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

// openRun starts a new run, resumes an unfinished one, or starts one that continues an earlier run. In the
// last case it names the earlier run in o.
func (w *worker) openRun(h home.Home, settings home.Settings, o *research.Options) (*home.Run, error) {
	if w.job.Earlier == "" {
		if err := home.CheckPrompt(w.job.Prompt); err != nil {
			return nil, err
		}
		return h.StartRun(w.job.Prompt, settings)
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
		return h.Resume(earlier.ID, settings)
	}
	o.Earlier = h.RunDir(earlier.ID)
	if w.job.Again {
		return h.StartRun(earlier.Prompt, settings)
	}
	o.FollowUp = w.job.Prompt
	return h.StartRun(earlier.Prompt+"\n\n"+w.job.Prompt, settings)
}

// instructions posts news, if there is any, and returns the new messages that the research must act on:
// instructions that the job's background does not already quote, and notes addressed to this task.
func (w *worker) instructions(ctx context.Context, news string) (requests []string) {
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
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
