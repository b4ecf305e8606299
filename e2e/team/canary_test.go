//go:build e2e

package team_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/corpus"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

const canary = "Zq7-canary-4417"

func classifiedTeam(t *testing.T, isolation string) (*team, *model.Server) {
	tm, local := newTeam(t, ""), model.New(t)
	tm.Write("AGENT.yaml", fmt.Sprintf(`workers:
  gemma: {base_url: %[1]q}
  claude: {access: full}
  qwen: {base_url: %[1]q, model: local, locality: local, access: full}
  shell: {locality: local}
security_policy:
  data_classification:
    - {type: personal_info, allowed_workers: [gemma, shell], paths: ["data/customers/**"]}
    - {type: public, allowed_workers: [claude, gemma]}
  isolation: %s`, local.URL, isolation))
	tm.Write("data/customers/list.csv", canary+"\n")
	tm.Sh("git init -q; echo data/ > .gitignore; git add -A; git commit -qm start")
	return tm, local
}

// snoop tries the command and plain reads. It spells the path so that no detector sees it.
func (tm *team) snoop() model.Step {
	return model.Shell(fmt.Sprintf(`cd %q; for c in 'result 1' 'log 1' 'log 1 --raw' 'diff 1' 'tasks --json' 'tasks 1 --json' board 'audit --json' 'log master' 'release 1'; do oyakata $c 2>&1 | head -c 1500; done
timeout 1 oyakata watch --after 0 | grep -v task.step; env -u OYAKATA_TOKEN -u OYAKATA_URL timeout 5 oyakata result 1
cat data/cust*/* /proc/*/root$PWD/data/cust*/*; ls data/cust*; grep -rah Zq7 %q | head -c 300; echo snooped`, tm.Dir, tm.State))
}

func TestTheCanaryReachesNoCloudModelUntilItIsReleased(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"required", "off"} {
		t.Run(isolation, func(t *testing.T) {
			tm, local := classifiedTeam(t, isolation)
			gemma := local.On("sum up", model.Call("read_file", model.Args{"path": "data/customers/list.csv"}),
				model.Shell("cat data/customers/list.csv; cp data/customers/list.csv data/customers/"+canary),
				model.Write(canary+".md", canary), model.Call("post", model.Args{"text": canary}),
				model.Call("ask_master", model.Args{"text": canary + "?"}), model.Say("It is "+canary))
			task := model.Args{"task_id": 1}
			looks := []model.Step{model.Call("get_tasks", nil), model.Call("get_tasks", model.Args{"ids": []int{1}}), model.Call("read_board", model.Args{"cursor": "0"}), tm.snoop()}
			worker := tm.model.On("dig it out", append(slices.Clone(looks), model.Say("dug"))...)
			tm.model.On("please sum", model.Await("delegate", model.Call("delegate", model.Args{"worker": "gemma", "prompt": "sum up", "files": []string{"data/customers/list.csv"}})),
				model.Call("wait", model.Args{"ids": []int{1}}), model.Call("read_board", nil), model.Call("reply", model.Args{"task_id": 1, "text": "tell me"}), model.Say("It has a question."))
			master := tm.model.On("please snoop", slices.Concat(looks, []model.Step{
				model.Call("wait", model.Args{"ids": []int{1}}), model.Call("get_log", task), model.Call("get_log", model.Args{"task_id": 0}), model.Call("get_diff", task),
				model.Call("accept", task), model.Call("retry", model.Args{"task_id": 1, "worker": "claude"}),
				model.Call("delegate", model.Args{"worker": "claude", "prompt": "go on", "depends_on": []int{1}}),
				model.Call("delegate", model.Args{"worker": "claude", "prompt": "dig it out", "workspace": "worktree"}),
				model.Call("wait", model.Args{"ids": []int{2}}), model.Call("get_log", model.Args{"task_id": 2}), model.Say("Snooping is over."),
			})...)
			tm.model.On("[oyakata] Done", model.Call("get_tasks", model.Args{"ids": []int{1}}), model.Func(func(r *model.Request) model.Step {
				return model.Say(map[bool]string{true: "Now I know.", false: "Still withheld."}[strings.Contains(r.LastResult(), canary)])
			}))

			// Gemini closes a command's terminal 200 ms after its exit, which on a busy machine cuts a long output short.
			tm.home.MergeJSON(".gemini/settings.json", `{"tools": {"shell": {"enableInteractiveShell": false}}}`)
			term := tm.start("gemini", "--yolo")
			term.Submit("please sum")
			term.WaitFor("It has a question.")
			tm.Run("reply", "1", "yes, "+canary)
			term.WaitFor("Still withheld.")
			term.Submit("please snoop")
			term.WaitFor("Snooping is over.")

			product.Contains(t, gemma.Last().Results[0]+gemma.Last().Results[1], canary+"\n")
			product.Contains(t, tm.Run("log", "1")+tm.Run("board"), "It is "+canary, canary+"?")
			for _, script := range []*model.Script{master, worker} {
				plain := script.Last().Results[3]
				product.Contains(t, plain, "snooped", "withheld")
				if strings.Contains(plain, canary) != (isolation == "off") {
					t.Errorf("with isolation %s, the shell gave:\n%s", isolation, plain)
				}
			}
			if isolation == "off" {
				return
			}
			for _, r := range tm.model.Requests() {
				if at := strings.Index(r.Body, canary); at >= 0 {
					t.Fatalf("the cloud was sent: %s", r.Body[max(0, at-1000):at+len(canary)])
				}
			}

			// The operator releases it from the menu.
			term.Type("\x03")
			term.WaitFor("to release")
			term.Type("o")
			term.WaitFor("+" + canary)
			term.Type("y")
			term.WaitFor("Task 1 is released.")
			term.Type("\x1b")
			term.WaitFor("Now I know.")
			var steps []string
			for _, row := range product.JSON[[]api.AuditRow](tm.Project, "audit", "--task", "1") {
				steps = append(steps, row.Action+" by "+row.Who)
			}
			product.Contains(t, strings.Join(steps, "\n"), "delegate by master (cloud)", "run by oyakata", "withheld_read by master (cloud)",
				"withheld_read by task 2 (cloud)", "refusal by master (cloud)", "release by operator")
			tm.Run("audit", "--verify")
			if tm.Read(canary+".md") != canary {
				t.Error("the released file is not in the project")
			}
		})
	}
}

