package hub_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// Each folder is what a release stored, with its own listing of the tasks. Never change one: a release
// with a new format adds another.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	formats, _ := filepath.Glob("testdata/format-*")
	if len(formats) == 0 {
		t.Fatal("there is no stored state")
	}
	for _, dir := range formats {
		config, _ := os.ReadFile(filepath.Join(dir, "AGENT.yaml"))
		listing, _ := os.ReadFile(filepath.Join(dir, "tasks.json"))
		var then []map[string]json.RawMessage
		if err := json.Unmarshal(listing, &then); err != nil {
			t.Fatal(err)
		}
		p := product.New(t, string(config))
		if err := os.CopyFS(p.State, os.DirFS(filepath.Join(dir, "state"))); err != nil {
			t.Fatal(err)
		}
		now := product.JSON[[]map[string]json.RawMessage](p, "tasks")
		if len(now) != len(then) {
			t.Fatalf("%s has %d tasks, not %d", dir, len(now), len(then))
		}
		for i, task := range then {
			for field, was := range task {
				if string(now[i][field]) != migrated(task, field) {
					t.Errorf("%s: %s of task %s is %s, not %s", dir, field, task["id"], now[i][field], was)
				}
			}
		}
		product.Contains(t, p.Run("log", "1")+p.Run("log", "2"), "日本語の結果", "checked", "before", "attempt 2", "again")
		product.Contains(t, p.Run("board")+p.Run("audit", "--verify"), "mind the gap", "intact")
		if seen := p.MCP(api.Master).Call("get_tasks", product.Args{"ids": []int{4}}).Tasks[0]; !seen.Screened || seen.Result == "a secret" {
			t.Errorf("%s: a cloud master got %+v", dir, seen)
		}
		p.Run("accept", "2")
		p.Expect("3", api.Done, "after")
		if id := p.Run("delegate", "-w", "echo", "--key", "first", "x") + p.Shell("true"); id != "15" {
			t.Errorf("%s: a used key and a new task got the ids %s", dir, id)
		}
	}
}

// migrated returns what a field of a task that a release listed is now. Scripts ran with full access,
// although the release recorded edit. None of these tasks used a model, so their cost is known.
func migrated(task map[string]json.RawMessage, field string) string {
	if field == "usage" {
		return strings.Replace(string(task[field]), `"cost_usd": 0`, "\"cost_usd\": 0,\n      \"cost_known\": true", 1)
	}
	if kind := string(task["kind"]); field == "access" && string(task[field]) == `"edit"` && (kind == `"shell"` || kind == `"command"`) {
		return `"full"`
	}
	return string(task[field])
}
