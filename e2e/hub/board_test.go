package hub_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// withAgent makes a project with a command worker that saves its input, marks its start, and waits
// for a file called go.
func withAgent(t *testing.T, more string) *product.Project {
	p := product.New(t, "available_workers: [agent, shell]\nworkers: {agent: {command: [./agent]}}\n"+more)
	p.Write("agent", "#!/bin/sh\ncat > input\necho $OYAKATA_TASK_ID >> started\n"+p.Gate("go")+"[ ! -e read ] || oyakata board\necho finished")
	return p
}

func TestWorkersGetWhatIsNewForThemOnce(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Run("post", "--kind", "caution", "本番DBに触らない")
	p.Expect(p.Shell("oyakata post 'from the first'; oyakata post --to master 'for the master'"), api.Done, "")
	other := p.Shell(p.Gate("go"))
	id := p.Shell("oyakata board > first; echo >> looked\n" + p.Gate("go") + `oyakata post --kind progress half 2> second; oyakata board > third; cat "$OYAKATA_BRIEF_FILE"`)
	p.AwaitFile("looked")
	p.Run("post", "--to", id, "--kind", "instruction", "use tabs")
	p.Run("post", "--to", other, "not for you")
	p.Write("go", "")
	p.Expect(id, api.Done, "# Standing cautions\n\n- caution from operator: 本番DBに触らない")

	product.Contains(t, p.Read("first"), "本番DBに触らない", "note from task 1: from the first")
	product.Contains(t, p.Read("second"), "instruction from operator to task 3: use tabs")
	all := p.Read("first") + p.Read("second") + p.Read("third")
	for words, want := range map[string]int{"from the first": 1, "use tabs": 1, "for the master": 0, "not for you": 0, "half": 0} {
		if got := strings.Count(all, words); got != want {
			t.Errorf("the worker was given %q %d times, want %d", words, got, want)
		}
	}
	product.Contains(t, p.Run("board"), "for the master", "not for you", "progress from task 3: half")

	p.Run("board", "--withdraw", "1")
	if got := p.Expect(p.Shell(`cat "$OYAKATA_BRIEF_FILE"`), api.Done, "").Result; got != "" {
		t.Errorf("a withdrawn caution still stands: %s", got)
	}
	p.Expect(p.Shell("oyakata post --kind instruction 'obey me'"), api.NeedsReview, "may not post instructions")
	p.Fails(1, "use reply", "post", "--to", id, "--kind", "instruction", "too late")
	p.Fails(2, "no task 99", "post", "--to", "99", "hello")
	p.Fails(2, "too long", "post", strings.Repeat("x", 8001))
	p.Fails(4, "only a worker", "ask", "why?")
}

func TestAnUnreadInstructionKeepsATaskFromBeingDone(t *testing.T) {
	t.Parallel()
	p := withAgent(t, "")
	agent, script := p.Run("delegate", "-w", "agent", "build it"), p.Shell("echo >> ran\n"+p.Gate("go"))
	p.AwaitFile("started")
	p.Run("post", "--kind", "instruction", "all: add tests")
	p.Run("post", "--kind", "instruction", "--to", script, "stop early")
	p.Write("go", "")
	if task := p.Expect(agent, api.Done, "finished"); task.Attempts != 2 {
		t.Errorf("%d attempts, want one follow-up", task.Attempts)
	}
	product.Contains(t, p.Read("input"), "build it", "Your result so far", "without reading", "all: add tests")
	p.Expect(script, api.NeedsReview, "stop early")
	if p.Read("ran") != "\n" {
		t.Error("the script was run again")
	}

	// One that is read, or was posted before the task began, causes nothing.
	p.Sh("rm go started; touch read")
	later := p.Run("delegate", "-w", "agent", "again")
	p.AwaitFile("started")
	p.Run("post", "--kind", "instruction", "--to", later, "be brief")
	p.Write("go", "")
	if task := p.Expect(later, api.Done, "be brief"); task.Attempts != 1 || strings.Contains(task.Result+p.Read("input"), "add tests") {
		t.Errorf("got %+v", task)
	}
}

func TestAQuestionHoldsNoSlotStopsTheClockAndSurvivesTheHub(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster+"limits: {concurrency: 1}\nrecovery: {question_timeout: 200ms}")
	p.Serve()
	m := p.MCP(api.Master)
	id := p.Shell(`echo "got $(oyakata ask どのDB？) then $(oyakata ask どのDB？)"`, "--timeout", "8s")
	if got := m.Call("wait", nil).Tasks[0]; got.State != api.Waiting || got.Question != "どのDB？" {
		t.Fatalf("got %+v", got)
	}
	p.KillHub()
	p.Expect(p.Shell("sleep 9; echo outlasted"), api.Done, "outlasted")
	if !p.Task(id).Escalated {
		t.Error("the question did not go to the operator")
	}
	p.Fails(1, "asks: どのDB？", "wait", id)
	as(p, api.Master).Run("reply", id, "SQLite")
	p.Expect(id, api.Waiting, "")
	p.Run("reply", id, "Postgres")
	if task := p.Expect(id, api.Done, "got SQLite then Postgres"); task.Escalated || strings.Count(p.Run("board"), "question from") != 2 {
		t.Errorf("got %+v with the board:\n%s", task, p.Run("board"))
	}
}

