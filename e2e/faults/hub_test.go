package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

func TestWorkOutlivesAKilledHub(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {concurrency: 3}")
	script := func(name, gate, end string) string {
		return fmt.Sprintf("echo before; echo ran >> %s\n%secho after; %s", name, p.Gate(gate), end)
	}
	good, bad := p.Shell(script("good", "first", "true")), p.Shell(script("bad", "first", "exit 7"))
	adopted := p.Shell(script("adopted", "second", "true"))
	queued := p.Shell("echo ran >> queued")
	for _, name := range []string{"good", "bad", "adopted"} {
		p.AwaitFile(name)
	}
	var spares []process
	product.Eventually(t, "a spare shim", func() bool { spares = count(p).spares; return len(spares) == 1 })
	before := p.Status()
	p.KillHub()
	product.Eventually(t, "the spare shim to leave", func() bool { return !spares[0].alive() })

	p.Write("first", "")
	awaitExit(p, good)
	awaitExit(p, bad)
	expectFile(p, "queued", "")
	p.Expect(good, api.Done, "before\nafter")
	if task := expectReview(p, bad, api.ReasonError, "(exit status 7)\nLast output:\nbefore\nafter"); *task.ExitCode != 7 {
		t.Errorf("the exit code is %d, want 7", *task.ExitCode)
	}
	p.Expect(queued, api.Done, "")
	if state, url := p.Task(adopted).State, p.Status().URL; state != api.Running || url != before.URL {
		t.Errorf("the adopted task is %s, and the hub has gone from %s to %s", state, before.URL, url)
	}
	p.Write("second", "")
	p.Expect(adopted, api.Done, "before\nafter")
	for _, name := range []string{"good", "bad", "adopted", "queued"} {
		expectFile(p, name, "ran\n")
	}
}

func TestTheNextHubRemovesAKilledHubsTemporaryFolders(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Sh("git init -q; git commit -qm first --allow-empty")
	p.Expect(p.Run("delegate", "-w", "shell", "--workspace", "auto", "echo made | tee made.txt"), api.Done, "made")
	p.KillHub()
	leftovers := []string{filepath.Join(p.State, "probes", "probe-1"), filepath.Join(p.State, "merge", "temporary", "1")}
	for _, dir := range leftovers {
		if err := os.MkdirAll(filepath.Join(dir, "inner"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	p.Expect(p.Shell("echo again"), api.Done, "again")
	for _, dir := range leftovers {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is still there", dir)
		}
	}
}

func TestWaitingClientsReconnect(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	delegator := startClient(p, "delegate", "-w", "shell", "--wait", "echo before; echo ran >> runs\n"+p.Gate("finish")+"echo after")
	p.AwaitFile("runs")
	waiter, follower := startClient(p, "wait", "1"), startClient(p, "log", "-f", "1")
	waiter.awaitConnection(p)
	follower.awaitConnection(p)
	for range 2 {
		p.KillHub()
		product.Eventually(t, "a client to bring the hub back", func() bool { return p.Status().Running })
	}
	p.Write("finish", "")
	product.Contains(t, waiter.finish(p), "done")
	if got := delegator.finish(p) + follower.finish(p); got != "1\nbefore\nafter\nbefore\nafter\n" {
		t.Errorf("the clients printed %q", got)
	}
	expectFile(p, "runs", "ran\n")
}

func TestClosingTheTerminalStopsNoWork(t *testing.T) {
	t.Parallel()
	p := product.New(t, "master_agent: shell\nlimits: {concurrency: 1}")
	p.Write("job", "echo ran >> runs\n"+p.Gate("finish")+"echo survived")
	term := termtest.Start(t, p.With("SHELL=/bin/sh").Program("start_master"))
	term.WaitFor("You are the master")
	term.Submit(`oyakata delegate -w shell - < job; oyakata delegate -w shell 'echo next > next'; echo "gi"ven; oyakata wait`)
	term.WaitFor("given")
	p.AwaitFile("runs")
	hub := mustLook(p, p.Status().PID)
	term.Hangup()
	term.Wait()
	if !hub.alive() {
		t.Error("the hub went with the terminal")
	}
	p.Write("finish", "")
	p.AwaitFile("next") // with no client at all
	p.Expect("1", api.Done, "survived")
	if strings.Contains(term.Output(), "task.running") {
		t.Errorf("the central log reached the master's screen:\n%s", term.Output())
	}
}

func TestRestartingServeLeavesWorkersAlone(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	serve := func() *client {
		c := startClient(p, "serve", "--approved")
		product.Eventually(t, "serve", func() bool { return p.Status().PID == c.pid })
		return c
	}
	first := serve()
	id := p.Shell("echo ran >> runs; echo $$ > worker.pid\n" + p.Gate("finish") + "echo survived")
	worker := announced(p, "worker.pid")
	first.signal(syscall.SIGTERM)
	product.Contains(t, first.finish(p), "task.running", "hub stopped")

	p.Write("AGENT.yaml", "not: approved")
	second := serve()
	if !worker.alive() {
		t.Fatal("the worker did not outlive the restart")
	}
	p.Write("finish", "")
	p.Expect(id, api.Done, "survived")
	p.Run("stop")
	product.Contains(t, second.finish(p), "task.done")
	expectFile(p, "runs", "ran\n")
}

func TestTwentyRacingCommandsShareOneHub(t *testing.T) {
	t.Parallel()
	p := product.New(t, "limits: {concurrency: 1}")
	outcomes := make([]product.Outcome, 20)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = p.Try("delegate", "-w", "shell", "sleep 600") })
	}
	racers.Wait()
	ids := map[string]bool{}
	for _, o := range outcomes {
		ids[o.Out] = true
		if o.Code != 0 {
			t.Errorf("a command failed: %+v", o)
		}
	}
	if tasks := product.JSON[[]api.Task](p, "tasks"); len(ids) != 20 || len(tasks) != 20 {
		t.Errorf("got %d ids and %d tasks, want 20 of each", len(ids), len(tasks))
	}
	product.Eventually(t, "the losers to leave", func() bool { return len(count(p).hubs) == 1 })
	if log := centralLog(p); strings.Count(log, `"hub started"`) != 1 {
		t.Errorf("want one start in the log:\n%s", log)
	}
}

