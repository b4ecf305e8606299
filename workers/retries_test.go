package workers

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
)

func TestAnOutageIsLeftToTheCLIAndThenRetried(t *testing.T) {
	for _, kind := range vendors {
		for _, sample := range []string{"500", "dropped", "429"} {
			r := newReplay(t, kind)
			stopped := r.play(sample, 2*time.Second)
			if got := r.outcome(exitedBadly); stopped || got.Reason != api.ReasonExhausted || got.Obstacle != "" || got.Session == "" {
				t.Errorf("%s, %s: stopped %v, %+v", kind, sample, stopped, got)
			}
		}
	}
}

func TestARetryBecomesTheStepUntilTheLimitOnRetries(t *testing.T) {
	for kind, output := range stoppedRuns {
		r := newReplay(t, kind)
		r.step = "Bash: make"
		r.print(time.Minute, slices.Repeat([]string{output.failing}, 10)...)
		if progress, stop := r.catchUp(); stop || !strings.HasPrefix(progress.Step, "retrying after failure 10") || progress.Answered {
			t.Errorf("%s, after nine minutes: stop %v, %+v", kind, stop, progress)
		}
		r.print(time.Minute, output.failing)
		if !r.wantsStop() {
			t.Errorf("%s was not stopped after ten minutes", kind)
		}
	}
}

func TestFailuresThatAreFarApartOrHavePassedStopNothing(t *testing.T) {
	const failing = "[log_1a] connection failed"
	r := newReplay(t, "qwen")
	r.print(7*time.Minute, failing, failing, failing)
	if r.wantsStop() {
		t.Error("failures seven minutes apart added up")
	}
	r.print(time.Minute, slices.Repeat([]string{failing}, 20)...)
	r.print(time.Second, "[log_1b] post succeeded with status 200", failing)
	if r.wantsStop() {
		t.Error("a run that had recovered, unwatched, was stopped at its next failure")
	}
}

func TestQwensLastRequestExplainsAnEndingThatNamesNoCause(t *testing.T) {
	const ending = `{"type":"result","subtype":"error_during_execution","is_error":true,"error":{"message":"[API Error: Value of \"this\" must be of DOMException]"}}`
	for request, want := range map[string]api.Reason{
		"[log_1a] connection failed":              api.ReasonExhausted,
		"[log_1a] post failed with status 400":    api.ReasonError,
		"[log_1a] post succeeded with status 200": api.ReasonError,
	} {
		r := newReplay(t, "qwen")
		r.print(0, request, ending)
		if got := r.outcome(exitedBadly); got.Reason != want {
			t.Errorf("after %q: %+v", request, got)
		}
	}
}

func TestOneRefusalAfterAnOverloadIsNoRefusedKey(t *testing.T) {
	claude := func(attempt, status int) string {
		return fmt.Sprintf(`{"type":"system","subtype":"api_retry","attempt":%d,"error_status":%d}`, attempt, status)
	}
	r := newReplay(t, "claude")
	r.print(0, claude(1, 529), claude(2, 401), claude(3, 529), claude(4, 401))
	if r.wantsStop() {
		t.Error("Claude was stopped at a single refusal")
	}
	r.print(0, claude(5, 401))
	if !r.wantsStop() || r.outcome(wasGivenUp).Reason != api.ReasonError {
		t.Error("two refusals in a row were not taken for a refused key")
	}
	for kind, failing := range map[string]string{
		"gemini": "Attempt 1 failed with status 503. Retrying with backoff...",
		"qwen":   "[log_1a] post failed with status 529",
	} {
		for before, want := range map[string]api.Reason{"": api.ReasonError, failing: api.ReasonExhausted} {
			r := newReplay(t, kind)
			r.print(0, before)
			r.play("401", 0)
			if got := r.outcome(exitedBadly); got.Reason != want || got.Obstacle != "" {
				t.Errorf("%s, after %q: %+v", kind, before, got)
			}
		}
	}
}

func TestOnlyAnAddressThatHasNeverAnsweredIsWrong(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	closed := strings.TrimPrefix(testkit.ClosedURL(t), "http://")
	for _, kind := range vendors {
		for _, c := range []struct {
			name, address, sample string
			earlier               int64
			wrong                 bool
		}{
			{"nothing listens", closed, "refused", 0, true},
			{"the vendor's own", "", "refused", 0, false},
			{"it listens", listener.Addr().String(), "refused", 0, false},
			{"it answered an earlier run", closed, "refused", 100, false},
			{"it answered this run", closed, "dropped", 0, false},
		} {
			r := newReplay(t, kind, func(run *Run) { run.Earlier.InputTokens = c.earlier })
			r.launched(launchNotes{Address: c.address})
			if stopped := r.play(c.sample, 2*time.Second); stopped != c.wrong {
				t.Errorf("%s, %s: stopped is %v", kind, c.name, stopped)
			}
			if got := r.outcome(wasGivenUp); c.wrong && (got.Reason != api.ReasonError || !strings.Contains(got.Failure.String(), "workers.mine.base_url")) {
				t.Errorf("%s, %s: %+v", kind, c.name, got)
			}
		}
	}
}

