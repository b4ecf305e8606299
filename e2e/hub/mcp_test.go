package hub_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const shellForMaster = "available_workers: [shell]\nproject_goal: 世界一のスクレイパー\n"

func stdio(p *product.Project, version string) *product.MCP {
	return p.Connect(transport.NewStdioWithOptions("oyakata", nil, nil, transport.WithCommandFunc(
		func(context.Context, string, []string, []string) (*exec.Cmd, error) { return p.Command("mcp"), nil })), version)
}

func TestEveryGenerationOfTheProtocolDelegatesOverBothTransports(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	for _, version := range []string{"2024-11-05", "2025-06-18", "2025-11-25", "2026-07-28"} {
		for _, m := range []*product.MCP{p.MCPWith(p.Run("token", "--role", "master"), version), stdio(p, version)} {
			if m.Hello.ProtocolVersion != version {
				t.Errorf("asked for %s, got %s", version, m.Hello.ProtocolVersion)
			}
			product.Contains(t, m.Hello.Instructions, "end your turn", "世界一のスクレイパー", "- shell")
			task := m.Call("delegate", product.Args{"worker": "shell", "prompt": "echo 答え" + version, "wait_for_previous": true})
			if got := m.Call("wait", product.Args{"ids": []int64{task.ID}}).Tasks[0]; got.State != api.Done || got.Result != "答え"+version {
				t.Errorf("%s: got %+v", version, got)
			}
			product.Contains(t, m.Call("get_log", product.Args{"task_id": fmt.Sprint(task.ID)}).Log, "答え"+version)
		}
	}
}

func TestStdioClientDoesNotNoticeARestartOrBlockBehindItsWaits(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	m := stdio(p, "2025-06-18")
	task := m.Call("delegate", product.Args{"worker": "shell", "prompt": p.Gate("go") + "echo survived"})
	var waits sync.WaitGroup
	for range 8 {
		waits.Go(func() {
			if got, err := m.Try(t.Context(), "wait", product.Args{"ids": []int64{task.ID}}); err != nil || got.IsError || got.Tasks[0].Result != "survived" {
				t.Errorf("wait: %v %s", err, got.Text)
			}
		})
	}
	m.Call("get_tasks", nil)
	p.KillHub()
	m.Call("get_tasks", nil)
	p.Run("stop")
	p.Write("go", "")
	waits.Wait()
}

func TestManyClientsAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	const clients, each = 32, 4
	p := product.New(t, shellForMaster+"limits: {concurrency: 8}")
	p.Serve()
	var all sync.WaitGroup
	for c := range clients {
		m := p.MCP(api.Master)
		all.Go(func() {
			for i := range each {
				script := fmt.Sprintf("echo %d.%d >> ran", c, i)
				if i%2 == 0 {
					if o := p.Try("delegate", "-w", "shell", script); o.Code != 0 || o.Err != "" {
						t.Errorf("delegate: %+v", o)
					}
				} else if got, err := m.Try(t.Context(), "delegate", product.Args{"worker": "shell", "prompt": script}); err != nil || got.IsError {
					t.Errorf("delegate: %v %s", err, got.Text)
				}
			}
			if got, err := m.Try(t.Context(), "delegate", product.Args{"worker": "shell", "prompt": "echo keyed >> ran", "key": "k"}); err != nil || got.IsError {
				t.Errorf("delegate with a key: %v %s", err, got.Text)
			}
		})
	}
	all.Wait()
	p.Run("wait")
	ran := strings.Fields(p.Read("ran"))
	slices.Sort(ran)
	if want := clients*each + 1; len(ran) != want || len(slices.Compact(ran)) != want || p.Status().Counts[api.Done] != want {
		t.Errorf("%d runs and %v, want %d", len(ran), p.Status().Counts, want)
	}

	// Paging through all that the master has not read reaches each task once.
	m, seen := p.MCP(api.Master), map[int64]int{}
	for page := m.Call("get_tasks", nil); ; page = m.Call("get_tasks", product.Args{"cursor": page.Cursor}) {
		for _, task := range page.Tasks {
			seen[task.ID]++
		}
		if page.Cursor == "" {
			break
		}
	}
	if len(seen) != clients*each+1 || seen[1] != 1 || p.Status().Unread != 0 {
		t.Errorf("saw %d tasks, and left %d unread", len(seen), p.Status().Unread)
	}
}

func TestLongResultsAndLogsAreReadWholeThroughCursors(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	want := strings.Repeat("日本語 \"quoted\" \\ <tag> 😀\t\n", 3000) + strings.Repeat(`"`, 20000) + "end"
	p.Write("text", want)
	p.Expect(p.Shell("cat text"), api.Done, "")
	m := p.MCP(api.Master)
	var result, log string
	for args := (product.Args{"ids": []int{1}}); args != nil; {
		page := m.Call("get_tasks", args)
		result, args = result+page.Tasks[0].Result, nil
		if page.Cursor != "" {
			args = product.Args{"cursor": page.Cursor}
		}
	}
	for page := (product.Answer{More: true}); page.More; log += page.Log {
		page = m.Call("get_log", product.Args{"task_id": 1, "cursor": page.Cursor})
	}
	for name, got := range map[string]string{"get_tasks": result, "get_log": log, "result": p.Run("result", "1"), "log": p.Run("log", "1"), "tasks": p.Task("1").Result} {
		if got != want {
			t.Errorf("%s gave %d bytes that differ from the %d written", name, len(got), len(want))
		}
	}
	p.Expect(p.Shell("seq 50000"), api.Done, "")
	if got := m.Call("get_log", product.Args{"task_id": 2, "tail": 2}).Log; got != "49999\n50000\n" {
		t.Errorf("tail gave %q", got)
	}
}

