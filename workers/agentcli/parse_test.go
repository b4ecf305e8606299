package agentcli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/workers"
	"oyakata/workers/acp"
	"oyakata/workers/agentcli"
)

// samples returns the lines of a CLI's captured output, each marked "out " or "err ". The folders in
// its testdata are named for the version, and are written by `go test -tags e2e ./e2e/agents -capture`.
func samples(t *testing.T, kind, name string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("..", kind, "testdata", kind+"-*", name+".txt"))
	if len(files) == 0 {
		t.Fatalf("no sample %s of %s", name, kind)
	}
	var lines []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")...)
	}
	return lines
}

func feed(p workers.Parser, lines ...string) (steps []workers.Step) {
	for _, line := range lines {
		steps = append(steps, p.Line([]byte(line[4:]), strings.HasPrefix(line, "err"))...)
	}
	return steps
}

// nativeCLIs are those that print events of their own. The others speak ACP, and e2e/team tests them.
func nativeCLIs() []agentcli.CLI {
	return slices.DeleteFunc(agentcli.All(), func(cli agentcli.CLI) bool { _, speaksACP := cli.(acp.Speaker); return speaksACP })
}

func eachCLI(t *testing.T, test func(t *testing.T, cli agentcli.CLI, kind string)) {
	for _, cli := range nativeCLIs() {
		t.Run(cli.Info().Kind, func(t *testing.T) { test(t, cli, cli.Info().Kind) })
	}
}

func TestSuccessGivesStepsAnswerAndUsage(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		p := cli.NewParser()
		steps := feed(p, samples(t, kind, "success")...)
		r := p.Report()
		if !r.Succeeded || r.Failure != nil || r.Answer != "完了しました" || r.Session == "" || len(r.Denied) > 0 {
			t.Errorf("report %+v", r)
		}
		if u := r.Usage; u.InputTokens != 300 || u.OutputTokens != 30 || (u.CostUSD > 0) != (kind == "claude") {
			t.Errorf("usage %+v", u)
		}
		for _, want := range []workers.Step{
			{Kind: workers.StepTool, Text: ": /project/made.txt"}, {Kind: workers.StepTool, Text: `post: {"text":"hello"}`},
			{Kind: workers.StepOutput, Text: "echo:hello"}, {Kind: workers.StepSay, Text: "完了しました"},
		} {
			i := slices.IndexFunc(steps, func(s workers.Step) bool { return s.Kind == want.Kind && strings.Contains(s.Text, want.Text) })
			if i < 0 {
				t.Fatalf("no %+v in order among %+v", want, steps)
			}
			steps = steps[i+1:]
		}
	})
}

func TestARunCutShortHasNotSucceeded(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		lines := slices.DeleteFunc(samples(t, kind, "success"), func(line string) bool { return strings.HasPrefix(line, "err") })
		p := cli.NewParser()
		feed(p, lines[:len(lines)-1]...)
		if r := p.Report(); r.Succeeded || (r.Usage.InputTokens == 300) != (kind == "claude" || kind == "qwen") {
			t.Errorf("report %+v", r)
		}
	})
}

func TestAResumedRunReportsItsDenialAndItsOwnUsage(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		first, second := cli.NewParser(), cli.NewParser()
		feed(first, samples(t, kind, "success")...)
		feed(second, samples(t, kind, "denied")...)
		earlier, r := first.Report().Usage, second.Report()
		if !r.Succeeded || len(r.Denied) != 1 {
			t.Errorf("report %+v", r)
		}
		if u := r.UsageAfter(earlier); u.InputTokens != 200 || u.OutputTokens != 20 || fmt.Sprintf("%.6f", u.CostUSD*3) != fmt.Sprintf("%.6f", earlier.CostUSD*2) {
			t.Errorf("usage %+v after %+v", u, earlier)
		}
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		causes := map[string]workers.Cause{
			"401": workers.CauseAuth, "429": workers.CauseExhausted, "empty": workers.CauseEmpty,
			"refused": workers.CauseUnreachable, "no-session": workers.CauseNoSession,
		}
		if kind != "codex" {
			causes["no-login"] = workers.CauseAuth
		}
		if kind == "gemini" || kind == "qwen" {
			causes["sign-in-ended"] = workers.CauseAuth
		}
		for name, cause := range causes {
			p := cli.NewParser()
			feed(p, samples(t, kind, name)...)
			r := p.Report()
			f := cmp.Or(r.Failure, r.Retrying) // the sample may end while the CLI is still retrying
			if r.Succeeded || f == nil || f.Cause != cause || name[0] == '4' && !strings.Contains(f.Message.String(), "HTTP "+name) {
				t.Errorf("%s: failure %+v", name, f)
			}
		}
	})
}

