package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

var (
	kills = flag.Int("kills", 60, "how many processes a chaos test kills")
	seed  = flag.Uint64("seed", 1, "the seed of a chaos test's choices; the system's timing is not repeatable")
)

// submitters outnumber the slots, so that there is always a queue.
const submitters = 6

// chaosSettings let a task in a sandbox write its marks, which are outside the project.
const chaosSettings = "limits: {concurrency: 4}\nsandbox: {write: [~/marks]}"

// chaosScript leaves a daemon behind, and marks its start and its end.
const chaosScript = `echo $OYAKATA_TASK_ID >> ~/marks/started
(setsid sleep 600 &)
sleep 0.%03d
echo result $OYAKATA_TASK_ID
echo $OYAKATA_TASK_ID >> ~/marks/ended
exit %d`

type chaos struct {
	p    *product.Project
	over atomic.Bool
	// deck has the kinds of process to kill, each as often as it should come up.
	deck []victim
	// give runs one task to its end. It is delegate, or something that calls it.
	give func(submitter uint64, title, script string, random *rand.Rand)

	mu           sync.Mutex
	acknowledged map[string]string // each id that a client printed, and the title that it gave

	killed      map[string]int // by kind
	killedShims map[string]bool
}

// victim is a kind of process to kill.
type victim struct {
	name  string
	among func(census) []process
	// when, if it is set, waits for the right moment and then calls kill.
	when func(kill func())
}

func TestChaos(t *testing.T) {
	t.Parallel()
	newChaos(t).run()
}

func newChaos(t *testing.T) *chaos {
	c := &chaos{p: product.New(t, chaosSettings), acknowledged: map[string]string{}, killed: map[string]int{}, killedShims: map[string]bool{}}
	c.p.Sh("mkdir ~/marks")
	hub := victim{name: "hub", among: func(now census) []process { return now.hubs }}
	c.deck = []victim{
		hub, hub,
		{name: "shim", among: func(now census) []process { return now.shims }},
		{name: "spare shim", among: func(now census) []process { return now.spares }},
		{name: "client", among: func(now census) []process { return now.clients }},
	}
	c.give = func(_ uint64, title, script string, _ *rand.Rand) { c.delegate(title, script) }
	return c
}

// run kills processes while clients give tasks, checks what is left, and returns the tasks.
func (c *chaos) run() []api.Task {
	t, began := c.p.T, time.Now()
	var clients sync.WaitGroup
	finish := sync.OnceFunc(func() { c.over.Store(true); clients.Wait() })
	defer finish()
	for i := range uint64(submitters) {
		clients.Go(func() { c.submit(i, rand.New(rand.NewPCG(*seed, i+1))) })
	}
	c.kill(rand.New(rand.NewPCG(*seed, 0)))
	finish()

	c.p.Try("wait")
	tasks := product.JSON[[]api.Task](c.p, "tasks", "--all")
	endings := c.check(tasks)
	expectNoWorkers(c.p)
	c.p.Expect(c.p.Shell("echo still working"), api.Done, "still working")
	expectWholeBoard(c.p)
	product.Eventually(t, "every process to leave", func() bool {
		left := count(c.p)
		return len(slices.Concat(left.hubs, left.shims, left.spares, left.clients)) == 0
	})
	t.Logf("seed %d, %v: killed %v; %d tasks, %d acknowledged: %v", *seed, time.Since(began).Round(time.Second), c.killed, len(tasks), len(c.acknowledged), endings)
	return tasks
}

// submit gives tasks one after another.
func (c *chaos) submit(submitter uint64, random *rand.Rand) {
	for n := 0; !c.over.Load(); n++ {
		code := []int{0, 0, 0, 3}[random.IntN(4)]
		title := fmt.Sprintf("%d.%d exits %d", submitter, n, code)
		c.give(submitter, title, fmt.Sprintf(chaosScript, random.IntN(300), code), random)
	}
}

