package hub_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

const secret = "Hanako-4417-canary"

// withPolicy has no sandbox, which `make test` cannot count on. more goes under security_policy.
func withPolicy(t *testing.T, more string) (*product.Project, *model.Server) {
	t.Parallel()
	server := model.New(t)
	p := product.New(t, fmt.Sprintf(`workers:
  gemma: {base_url: %q}
  far: {kind: gemma, base_url: "http://gpu.invalid:11434"}
  echo: {command: [cat]}
  vault: {command: [cat], locality: local}
hooks: [{on: "*", run: "cat >> hook.log"}]
security_policy:
  data_classification:
    - {type: personal_info, allowed_workers: [gemma, far], paths: ["data/customers/**"], detect: [card]}
    - {type: sealed, allowed_workers: [vault]}
    - {type: traced, allowed_workers: [vault], withhold: false}
    - {type: public, allowed_workers: [echo, gemma]}
  isolation: off
  %s`, server.URL, more))
	p.Write("data/customers/list.csv", secret+"\n")
	return p, server
}

func actions(p *product.Project, filters ...string) (all []string) {
	for _, row := range product.JSON[[]api.AuditRow](p, append([]string{"audit"}, filters...)...) {
		all = append(all, row.Action)
	}
	return all
}

func TestClassifiedWorkIsRefusedTheWrongWorkerByEveryRoute(t *testing.T) {
	p, server := withPolicy(t, "")
	const card = "４１１１－１１１１－１１１１－１１１１"
	p.Fails(4, "(rule: personal_info: paths data/customers/**): the allowed workers are gemma, far", "delegate", "-w", "echo", "data/customers/list.csvを要約して")
	p.Fails(4, "paths data/customers", "-C", "data", "delegate", "-w", "echo", "--file", "customers/list.csv", "sum up")
	p.Fails(4, "did you mean personal_info", "delegate", "-w", "gemma", "--class", "personal-info", "x")
	p.Fails(4, "is not local", "delegate", "-w", "far", "--class", "personal_info", "x")
	p.Fails(4, "public: unlabelled", "delegate", "-w", "vault", "x")
	if o := p.Try("delegate", "-w", "echo", "カードは"+card); o.Code != 4 || strings.Contains(o.Err+p.Run("audit", "--json"), "１１１１") {
		t.Errorf("got %+v", o)
	}
	server.On("sum up", model.Say("summed"))
	private, open := p.Run("delegate", "-w", "gemma", "--class", "personal_info", "sum up"), p.Run("delegate", "-w", "echo", "hello")
	p.Expect(private, api.Done, "summed")
	p.Expect(open, api.Done, "hello")
	p.Fails(4, "allowed workers", "retry", private, "-w", "echo")
	p.Fails(4, "depends on task "+private, "delegate", "-w", "echo", "--after", private, "go on")
	p.Fails(4, "detect card", "reply", open, card)
	p.Expect(p.Shell("echo exempt"), api.Done, "exempt")
	if got := actions(p, "--action", "refusal"); len(got) != 9 || p.Task(open).DataClass != "public" {
		t.Errorf("got %v", got)
	}
	product.Contains(t, p.MCP(api.Master).Hello.Instructions, "personal_info: only for gemma, far", "by path", "oyakata release")
	product.Contains(t, p.Try("doctor").Out, "worker far is refused local-only tasks", "isolation is off")
}

func TestAWithheldResultAndItsFilesWaitForTheOperator(t *testing.T) {
	p, server := withPolicy(t, "")
	server.On("sum up", model.Call("read_file", model.Args{"path": "data/customers/list.csv"}),
		model.Write("out/"+secret+".md", secret), model.Write("data/customers/"+secret, "kept"),
		model.Call("post", model.Args{"text": secret}), model.Call("ask_master", model.Args{"text": secret + "?"}), model.Say("It is "+secret))
	master := p.With("OYAKATA_URL="+func() string { p.Run("reload"); return p.Status().URL }(), "OYAKATA_TOKEN="+p.Run("token", "--role", "master"))
	id := master.Run("delegate", "-w", "gemma", "--workspace", "shared", "sum up data/customers/list.csv")
	if task := p.Expect(id, api.Waiting, ""); !task.Escalated || task.Question != secret+"?" {
		t.Errorf("got %+v", task)
	}
	master.Fails(4, "only the operator can answer", "reply", id, "yes")
	p.Run("reply", id, "yes, "+secret)
	if task := p.Expect(id, api.Done, secret); !task.Withheld || !task.ToRelease || p.Read("out/"+secret+".md") != "" || p.Read("data/customers/"+secret) != "kept" {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, p.Run("diff", id), "+"+secret)
	for _, command := range []string{"result", "log", "diff", "release"} {
		master.Fails(4, "", command, id)
	}
	seen := master.Run("tasks", "--json") + master.Run("board", "--json") + master.Run("audit", "--json") + master.Try("wait", id).Out
	product.Eventually(t, "the hook", func() bool { return strings.Contains(p.Read("hook.log"), "task.done") })
	product.Contains(t, seen, `"withheld": true`, "sum up")
	if strings.Contains(seen+p.Read("hook.log"), secret) {
		t.Errorf("the master, or a hook, saw:\n%s%s", seen, p.Read("hook.log"))
	}
	p.Run("gc", "--older-than", "0s")

	product.Contains(t, p.Run("release", id), "out/"+secret+".md")
	if p.Status().Unread != 1 || master.Run("result", id) != "It is "+secret || p.Read("out/"+secret+".md") != secret {
		t.Errorf("after the release: %+v", p.Task(id))
	}
	master.Fails(4, "withheld", "log", id)
	p.Expect(master.Run("delegate", "-w", "echo", "--after", id, "go on"), api.Done, "It is "+secret)
	master.Run("reply", id, "sum up again")
	if task := master.Task(id); !task.Withheld || task.Released {
		t.Errorf("a new run is not withheld: %+v", task)
	}

	rows := product.JSON[[]api.AuditRow](p, "audit", "--task", id)
	find := func(action string) api.AuditRow {
		return append(slices.DeleteFunc(slices.Clone(rows), func(r api.AuditRow) bool { return r.Action != action }), api.AuditRow{})[0]
	}
	delegation := find(api.AuditDelegate)
	if delegation.Who != "master (cloud)" || delegation.PromptHash != fmt.Sprintf("%x", sha256.Sum256([]byte("sum up data/customers/list.csv"))) ||
		delegation.Endpoint != server.URL || delegation.Locality != api.Local || delegation.TraceID != p.Task(id).TraceID ||
		find(api.AuditFinish).Model != model.LocalModel || find(api.AuditWithheld).Class != "personal_info" || find(api.AuditRelease).Who != "operator" {
		t.Errorf("got %+v", rows)
	}
}