func TestWaitWithoutIdsGivesEachEndingOnce(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	m := p.MCP(api.Master)
	p.Wait(p.Shell("echo early"))
	p.Shell(p.Gate("go") + "echo late")
	if got := m.Call("wait", nil).Tasks[0]; got.Result != "early" {
		t.Errorf("first wait: %+v", got)
	}
	if got := m.Call("wait", product.Args{"timeout_sec": 1.5}); !got.TimedOut || len(got.Tasks) != 1 || got.Tasks[0].State != api.Running {
		t.Errorf("second wait: %s", got.Text)
	}
	p.Write("go", "")
	if got := m.Call("wait", nil).Tasks[0]; got.Result != "late" {
		t.Errorf("third wait: %+v", got)
	}
	if got := m.Call("wait", nil); len(got.Tasks) != 0 || got.TimedOut {
		t.Errorf("with nothing to wait for: %s", got.Text)
	}
}

func TestOnlyTheMastersListingHasAllThatIsUnread(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	m := p.MCP(api.Master)
	const tasks = 50
	for range tasks {
		m.Call("delegate", product.Args{"worker": "shell", "prompt": "true"})
	}
	p.Run("wait")
	if rows := strings.Count(p.Run("tasks"), "\n"); rows != 20 || len(p.MCP(api.Observer).Call("get_tasks", nil).Tasks) != 4 {
		t.Errorf("the operator got %d rows, or the observer more than the latest", rows)
	}
	seen := map[int64]bool{}
	for page := m.Call("get_tasks", nil); ; page = m.Call("get_tasks", product.Args{"cursor": page.Cursor}) {
		for _, task := range page.Tasks {
			seen[task.ID] = true
		}
		if page.Cursor == "" {
			break
		}
	}
	p.KillHub()
	p.Serve()
	if len(seen) != tasks || p.Status().Unread != 0 {
		t.Errorf("the master saw %d tasks, and %d are unread", len(seen), p.Status().Unread)
	}
}

func TestAWaitForAllSeesWhatHappensToAny(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	m := p.MCP(api.Master)
	p.Shell(p.Gate("end"))
	p.Shell(p.Gate("ask") + "oyakata ask 'which one?'")
	p.Shell(p.Gate("last"))
	wait := func(file string, seconds int) product.Answer {
		defer time.AfterFunc(300*time.Millisecond, func() { p.Write(file, "") }).Stop()
		return m.Call("wait", product.Args{"ids": []int{1, 2, 3}, "all": true, "timeout_sec": seconds})
	}
	if got := wait("ask", 100); got.TimedOut || got.Tasks[0].Question != "which one?" {
		t.Errorf("after a question: %s", got.Text)
	}
	p.Run("cancel", "2")
	if got := wait("end", 3); !got.TimedOut || got.Tasks[2].ID != 3 || got.Tasks[2].State != api.Running {
		t.Errorf("while the newest runs: %s", got.Text)
	}
	if got := wait("last", 100); got.TimedOut || got.Tasks[0].State != api.Done {
		t.Errorf("at the end: %s", got.Text)
	}
}

func TestBadArgumentsGetAnErrorToActOnAndMakeNoTask(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	m := p.MCP(api.Master)
	m.Fails("did you mean shell", "delegate", product.Args{"worker": "shel", "prompt": "true"})
	m.Fails("empty", "delegate", product.Args{"worker": "shell"})
	m.Fails("1 MiB", "delegate", product.Args{"worker": "shell", "prompt": strings.Repeat("x", 1<<20+1)})
	m.Fails("did you mean prompt", "delegate", product.Args{"worker": "shell", "promt": "true"})
	m.Fails("files takes an array", "delegate", product.Args{"worker": "shell", "prompt": "true", "files": "a.go"})
	m.Fails("positive", "delegate", product.Args{"worker": "shell", "prompt": "true", "timeout_sec": -1})
	m.Fails("no task 5", "wait", product.Args{"ids": []int{5}})
	m.Fails("no task 5", "cancel", product.Args{"task_id": 5})
	m.Fails("not an integer", "get_log", product.Args{"task_id": "five"})
	m.Fails("not a cursor", "get_tasks", product.Args{"cursor": "next"})
	// This has no deadline, since the race detector makes a million escapes take ten times as long to read.
	delegateRaw := func(prompt string) string {
		_, body := post(p, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delegate","arguments":{"worker":"shell","prompt":"`+prompt+`"}}}`, nil)
		return body
	}
	product.Contains(t, delegateRaw(strings.Repeat(`\u0001`, 1<<20+1)), "1 MiB", `"isError":true`)
	for _, invalid := range []string{"\xff", `\udcff`} {
		product.Contains(t, delegateRaw("echo "+invalid), "not valid UTF-8")
	}
	if tasks := m.Call("get_tasks", nil).Tasks; len(tasks) != 0 {
		t.Errorf("tasks were made: %+v", tasks)
	}
	largest := "#" + strings.Repeat(`\u0001`, 1<<20-len("#\necho whole")) + `\necho whole`
	product.Contains(t, delegateRaw(largest), `\"id\":1,`)
	p.Expect("1", api.Done, "whole")
}

func toolNames(t *testing.T, m *product.MCP) string {
	list, err := m.ListTools(t.Context(), mcp.ListToolsRequest{})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