func centralLog(p *product.Project) string {
	data, _ := os.ReadFile(filepath.Join(p.State, "hub.log"))
	return string(data)
}

func TestCentralLogHasTaskAndTraceIDs(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	task := p.Wait(p.Shell("echo $OYAKATA_TRACE_ID; exit 1"))
	p.Run("stop")
	if len(task.TraceID) != 32 || task.Result != task.TraceID {
		t.Errorf("the worker saw the trace id %q, and the task has %q", task.Result, task.TraceID)
	}
	var told []string
	for line := range strings.Lines(centralLog(p)) {
		var entry struct {
			Time, Message, Reason string
			TaskID                int64  `json:"task_id"`
			TraceID               string `json:"trace_id"`
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" {
			t.Fatalf("%v: %s", err, line)
		}
		if entry.TaskID == task.ID && entry.TraceID == task.TraceID {
			told = append(told, strings.TrimSpace(entry.Message+" "+entry.Reason))
		}
	}
	if got, want := strings.Join(told, ", "), "task.queued, task.running, task.needs_review error"; got != want {
		t.Errorf("the log tells %q, want %q", got, want)
	}
}

func TestShimStartsBeforeTheHeavyPackages(t *testing.T) {
	t.Parallel()
	p := product.New(t, "").With("GODEBUG=inittrace=1")
	for _, program := range []string{"oyakata", "start_master"} {
		whole, asShim := product.Finish(p.Program(program, "--version")), product.Finish(p.Program(program, "__shim"))
		if asShim.Code != 0 || !strings.Contains(asShim.Err, "init os @") {
			t.Fatalf("%s as a shim: %+v", program, asShim)
		}
		for _, heavy := range []string{"go-readability/v2 @", "nats-server/v2/server @", "go-sqlite3 @", "jsonschema/v6 @"} {
			product.Contains(t, whole.Err, heavy)
			if strings.Contains(asShim.Err, heavy) {
				t.Errorf("a shim of %s waits for the init of %s", program, heavy)
			}
		}
	}
}
