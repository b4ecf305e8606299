package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/acp"
)

const (
	connectTimeout = 30 * time.Second
	// idleTimeout bounds the wait for a turn's last events, which come by another way than its end.
	idleTimeout = 5 * time.Second
	// longestRateLimit is the longest wait for a retry that is taken for a rate limit, and not for a usage limit.
	longestRateLimit = 2 * time.Minute
)

// follower reports what a worker's server says. Over ACP, OpenCode is silent while it retries, drops the status of a
// failed request, counts only a turn's last reply, and does not pass on a sub-agent's requests.
type follower struct {
	job    acp.Job
	report *acp.Reporter
	server *server

	// session is set before the first prompt, and before any event is read.
	session string
	// models, by conversation, belongs to the goroutine that reads the events.
	models map[string]string

	// Each of these holds a sign that the server has said so.
	connected, busy, idle chan struct{}
}

// NewDialect implements acp.Speaker.
func (cli) NewDialect(job acp.Job, report *acp.Reporter) (acp.Dialect, error) {
	if err := checkFolders(os.Environ(), job.WorkDir); err != nil {
		return acp.Dialect{}, err
	}
	server, err := newServer(nil)
	if err != nil {
		return acp.Dialect{}, err
	}
	f := &follower{
		job: job, report: report, server: server, models: map[string]string{},
		connected: make(chan struct{}, 1), busy: make(chan struct{}, 1), idle: make(chan struct{}, 1),
	}
	settings := rememberSettings(os.Environ(), job.WorkDir)
	following, stop := context.WithCancel(context.Background())
	var reading sync.WaitGroup
	return acp.Dialect{
		Args: server.args(), Env: server.env(),
		Opened: func(ctx context.Context, session string) error {
			settings.restore()
			f.session = session
			reading.Go(func() { server.follow(following, func(e serverEvent) { f.handle(following, e) }) })
			if !await(ctx, f.connected, connectTimeout) {
				return phrase.Errorf("OpenCode's own server did not answer: check the version with `oyakata doctor`")
			}
			return nil
		},
		Asked: f.replyDirectly,
		Lost:  f.wasLost,
		// It asks for this though it was not offered and has written the file itself, and logs a page if it is refused.
		Intercept: func(method string, _ json.RawMessage) bool { return method == "fs/write_text_file" },
		TurnEnded: func(ctx context.Context) {
			await(ctx, f.idle, idleTimeout)
			discard(f.busy)
		},
		Close: func() {
			stop()
			reading.Wait()
			settings.restore()
		},
	}, nil
}

func await(ctx context.Context, sign <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-sign:
		return true
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return false
}

func notify(sign chan<- struct{}) {
	select {
	case sign <- struct{}{}:
	default: // one is waiting already
	}
}

func discard(sign <-chan struct{}) {
	select {
	case <-sign:
	default:
	}
}

func (f *follower) handle(ctx context.Context, e serverEvent) {
	p := e.Payload.Properties
	isOurs := p.SessionID == f.session // and not a sub-agent's
	switch kind := e.Payload.Type; {
	case kind == eventConnected:
		notify(f.connected)
	case kind == "message.updated" && p.Info.ModelID != "":
		f.models[p.SessionID] = p.Info.ModelID
	case kind == "message.part.updated" && p.Part.Type == "step-finish":
		tokens := p.Part.Tokens
		f.report.Spend(f.models[p.SessionID], api.Usage{
			InputTokens: tokens.Input + tokens.Cache.Read + tokens.Cache.Write, CachedTokens: tokens.Cache.Read,
			OutputTokens: tokens.Output + tokens.Reasoning, CostUSD: p.Part.Cost,
		})
	case kind == "session.status" && p.Status.Type == "retry":
		f.report.Retry(retryProblem(p, time.Now()))
	case kind == "session.status" && isOurs && p.Status.Type == "idle":
		notify(f.idle)
	case kind == "session.status" && isOurs:
		discard(f.idle) // it was left from the turn before
		notify(f.busy)
	case kind == "session.error" && isOurs:
		f.report.Fail(errorProblem(p))
	case kind == "permission.asked" && !isOurs:
		allowed := !acp.MustAsk(f.job.Permission) // a worker that must ask is given no sub-agents
		if err := f.server.replyToPermission(ctx, e.Directory, p.ID, allowed); err != nil {
			f.report.Note("a sub-agent's request could not be answered: " + err.Error())
		}
	}
}

// usageLimitWords matches what ChatGPT and OpenCode's own plans say of an allowance that is used up.
var usageLimitWords = text.Regexp(`(?i)usage limit (has been )?reached`)

// retryProblem describes a request that OpenCode will send again. It would wait out a usage limit of any length.
func retryProblem(p eventProperties, now time.Time) acp.Problem {
	problem := acp.Problem{Cause: acp.Transient, Words: p.Status.Message}
	if next := time.UnixMilli(p.Status.Next); next.Sub(now) > longestRateLimit {
		problem.Cause, problem.Reset = acp.UsageLimit, next
	} else if p.Status.Action.Reason != "" || usageLimitWords().MatchString(problem.Words) {
		problem.Cause = acp.UsageLimit
	}
	return problem
}

func errorProblem(p eventProperties) acp.Problem {
	problem := acp.Problem{Status: p.Error.Data.StatusCode, Words: cmp.Or(p.Error.Data.Message, p.Error.Name)}
	if p.Error.Name == "ProviderAuthError" {
		problem.Cause = acp.NoLogin
	}
	return problem
}