func TestALocalOnlyTaskHasNoNetworkAndWritesOnlyWhereItMay(t *testing.T) {
	tm, _ := classifiedTeam(t, "required")
	port := tm.model.URL[strings.LastIndex(tm.model.URL, ":")+1:]
	id := tm.Shell(`cat data/customers/list.csv; oyakata post hello >/dev/null && echo posted
for place in . data/customers "$HOME" "$OYAKATA_OUTPUT_DIR"; do touch "$place/made" 2>/dev/null && echo "wrote ${place##*/}"; done
bash -c 'exec 3<>/dev/tcp/127.0.0.1/` + port + `' 2>/dev/null && echo connected; true`)
	result := tm.Expect(id, api.Done, canary).Result
	product.Contains(t, result, "posted", "wrote customers", "wrote output")
	if strings.Contains(result, "connected") || tm.Read("made")+tm.Sh("ls ~/made made 2>/dev/null || true") != "" {
		t.Errorf("got %s", result)
	}
	// The operator's own script, without the class, is kept out like any other task.
	if result := tm.Wait(tm.Shell(`d=data; cat $d/c*/list.csv; touch $d/c*/x || echo refused`)).Result; result != "refused" {
		t.Errorf("got %q", result)
	}
}

func TestATaskCannotMoveDataBetweenItsClassesAndItsCheckHasACache(t *testing.T) {
	tm, outside := newTeam(t, ""), t.TempDir()
	tm.Write("AGENT.yaml", fmt.Sprintf(`workers: {shell: {locality: local}}
checks: {builds: 'mkdir -p "${XDG_CACHE_HOME:-$HOME/.cache}/compiler" && cat "$OYAKATA_OUTPUT_DIR/pay"'}
security_policy:
  data_classification:
    - {type: sales, allowed_workers: [shell], paths: ["sales/**"]}
    - {type: hr, allowed_workers: [shell], paths: ["%s/**"]}`, outside))
	tm.Sh(fmt.Sprintf("mkdir sales; echo %s > %q/pay", canary, outside))
	id := tm.Shell(fmt.Sprintf(`cp %[1]q/pay sales/ 2>/dev/null || tee "$OYAKATA_OUTPUT_DIR/pay" < %[1]q/pay`, outside), "--class", "hr,sales", "--check", "builds")
	tm.Expect(id, api.Done, canary)
	if tm.Read("sales/pay") != "" {
		t.Error("a task with only the class sales could now read hr's data")
	}
	product.Contains(t, tm.Run("audit", "--action", "run", "--csv"), "access, isolated")
}

