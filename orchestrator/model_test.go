package orchestrator

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/internal/testkit/reexec"
	"oyakata/workers"
)

func TestMain(m *testing.M) {
	reexec.RunIfAsked()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.steps": "25", "rapid.nofailfile": "true", "rapid.shrinktime": "5s"} {
		_ = flag.Set(name, value)
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("oyakata/internal/shim.(*child).reap"), goleak.IgnoreAnyFunction("oyakata/internal/shim.(*child).awaitFree"))
}

var (
	operator = api.Caller{Role: api.Operator}
	limits   = map[string]int{"narrow": 1, "wide": 2}
)

const slotsInAll = 2

// modelTask and model are the scheduler as simply as it can be said.
type modelTask struct {
	worker   string
	state    api.State
	attempts int
}

type model struct {
	tasks []*modelTask // by id-1
	queue []*modelTask
}

func (m *model) running(worker string) (n int) {
	for _, t := range m.tasks {
		if t.state == api.Running && (worker == "" || t.worker == worker) {
			n++
		}
	}
	return n
}

func (m *model) set(t *modelTask, state api.State) {
	t.state, m.queue = state, slices.DeleteFunc(m.queue, func(other *modelTask) bool { return other == t })
	if state == api.Queued {
		m.queue = append(m.queue, t)
	}
	m.queue = slices.DeleteFunc(m.queue, func(next *modelTask) bool {
		if m.running("") < slotsInAll && m.running(next.worker) < limits[next.worker] {
			next.state = api.Running
			next.attempts++
		}
		return next.state == api.Running
	})
}

// world is a real Orchestrator, whose tasks run until they are given an exit code.
type world struct {
	*Orchestrator
	root string
}

func (w *world) open(t *rapid.T) {
	s := Settings{Workers: map[string]workers.Worker{}, Env: os.Environ(), Concurrency: slotsInAll, Limits: workers.Limits{LogSize: 1 << 20}}
	for name, limit := range limits {
		s.Workers[name] = workers.Worker{Name: name, Kind: workers.Shell, Access: "full", Concurrency: limit}
	}
	var err error
	if w.Orchestrator, err = Open(Options{Root: w.root, State: statedir.Dir(w.root), Credential: "c", Log: zerolog.Nop()}, s); err != nil {
		t.Fatal(err)
	}
}

const script = `echo >> ran.$OYAKATA_TASK_ID; f=code.$OYAKATA_TASK_ID
until [ -s $f ]; do sleep 0.01; done; read code < $f; rm $f; exit $code`

func (w *world) awaitRuns(t *rapid.T, id, want int) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		data, _ := os.ReadFile(filepath.Join(w.root, fmt.Sprint("ran.", id)))
		if len(data) == want {
			return
		}
		if len(data) > want || time.Now().After(deadline) {
			t.Fatalf("task %d ran %d times, want %d", id, len(data), want)
		}
	}
}

func TestTasksFollowTheModel(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		m, w, ctx := &model{}, &world{}, context.Background()
		w.root, _ = os.MkdirTemp(base, "")
		w.open(t)
		defer func() {
			_, _ = w.Cancel(ctx, operator, api.Cancellation{All: true})
			_ = w.Close()
		}()
		pick := func(t *rapid.T) (int64, *modelTask) {
			i := rapid.IntRange(0, len(m.tasks)-1).Draw(t, "task")
			return int64(i + 1), m.tasks[i]
		}
		expect := func(t *rapid.T, err error, task *modelTask, to api.State, from ...api.State) {
			allowed := slices.Contains(from, task.state)
			if allowed != (err == nil) {
				t.Fatalf("from %s to %s: %v", task.state, to, err)
			}
			if allowed {
				m.set(task, to)
			}
		}
		delegate := func(t *rapid.T) {
			task := &modelTask{worker: rapid.SampledFrom([]string{"narrow", "wide"}).Draw(t, "worker")}
			m.tasks = append(m.tasks, task)
			_, err := w.Delegate(operator, api.Delegation{Worker: task.worker, Prompt: script})
			expect(t, err, task, api.Queued, "")
		}
		delegate(t) // so that every action has a task to pick
		t.Repeat(map[string]func(*rapid.T){
			"delegate": delegate,
			"finish": func(t *rapid.T) {
				id, task := pick(t)
				code, restart := rapid.IntRange(0, 1).Draw(t, "code"), rapid.Bool().Draw(t, "without a hub")
				if task.state != api.Running {
					return
				}
				if restart {
					_ = w.Close()
				}
				_ = os.WriteFile(filepath.Join(w.root, fmt.Sprint("code.", id)), fmt.Appendln(nil, code), 0o600)
				if restart {
					w.open(t)
				}
				_, err := w.Wait(ctx, operator, api.Wait{IDs: []int64{id}, Timeout: time.Minute})
				expect(t, err, task, []api.State{api.Done, api.NeedsReview}[code], api.Running)
			},
			"cancel": func(t *rapid.T) {
				id, task := pick(t)
				_, err := w.Cancel(ctx, operator, api.Cancellation{IDs: []int64{id}})
				expect(t, err, task, api.Cancelled, api.Queued, api.Running, api.NeedsReview, api.Cancelled)
			},
			"retry": func(t *rapid.T) {
				id, task := pick(t)
				_, err := w.Retry(operator, id, api.Retry{})
				expect(t, err, task, api.Queued, api.Done, api.NeedsReview, api.Cancelled)
			},
			"accept": func(t *rapid.T) {
				id, task := pick(t)
				_, err := w.Accept(operator, id, api.Acceptance{})
				expect(t, err, task, api.Done, api.Done, api.NeedsReview)
			},
			"restart": func(t *rapid.T) { _ = w.Close(); w.open(t) },
			"": func(t *rapid.T) {
				last := map[int64]string{}
				events, _ := w.board.Events(0, 1<<20)
				for _, e := range events {
					if state := strings.TrimPrefix(e.Type, "task."); slices.Contains(api.States, api.State(state)) {
						last[e.TaskID] = state
					}
				}
				for i, want := range m.tasks {
					got, err := w.Task(operator, int64(i+1))
					if err != nil || got.State != want.state || got.Attempts != want.attempts || last[got.ID] != string(want.state) {
						t.Fatalf("task %d: got %s after %d attempts (last event %s, %v), want %+v", i+1, got.State, got.Attempts, last[got.ID], err, want)
					}
					w.awaitRuns(t, i+1, want.attempts)
				}
			},
		})
	})
}

func TestBackoffDoublesWithJitterUpToItsBound(t *testing.T) {
	for retries, middle := range map[int]time.Duration{0: 5 * time.Second, 2: 20 * time.Second, 99: maxBackoff} {
		seen := map[time.Duration]bool{}
		for range 50 {
			d := backoff(5*time.Second, retries)
			seen[d] = true
			if d < middle*3/4 || d > middle*5/4 {
				t.Fatalf("retry %d waits %s", retries, d)
			}
		}
		if len(seen) < 2 {
			t.Errorf("retry %d has no jitter", retries)
		}
	}
}
