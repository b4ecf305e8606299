package workers

import (
	"strings"
	"testing"

	"oyakata/internal/api"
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
