package workers

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/shim"
)

// stoppedRuns are, for each CLI, a request that fails, and then endings that it might print while it is being stopped.
var stoppedRuns = map[string]struct {
	failing string
	endings []string
}{
	"gemini": {
		"Attempt 3 failed with status 429. Retrying with backoff...",
		[]string{
			`{"type":"result","status":"error","error":{"type":"FatalCancellationError","message":"Operation cancelled."}}`,
			"Attempt 4 failed: fetch failed",
			`{"type":"message","role":"assistant","content":"Stopped."}` + "\n" + `{"type":"result","status":"success"}`,
		},
	},
	"claude": {
		`{"type":"system","subtype":"api_retry","attempt":2,"retry_delay_ms":20000,"error_status":429}`,
		[]string{
			`{"type":"result","subtype":"error_during_execution","is_error":true}`,
			`{"type":"result","subtype":"success","result":"Interrupted."}`,
		},
	},
	"qwen": {
		"[log_1a] post failed with status 429",
		[]string{`{"type":"result","is_error":true,"error":{"message":"Operation cancelled."}}`, "[log_1b] connection failed"},
	},
	"codex": {
		`{"type":"error","message":"Reconnecting... 3/5 (unexpected status 429)"}`,
		[]string{`{"type":"turn.failed","error":{"message":"interrupted"}}`},
	},
}

func TestWhatAStoppedCLIPrintsNeverReplacesTheCause(t *testing.T) {
	causes := map[string]struct {
		reason api.Reason
		words  string
	}{
		stopGaveUp:         {api.ReasonExhausted, "HTTP 429"},
		shim.StopTimeout:   {api.ReasonTimeout, "timed out"},
		shim.StopMemory:    {api.ReasonLimit, "too much memory"},
		shim.StopProcesses: {api.ReasonLimit, "too many processes"},
		shim.StopSignal:    {api.ReasonLost, "told to stop"},
		"cancel":           {api.ReasonError, "it was stopped"},
	}
	for kind, output := range stoppedRuns {
		for _, ending := range output.endings {
			r := newReplay(t, kind)
			r.print(time.Minute, slices.Repeat([]string{output.failing}, 11)...)
			r.print(0, strings.Split(ending, "\n")...)
			for stop, want := range causes {
				got := r.outcome(shim.Exit{Stop: stop, Code: new(0)})
				firstLine, _, _ := strings.Cut(got.Failure.String(), "\n")
				if got.Reason != want.reason || !strings.Contains(firstLine, want.words) || got.Stopped != (stop == "cancel") {
					t.Errorf("%s, stopped for %s, printing %s: got %s, %q", kind, stop, ending, got.Reason, firstLine)
				}
			}
		}
	}
}

func TestAFailureIsStoredAsCodesAndCanBeReadInEitherLanguage(t *testing.T) {
	const refused = `{"type":"result","is_error":true,"api_error_status":401,"result":"Invalid key."}` + "\n"
	for _, c := range []struct {
		kind, stdout      string
		exit              shim.Exit
		code              phrase.Code
		english, japanese string
	}{
		{
			Shell, "100% wrong\n", shim.Exit{Code: new(3)}, phrase.WorkerFailed,
			"the worker failed (exit status 3)\nLast output:\n100% wrong", "職人が失敗しました（終了ステータス 3）\n最後の出力:\n100% wrong",
		},
		{
			Shell, "", shim.Exit{Stop: shim.StopTimeout, Detail: phrase.Text("2s"), Error: "a process is stuck"}, phrase.RunTimedOut,
			"timed out after 2s; a process is stuck", "2s でタイムアウトしました。a process is stuck",
		},
		{
			Shell, "", shim.Exit{Stop: shim.StopLost, Detail: phrase.RunRebooted.With()}, phrase.RunRebooted,
			"lost: the machine restarted. It may have done part of its work, and was not run again", "実行を見失いました: マシンが再起動しました。",
		},
		{
			"claude", refused, shim.Exit{Code: new(1)}, phrase.AgentLoginFailed,
			"the login or key is missing or was refused (HTTP 401): Invalid key. Run `claude` once and sign in, or set ANTHROPIC_API_KEY (exit status 1)\n",
			"ログイン情報またはキーがないか、拒否されました（HTTP 401）: Invalid key。`claude` を一度実行して",
		},
	} {
		run := written(t, c.kind, c.stdout, 100)
		parsed, err := newReader(run).finish()
		if err != nil {
			t.Fatal(err)
		}
		stored, err := json.Marshal(outcomeOf(run, c.exit, parsed))
		if err != nil {
			t.Fatal(err)
		}
		var got Outcome
		if err := json.Unmarshal(stored, &got); err != nil {
			t.Fatal(err)
		}
		english, japanese := got.Failure.String(), got.Failure.In(phrase.Japanese)
		if !hasCode(got.Failure, c.code) || !strings.HasPrefix(english, c.english) || !strings.HasPrefix(japanese, c.japanese) {
			t.Errorf("want %s; %s reads as\n%s\n%s", c.code, stored, english, japanese)
		}
	}
}

// hasCode reports whether p, or any phrase inside it, has this code.
func hasCode(p phrase.Phrase, code phrase.Code) bool {
	return p.Code == code || slices.ContainsFunc(p.Args, func(arg phrase.Phrase) bool { return hasCode(arg, code) })
}
