//go:build e2e && linux

package nodes_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestWorkOnANodeIsLikeWorkHere(t *testing.T) {
	h := newHub(t, listening+"checks: {made: 'test -s made.txt && echo on $OYAKATA_NODE', never: 'echo wrong; exit 1'}\n")
	h.Write("資料/a b.txt", "from the hub\n")
	h.Write(".gitignore", ".env\n")
	h.Write(".env", "SECRET=hub-only\n")
	h.Sh("git init -q; git add .; git commit -qm first; echo uncommitted > draft.txt")
	h.Write(".env.local", "SECRET=hub-only\n") // which git neither tracks nor ignores
	a := h.machine("a", "workers: {job: {kind: shell, env: {OWN: from-the-node}}}\nlimits: {concurrency: 2}\n").start()
	m := marks(t)

	got := h.Expect(h.job("job", `cat '資料/a b.txt' draft.txt; test ! -e .env -a ! -e .env.local || exit; echo $OWN $OYAKATA_NODE; echo new > made.txt; rm draft.txt`, "--check", "made"), api.Done, "from the hub\nuncommitted\nfrom-the-node a")
	if got.Node != "a" || got.Locality != api.Cloud || h.Read("made.txt") != "new\n" || h.Read("draft.txt") != "" {
		t.Errorf("it ran on %q as %s, and left made.txt %q, draft.txt %q", got.Node, got.Locality, h.Read("made.txt"), h.Read("draft.txt"))
	}
	product.Contains(t, h.Run("log", "1"), "from the hub", "on a")
	product.Contains(t, h.Run("tasks")+h.Run("node", "list")+h.Run("status")+h.Try("doctor").Out, "job@a", "online", "Node:    a: online, cloud", "ok    node a")
	product.Contains(t, h.Run("audit"), "invite a", "node a")
	if where := holding(h.State, "from-the-node\"") + holding(a.State, "hub-only"); where != "" {
		t.Errorf("one machine's settings reached the other: %s", where)
	}

	if got := h.Expect(h.job("job", "true", "--check", "never"), api.NeedsReview, "wrong"); got.Reason != api.ReasonValidation {
		t.Errorf("a failed check gave %s", got.Reason)
	}

	// The log is live, the board is open, and a cancel ends the processes.
	id := h.job("job", fmt.Sprintf("echo early words; oyakata post 'from afar'; echo $$ > '%s/pid'; sleep 600", m.Dir))
	pid := m.AwaitFile("pid")
	product.Eventually(t, "the live log", func() bool { return strings.Contains(h.Run("log", id), "early words") })
	product.Contains(t, h.Run("board"), "from afar")
	h.Run("cancel", id)
	if _, err := os.Stat("/proc/" + pid); err == nil || h.Task(id).State != api.Cancelled {
		t.Errorf("after a cancel the task is %s, and looking for its process gave %v", h.Task(id).State, err)
	}

	id = h.job("job", `echo "it is $(oyakata ask 'which one?')"`)
	if asked := h.Wait(id); asked.Question != "which one?" {
		t.Fatalf("got %+v", asked)
	}
	h.Run("reply", id, "青")
	h.Expect(id, api.Done, "it is 青")

	h.Expect(h.job("job", "sleep 600", "--timeout", "1s"), api.NeedsReview, "1s")
	h.Fails(2, "it is on a", "delegate", "-w", "job@b", "true")
	// A shell is the master's only if the hub lists it.
	h.MCP(api.Master).Fails("available_workers", "delegate", product.Args{"worker": "job", "prompt": "true"})
	h.With("OYAKATA_TOKEN="+h.Run("token", "--role", "master")).Fails(4, "operator", "node", "invite", "mine")
}

func TestARemoteWorktreeIsAcceptedAtTheHub(t *testing.T) {
	h := newHub(t, listening+"workspace: worktree\n")
	h.Write("list.txt", "one\ntwo\nthree\nfour\nfive\n")
	h.Sh("git init -q; git add .; git commit -qm first")
	h.machine("a", scripts).start()
	h.machine("b", scripts).start()

	first := h.job("job@b", "sed -i s/one/ONE/ list.txt; printf '\\0\\377' > data.bin; echo 'echo hi' > run; chmod +x run; git status --short")
	h.Expect(first, api.Done, " M list.txt")
	h.Run("reply", first, "echo $OYAKATA_NODE > where.txt; head -1 list.txt")
	h.Expect(first, api.Done, "ONE")
	second := h.job("job@a", "cat where.txt; sed -i s/three/THREE/ list.txt", "--after", first)
	h.Expect(second, api.Done, "b")
	product.Contains(t, h.Run("diff", first), "+ONE", "data.bin")
	if h.Read("where.txt") != "" {
		t.Error("a worktree's change came before its accept")
	}
	h.Write("list.txt", "one\ntwo\nthree\nfour\nFIVE\n")
	h.Run("accept", second)
	if got := h.Sh("cat list.txt where.txt; ./run"); got != "ONE\ntwo\nTHREE\nfour\nFIVE\nb\nhi" || h.Read("data.bin") != "\x00\xff" {
		t.Errorf("after the accept: %q and %q", got, h.Read("data.bin"))
	}
}

