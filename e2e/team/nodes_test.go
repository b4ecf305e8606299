//go:build e2e

package team_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestEachWorkerWorksOnANode(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "available_workers: ["+vendor+"]")
		hub := product.New(t, fmt.Sprintf("project_goal: count sheep\ncluster: {listen: '127.0.0.1:%d'}", 14200+slices.Index(vendors, vendor)))
		node := hub.Invite("far", tm.Project).Start()
		write := model.Func(func(*model.Request) model.Step {
			return model.Write(tm.Sh("echo '"+node.State+"'/node-*/tasks/*/work")+"/one.txt", "1\n")
		})
		worker := tm.model.On("write one", write, model.Await("post", model.Call("post", model.Args{"text": "遠くから"})), model.Say("wrote 一"))
		again := tm.model.On("and again", model.Say("remembered"))

		master := hub.MCP(api.Master)
		master.Call("delegate", product.Args{"worker": vendor, "prompt": "write one"})
		if got := hub.Expect("1", api.Done, "wrote 一"); got.Node != "far" || got.Usage.InputTokens == 0 || hub.Read("one.txt") != "1\n" {
			t.Errorf("one.txt holds %q after %+v", hub.Read("one.txt"), got)
		}
		product.Contains(t, hub.Run("board")+hub.Run("log", "1")+worker.Last().Body, "遠くから", "says   wrote 一", "count sheep")
		master.Call("reply", product.Args{"task_id": 1, "text": "and again"})
		hub.Expect("1", api.Done, "remembered")
		if !strings.Contains(again.Last().Body, "wrote 一") {
			t.Errorf("the conversation was not continued: %s", again.Last())
		}
	})
}

func TestGemmaOnALocalNodeDoesWithheldWork(t *testing.T) {
	t.Parallel()
	for i, isolation := range []string{"required", "off"} {
		t.Run(isolation, func(t *testing.T) {
			tm := newTeam(t, "")
			tm.Write("AGENT.yaml", fmt.Sprintf("available_workers: [gemma]\nworkers: {gemma: {base_url: %q}}", tm.model.URL))
			hub := product.New(t, fmt.Sprintf(`cluster: {listen: '127.0.0.1:%d', nodes: {gpu: {locality: local}}}
security_policy:
  data_classification: [{type: personal_info, allowed_workers: [gemma], paths: ["data/customers/**"]}]
  isolation: %s`, 14205+i, isolation))
			hub.Write("data/customers/list.csv", canary+"\n")
			hub.Write("public.txt", "open words\n")
			node := hub.Invite("gpu", tm.Project).Start()
			gemma := tm.model.On("sum up", model.Call("read_file", model.Args{"path": "data/customers/list.csv"}),
				model.Shell("cat public.txt data/customers/list.csv; cat '"+node.Invitation+"'"), model.Write("sum.md", canary), model.Say("It is "+canary))
			master := hub.MCP(api.Master)
			master.Call("delegate", product.Args{"worker": "gemma", "prompt": "sum up", "files": []string{"data/customers/list.csv"}})
			hub.Expect("1", api.Done, canary)
			results := gemma.Last().Results
			product.Contains(t, results[0], canary)
			product.Contains(t, results[1], "open words\n"+canary)
			if seen := master.Call("get_tasks", nil).Text; strings.Contains(seen, canary) || hub.Read("sum.md") != "" || isolation != "off" && strings.Contains(results[1], `"secret"`) {
				t.Errorf("something got out: %s\n%s", seen, results[1])
			}
			hub.Run("release", "1")
			if hub.Read("sum.md") != canary {
				t.Errorf("the release brought %q", hub.Read("sum.md"))
			}
		})
	}
}