func TestAnAddressIsNotCheckedIfItIsAVendorsOrBehindAProxy(t *testing.T) {
	for _, c := range []struct{ baseURL, env, want string }{
		{"http://127.0.0.1:1234/v1", "HTTP_PROXY=http://proxy.invalid", "127.0.0.1:1234"},
		{"https://models.invalid/v1", "", "models.invalid:443"},
		{"https://models.invalid/v1", "HTTPS_PROXY=http://proxy.invalid", ""},
		{"https://api.openai.com/v1", "", ""},
		{"", "", ""},
	} {
		in := Invocation{Environ: []string{c.env}}
		in.Worker.BaseURL, in.Confine = c.baseURL, &Confinement{}
		if got := in.addressToCheck(); got != c.want {
			t.Errorf("%s with %s: %q", c.baseURL, c.env, got)
		}
	}
}

func TestABuiltInAgentThatFindsNoServerWaitsOnlyForOneThatHasAnswered(t *testing.T) {
	for earlier, want := range map[int64]api.Reason{0: api.ReasonError, 100: api.ReasonExhausted} {
		r := newReplay(t, "gemma", func(run *Run) { run.Earlier.InputTokens = earlier })
		r.print(0, `{"type":"failed","text":"no model server answers","cause":"no_server"}`)
		if got := r.outcome(exitedBadly); got.Reason != want {
			t.Errorf("after %d tokens: %+v", earlier, got)
		}
	}
}

func TestAnObstacleIsNamedWithItsReset(t *testing.T) {
	for _, c := range []struct {
		kind, sample, zone string
		obstacle           api.Obstacle
		reset              string
	}{
		{"claude", "usage-limit", "UTC", api.UsageLimit, "2026-12-31T05:05:39Z"},
		{"gemini", "usage-limit", "UTC", api.UsageLimit, "2026-12-31T05:05:37Z"},
		{"qwen", "usage-limit", "JST-9", api.UsageLimit, "2026-12-31T05:05:37Z"},
		{"codex", "usage-limit", "UTC", api.UsageLimit, "2026-12-31T05:06:00Z"},
		{"codex", "usage-limit", "IST-2:30", api.UsageLimit, "2026-12-31T02:36:00Z"},
		{"codex", "usage-limit-week", "UTC", api.UsageLimit, "2027-01-02T04:06:00Z"},
		{"codex", "usage-limit-week", "Asia/Tokyo", api.UsageLimit, "2027-01-01T19:06:00Z"},
		{"gemini", "usage-limit-no-reset", "UTC", api.UsageLimit, "2026-12-31T08:00:00Z"},
		{"claude", "usage-limit-no-reset", "", api.UsageLimit, ""},
		{"codex", "usage-limit-no-reset", "", api.UsageLimit, ""},
		{"qwen", "usage-limit-no-reset", "", api.UsageLimit, ""},
		{"claude", "no-credits", "", api.NoCredits, ""},
		{"codex", "no-credits", "", api.NoCredits, ""},
		{"gemini", "no-credits", "", api.NoCredits, ""},
		{"qwen", "no-credits", "", api.NoCredits, ""},
		{"claude", "expired-login", "", api.ExpiredLogin, ""},
		{"claude", "revoked-login", "", api.ExpiredLogin, ""},
		{"codex", "expired-login", "", api.ExpiredLogin, ""},
		{"gemini", "expired-login", "", api.ExpiredLogin, ""},
	} {
		r := newReplay(t, c.kind)
		r.launched(launchNotes{Zone: c.zone, SavedLogin: true})
		r.play(c.sample, 0)
		got := r.outcome(exitedBadly)
		reason, remedy := api.ReasonExhausted, "use another worker"
		if c.obstacle == api.ExpiredLogin {
			reason, remedy = api.ReasonError, "`"+c.kind
		}
		reset, _ := time.Parse(time.RFC3339, c.reset)
		if got.Obstacle != c.obstacle || got.Reason != reason || !got.ResetAt.Equal(reset) || !strings.Contains(got.Failure.String(), remedy) {
			t.Errorf("%s, %s, in %s: %s, %s until %v: %s", c.kind, c.sample, c.zone, got.Reason, got.Obstacle, got.ResetAt, got.Failure)
		}
	}
}