func TestIgnoredFilesThatStayOnANodeAreNamed(t *testing.T) {
	for _, workspace := range []string{"shared", "auto", "worktree"} {
		t.Run(workspace, func(t *testing.T) {
			h := newHub(t, listening+"workspace: "+workspace+"\n")
			h.Write(".gitignore", "dist/\n*.log\n")
			h.Sh("git init -q; git add .; git commit -qm first; mkdir -p .git/info; echo mine.txt >> .git/info/exclude")
			h.machine("a", scripts).start()

			id := h.job("job@a", "mkdir dist docs; touch dist/app.js docs/run.log docs/kept.md mine.txt")
			h.Expect(id, api.Done, "")
			got := product.JSON[api.Task](h.Project, "accept", id)
			if want := []string{"dist/", "docs/run.log", "mine.txt"}; got.Changes == nil || !slices.Equal(got.Changes.LeftOut, want) {
				t.Errorf("got %+v, want %q left out", got.Changes, want)
			}
			product.Contains(t, h.Try("result", id).Err, "on node a", "docs/run.log")
			h.Sh("test -e docs/kept.md && test ! -e dist && test ! -e mine.txt")
		})
	}
}

func TestAFollowUpStaysWhereItsTaskRan(t *testing.T) {
	h := newHub(t, listening+scripts+"limits: {concurrency: 1}\n")
	a, m := h.machine("a", scripts).start(), marks(t)
	busy := h.job("job", m.Gate("go"))
	id := h.job("job", "echo on $OYAKATA_NODE")
	h.Expect(id, api.Done, "on a")
	m.Write("go", "")
	if h.Expect(busy, api.Done, "").Node != "" {
		t.Error("this machine had room, and was passed over")
	}
	a.Kill()
	a.Await("offline")
	h.Run("reply", id, "echo again on $OYAKATA_NODE")
	product.Contains(t, h.Task(id).Held, "waiting for node a")
	h.Expect(h.job("job", "echo not held up"), api.Done, "not held up")
	a.Start()
	h.Expect(id, api.Done, "again on a")
	h.Run("node", "remove", "a")
	h.Fails(1, "retry it", "reply", id, "true")
	h.Run("retry", id)
	if h.Expect(id, api.Done, "on").Node != "" {
		t.Error("the retry still names the node")
	}
}

func TestChangesThatConflictAreKeptAsAPatch(t *testing.T) {
	h := newHub(t, listening)
	h.Write("a.txt", "old\n")
	h.machine("a", scripts).start()
	m := marks(t)
	id := h.job("job", mark(m, "began")+m.Gate("go")+"echo theirs > a.txt")
	m.AwaitFile("began")
	h.Write("a.txt", "mine\n")
	m.Write("go", "")
	_, after, _ := strings.Cut(h.Expect(id, api.NeedsReview, "were not applied").Error, "They are in ")
	name, _, _ := strings.Cut(after, ", for git apply")
	if patch, _ := os.ReadFile(name); h.Read("a.txt") != "mine\n" || !strings.Contains(string(patch), "+theirs") {
		t.Errorf("the file is %q, and the patch %q", h.Read("a.txt"), patch)
	}
}

func TestTheLargestPromptAndResultTravel(t *testing.T) {
	h := newHub(t, listening)
	n := h.machine("b", "workers: {echo: {kind: command, command: [./own]}}\n")
	n.Write("own", "#!/bin/sh\ncat \"$OYAKATA_PROMPT_FILE\"\n")
	n.Start()
	prompt := strings.Repeat("<あ>\n", min(api.MaxPrompt, api.MaxResult)/6-1) + "end"
	cmd := h.Command("delegate", "-w", "echo", "-")
	cmd.Stdin = strings.NewReader(prompt)
	id := strings.TrimSpace(product.Finish(cmd).Out)
	h.Expect(id, api.Done, "")
	if h.Run("result", id) != prompt {
		t.Errorf("%d bytes went, and %d came back", len(prompt), len(h.Run("result", id)))
	}
}
