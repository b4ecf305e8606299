//go:build e2e && linux

package nodes_test

import (
	"strings"
	"syscall"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestARunWhoseRecordsAreRemovedRunsOnce(t *testing.T) {
	h, m := newHub(t, listening), marks(t)
	n := h.machine("one", scripts).start()
	h.Expect(h.job("job", mark(m, "harmless")+`rm -rf "${OYAKATA_PROMPT_FILE%/*}"; echo fine`), api.Done, "fine")

	id := h.job("job", mark(m, "live")+"sleep 600")
	m.AwaitFile("live")
	n.Sh(`rm -r "$OYAKATA_STATE_DIR"/node-*/runs/` + id + "-*")
	h.Expect(id, api.NeedsReview, "removed")

	id = h.job("job", mark(m, "hub")+m.Gate("go")+"echo heard")
	m.AwaitFile("hub")
	h.Sh(`rm -r "$OYAKATA_STATE_DIR"/tasks/` + id + "/1")
	m.Write("go", "")
	h.Expect(id, api.Done, "heard")

	id = h.job("job", mark(m, "restarted")+"sleep 600")
	m.AwaitFile("restarted")
	n.Kill()
	n.Sh(`rm -r "$OYAKATA_STATE_DIR"/node-*/runs`)
	n.Start()
	h.Expect(id, api.NeedsReview, "removed")

	for _, name := range []string{"harmless", "live", "hub", "restarted"} {
		if runs := strings.Count(m.Read(name), "\n"); runs != 1 {
			t.Errorf("%s ran %d times", name, runs)
		}
	}
}

func TestCancelAllReachesAnEarlierBoardsRunOnANode(t *testing.T) {
	h, m := newHub(t, listening), marks(t)
	h.machine("one", scripts).start()
	h.job("job", "trap \""+mark(m, "stopped")+"exit\" TERM\n"+mark(m, "began")+"sleep 600 & wait")
	m.AwaitFile("began")
	h.KillHub()
	h.Sh(`rm "$OYAKATA_STATE_DIR"/board.db*`)
	product.Contains(t, h.Run("cancel", "--all"), "Node one", "has yet to confirm 1 task")
	h.Expect(h.job("job", m.Gate("stopped")+"echo new"), api.Done, "new")
}

func TestANodeWhoseStderrIsNotReadWorksAndStops(t *testing.T) {
	h := newHub(t, listening)
	n := h.machine("one", scripts)
	join := n.Join()
	join.Stderr = product.FullPipe(t)
	if err := join.Start(); err != nil {
		t.Fatal(err)
	}
	n.Await("online")
	h.Expect(h.job("job", "echo on $OYAKATA_NODE"), api.Done, "on one")
	_ = join.Process.Signal(syscall.SIGTERM)
	if err := join.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}
