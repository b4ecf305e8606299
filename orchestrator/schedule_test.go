package orchestrator

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/workers"
)

// scheduler is an Orchestrator whose nodes are channels: a run there ends when the test says so.
type scheduler struct {
	*Orchestrator
	t       *testing.T
	endings sync.Map // by run folder, a chan workers.Outcome
}

func (s *scheduler) endingOf(dir string) chan workers.Outcome {
	ending, _ := s.endings.LoadOrStore(dir, make(chan workers.Outcome, 1))
	return ending.(chan workers.Outcome)
}

func (s *scheduler) Run(ctx context.Context, run workers.Run, _ func() (workers.Launch, error), _ func(workers.Progress)) (workers.Outcome, error) {
	select {
	case out := <-s.endingOf(run.Dir):
		return out, nil
	case <-ctx.Done():
		return workers.Outcome{}, ctx.Err()
	}
}

func (s *scheduler) Stop(string, string) error { return nil }
func (s *scheduler) Pause(string, bool)        {}
func (s *scheduler) Publish(api.Event)         {}

func node(name string, concurrency int, offered ...workers.Worker) workers.Node {
	for i := range offered {
		offered[i].Kind, offered[i].Access = "command", "edit"
	}
	return workers.Node{Name: name, Online: true, Concurrency: concurrency, Workers: offered}
}

func newScheduler(t *testing.T, settings Settings, nodes ...workers.Node) *scheduler {
	s := &scheduler{t: t}
	settings.Concurrency, settings.Cluster.Nodes = 1, nodes
	root := t.TempDir()
	var err error
	s.Orchestrator, err = Open(Options{Root: root, State: statedir.Dir(t.TempDir()), Credential: "c", Log: zerolog.Nop(), Remote: s}, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *scheduler) give(worker string, after ...api.ID) {
	s.t.Helper()
	if _, err := s.Delegate(operator, api.Delegation{Worker: worker, Prompt: "work", DependsOn: after}); err != nil {
		s.t.Fatal(err)
	}
}

// finish ends a task's open attempt, and returns once that has been recorded.
func (s *scheduler) finish(id int64, out workers.Outcome) {
	s.t.Helper()
	before, _ := s.board.Task(id)
	s.endingOf(s.opts.State.Attempt(id, before.Attempts)) <- out
	_, err := s.waitFor(s.t.Context(), maxWait, nil, func() (bool, error) {
		a, err := s.board.OpenAttempt(id)
		return a == nil || a.N != before.Attempts, err
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

// expect compares each task, oldest first, with a prefix of "STATE NODE" or "queued: WHY".
func (s *scheduler) expect(want ...string) {
	s.t.Helper()
	list, err := s.Tasks(operator, api.TaskQuery{All: true})
	if err != nil {
		s.t.Fatal(err)
	}
	var got []string
	for _, task := range slices.Backward(list.Tasks) {
		if task.State == api.Queued {
			got = append(got, "queued: "+task.Held)
		} else {
			got = append(got, string(task.State)+" "+task.Node)
		}
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		s.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAFullWorkerHoldsUpNoOther(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 2, workers.Worker{Name: "narrow", Concurrency: 1}, workers.Worker{Name: "wide"}))
	for _, worker := range []string{"narrow", "narrow", "wide", "wide"} {
		s.give(worker)
	}
	s.expect("running", "queued: waiting for a slot: narrow@n runs 1", "running", "queued: waiting for a slot: node n runs 2")
	s.finish(1, workers.Outcome{})
	s.expect("done", "running", "running", "queued")
}

func TestWorkersOnOneModelServerTakeTurns(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 9, workers.Worker{Name: "a", Endpoint: "x"}, workers.Worker{Name: "b", Endpoint: "x"}, workers.Worker{Name: "c", Endpoint: "y"}))
	for _, worker := range []string{"a", "b", "c"} {
		s.give(worker)
	}
	s.expect("running", "queued", "running")
	s.finish(1, workers.Outcome{})
	s.expect("done", "running", "running")
}

func TestTasksGoToTheEmptiestNodeAndPassOnesPinnedToAnAbsentNode(t *testing.T) {
	w := workers.Worker{Name: "w"}
	nodes := []workers.Node{node("a", 2, w), node("b", 2, w), node("away", 1, w)}
	nodes[2].Online = false
	s := newScheduler(t, Settings{}, nodes...)
	for _, worker := range []string{"w@away", "w", "w"} {
		s.give(worker)
	}
	s.expect("queued: waiting for node away", "running a", "running b")
	s.SetNodes([]workers.Node{nodes[0], nodes[1], node("away", 1, w)})
	s.expect("running away", "running a", "running b")
}

func TestADependantStartsOnlyAfterDone(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 9, workers.Worker{Name: "w"}))
	s.give("w")
	s.give("w", 1)
	s.give("w", 2)
	s.finish(1, workers.Outcome{Reason: api.ReasonError})
	s.expect("needs_review", "queued: waiting for task 1 (needs_review)", "queued: waiting for task 2 (queued)")
	if _, err := s.Accept(operator, 1, api.Acceptance{}); err != nil {
		t.Fatal(err)
	}
	s.expect("done", "running", "queued")
}

func TestTheBudgetHoldsQueuedTasksUntilItIsRaised(t *testing.T) {
	s := newScheduler(t, Settings{BudgetTokens: 100}, node("n", 1, workers.Worker{Name: "w"}))
	s.give("w")
	s.give("w")
	s.finish(1, workers.Outcome{Progress: workers.Progress{Usage: api.Usage{InputTokens: 100}}})
	s.expect("done", "queued: today's token budget is used up (100 of 100)")
	if err := s.Configure(Settings{BudgetTokens: 101, Concurrency: 1}); err != nil {
		t.Fatal(err)
	}
	s.expect("done", "running")
}

func TestARetryWaitsOutItsBackoffWithoutHoldingTheQueue(t *testing.T) {
	settings := Settings{Recovery: map[string]string{string(api.ReasonExhausted): actionRetry}, Retries: 1, Backoff: maxBackoff}
	s := newScheduler(t, settings, node("n", 1, workers.Worker{Name: "w"}))
	s.give("w")
	s.finish(1, workers.Outcome{Reason: api.ReasonExhausted})
	s.give("w")
	s.expect("queued: automatic retry 1 of 1", "running")
}

func TestATaskWhoseWorkerHasGoneNeedsReview(t *testing.T) {
	s := newScheduler(t, Settings{}, node("n", 1, workers.Worker{Name: "w"}, workers.Worker{Name: "leaving"}))
	s.give("w")
	s.give("leaving")
	s.SetNodes([]workers.Node{node("n", 1, workers.Worker{Name: "w"})})
	s.expect("running", "needs_review")
}