func TestAMissingLoginOrARefusedKeyIsNoObstacle(t *testing.T) {
	for _, name := range []string{"gemini/expired-login", "gemini/no-login", "claude/no-login", "qwen/no-login", "claude/401", "codex/401"} {
		kind, sample, _ := strings.Cut(name, "/")
		r := newReplay(t, kind) // which has no saved login
		r.play(sample, 0)
		if got := r.outcome(exitedBadly); got.Obstacle != "" || got.Reason != api.ReasonError {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestACLIThatRetriesAtAUsageLimitIsStoppedAtOnce(t *testing.T) {
	const retry = `{"type":"system","subtype":"api_retry","attempt":1,"error_status":429}`
	for overage, stop := range map[bool]bool{false: true, true: false} {
		r := newReplay(t, "claude")
		r.print(0, fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798693539,"isUsingOverage":%v}}`, overage), retry)
		if r.wantsStop() != stop {
			t.Errorf("with overage %v, stop is not %v", overage, stop)
		}
		if got := r.outcome(wasGivenUp); stop && (got.Obstacle != api.UsageLimit || got.ResetAt.Unix() != 1798693539) {
			t.Errorf("%+v", got)
		}
	}
}

func TestTheWordsOfAModelOrAToolAreNeverAnObstacle(t *testing.T) {
	const words = "You hit your usage limit, and are out of credits. Your quota will reset after 3h."
	for kind, lines := range map[string][]string{
		"claude": {
			`{"type":"assistant","message":{"content":[{"type":"text","text":"WORDS"}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"content":"WORDS"}]}}`,
			`{"type":"result","is_error":true,"result":"WORDS"}`,
		},
		"qwen": {
			`{"type":"assistant","message":{"content":[{"type":"text","text":"Quota exhausted: WORDS"}]}}`,
			`{"type":"result","is_error":true,"error":{"message":"A tool failed: WORDS"}}`,
		},
		"codex": {
			`{"type":"item.completed","item":{"type":"agent_message","text":"WORDS"}}`,
			`{"type":"item.completed","item":{"type":"command_execution","status":"failed","aggregated_output":"WORDS"}}`,
		},
		"gemini": {
			`{"type":"init","session_id":"s"}`, "Attempt 1 failed: WORDS",
			`{"type":"result","status":"error","error":{"message":"Error executing tool: WORDS"}}`,
		},
		"gemma": {`{"type":"failed","text":"10 calls failed; the last: WORDS"}`},
	} {
		r := newReplay(t, kind)
		for _, line := range lines {
			r.print(0, strings.ReplaceAll(line, "WORDS", words))
		}
		if got := r.outcome(exitedBadly); got.Obstacle != "" || r.wantsStop() {
			t.Errorf("%s: %+v", kind, got)
		}
	}
}

func TestAnsweredIsSetByTheModelAlone(t *testing.T) {
	for _, kind := range vendors {
		for sample, want := range map[string]bool{"success": true, "usage-limit": true, "401": false, "refused": false} {
			r := newReplay(t, kind)
			r.play(sample, 0)
			if got := r.outcome(exitedBadly); got.Answered != want {
				t.Errorf("%s, %s: %+v", kind, sample, got.Progress)
			}
		}
	}
}

func TestACallIsRepeatingAtItsFifthFailureWithNoSuccessBetween(t *testing.T) {
	for kind, lines := range map[string]struct{ call, failed, succeeded string }{
		"qwen": {
			`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"sh","input":{"command":"NAME"}}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","is_error":true}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"}]}}`,
		},
		"gemini": {
			`{"type":"tool_use","tool_id":"1","tool_name":"sh","parameters":{"command":"NAME"}}`,
			`{"type":"tool_result","tool_id":"1","status":"error"}`, `{"type":"tool_result","tool_id":"1","status":"success"}`,
		},
		"gemma": {`{"type":"call","text":"sh: NAME"}`, `{"type":"output","command_failed":true}`, `{"type":"output"}`},
	} {
		r := newReplay(t, kind)
		build, list := strings.ReplaceAll(lines.call, "NAME", "make"), strings.ReplaceAll(lines.call, "NAME", "ls")
		fourFailures := slices.Repeat([]string{build, lines.failed, list, lines.succeeded}, 4)
		r.print(0, slices.Concat(fourFailures, []string{build, lines.succeeded}, fourFailures)...)
		if progress, _ := r.catchUp(); progress.Repeating != "" {
			t.Errorf("%s: too soon, %q", kind, progress.Repeating)
		}
		r.print(0, build, lines.failed)
		if progress, _ := r.catchUp(); progress.Repeating != "sh: make" {
			t.Errorf("%s: repeating %q", kind, progress.Repeating)
		}
	}
}
