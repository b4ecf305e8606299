package bulletin

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/workspace"
)

func TestFormatFivesFlagsProseAndRequestsAreCarriedOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "board.db")
	db := connect(path, "", 1)
	var script []byte
	for _, name := range migrationFiles()[:5] {
		part, _ := migrations.ReadFile(name)
		script = append(script, part...)
	}
	_, err := db.Exec(string(script) + `PRAGMA user_version = 5;
		INSERT INTO tasks (trace_id, title, data_class, author, timeout_ms, created_at, state, workspace, unmerged, merged, conflicted, released, to_release, error)
		SELECT '', '', '', '', 1500, 1, * FROM (VALUES
			('done', 'worktree', 1, 0, 1, 0, 0, ''), ('done', 'worktree', 0, 1, 0, 0, 0, ''),
			('done', 'shared', 0, 0, 0, 0, 1, ''), ('done', 'shared', 0, 0, 0, 1, 0, ''), ('done', 'shared', 0, 0, 0, 1, 1, ''),
			('needs_review', 'shared', 0, 0, 0, 0, 0, '{"code":"lines"} 失敗' || char(10) || '100%'),
			('queued', 'shared', 0, 0, 0, 0, 0, ''), ('queued', 'worktree', 0, 0, 0, 0, 0, ''));
		INSERT INTO dependencies VALUES (7, 1), (8, 1);
		UPDATE tasks SET attempts = 2 WHERE id IN (1, 2, 6);
		INSERT INTO attempts (task_id, n, worker, kind, boot, resume, started_at, finished_at, check_command, ending) SELECT column1, column2, '', '', '', '', 1, 2, column3, column4 FROM (VALUES
			(1, 1, 'make', 'validation_failed'), (1, 2, 'make', 'done'), (2, 2, '', 'done'), (6, 2, 'make', 'validation_failed'));
		UPDATE attempts SET input_tokens = 10, cost_usd = (task_id = 2) WHERE task_id IN (1, 2);
		UPDATE tasks SET input_tokens = 10, cost_usd = (id = 2), locality = 'cloud' WHERE id IN (1, 2);
		INSERT INTO requests VALUES (7, 'the prompt', '["a b"]', '{"k":"v"}'), (8, '', 'null', 'null');`)
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	b := open(t, path, new([]api.Event))
	for i, want := range []workspace.State{workspace.Pending, workspace.Landed, workspace.Pending, workspace.Landed, workspace.Pending, workspace.None} {
		task, err := b.Task(int64(i + 1))
		if err != nil || task.Changes != want || task.Conflict.IsZero() != (i > 0) {
			t.Errorf("task %d: got %+v, %v; want %s", i+1, task, err, want)
		}
	}
	if task, _ := b.Task(6); task.Failure.In("ja") != "{\"code\":\"lines\"} 失敗\n100%" {
		t.Errorf("the failure is %q", task.Failure)
	}
	for id, want := range map[int64]string{1: "passed ", 2: " ", 6: "failed 2-check"} {
		if task, _ := b.Task(id); task.CheckResult+" "+task.FailedCheck != want || task.Review != nil {
			t.Errorf("task %d: got %+v, want the check %q", id, task, want)
		}
	}
	for id, want := range map[int64]bool{1: false, 2: true} {
		if task, _ := b.Task(id); task.Usage.CostKnown != want {
			t.Errorf("task %d: got %+v", id, task.Usage)
		}
	}
	d, err := b.Delegation(7)
	want := api.Delegation{Prompt: "the prompt", Files: []string{"a b"}, Options: map[string]string{"k": "v"}, DependsOn: []api.ID{1}, Workspace: api.Shared, TimeoutSec: 1.5}
	if err != nil || !reflect.DeepEqual(d, want) || d.Timeout() != 1500*time.Millisecond {
		t.Errorf("got %+v, %v", d, err)
	}
	_ = b.Update(func(tx *Tx) error {
		if next, _, err := tx.NextQueued(func(Lane) bool { return false }); next == nil || next.ID != 8 {
			t.Errorf("got %+v, %v; want the task that can build on unaccepted work", next, err)
		}
		return nil
	})
}
