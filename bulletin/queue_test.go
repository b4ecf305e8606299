package bulletin

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"oyakata/internal/api"
	"oyakata/internal/workspace"
)

// mayStart is the rule that the board's ready column caches.
func mayStart(t *Task, all []*Task) bool {
	return t.State == api.Queued && !slices.ContainsFunc(t.DependsOn, func(id int64) bool {
		needed := all[id-1]
		return needed.State != api.Done || needed.Unmerged() && t.Workspace == api.Shared
	})
}

func TestNextQueuedIsTheOldestTaskThatMayStart(t *testing.T) {
	b := open(t, filepath.Join(t.TempDir(), "board.db"), new([]api.Event))
	rollBack := errors.New("the next case needs an empty board")
	rapid.Check(t, func(t *rapid.T) {
		_ = b.Update(func(tx *Tx) error {
			var all, queue []*Task
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			worker := rapid.SampledFrom([]string{"a", "b", "c"})
			place := rapid.SampledFrom([]string{api.Shared, api.Worktree})
			add := func(t *rapid.T) {
				task := &Task{Worker: worker.Draw(t, "worker"), Workspace: place.Draw(t, "workspace")}
				if all != nil {
					task.DependsOn = rapid.SliceOfN(rapid.Int64Range(1, int64(len(all))), 0, 2).Draw(t, "needs")
				}
				must(tx.Add(task, api.Delegation{}))
				all, queue = append(all, task), append(queue, task)
			}
			add(t)
			t.Repeat(map[string]func(*rapid.T){
				"add": add,
				"move": func(t *rapid.T) {
					task := rapid.SampledFrom(all).Draw(t, "task")
					must(tx.Move(task, rapid.SampledFrom(legalMoves[task.State]).Draw(t, "state")))
					queue = append(slices.DeleteFunc(queue, func(other *Task) bool { return other == task }), task)
				},
				"finish": func(t *rapid.T) {
					if task := rapid.SampledFrom(all).Draw(t, "task"); task.State == api.Queued {
						must(errors.Join(tx.Move(task, api.Running), tx.Move(task, api.Done)))
					}
				},
				"change": func(t *rapid.T) {
					task := rapid.SampledFrom(all).Draw(t, "task")
					task.Changes = rapid.SampledFrom([]workspace.State{workspace.Pending, workspace.Landed}).Draw(t, "changes")
					task.Workspace = place.Draw(t, "workspace")
					must(tx.Save(task))
				},
				"": func(t *rapid.T) {
					full := worker.Draw(t, "full")
					got, _, err := tx.NextQueued(func(lane Lane) bool { return lane.Worker == full })
					must(err)
					want := slices.IndexFunc(queue, func(task *Task) bool { return task.Worker != full && mayStart(task, all) })
					if want < 0 != (got == nil) || got != nil && got.ID != queue[want].ID {
						t.Fatalf("got %+v, want number %d of the queue", got, want)
					}
				},
			})
			return rollBack
		})
	})
}

func TestTheQueueIsFullExactlyAtItsLimit(t *testing.T) {
	b := open(t, filepath.Join(t.TempDir(), "board.db"), new([]api.Event))
	err := b.Update(func(tx *Tx) error {
		err := tx.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO tasks (trace_id, title, data_class, author, created_at, state) SELECT '', '', '', '', 1, 'queued' FROM n`, api.MaxQueued-2)
		for _, want := range []bool{false, false, true} {
			if full, err := tx.QueueIsFull(); full != want || err != nil {
				t.Errorf("got %v, %v; want %v", full, err, want)
			}
			err = errors.Join(err, tx.Add(&Task{}, api.Delegation{}))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStepReplacesThoseThatHooksHaveHad(t *testing.T) {
	b := open(t, filepath.Join(t.TempDir(), "board.db"), new([]api.Event))
	task := &Task{}
	steps := func(n int, before func(*Tx) error) int {
		err := b.Update(func(tx *Tx) error {
			err := before(tx)
			for range n {
				err = errors.Join(err, tx.EmitStep(task))
			}
			return err
		})
		events, readErr := b.Events(0, 100)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		return len(slices.DeleteFunc(events, func(e api.Event) bool { return e.Type != api.EventStep }))
	}
	if kept := steps(39, func(tx *Tx) error { return tx.Add(task, api.Delegation{}) }); kept != 1 {
		t.Errorf("%d steps are kept", kept)
	}
	last, _ := b.LastSeq()
	if kept := steps(5, func(tx *Tx) error { return tx.SetCursor("hooks", last) }); kept != 5 {
		t.Errorf("%d of the 5 steps that a hook has yet to get are kept", kept)
	}
}
