package hub_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTheNewsOfOneTaskIsShortHoweverMuchCameBefore(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	p.Serve()
	m := p.MCP(api.Master)
	const script = ": a prompt that is long enough to fill all of a title, and more; seq 2000; touch file-$OYAKATA_TASK_ID"
	var waiting []string
	for range 30 {
		waiting = append(waiting, fmt.Sprint(m.Call("delegate", product.Args{"worker": "shell", "prompt": script, "workspace": "worktree"}).ID))
	}
	p.Run("wait")
	for p.Status().Unread > 0 {
		m.Call("get_tasks", nil)
	}
	product.Contains(t, p.MCP(api.Master).Hello.Instructions, "wait for accept or cancel (30 tasks): "+strings.Join(waiting, ", "))

	finished(p, script)
	news := m.Call("get_tasks", nil)
	if n := utf8.RuneCountInString(news.Text); n >= 1500 || !news.Tasks[0].ResultCut || !strings.HasPrefix(news.Tasks[0].Result, "1\n2\n") {
		t.Errorf("%d characters: %s", n, news.Text)
	}
	product.Contains(t, news.Text, "file-31", `"to_accept":[27,26,`, `"unread":0`)
	for _, ids := range [][]int{{31}, {30, 31}} {
		if task := m.Call("get_tasks", product.Args{"ids": ids}).Tasks[0]; task.Prompt != script || task.TraceID == "" || task.ExitCode == nil {
			t.Errorf("by id: %+v", task)
		}
	}
}

func TestADiffListsItsFilesFoldsWhatNobodyReadsAndTakesPaths(t *testing.T) {
	p := cleanRepository(t, "")
	id := finished(p, `seq 30000 > package-lock.json; head -c 300000 /dev/urandom > 'my photo.png'; mkdir src; git mv b.js 'src/b "2".js'; echo new >> a.js; rm numbers`)
	p.Serve()
	m := p.MCP(api.Observer)
	const list = "modified a.js (+1 -0)\nadded    my photo.png (binary)\ndeleted  numbers (+0 -20)\nadded    package-lock.json (+30000 -0)\n" +
		"renamed  b.js -> src/b \"2\".js (+0 -0)\n5 files changed, +30001 -20"
	got := m.Call("get_diff", product.Args{"task_id": id})
	if !strings.HasPrefix(got.Diff, list) || got.More {
		t.Errorf("got %s", got.Diff)
	}
	product.Contains(t, got.Diff, "+new", "[a binary file, not shown]", "[a lock file, not shown")
	product.Contains(t, m.Call("get_diff", product.Args{"task_id": id, "paths": []string{"package-lock.json"}}).Diff, "\n+1\n+2\n")

	equal(t, p.Run("diff", id, "--stat"), list)
	equal(t, p.Run("diff", id, "--stat", "--", "src", "*.png"), "added    my photo.png (binary)\nrenamed  b.js -> src/b \"2\".js (+0 -0)\n2 files changed, +0 -0")
	p.Sh("mkdir deep; cd deep; oyakata diff " + id + " -- ../a.js '../my photo.png' > ../../patch; cd ..; git apply ../patch")
	equal(t, p.Sh("git status --short"), " M a.js\n?? \"my photo.png\"")
	p.Fails(2, "changes nothing in missing.js", "diff", id, "--", "missing.js")
}

func TestAPlanTakesVariablesAsTextAndComesFromStdin(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "true")
	p.Write("../plan.yaml", `
vars: {who: author, topic: }
steps:
  ask: {worker: "{{who}}", prompt: "write about {{ topic }}"}
  show:
    worker: shell
    prompt: |
      # it's all one word: {{topic}}
      printf '%s\n' {{topic}} "<{{topic}}>" '[{{topic}}]' "$(printf %s {{topic}})"
      cat <<END
      ({{topic}})
      END
`)
	const topic = `a: 'b'  "$(touch run)" * \ 設計`
	p.With("TOPIC=" + topic).Sh(`oyakata run - --var "topic=$TOPIC" < ../plan.yaml`)
	product.Contains(t, p.Read("../told-1-1"), "write about "+topic)
	equal(t, strings.TrimSpace(p.Task("2").Result), strings.ReplaceAll("T\n<T>\n[T]\nT\n(T)", "T", topic))
	lacks(t, p.Sh("ls"), "run")
	p.Fails(2, "plan.yaml:2: vars: topic has no value", "run", "../plan.yaml")
	p.Fails(2, "the plan has no {{topc}}", "run", "../plan.yaml", "--var", "topic=x", "--var", "topc=y")
}
