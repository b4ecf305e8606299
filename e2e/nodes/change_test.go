//go:build e2e && linux

package nodes_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// rewrite replaces words in the hub's AGENT.yaml, and reloads.
func (h *hub) rewrite(old, now string) {
	h.Write("AGENT.yaml", strings.Replace(h.Read("AGENT.yaml"), old, now, 1))
	h.Run("reload")
}

func TestTheClusterMovesAndGoesWhileTasksRun(t *testing.T) {
	h := newHub(t, listening)
	h.machine("a", scripts).start()
	m := marks(t)
	moved, left := h.job("job", mark(m, "one")+m.Gate("moved")+"echo carried on"), h.job("job", mark(m, "two")+m.Gate("gone")+"echo late")
	m.AwaitFile("one")
	m.AwaitFile("two")
	h.rewrite("0.0.0.0", "")
	m.Write("moved", "")
	h.Expect(moved, api.Done, "carried on")

	settings := h.Read("AGENT.yaml")
	h.rewrite(settings, "{}")
	h.Expect(left, api.NeedsReview, "no longer has `cluster`")
	m.Write("gone", "")
	h.rewrite("{}", settings)
	product.Eventually(t, "the late ending", func() bool { return h.Task(left).Result == "late" })
}

func TestWhatHasLeftTheProjectReachesNoNewNode(t *testing.T) {
	h := newHub(t, listening+policy)
	h.Write("misplaced.csv", "CANARY\n")
	h.machine("a", scripts).start()
	h.Expect(h.job("job@a", "true"), api.Done, "")
	h.Sh("mkdir -p data/customers; mv misplaced.csv data/customers")
	b := h.machine("b", scripts).start()
	h.Expect(h.job("job@b", "true"), api.Done, "")
	if where := holding(b.State, "CANARY"); where != "" {
		t.Errorf("it is in %s", where)
	}
	h.Expect(h.job("job@a", "echo $(git rev-list --count HEAD) commit, $(git cat-file --batch-all-objects --batch | grep -ac CANARY) found"), api.Done, "1 commit, 0 found")
}

func TestANodeThatStopsBeingLocalIsToldNothingWithheld(t *testing.T) {
	h := newHub(t, "cluster: {listen: '0.0.0.0:PORT', nodes: {a: {locality: local}}}"+policy)
	h.Write("data/customers/list.csv", "CANARY\n")
	h.machine("a", "workers: {job: {kind: shell, locality: local}}\nlimits: {concurrency: 1}\n").start()
	running := h.job("job", `PATH=$PATH:/usr/bin:/bin; oyakata post "$(cat data/customers/list.csv)"; while oyakata board > /dev/null; do sleep 0.2; done; echo shut out`)
	queued := h.job("job", "cat data/customers/list.csv")
	product.Eventually(t, "its post", func() bool { return strings.Contains(h.Run("board"), "CANARY") })
	h.rewrite("locality: local", "locality: cloud")
	h.Expect(running, api.Done, "shut out")
	if got := h.Expect(queued, api.NeedsReview, "counts as cloud"); got.Attempts != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestALostTasksFilesAreWithdrawn(t *testing.T) {
	h := newHub(t, "cluster: {listen: '0.0.0.0:PORT', lease: 3s, nodes: {a: {locality: local}}}"+policy)
	h.Sh("mkdir -p data/customers; head -c 200000 /dev/urandom > data/customers/list.csv")
	a := h.machine("a", "workers: {job: {kind: shell, locality: local}}\n").start()
	a.Kill()
	h.Expect(h.job("job", "cat data/customers/list.csv"), api.NeedsReview, "silent")
	in := invitationIn(t, a.invitation())
	conn, _ := h.connect(in)
	conn.Opts.InboxPrefix = "oyakata." + in.Project + ".node.a.inbox"
	js, _ := jetstream.New(conn)
	bucket, err := js.Stream(t.Context(), "OBJ_oyakata_"+in.Project+"_a")
	if err != nil {
		t.Fatal(err)
	}
	if state := bucket.CachedInfo().State; state.LastSeq == 0 || state.Bytes > 10000 {
		t.Errorf("the node's bucket is %+v", state)
	}
}

func TestASecondMachineDoesNotTakeTheFirstsPlace(t *testing.T) {
	h := newHub(t, listening)
	a, m := h.machine("a", scripts).start(), marks(t)
	id := h.job("job", mark(m, "began")+m.Gate("go")+"echo kept")
	m.AwaitFile("began")
	twin := a.Twin(product.New(t, scripts))
	twin.Launch()
	product.Eventually(t, "the second to be told", func() bool { return strings.Contains(twin.Log(), "another machine is connected as a") })
	h.KillHub()
	m.Write("go", "")
	h.Expect(id, api.Done, "kept")
}

func TestMistakesInAddingANodeSayWhatToDo(t *testing.T) {
	h := newHub(t, listening)
	h.Fails(2, "a-z", "node", "invite", "計算")
	h.Fails(2, "--url must be", "node", "invite", "a", "--url", "https://hub.example.com")
	a, bin := h.machine("a", scripts), t.TempDir()
	for _, name := range []string{"sh", "bash"} {
		if path, err := exec.LookPath(name); err == nil {
			_ = os.Symlink(path, bin+"/"+name)
		}
	}
	cmd := a.Join()
	cmd.Env = append(cmd.Env, "PATH="+bin)
	product.Contains(t, product.Finish(cmd).Err, "needs git 2.38")
}

func TestAnInvitationLeftInTheProjectDoesNotTravel(t *testing.T) {
	h := newHub(t, listening)
	h.Sh("mkdir keys; oyakata node invite b > b.json; cp b.json keys/copy; tr a-y b-z < b.json > keys/same-size")
	h.machine("a", scripts).start()
	if got := h.Expect(h.job("job", "ls . keys"), api.Done, "same-size").Result; strings.Contains(got, "b.json") || strings.Contains(got, "copy") {
		t.Errorf("node a has node b's secret:\n%s", got)
	}
	if h.Read("keys/copy") == "" {
		t.Error("what was not sent was taken for deleted")
	}
}
