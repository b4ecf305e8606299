package hub_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

func TestHooksRunInOrderAndAFailingOneBlocksNothing(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Wait(p.Shell("echo before there were hooks"))
	p.Write("AGENT.yaml", `
hooks:
  - {on: task.done, run: "echo no such pager >&2; exit 3"}
  - {on: task.needs_review, run: "sleep 60", timeout: 200ms}
  - {on: [task.done, task.needs_review, board.posted], run: "cat >> events"}
limits: {concurrency: 1}
`)
	p.Run("reload")
	p.Shell(`echo '$(touch injected)'`)
	p.Wait(p.Shell("exit 1"))
	p.Run("post", "`touch injected`")
	product.Eventually(t, "three events", func() bool { return strings.Count(p.Read("events"), "\n") == 3 })
	var got []string
	for line := range strings.Lines(p.Read("events")) {
		e := struct {
			api.Event
			Task api.Task
		}{Event: api.Event{Message: &api.Message{}}}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprint(e.Type, " ", e.TaskID, " ", e.Task.Result, e.Message.Text))
	}
	if want := "task.done 2 $(touch injected)|task.needs_review 3 |board.posted 0 `touch injected`"; strings.Join(got, "|") != want || p.Sh("ls") != "AGENT.yaml\nevents" {
		t.Errorf("got %q", got)
	}
	product.Eventually(t, "both failures in the log", func() bool {
		return strings.Contains(hubLog(p), "exit status 3: no such pager") && strings.Contains(hubLog(p), "timeout: 200ms")
	})
}

// awaitHeard waits for a hook to have written as many events to a file as there are ids, and checks that
// they are of those tasks, in that order.
func awaitHeard(p *product.Project, file string, ids ...int64) {
	p.T.Helper()
	product.Eventually(p.T, "the events in "+file, func() bool { return strings.Count(p.Read(file), "\n") >= len(ids) })
	var got []int64
	for line := range strings.Lines(p.Read(file)) {
		var e api.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			p.T.Fatal(err)
		}
		got = append(got, e.TaskID)
	}
	if !slices.Equal(got, ids) {
		p.T.Errorf("%s has the events of tasks %v, want %v", file, got, ids)
	}
}

func TestASlowHookDelaysNoOtherThroughAReloadAndACrash(t *testing.T) {
	t.Parallel()
	const slow = `{on: task.done, run: 'cat >> slow; until [ -e go ]; do sleep 0.02; done', timeout: 5m}`
	const quick = `{on: task.done, run: 'cat >> quick'}`
	p := product.New(t, "hooks: ["+slow+", "+quick+"]")
	p.Wait(p.Shell("true"))
	p.Wait(p.Shell("true"))
	awaitHeard(p, "quick", 1, 2)
	p.Write("AGENT.yaml", "hooks: [{on: task.done, run: 'cat >> added'}, "+quick+", "+slow+"]")
	p.Run("reload")
	p.KillHub()
	p.Wait(p.Shell("true"))
	awaitHeard(p, "quick", 1, 2, 3)
	awaitHeard(p, "added", 3)
	awaitHeard(p, "slow", 1)
	p.Write("go", "")
	awaitHeard(p, "slow", 1, 2, 3)
}

func TestAMendedHookGetsWhatTheBrokenOneHadNotFinished(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.done, run: 'cat >> broken; until [ -e go ]; do sleep 0.02; done; exit 1', timeout: 5m}]`)
	p.Wait(p.Shell("true"))
	p.Wait(p.Shell("true"))
	awaitHeard(p, "broken", 1)
	p.Write("AGENT.yaml", `hooks: [{on: task.done, run: 'cat >> mended'}]`)
	p.Run("reload")
	p.Write("go", "")
	awaitHeard(p, "mended", 1, 2)
	awaitHeard(p, "broken", 1)
}

func TestAHookRunsAtLeastOnceWhateverIsKilled(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.done, run: 'echo $PPID >> begun; until [ -e go ]; do sleep 0.02; done; cat >> events'}]`)
	p.Wait(p.Shell("true"))
	p.Wait(p.Shell("true"))
	shim := p.AwaitFile("begun")
	p.KillHub()
	p.Sh("kill -9 " + shim)
	p.Run("tasks")
	product.Eventually(t, "the hook to begin again", func() bool { return strings.Count(p.Read("begun"), "\n") == 2 })
	p.KillHub()
	p.Write("go", "")
	p.Run("tasks")
	product.Eventually(t, "both events", func() bool { return strings.Contains(p.Read("events"), `"task_id":2`) })
	if events := p.Read("events"); strings.Count(events, "\n") != 2 || strings.Index(events, `"task_id":1`) > strings.Index(events, `"task_id":2`) {
		t.Errorf("got %s", events)
	}
}

func TestAHubWhoseHooksHaveCaughtUpLeaves(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.done, run: 'cat >> events'}, {on: task.late, run: 'true'}]`)
	p.Shell("true")
	product.Eventually(t, "the hub to leave", func() bool { return strings.Contains(hubLog(p), "hub stopped") })
	awaitHeard(p, "events", 1)
}

func TestAHookActsAsTheOperator(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.waiting, run: 'oyakata reply 1 "from $OYAKATA_URL"'}]`)
	id := p.Shell("oyakata ask anyone?")
	product.Eventually(t, "the answer", func() bool { return p.Task(id).State == api.Done })
	product.Contains(t, p.Run("board"), "answer from operator to task 1: from "+p.Status().URL)
}

func TestWatchHasNoGapOrRepeatAcrossARestart(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell(p.Gate("go"))
	watch := p.Command("watch", "--json", "--after", "0")
	out, _ := watch.StdoutPipe()
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	lines := bufio.NewScanner(out)
	for seq := int64(1); lines.Scan(); seq++ {
		var e api.Event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil || e.Seq != seq {
			t.Fatalf("event %d: %s", seq, lines.Text())
		}
		switch e.Type {
		case "task.running":
			p.KillHub()
			p.Write("go", "")
		case "task.done":
			if e.TraceID != p.Task(id).TraceID {
				t.Errorf("got %s", lines.Text())
			}
			return
		}
	}
	t.Error("watch ended")
}

func TestWatchGetsPastTheLargestEvent(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Run("post", strings.Repeat("<", api.MaxMessage)) // six bytes each, as JSON
	p.Run("post", "the next")
	term := termtest.Start(t, p.Command("watch", "--after", "0"))
	term.WaitFor("the next")
}

func TestGCKeepsWhatAHookTheMasterOrADependantStillNeeds(t *testing.T) {
	t.Parallel()
	p := product.New(t, `hooks: [{on: task.done, run: 'until [ -e go ]; do sleep 0.02; done; cat >> events'}]`)
	p.Wait(p.Shell("true"))
	p.Wait(p.Shell("oyakata post --to master 'found a leak'"))
	product.Contains(t, p.Run("gc", "--older-than", "0"), "Removed 0 tasks")
	p.Write("go", "")
	root := p.Shell("sleep 60")
	last := p.Shell("echo deployed", "--after", p.Shell("true", "--after", root))
	p.Run("cancel", root)
	p.Run("retry", last)
	product.Eventually(t, "the delivered tasks to go", func() bool {
		p.Run("gc", "--older-than", "0")
		return len(product.JSON[[]api.Task](p, "tasks")) <= 3
	})
	p.Expect(root, api.Cancelled, "")
	product.Contains(t, p.Read("events")+p.Run("board"), `"task_id":2`, "note from task 2 to master: found a leak")
}
