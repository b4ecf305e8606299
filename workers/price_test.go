package workers

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
)

func wantCost(t *testing.T, name string, got api.Usage, millionths float64, known bool) {
	t.Helper()
	if math.Abs(got.CostUSD*1e6-millionths) > 1e-6 || got.CostKnown != known {
		t.Errorf("%s: %+v, want %v millionths of a dollar, known %v", name, got, millionths, known)
	}
}

func TestARunIsPricedByTheOperatorThenTheCLIThenTheList(t *testing.T) {
	const elsewhere = "http://127.0.0.1:1"
	stated := &Price{Input: 1, Output: 2}
	for _, c := range []struct {
		worker     Worker
		sample     string
		millionths float64
		known      bool
	}{
		{Worker{Kind: "claude"}, "success", 1350, true},
		{Worker{Kind: "claude", Price: stated}, "success", 360, true},
		{Worker{Kind: "claude", BaseURL: elsewhere}, "success", 0, false},
		{Worker{Kind: "claude", BaseURL: elsewhere, Price: stated}, "success", 360, true},
		{Worker{Kind: "codex", Model: "gpt-5.5"}, "success", 300*5 + 30*30, true},
		{Worker{Kind: "codex", Model: "gpt-5.5", BaseURL: elsewhere}, "success", 0, false},
		{Worker{Kind: "gemini"}, "usage-limit", 100*0.3 + 10*2.5 + 100*0.75 + 10*3.75, true}, // two models
		{Worker{Kind: "qwen"}, "success", 0, false},
	} {
		r := newReplay(t, c.worker.Kind, func(run *Run) { run.Pricing = c.worker.Pricing("") })
		r.play(c.sample, 0)
		wantCost(t, fmt.Sprintf("%+v", c.worker), r.outcome(exitedWell).Usage, c.millionths, c.known)
	}
}

func TestAStoppedClaudeIsPricedFromTheListWithItsCachedInput(t *testing.T) {
	r := newReplay(t, "claude")
	r.print(0, `{"type":"assistant","message":{"id":"1","model":"claude-haiku-4-5-20251001",`+
		`"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"output_tokens":10}}}`)
	wantCost(t, "listed", r.outcome(wasCanceled).Usage, 100+100+50, true)
	r.print(0, `{"type":"assistant","message":{"id":"2","model":"unheard-of","usage":{"input_tokens":100}}}`)
	wantCost(t, "partly listed", r.outcome(wasCanceled).Usage, 250, false)
}

func TestAFreeWorkerCostsNothing(t *testing.T) {
	r := newReplay(t, "gemma", func(run *Run) { run.Pricing = Worker{Kind: "gemma", Locality: api.Local}.Pricing("") })
	r.print(0, `{"type":"done","text":"ok","usage":{"input_tokens":100}}`)
	wantCost(t, "gemma", r.outcome(exitedWell).Usage, 0, true)
}

func TestCanPrice(t *testing.T) {
	const elsewhere = "http://127.0.0.1:1"
	for _, c := range []struct {
		worker Worker
		model  string
		want   bool
	}{
		{Worker{Kind: "claude", Model: "opus"}, "", true},
		{Worker{Kind: "claude", BaseURL: elsewhere}, "", false},
		{Worker{Kind: "claude", BaseURL: elsewhere, Price: &Price{}}, "", true},
		{Worker{Kind: "codex"}, "", true},
		{Worker{Kind: "codex", Model: "gpt-5.5"}, "unheard-of", false},
		{Worker{Kind: "gemini", Model: "flash", Node: "far"}, "", true},
		{Worker{Kind: "qwen"}, "", false},
		{Worker{Kind: "qwen"}, "qwen3.8-max", true},
		{Worker{Kind: "gemma", Locality: api.Local}, "", true},
		{Worker{Kind: "gemma", BaseURL: elsewhere}, "", false},
		{Worker{Kind: "gemma", BaseURL: "https://api.openai.com/v1"}, "gpt-5.5", true},
		{Worker{Kind: Command}, "", true},
	} {
		if got := c.worker.CanPrice(c.model); got != c.want {
			t.Errorf("%+v on %q: %v", c.worker, c.model, got)
		}
	}
}

const thread = "01a2c9d8-7d6a-7a42-957c-6d4ae36142ef"

// stoppedCodex is a run whose stream has named its thread and no more. It returns the path of its rollout too.
func stoppedCodex(t *testing.T, root string) (r replay, rollout string) {
	r = newReplay(t, "codex")
	r.launched(launchNotes{Time: capturedAt, Transcripts: Transcripts{Root: root, Below: "folder/sessions"}})
	r.print(0, `{"type":"thread.started","thread_id":"`+thread+`"}`)
	rollout = filepath.Join(root, "folder/sessions/2026/12/31/rollout-2026-12-31T02-05-38-"+thread+".jsonl")
	must(t, os.MkdirAll(filepath.Dir(rollout), 0o700))
	return r, rollout
}

func usageRecord(sinceLaunch time.Duration, input int64) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":"token_usage_record","payload":{"model":"gpt-5.5","usage":{"input_tokens":%d}}}`+"\n",
		capturedAt.Add(sinceLaunch).Format(time.RFC3339), input)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStoppedRunCountsOnlyItsOwnRepliesAndAlwaysTheSame(t *testing.T) {
	r, rollout := stoppedCodex(t, t.TempDir())
	records := usageRecord(-time.Minute, 7) + usageRecord(time.Second, 100) + "not JSON\n" + usageRecord(time.Second, -50) + usageRecord(time.Minute, 200)
	must(t, os.WriteFile(rollout, []byte(records), 0o600))
	for _, when := range []string{"at first", "once the rollout has changed"} {
		got := r.outcome(wasCanceled)
		if got.Usage.InputTokens != 300 || got.Model != "gpt-5.5" {
			t.Errorf("%s: %+v", when, got.Progress)
		}
		wantCost(t, when, got.Usage, 1500, true)
		must(t, os.WriteFile(rollout, []byte(usageRecord(time.Hour, 1)), 0o600))
	}
}

func TestATranscriptIsNotReadThroughALinkOrFromAPipe(t *testing.T) {
	linkInPlaceOf := func(path string) {
		must(t, os.Rename(path, path+".moved"))
		must(t, os.Symlink(filepath.Base(path)+".moved", path))
	}
	for name, tamper := range map[string]func(root, rollout string){
		"a linked file":   func(_, rollout string) { linkInPlaceOf(rollout) },
		"a linked folder": func(root, _ string) { linkInPlaceOf(filepath.Join(root, "folder")) },
		"a pipe": func(_, rollout string) {
			must(t, os.Remove(rollout))
			must(t, syscall.Mkfifo(rollout, 0o600))
		},
	} {
		root := t.TempDir()
		r, rollout := stoppedCodex(t, root)
		must(t, os.WriteFile(rollout, []byte(usageRecord(time.Second, 100)), 0o600))
		tamper(root, rollout)
		if got := r.outcome(wasCanceled).Usage; got.Tokens() != 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
