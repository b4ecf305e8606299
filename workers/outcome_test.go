package workers

import (
	"encoding/json"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/shim"
)

// stoppedRuns are, for each CLI, requests that fail until its parser gives up, and then endings that
// it might print while it is being stopped.
var stoppedRuns = map[string]struct {
	failing string
	endings []string
}{
	"gemini": {
		strings.Repeat("Attempt 3 failed with status 429. Retrying with backoff...\n", 3),
		[]string{
			`{"type":"result","status":"error","error":{"type":"FatalCancellationError","message":"Operation cancelled."}}`,
			"Attempt 4 failed: fetch failed",
			`{"type":"message","role":"assistant","content":"Stopped."}` + "\n" + `{"type":"result","status":"success"}`,
		},
	},
	"claude": {
		`{"type":"system","subtype":"api_retry","attempt":2,"retry_delay_ms":20000,"error_status":429}` + "\n",
		[]string{
			`{"type":"result","subtype":"error_during_execution","is_error":true}`,
			`{"type":"result","subtype":"success","result":"Interrupted."}`,
		},
	},
	"qwen": {
		strings.Repeat("[log_1a] post failed with status 429\n", 9),
		[]string{`{"type":"result","is_error":true,"error":{"message":"Operation cancelled."}}`, "[log_1b] connection failed"},
	},
	"codex": {
		strings.Repeat(`{"type":"error","message":"Reconnecting... 3/5 (Connection failed: error sending request)"}`+"\n", 3),
		[]string{`{"type":"turn.failed","error":{"message":"interrupted"}}`},
	},
}

func TestWhatAStoppedCLIPrintsNeverReplacesTheCause(t *testing.T) {
	type cause struct {
		reason api.Reason
		words  string
	}
	for kind, output := range stoppedRuns {
		causes := map[string]cause{
			stopGaveUp:         {api.ReasonExhausted, "HTTP 429"},
			shim.StopTimeout:   {api.ReasonTimeout, "timed out"},
			shim.StopMemory:    {api.ReasonLimit, "too much memory"},
			shim.StopProcesses: {api.ReasonLimit, "too many processes"},
			shim.StopSignal:    {api.ReasonLost, "told to stop"},
			"cancel":           {api.ReasonError, "it was stopped"},
		}
		if kind == "codex" { // which never retries a 429
			causes[stopGaveUp] = cause{api.ReasonError, "connection to the model's server failed"}
		}
		for _, ending := range output.endings {
			run := written(t, kind, output.failing+ending+"\n", 100)
			parsed, err := newReader(run).finish()
			if err != nil {
				t.Fatal(err)
			}
			for stop, want := range causes {
				got := outcomeOf(run, shim.Exit{Stop: stop, Code: new(0)}, parsed)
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
			Shell, "", shim.Exit{Stop: shim.StopTimeout, Detail: "2s", Error: "a process is stuck"}, phrase.RunTimedOut,
			"timed out after 2s; a process is stuck", "2s でタイムアウトしました。a process is stuck",
		},
		{
			Shell, "", shim.Exit{Stop: shim.StopLost, Detail: shim.Rebooted}, phrase.RunRebooted,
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
		if !got.Failure.Has(c.code) || !strings.HasPrefix(english, c.english) || !strings.HasPrefix(japanese, c.japanese) {
			t.Errorf("want %s; %s reads as\n%s\n%s", c.code, stored, english, japanese)
		}
	}
}