func TestWithholdFalseKeepsOnlyRoutingAndAudit(t *testing.T) {
	p, _ := withPolicy(t, "")
	id := p.Run("delegate", "-w", "vault", "--class", "traced", secret)
	p.Expect(id, api.Done, secret)
	product.Contains(t, p.MCP(api.Master).Call("get_tasks", product.Args{}).Text, secret)
	if got := actions(p, "--class", "traced"); len(got) != 3 {
		t.Errorf("got %v", got)
	}
}

func TestTheAuditHonoursItsLevelAndShowsTampering(t *testing.T) {
	p, _ := withPolicy(t, "audit_log: {log_level: ERROR}")
	p.Expect(p.Shell("true"), api.Done, "")
	p.Fails(4, "", "delegate", "-w", "vault", "x")
	p.Sh("sed -i s/ERROR/INFO/ AGENT.yaml; oyakata reload")
	got := actions(p)
	slices.Sort(got)
	if !slices.Equal(got, []string{"config", "config", "refusal"}) {
		t.Errorf("got %v", got)
	}
	product.Contains(t, p.Run("audit", "--csv"), "log_level")
	p.Run("audit", "--verify")
	p.Run("stop")
	db, err := sql.Open("sqlite3", filepath.Join(p.State, "board.db"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec(`UPDATE audit SET worker = 'gemma' WHERE action = 'refusal'`)
	}
	if o := p.Try("audit", "--verify"); err != nil || o.Code != 1 {
		t.Errorf("%v, %+v", err, o)
	}
}

func TestTheAuditHoldsNoTextAndSaysWhetherARunWasIsolated(t *testing.T) {
	p, _ := withPolicy(t, "")
	p.Expect(p.Shell("true"), api.Done, "")
	p.Fails(4, "unknown data class", "delegate", "-w", "echo", "--class", secret, "x")
	p.Write("AGENT.yaml", strings.Replace(p.Read("AGENT.yaml"), "detect: [card]", "patterns: ["+secret+"]", 1)+"\nproject_goal: "+secret+"\nchecks: {model: echo "+secret+"}")
	p.Run("reload")
	trail := p.Run("audit", "--csv")
	product.Contains(t, trail, "patterns: changed", "detect: removed [card]", "not isolated")
	if strings.Contains(strings.ToLower(trail), strings.ToLower(secret)) {
		t.Errorf("got %s", trail)
	}
}

func TestAWorkerWithNoSandboxIsAskedToKeepToItsBounds(t *testing.T) {
	p, _ := withPolicy(t, "")
	product.Contains(t, p.Run("delegate", "-w", "vault", "--class", "sealed", "--wait", "echo"), "Do not use the network")
}

func TestALinkedFolderKeepsItsClass(t *testing.T) {
	p, _ := withPolicy(t, "")
	p.Sh("mkdir store; mv data/customers store/c; ln -s ../store/c data/customers; ln -s \"$PWD\" ~/link; git init -q; git add AGENT.yaml; git commit -qm start")
	p.Fails(4, "personal_info", "delegate", "-w", "echo", "sum up "+p.Sh("echo ~/link/data/customers/list.csv"))
	p.Expect(p.Shell("git grep Hanako HEAD || find . -name '*.csv' | grep . || echo neither", "--workspace", "worktree"), api.Done, "neither")
}

func TestAStateFolderInTheProjectIsWarnedOf(t *testing.T) {
	p, _ := withPolicy(t, "")
	product.Contains(t, p.With("OYAKATA_STATE_DIR="+filepath.Join(p.Dir, "state")).Try("doctor").Out, "the state folder, which holds all that is withheld")
}

func TestThePolicyIsCheckedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	const twoLines = "security_policy:\n  data_classification:\n    - type: \"personal_info\"\n      allowed_workers: [\"gemma\"]  # ローカルのみ\n"
	p := product.New(t, strings.Replace(twoLines, "gemma", "claude", 1))
	p.Fails(2, "AGENT.yaml:4", "reload")
	noSandbox := p.With("PATH=" + product.Bin())
	p.Write("AGENT.yaml", twoLines+"  isolation: required\n")
	noSandbox.Fails(3, "isolation is required", "reload")
	p.Write("AGENT.yaml", twoLines)
	product.Contains(t, func() string { o := noSandbox.Try("reload"); return o.Out + o.Err }(), "NOTHING IS HIDDEN")
	p.Write("AGENT.yaml", twoLines+"      paths: [data/**]\n")
	noSandbox.Fails(3, "set security_policy.isolation to off", "reload")
	p.Write("AGENT.yaml", p.Read("AGENT.yaml")+"  isolation: off\n")
	noSandbox.Run("reload")
}