func TestGeminisStatusIsFoundWhicheverStreamIsReadFirst(t *testing.T) {
	cli, _ := agentcli.Lookup("gemini")
	for _, first := range []string{"out", "err"} {
		var early, late []string
		for _, line := range samples(t, "gemini", "401") {
			if strings.HasPrefix(line, first) {
				early = append(early, line)
			} else {
				late = append(late, line)
			}
		}
		p := cli.NewParser()
		feed(p, slices.Concat(early, late)...)
		if f := p.Report().Failure; f == nil || f.Cause != workers.CauseAuth || !strings.Contains(f.Message.String(), "HTTP 401") {
			t.Errorf("%s first: failure %+v", first, f)
		}
	}
}

func TestScatteredFailuresNeverAddUp(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, kind string) {
		p := cli.NewParser()
		for _, line := range slices.Repeat(samples(t, kind, "recovered"), 30) {
			feed(p, line)
			if p.Report().GiveUp {
				t.Fatalf("gave up at %s", line)
			}
		}
		if r := p.Report(); !r.Succeeded || r.Failure != nil || r.Answer != "done" {
			t.Errorf("report %+v", r)
		}
	})
}

func TestGeminiAnswerIsTheWordsAfterTheLastCall(t *testing.T) {
	cli, _ := agentcli.Lookup("gemini")
	p := cli.NewParser()
	say := func(text string) string {
		return `out {"type":"message","role":"assistant","delta":true,"content":"` + text + `"}`
	}
	feed(p, say("Looking."), `out {"type":"tool_use","tool_name":"glob"}`, say("one"), say(" "), say("two"))
	if got := p.Report().Answer; got != "one two" {
		t.Errorf("answer %q", got)
	}
	feed(p, slices.Repeat([]string{say(strings.Repeat("x", 1<<20))}, 6)...)
	if got := len(p.Report().Answer); got > 4<<20+3 {
		t.Errorf("the answer grew to %d bytes", got)
	}
}

// corrupt replaces some values of an event with ones of another type.
func corrupt(random *rand.Rand, v any) any {
	if random.IntN(8) == 0 {
		odd := []any{nil, -1, 1e300, "", true, []any{nil, 1}, map[string]any{}, strings.Repeat("長", 2000)}
		return odd[random.IntN(len(odd))]
	}
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = corrupt(random, v[key])
		}
	case []any:
		for i := range v {
			v[i] = corrupt(random, v[i])
		}
	}
	return v
}

func TestParsersAcceptAnything(t *testing.T) {
	var lines []string
	for _, cli := range nativeCLIs() {
		lines = append(lines, samples(t, cli.Info().Kind, "*")...)
	}
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, _ string) {
		random, p := rand.New(rand.NewPCG(1, 2)), cli.NewParser()
		for range 3000 {
			line := []byte(lines[random.IntN(len(lines))][4:])
			var event any
			switch choice := random.IntN(4); {
			case choice == 0:
				line = line[:random.IntN(len(line)+1)]
			case choice == 1 && len(line) > 0:
				line[random.IntN(len(line))] = byte(random.Uint32())
			case json.Unmarshal(line, &event) == nil:
				line, _ = json.Marshal(corrupt(random, event))
			}
			p.Line(line, random.IntN(5) == 0)
			r := p.Report()
			if r.Succeeded && (r.Failure != nil || r.Answer == "") || r.GiveUp && r.Failure == nil ||
				len(r.Denied) > 50 || r.Failure != nil && (r.Failure.Message.String() == "" || len(r.Failure.Message.String()) > 1000) {
				t.Fatalf("after %q the report is %+v", line, r)
			}
		}
	})
}

func TestCachedTokensCountOnceAsInput(t *testing.T) {
	for kind, usage := range map[string]string{
		"claude": `{"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}`,
		"qwen":   `{"input_tokens": 100, "cache_read_input_tokens": 90, "output_tokens": 1, "total_tokens": 101}`,
	} {
		parser := workers.DriverOf(kind).NewParser()
		parser.Line([]byte(`{"type": "result", "subtype": "success", "result": "ok", "usage": `+usage+`}`), false)
		if got := parser.Report().Usage; got.InputTokens != 100 || got.CachedTokens != 90 {
			t.Errorf("%s: %+v", kind, got)
		}
	}
}