// delegate gives a task and waits for it. A client that is not killed must see its task to the end.
func (c *chaos) delegate(title, script string, flags ...string) (id string, done bool) {
	o := c.p.Try(slices.Concat([]string{"delegate", "-w", "shell", "--wait", "--title", title}, flags, []string{script})...)
	id, result, acknowledged := strings.Cut(o.Out, "\n")
	switch {
	case o.Code == -1: // killed
	case o.Code == 0 && strings.HasSuffix(title, "exits 0") && result == "result "+id+"\n":
	case o.Code == 1 && acknowledged && strings.Contains(o.Err, "needs"):
	default:
		c.p.T.Errorf("the client of %q: %+v", title, o)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if other, twice := c.acknowledged[id]; twice {
		c.p.T.Errorf("the id %s was given to both %q and %q", id, other, title)
	}
	if acknowledged {
		c.acknowledged[id] = title
	}
	return id, o.Code == 0
}

// kill deals its victims from a shuffled deck, so that even a short run has every kind.
func (c *chaos) kill(random *rand.Rand) {
	for n := range *kills {
		if n%len(c.deck) == 0 {
			random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
		}
		kind, pick := c.deck[n%len(c.deck)], random.Int()
		time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
		product.Eventually(c.p.T, "a "+kind.name+" to kill", func() bool { return c.killOne(kind, pick) })
		c.killed[kind.name]++
	}
}

// killOne reports whether there was such a process to kill.
func (c *chaos) killOne(kind victim, pick int) bool {
	candidates := kind.among(count(c.p))
	if len(candidates) == 0 {
		return false
	}
	slices.SortFunc(candidates, func(a, b process) int { return a.pid - b.pid })
	chosen := candidates[pick%len(candidates)]
	reached := false
	kill := func() { reached = chosen.signal(syscall.SIGKILL) }
	if kind.when != nil {
		kind.when(kill)
	} else {
		kill()
	}
	if reached && strings.HasSuffix(kind.name, "shim") {
		c.killedShims[strconv.Itoa(chosen.pid)] = true
	}
	return reached
}

// check holds the board against what the tasks themselves wrote, and counts the endings.
func (c *chaos) check(tasks []api.Task) map[string]int {
	t := c.p.T
	started, ended := c.marks("started"), c.marks("ended")
	endings, titles, seen := map[string]int{}, map[string]string{}, map[string]bool{}
	for _, task := range tasks {
		id := strconv.FormatInt(task.ID, 10)
		titles[id] = task.Title
		if seen[task.Title] {
			t.Errorf("%q became two tasks", task.Title)
		}
		seen[task.Title] = true
		whole := started[id] == 1 && ended[id] == 1 && task.Result == "result "+id && task.ExitCode != nil &&
			strings.HasSuffix(task.Title, fmt.Sprint("exits ", *task.ExitCode))
		ending, truthful := string(task.State)+"/"+string(task.Reason), false
		switch {
		case task.State == api.Done:
			ending, truthful = "done", whole && *task.ExitCode == 0
		case task.Reason == api.ReasonLost:
			truthful = started[id] <= 1 && c.shimWasKilled(id)
		case strings.Contains(task.Error, "kept dying"):
			ending, truthful = "never started", started[id] == 0
		case task.Reason == api.ReasonConflict:
			truthful = whole && *task.ExitCode == 0 && task.Workspace != api.Shared
		case task.Reason == api.ReasonError:
			truthful = whole && *task.ExitCode != 0
		}
		endings[ending]++
		if !truthful || task.Attempts != 1 {
			t.Errorf("started %d times and ended %d times, but the board says %+v", started[id], ended[id], task)
		}
	}
	for id, title := range c.acknowledged {
		if titles[id] != title {
			t.Errorf("task %s was acknowledged as %q, and is on the board as %q", id, title, titles[id])
		}
	}
	for id := range started {
		if titles[id] == "" {
			t.Errorf("task %s ran, and is not on the board", id)
		}
	}
	if len(c.acknowledged) == 0 {
		t.Error("no task was acknowledged")
	}
	return endings
}

var shimOfRun = regexp.MustCompile(`"run":"\w+\.(\d+)-`)

func (c *chaos) shimWasKilled(id string) bool {
	marks, err := os.ReadFile(filepath.Join(runDir(c.p, id), "started"))
	if match := shimOfRun.FindSubmatch(marks); match != nil {
		return c.killedShims[string(match[1])]
	}
	return err == nil && c.marks("started")[id] == 0 // it died before it could sign the mark
}

// marks counts, for each task's id, the times that it has written the mark "started" or "ended".
func (c *chaos) marks(name string) map[string]int { return tally(c.p.Read("../marks/" + name)) }

func tally(lines string) map[string]int {
	times := map[string]int{}
	for _, id := range strings.Fields(lines) {
		times[id]++
	}
	return times
}
