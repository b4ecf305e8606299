//go:build e2e

package bench_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tiktoken-go/tokenizer"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// BenchmarkCycle counts what a master spends to delegate one task, read its news and its diff, and accept it.
// The worker is Claude Code on the scripted model. It changes 20 lines and a lock file, and answers in
// 2,000 characters, as ten tasks before it have. Tokens are by the o200k vocabulary.
func BenchmarkCycle(b *testing.B) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		b.Fatal(err)
	}
	tokens := func(text string) float64 {
		n, err := codec.Count(text)
		if err != nil {
			b.Fatal(err)
		}
		return float64(n)
	}
	asJSON := func(v any) string {
		data, _ := json.Marshal(v)
		return string(data)
	}
	answer := strings.Repeat("I added the function, and its tests pass. ", 50)[:2000]
	server := model.New(b)
	worker := server.On("add the function", model.Shell(`seq -f "export const line%g = $OYAKATA_TASK_ID;" 20 > code.js; seq -f "$OYAKATA_TASK_ID.%g" 3000 > package-lock.json`), model.Say(answer))
	home := testkit.NewHome(b, server.URL)
	p := product.In(b, home.Project, home.Env, "available_workers: [claude, shell]\nchecks: {test: test -s code.js}\ncheck: test")
	p.Serve()
	master := p.MCP(api.Master)
	for range 10 {
		id := master.Call("delegate", product.Args{"worker": "shell", "prompt": "echo '" + answer + "'"}).ID
		master.Call("wait", product.Args{"ids": []int64{id}})
	}
	tools, err := master.ListTools(b.Context(), mcp.ListToolsRequest{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		p.Sh("rm -f code.js package-lock.json")
		calls, spent, requests := 0.0, 0.0, len(worker.Requests())
		call := func(tool string, args product.Args) product.Answer {
			got := master.Call(tool, args)
			calls, spent = calls+1, spent+tokens(tool+asJSON(args))+tokens(got.Text)
			b.ReportMetric(tokens(got.Text), tool+"-tokens")
			return got
		}
		id := call("delegate", product.Args{"worker": "claude", "prompt": "add the function", "workspace": "worktree"}).ID
		p.Expect(fmt.Sprint(id), api.Done, "I added")
		b.ReportMetric(float64(utf8.RuneCountInString(call("get_tasks", nil).Text)), "news-characters")
		call("get_diff", product.Args{"task_id": id})
		if !call("accept", product.Args{"task_id": id}).Merged {
			b.Fatal("the task has not landed")
		}
		b.ReportMetric(calls, "master-calls")
		b.ReportMetric(spent, "cycle-tokens")
		b.ReportMetric(float64(len(worker.Requests())-requests), "worker-requests")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tokens(master.Hello.Instructions), "brief-tokens")
	b.ReportMetric(tokens(asJSON(tools.Tools)), "definition-tokens")
	b.ReportMetric(float64(len(asJSON(tools.Tools))), "definition-bytes")
}