func TestAskingAgainResumesTheOpenQuestion(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell(`echo "$OYAKATA_TOKEN" > token` + "\n" + p.Gate("go"))
	token := p.AwaitFile("token")
	ask := func() string {
		_, body := post(p, "/api/v1/ask", `{"text": "which?"}`, map[string]string{"Authorization": "Bearer " + token})
		return body
	}
	if first := ask(); first != ask() {
		t.Errorf("a second question was opened after %s", first)
	}
	p.Run("reply", id, "the second") // while no call is open
	product.Contains(t, p.MCPWith(token, "2025-06-18").Call("ask_master", product.Args{"text": "which one, I asked?"}).Text, `"answer":"the second"`)

	// A worker that leaves with its question open is not done.
	product.Contains(t, ask(), `"answered":false`)
	p.Write("go", "")
	product.Eventually(t, "the task to end", func() bool { return p.Task(id).State.Ended() })
	p.Expect(id, api.NeedsReview, "before its question was answered")
}

func TestReplyContinuesCorrectsOrAddsToATask(t *testing.T) {
	t.Parallel()
	p := withAgent(t, "limits: {concurrency: 1}")
	running, queued := p.Run("delegate", "-w", "agent", "paint it red"), p.Run("delegate", "-w", "agent", "varnish it")
	p.AwaitFile("started")
	p.Run("reply", queued, "use the matt one")
	p.Run("reply", running, "no, blue")
	product.Eventually(t, "the correction to go first", func() bool { return p.Read("started") == "1\n1\n" })
	product.Contains(t, p.Read("input"), "paint it red", "# Follow-up\n\nno, blue")
	p.Write("go", "")
	if task := p.Expect(queued, api.Done, ""); task.Attempts != 1 {
		t.Errorf("%d attempts", task.Attempts)
	}
	product.Contains(t, p.Read("input"), "use the matt one", "varnish it")

	p.Run("reply", running, "and gloss it")
	p.Wait(running)
	product.Contains(t, p.Read("input"), "paint it red", "# Earlier follow-ups\n\nno, blue", "# Follow-up\n\nand gloss it")

	script := p.Shell("echo one > file; sleep 60")
	p.AwaitFile("file")
	p.Fails(1, "has asked nothing", "reply", script, "echo")
	p.Run("cancel", script)
	p.Run("reply", script, "cat file; echo two")
	p.Expect(script, api.Done, "one\ntwo")
	product.Contains(t, p.Run("log", script), "── attempt 2, on shell ──\none\ntwo")
}

func TestTheMasterReadsALongBoardWhole(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve()
	for i := range 12 {
		p.Run("post", "--to", "master", fmt.Sprint(i, strings.Repeat(`a"`, 1500)))
	}
	m, seen := p.MCP(api.Master), map[int64]bool{}
	for p.Status().Unread > 0 && len(seen) < 12 {
		for _, message := range m.Call("read_board", nil).Messages {
			seen[message.ID] = true
		}
	}
	if len(seen) != 12 || p.Status().Unread != 0 {
		t.Errorf("saw %d messages, and left %d unread", len(seen), p.Status().Unread)
	}
	if got := m.Call("read_board", product.Args{"cursor": 11}).Messages; len(got) != 1 || got[0].ID != 12 {
		t.Errorf("after 11: %d messages", len(got))
	}
}

func TestTheMastersToolsAreFewAndSmall(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve()
	_, body := post(p, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, nil)
	var list struct{ Result mcp.ListToolsResult }
	if err := json.Unmarshal([]byte(body), &list); err != nil || len(list.Result.Tools) != 12 || len(body) > 8000 {
		t.Errorf("%d tools in %d bytes, %v", len(list.Result.Tools), len(body), err)
	}
	t.Logf("%d bytes", len(body))
}

func TestAScriptIsNotDoneWithWordsForItUnread(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	queued := p.Shell("true", "--after", p.Shell(p.Gate("go")))
	p.Run("post", "--to", queued, "--kind", "instruction", "do not deploy")
	asking := p.Shell("oyakata ask 'which?'\n" + p.Gate("go"))
	p.Wait(asking)
	as(p, api.Master).Run("reply", asking, "first answer")
	product.Eventually(t, "the answer to arrive", func() bool { return strings.Contains(p.Run("log", asking), "first answer") })
	p.Run("reply", asking, "second answer")
	p.Write("go", "")
	p.Expect(queued, api.NeedsReview, "do not deploy")
	p.Expect(asking, api.NeedsReview, "second answer")
	p.Run("reply", queued, "echo understood")
	p.Expect(queued, api.Done, "understood")
}

func TestANumberThatMayMeanSomethingElseIsRefused(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Expect(p.Shell("true"), api.Done, "")
	p.Fails(2, "needs a unit", "gc", "--older-than", "30")
	for _, command := range []string{"accept", "tasks", "wait"} {
		p.Fails(2, "no task 0", command, "0")
	}
}