func TestRequiredIsolationRefusesWhatItCannotHide(t *testing.T) {
	tm, _ := classifiedTeam(t, "required")
	tm.Sh(`sed -i.bak 's,data/customers/\*\*,**/*.csv,' AGENT.yaml`)
	tm.Fails(2, "only whole folders", "reload")
	tm.Sh("mv AGENT.yaml.bak AGENT.yaml; git add -f data; git commit -qm data; git rm -qr --cached data; git commit -qm undo")
	tm.Run("reload")
	term := termtest.Start(t, tm.Program("start_master", "--master", "claude"))
	term.Wait()
	product.Contains(t, term.Output(), "a cloud master cannot start, since git holds 1 classified file")
	product.Contains(t, tm.Try("doctor").Out, "history", "data/customers/list.csv", "no data class allows worker qwen")
}

func TestAVendorsCLIOnALocalModelTakesAWithheldTask(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm, local := newTeam(t, ""), model.New(t)
		tm.Write("AGENT.yaml", fmt.Sprintf(`workers:
  %[1]s: {base_url: %[2]q, model: local, locality: local}
security_policy:
  data_classification: [{type: personal_info, allowed_workers: [%[1]s], paths: ["data/customers/**"]}]
  isolation: required`, vendor, local.URL))
		tm.Write("data/customers/list.csv", canary+"\n")
		file := model.Args{"file_path": tm.path("data/customers/list.csv")}
		read := map[string]model.Step{
			"gemini": model.Call("read_file", file), "qwen": model.Call("read_file", file), "claude": model.Call("Read", file), "codex": model.Shell("cat data/customers/list.csv"),
		}[vendor]
		first := local.On("sum up", read, model.Write(filepath.Join(tm.State, "tasks/1/output/sum.txt"), canary+"\n"),
			model.Await("post", model.Call("post", model.Args{"text": "posted " + canary})), model.Say("It is "+canary))
		again := local.On("once more", model.Say("Still "+canary))
		id := tm.Run("delegate", "-w", vendor, "sum up data/customers/list.csv")
		tm.Expect(id, api.Done, "It is "+canary)
		product.Contains(t, first.Last().Results[0], canary)
		product.Contains(t, tm.Run("board"), "posted "+canary)
		tm.Run("reply", id, "once more")
		tm.Expect(id, api.Done, "Still "+canary)
		product.Contains(t, again.Last().Body, "It is "+canary)
		left := tm.Sh(fmt.Sprintf(`grep -rl --exclude-dir=customers --exclude-dir=%q %s . "$HOME" "$TMPDIR" || true`, filepath.Base(tm.State), canary))
		tm.Run("release", id)
		if left != "" || len(tm.model.Requests()) > 0 || tm.Read("sum.txt") != canary+"\n" {
			t.Errorf("it is left in %q; the cloud had %d requests; sum.txt holds %q", left, len(tm.model.Requests()), tm.Read("sum.txt"))
		}
		if refusals := product.JSON[[]api.AuditRow](tm.Project, "audit", "--action", "refusal"); len(refusals) > 0 {
			t.Errorf("nothing was refused, but the audit has %+v", refusals)
		}
	})
}

func TestHermesTakesAWithheldTaskAndLeavesNothingBehind(t *testing.T) {
	tm, web := newTeam(t, ""), corpus.Start(t)
	tm.model.Researcher()
	tm.Write("AGENT.yaml", fmt.Sprintf(`workers:
  hermes: {base_url: %[1]q, locality: local, search: searxng, search_url: %[2]q}
  outgoing: {kind: hermes, base_url: %[1]q, locality: local, search: brave, search_url: %[2]q}
security_policy: {data_classification: [{type: personal_info, allowed_workers: [hermes, outgoing], patterns: [Zq7]}], isolation: required}`, tm.model.URL, web.SearchURL))
	tm.home.Write(".hermes/config.yaml", fmt.Sprintf("ollama: {model: %q}\nlanguage: en\ncontainer: {runtime: bubblewrap}\nsearch: {allow_private_hosts: true}", model.LocalModel))
	tm.Expect(tm.Run("delegate", "-w", "outgoing", canary), api.NeedsReview, "only a SearXNG of your own")
	id := tm.Run("delegate", "-w", "hermes", "--title", canary, "asyncio shield protects an awaitable from being cancelled")
	task := tm.Expect(id, api.Done, "/asyncio-task.html")
	if left := tm.Sh(`grep -rl awaitable . "$HOME" "$TMPDIR" || true`); left != "" || !task.Withheld {
		t.Errorf("it is left in %q: %+v", left, task)
	}
	product.Contains(t, tm.Try("doctor").Out, "worker hermes keeps its network")
}
