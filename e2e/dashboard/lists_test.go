//go:build e2e

package dashboard_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

func TestCautionsAreListedAndWithdrawnOneAtATime(t *testing.T) {
	p, page := open(t, "")
	p.Run("post", "--kind", "caution", "the older")
	p.Run("post", "--kind", "caution", "the newer")
	id := p.Shell("true")
	p.Expect(id, api.Done, "")
	product.Contains(t, p.Try("post", "--kind", "caution", "--to", id, "too late").Err, "would never read that")
	page.Click("Board")
	page.See(".cautions", "the older")
	click := `document.querySelector(".cautions button").dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: %d}))`
	browser.Eval[bool](page, fmt.Sprintf(click, 1))
	page.Until(`!document.querySelector("main").innerText.includes("the newer")`)
	if heeded := browser.Eval[bool](page, fmt.Sprintf(click, 2)); heeded {
		t.Error("the second click of a double click was heeded")
	}
	product.Contains(t, p.Run("board"), "the older")
}

func TestMessagesShowBehindManyHiddenFileDigests(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Run("post", "written before them all")
	p.Run("stop")
	board, err := bulletin.Open(filepath.Join(p.State, "board.db"), func(api.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	err = board.Update(func(tx *bulletin.Tx) (err error) {
		for i := range 120 {
			err = errors.Join(err, tx.Post(&api.Message{Kind: api.KindFiles, From: "oyakata", Text: fmt.Sprint("modified: file-", i)}, nil, false))
		}
		return err
	})
	if err := errors.Join(err, board.Close()); err != nil {
		t.Fatal(err)
	}
	page := signedIn(t, p)
	page.Click("Board")
	page.See("main", "written before them all")
	page.Click("Show file changes")
	page.See("main", "modified: file-119")
}

func TestTheWorkerFilterListsOnlyWorkersThatAreHere(t *testing.T) {
	p, page := open(t, "workers: {coder: {command: [cat]}}")
	p.Shell("true")
	page.See(".filters", "coder")
	if filters := browser.Eval[string](page, `document.querySelector(".filters").innerText`); strings.Contains(filters, "codex") {
		t.Errorf("a CLI that is not installed is listed:\n%s", filters)
	}
}

func TestAQuestionComesBeforeNewerFailuresAndThePlanMarksWhatTheyBlock(t *testing.T) {
	p, page := open(t, "")
	p.Expect(p.Shell("oyakata ask 'Which one?'"), api.Waiting, "")
	p.Write("PLAN.yaml", "worker: shell\nsteps:\n- {name: root, prompt: 'false'}\n- {name: next, prompt: 'true', after: [root]}\n- {name: last, prompt: 'true', after: [next]}\n")
	p.Try("run", "PLAN.yaml")
	for range 26 {
		p.Shell("false")
	}
	page.Until(`document.title.startsWith("(28) ")`)
	page.See(".group-attention .task-row:first-child", "Which one?")
	page.Until(`document.querySelector(".group-queued .task-row > .figure:last-of-type")?.innerText == ""`)
	page.Click("Plan")
	page.Until(`document.querySelectorAll(".node").length == 30 && document.querySelectorAll(".node.blocked").length == 2`)
}

func TestSearchFoldsCaseAndWidthAndFollowsGC(t *testing.T) {
	p, page := open(t, "")
	for _, title := range []string{"Überweisung", "請求書ＡＰＩ", "Room 46"} {
		p.Expect(p.Shell("true", "--title", title), api.Done, "")
	}
	for words, title := range map[string]string{"überweisung": "Überweisung", "請求書api": "請求書ＡＰＩ", "４６": "Room 46"} {
		page.Open(p.Status().URL + "/?search=" + words)
		page.See(".task-row", title)
		page.Until(`document.querySelectorAll(".task-row").length == 1`)
	}
	p.Run("gc", "--older-than", "0s")
	page.See("main", "No tasks yet")
}

func TestTheTimelineZoomsAndTheAuditKeepsItsFilter(t *testing.T) {
	p, page := open(t, "")
	for range 3 {
		p.Expect(p.Shell("sleep 0.05", "--title", "Brief"), api.Done, "")
	}
	page.Click("Timeline")
	page.Until(`document.querySelectorAll(".lanes > div").length == 1 && document.querySelectorAll(".lanes a").length == 3`)
	for range 4 {
		page.Click("Zoom in")
	}
	page.See(".lanes a", "#2 Brief")
	page.Click("Audit")
	choose(page, "main select", "finish")
	page.Until(`document.querySelectorAll(".audit tbody tr").length == 3 && Number(document.querySelector(".audit td").innerText) > 0`)
	page.Click("#2")
	page.See("h1", "Brief")
	browser.Eval[bool](page, "history.back(), true")
	page.Until(`document.querySelector("main select")?.value == "finish"`)
}

func TestADraftKeepsItsWorkerWhenThatHasGone(t *testing.T) {
	p, page := open(t, "workers: {echo: {command: [cat]}}")
	page.Click("New task")
	page.See("dialog select", "echo")
	choose(page, "dialog select", "echo")
	page.Fill("Prompt", "touch ran")
	p.Write("AGENT.yaml", "")
	p.Run("reload")
	page.Open(p.Status().URL)
	page.Click("New task")
	page.See("dialog select", "echo (not available)")
	page.Click("Delegate")
	page.See("dialog [role=alert]", "echo")
}

func TestAFrozenHubIsNotLiveAndAPostToItEnds(t *testing.T) {
	p, page := open(t, "")
	page.Click("Board")
	page.Fill("Message", "anyone?")
	signal := func(pid int, s syscall.Signal) {
		if err := syscall.Kill(pid, s); err != nil {
			t.Error(err)
		}
	}
	pid := p.Status().PID
	signal(pid, syscall.SIGSTOP)
	defer signal(pid, syscall.SIGCONT)
	page.Click("Post")
	page.See("[role=alert]", "did not answer")
	page.See("header", "Reconnecting")
	if banner := browser.Eval[string](page, `document.querySelector(".banner").innerText`); !strings.Contains(banner, "oyakata dashboard") {
		t.Errorf("the banner says %q", banner)
	}
	signal(pid, syscall.SIGCONT)
	page.See("header", "Live")
}

func TestAPageFirstOpenedWhileTheHubIsAwayRecovers(t *testing.T) {
	p, page := open(t, "")
	p.Expect(p.Shell("true", "--title", "Alone"), api.Done, "")
	p.KillHub()
	page.See("header", "Reconnecting")
	page.Click("Plan")
	page.See("main", "could not be shown")
	p.Run("tasks")
	page.See(".node", "Alone")
}
