//go:build e2e

package agents_test

import (
	"strings"
	"testing"

	"oyakata/internal/testkit"
	ms "oyakata/internal/testkit/modelserver"
	"oyakata/workers"
)

// wantFailure also wants the run to end after a few tries: the CLIs alone would retry for minutes.
func (a *agent) wantFailure(j job, cause workers.Cause, words string) {
	a.Helper()
	j.prompt = "failing-task"
	out := a.work(j)
	if f := out.Failure; out.Succeeded || f == nil || f.Cause != cause || !strings.Contains(f.Message.String(), words) {
		a.Errorf("failure %+v, want cause %d with %q", f, cause, words)
	}
	const mostTries = 12 // Qwen's three rounds of four
	if asked := len(a.model.Requests()); asked > mostTries {
		a.Errorf("it asked the model %d times", asked)
	}
	if out.hung {
		a.Error("it never gave up")
	}
}

func TestRefusedKey(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Status(401))
		a.wantFailure(job{sample: "401"}, workers.CauseAuth, "401")
	})
}

func TestRateLimit(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Status(429))
		a.wantFailure(job{sample: "429"}, workers.CauseExhausted, "429")
	})
}

// Gemini's line for its last attempt has no status.
func TestOverloadedServer(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Status(503))
		a.wantFailure(job{}, workers.CauseExhausted, "HTTP 503")
	}, "gemini")
}

func TestEmptyReply(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("", ms.Empty())
		a.wantFailure(job{sample: "empty"}, workers.CauseEmpty, "empty")
	})
}

func TestRefusedConnection(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.session.BaseURL = testkit.ClosedURL(a)
		if a.kind == "gemini" { // which tries only three times when it chooses the model itself
			a.session.Model = "gemini-2.5-flash"
		}
		a.wantFailure(job{sample: "refused"}, workers.CauseUnreachable, "connection")
	})
}

func TestLostConversation(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.wantFailure(job{resume: "11111111-2222-4333-8444-555555555555", sample: "no-session"}, workers.CauseNoSession, "gone")
	})
}

// Codex is left out: without a login it still calls its vendor.
func TestNoLogin(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.signOut()
		a.wantFailure(job{sample: "no-login"}, workers.CauseAuth, "login")
	}, "gemini", "claude", "qwen")
}
