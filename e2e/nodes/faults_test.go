//go:build e2e && linux

package nodes_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTwoHundredTasksRunOnceThroughFaults(t *testing.T) {
	h := newHub(t, listening)
	a, b, m := h.machine("a", scripts).start(), h.machine("b", scripts).start(), marks(t)
	// Each fault comes while both nodes are running tasks, which end during it.
	faults := map[int]func(release func()){
		40: func(release func()) {
			a.unplug()
			release()
			a.Await("offline")
			a.replug()
			a.Await("online")
		},
		100: func(release func()) { h.KillHub(); release(); a.Await("online"); b.Await("online") },
		160: func(release func()) { b.Kill(); release(); b.Start() },
	}
	for i := range 200 {
		script := mark(m, fmt.Sprint("ran-", i))
		for at := range faults {
			if i >= at {
				script += m.Gate(fmt.Sprint("go-", at))
			}
		}
		h.job("job", script+fmt.Sprintf("echo %d > out-%[1]d; echo result %[1]d", i))
	}
	for _, at := range []int{40, 100, 160} {
		product.Eventually(t, fmt.Sprint("the tasks before ", at), func() bool {
			s := h.Status()
			return s.Counts[api.Done] == at && s.Counts[api.Running] == 8 && m.Read(fmt.Sprint("ran-", at+7)) != ""
		})
		faults[at](func() { m.Write(fmt.Sprint("go-", at), "") })
	}
	h.Run("wait")
	ran := map[string]int{}
	tasks := product.JSON[[]api.Task](h.Project, "tasks", "--limit", "300")
	for _, task := range tasks {
		i := task.ID - 1
		ran[task.Node]++
		if runs := m.Read(fmt.Sprint("ran-", i)); runs != task.Node+"\n" || task.State != api.Done || task.Attempts != 1 ||
			task.Result != fmt.Sprint("result ", i) || h.Read(fmt.Sprint("out-", i)) != fmt.Sprintln(i) {
			t.Errorf("it ran on %q, and is %+v", runs, task)
		}
	}
	if len(tasks) != 200 || ran["a"] < 20 || ran["b"] < 20 {
		t.Errorf("%d tasks, spread as %v", len(tasks), ran)
	}
}

func TestASilentNodesTasksAreLostAndTheirLateEndingsKept(t *testing.T) {
	h := newHub(t, "cluster: {listen: '0.0.0.0:PORT', lease: 8s}\n")
	a, m := h.machine("a", scripts).start(), marks(t)
	h.machine("b", scripts).start()
	script := func(name string) string {
		return mark(m, name) + `[ $OYAKATA_NODE = b ] || { ` + m.Gate("go") + "}\necho $OYAKATA_NODE > " + name + ".txt; echo made on $OYAKATA_NODE"
	}
	left, retried := h.job("job@a", script("left")), h.job("job@a", script("retried"))
	m.AwaitFile("left")
	m.AwaitFile("retried")
	a.unplug()
	for _, id := range []string{left, retried} {
		if got := h.Expect(id, api.NeedsReview, "silent"); got.Reason != api.ReasonLost || got.Attempts != 1 {
			t.Errorf("got %+v", got)
		}
	}
	h.Run("retry", retried, "-w", "job@b")
	h.Expect(retried, api.Done, "made on b")
	m.Write("go", "")
	a.replug()
	product.Eventually(t, "both late endings", func() bool { return strings.Count(h.Run("board"), "has since ended on node a (done)") == 2 })

	product.Contains(t, h.Expect(left, api.NeedsReview, "made on a").Error, "has since ended", "work.patch")
	if got := h.Task(retried); got.State != api.Done || got.Result != "made on b" || h.Read("retried.txt") != "b\n" || h.Read("left.txt") != "" {
		t.Errorf("a late ending overwrote something: %+v, %q, %q", got, h.Read("retried.txt"), h.Read("left.txt"))
	}
	if m.Read("left") != "a\n" || m.Read("retried") != "a\nb\n" {
		t.Errorf("they ran on %q and %q", m.Read("left"), m.Read("retried"))
	}
}

func TestAQuestionAndACancelOutliveAPartition(t *testing.T) {
	h := newHub(t, listening)
	a, m := h.machine("a", scripts).start(), marks(t)
	asking, cancelled := h.job("job", `echo "told $(oyakata ask why)"`), h.job("job", mark(m, "began")+"sleep 600")
	m.AwaitFile("began")
	h.Expect(asking, api.Waiting, "")
	a.unplug()
	a.Await("offline")
	h.Run("reply", asking, "because")
	h.Fails(1, "the cancel is recorded", "cancel", cancelled)
	h.KillHub()
	a.replug()
	h.Expect(asking, api.Done, "told because")
	h.Expect(cancelled, api.Cancelled, "")
}

func TestAnEmergencyStopReachesANodeThatWasAway(t *testing.T) {
	h := newHub(t, listening)
	a, m := h.machine("a", scripts).start(), marks(t)
	id := h.job("job", mark(m, "began")+"sleep 600")
	m.AwaitFile("began")
	a.Kill()
	product.Contains(t, h.Run("cancel", "--all"), "has yet to confirm 1 task")
	a.Start()
	h.Expect(id, api.Cancelled, "")
}

func TestANodeThatLosesItsStateRunsNothingAgain(t *testing.T) {
	h := newHub(t, listening)
	a, m := h.machine("a", scripts).start(), marks(t)
	id := h.job("job", mark(m, "began")+m.Gate("go"))
	m.AwaitFile("began")
	a.Kill()
	if err := os.Rename(a.State, a.State+".gone"); err != nil {
		t.Fatal(err)
	}
	m.Write("go", "")
	a.Await("offline")
	a.Start()
	h.Expect(id, api.NeedsReview, "without its state folder")
	if m.Read("began") != "a\n" {
		t.Errorf("it ran on %q", m.Read("began"))
	}
}
