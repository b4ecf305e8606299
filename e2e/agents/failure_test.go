//go:build e2e

package agents_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"oyakata/internal/testkit"
	ms "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/vendorweb"
	"oyakata/workers"
)

// wantFailure wants a run to fail, or with untilRetry to be retrying, for this cause.
func (a *agent) wantFailure(j job, cause workers.Cause, words string) {
	a.Helper()
	j.prompt = "failing-task"
	out := a.work(j)
	if f := cmp.Or(out.Failure, out.Retrying); out.Succeeded || f == nil || f.Cause != cause || !strings.Contains(f.Message.String(), words) {
		a.Errorf("failure %+v, want cause %d with %q", f, cause, words)
	}
	if j.untilRetry && out.GiveUp {
		a.Error("it was not left to retry")
	}
	if out.hung && !j.untilRetry {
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
		a.wantFailure(job{sample: "429", untilRetry: true}, workers.CauseExhausted, "429")
	})
}

func TestServerError(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Shell("true"), ms.Status(500))
		cause, words := workers.CauseOutage, "HTTP 500"
		if a.kind == "codex" { // which shows no status
			cause, words = workers.CauseExhausted, "high demand"
		}
		a.wantFailure(job{sample: "500", untilRetry: true}, cause, words)
	})
}

func TestDroppedConnection(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Shell("true"), ms.Drop())
		a.wantFailure(job{sample: "dropped", untilRetry: true}, workers.CauseUnreachable, "connection")
	})
}

// meetLimit wants a run to end at a usage limit that passes at this time.
func (a *agent) meetLimit(sample string, reset time.Time) {
	a.Helper()
	a.home.Setenv("ANTHROPIC_API_KEY", "")
	a.home.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "fake-token")
	a.model.On("failing-task", ms.Shell("true"), ms.UsageLimit(reset))
	a.wantFailure(job{sample: sample}, workers.CauseUsageLimit, "usage limit")
}

func TestUsageLimit(t *testing.T) {
	eachCLI(t, func(a *agent) { a.meetLimit("usage-limit", time.Now().Add(3*time.Hour)) })
}

func TestUsageLimitUntilAnotherDay(t *testing.T) {
	eachCLI(t, func(a *agent) { a.meetLimit("usage-limit-week", time.Now().Add(50*time.Hour)) }, "codex")
}

// Qwen is left out: it retries for minutes before it shows these words.
func TestUsageLimitWithoutAReset(t *testing.T) {
	eachCLI(t, func(a *agent) { a.meetLimit("usage-limit-no-reset", time.Time{}) }, "gemini", "claude", "codex")
}

func TestSpentCredits(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.model.On("failing-task", ms.Shell("true"), ms.OutOfCredits())
		a.wantFailure(job{sample: "no-credits"}, workers.CauseNoCredits, "out of credits")
	})
}

// Qwen is left out: its subscription is a key.
func TestExpiredLogin(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.home.UseVendorsServers(vendorweb.New(a, a.model.URL))
		a.home.UseSubscriptions()
		login := testkit.LoginFiles[a.kind]
		a.home.Write(login, strings.ReplaceAll(a.home.Read(login), vendorweb.RefreshToken, "revoked"))
		a.model.On("failing-task", ms.Status(401))
		cause := workers.CauseExpiredLogin
		if a.kind == "gemini" { // which says the same if it was never signed in
			cause = workers.CauseSignInWanted
		}
		a.wantFailure(job{sample: "expired-login"}, cause, "login")
	}, "gemini", "claude", "codex")
}

// Gemini and Qwen are left out: they end a run by themselves before the fifth such call has been made.
func TestRepeatedFailingCall(t *testing.T) {
	eachCLI(t, func(a *agent) {
		fail := ms.Shell("echo oops; exit 3")
		a.model.On("loop", fail, fail, fail, fail, fail, ms.Say("You've hit your usage limit. Your workspace is out of credits."))
		if out := a.answer(job{Permission: full, prompt: "loop", sample: "repeating"}); !strings.Contains(out.Repeating, "exit 3") {
			a.Errorf("repeating %q", out.Repeating)
		}
	}, "claude", "codex")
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
		a.wantFailure(job{sample: "refused", untilRetry: true}, workers.CauseUnreachable, "connection")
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
