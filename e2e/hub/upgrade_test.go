package hub_test

import (
	"database/sql"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/shim"
	"oyakata/internal/testkit/product"
)

// The tasks that testdata/upgrade/make.sh has the release leave behind.
const (
	toAccept       = "1" // its worktree adds feature.txt
	afterAccept    = "2" // queued until that is in the project
	failedInProse  = "3" // its error is stored as English words
	conflicted     = "4" // an accept has failed on contested.txt
	toRelease      = "5" // withheld, with report.txt in its output folder
	endedUnwatched = "6" // running on the board; its shim ended while no hub ran, and its check is due
	shimGone       = "7" // running on the board; its shim was killed
	afterRunning   = "8" // queued behind endedUnwatched
)

// releasedProject unpacks the project and the state folder that the release left. It returns them with
// the release's own listing of the tasks. No hub has seen them yet.
func releasedProject(t *testing.T) (p *product.Project, tasks []map[string]json.RawMessage) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p = product.New(t, "")
	unpacked := t.TempDir()
	check(exec.Command("tar", "--no-same-owner", "-xzf", "testdata/upgrade/release.tar.gz", "-C", unpacked).Run())
	// An upgrade happens in place, and with no reboot.
	here := strings.NewReplacer("@PROJECT@", p.Dir, "@STATE@", p.State, "@BOOT@", shim.BootID())
	check(filepath.WalkDir(unpacked, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if replaced := here.Replace(string(data)); replaced != string(data) {
			return os.WriteFile(path, []byte(replaced), 0o600)
		}
		return err
	}))
	check(os.RemoveAll(p.Dir))
	check(os.Rename(filepath.Join(unpacked, "project"), p.Dir))
	check(os.Rename(filepath.Join(unpacked, "state"), p.State))

	dump, err := os.ReadFile(filepath.Join(unpacked, "board.sql"))
	check(err)
	board, err := sql.Open("sqlite3", filepath.Join(p.State, "board.db"))
	check(err)
	_, err = board.Exec(string(dump))
	check(err)
	check(board.Close())

	listing, err := os.ReadFile(filepath.Join(unpacked, "tasks.json"))
	check(err)
	check(json.Unmarshal(listing, &tasks))
	return p, tasks
}

func TestWorkUnderWayInTheReleaseCarriesOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	p, before := releasedProject(t)

	p.Expect(endedUnwatched, api.Done, "finished")
	p.Expect(afterRunning, api.Done, "checked")
	if lost := p.Expect(shimGone, api.NeedsReview, "was not run again"); lost.Reason != api.ReasonLost {
		t.Errorf("the task whose shim is gone ended as %q", lost.Reason)
	}

	// The tasks that nothing has happened to are shown as the release showed them.
	listed := map[string]map[string]json.RawMessage{}
	for _, task := range product.JSON[[]map[string]json.RawMessage](p, "tasks") {
		listed[string(task["id"])] = task
	}
	for _, task := range before {
		id := string(task["id"])
		if id == endedUnwatched || id == shimGone || id == afterRunning {
			continue
		}
		for field, was := range task {
			if now := listed[id][field]; string(now) != migrated(task, field) {
				t.Errorf("%s of task %s is %s, not %s", field, id, now, was)
			}
		}
	}
	p.Expect(failedInProse, api.NeedsReview, "the worker failed (exit status 3)\nLast output:\nhalf way")

	product.Contains(t, p.Run("diff", toAccept), "+feature")
	if c := p.Wait(toAccept).Changes; strings.Join(c.Files, " ") != "feature.txt" {
		t.Errorf("the changes that wait are given as %+v", c)
	}
	p.Run("accept", toAccept)
	p.Expect(afterAccept, api.Done, "feature")

	if again := p.Try("accept", conflicted); again.Code == 0 || !strings.Contains(again.Err, "conflict in contested.txt") || p.Read("contested.txt") != "mine\n" {
		t.Errorf("accepting the conflict again: %+v", again)
	}
	p.Run("reply", conflicted, "grep -q '^<<<<<<<' contested.txt && echo both > contested.txt && echo resolved")
	p.Expect(conflicted, api.Done, "resolved")
	p.Run("accept", conflicted)

	id, _ := strconv.Atoi(toRelease)
	shownToCloud := func() string {
		return p.MCP(api.Master).Call("get_tasks", product.Args{"ids": []int{id}}).Tasks[0].Result
	}
	if strings.Contains(shownToCloud(), "a secret") || p.Read("report.txt") != "" {
		t.Error("the withheld result got out before its release")
	}
	p.Run("release", "--yes", toRelease)
	product.Contains(t, shownToCloud(), "a secret")

	// A further restart repeats nothing either.
	p.KillHub()
	for _, id := range []string{endedUnwatched, shimGone} {
		endings := product.JSON[[]api.AuditRow](p, "audit", "--task", id, "--action", "finish")
		if task := p.Wait(id); task.Attempts != 1 || len(endings) != 1 {
			t.Errorf("task %s has had %d attempts and %d endings", id, task.Attempts, len(endings))
		}
	}
	for file, want := range map[string]string{
		"ended.log": "ran\n", "checks.log": "checked\n", "lost.log": "ran\n",
		"feature.txt": "feature\n", "contested.txt": "both\n", "report.txt": "report\n",
	} {
		if got := p.Read(file); got != want {
			t.Errorf("%s holds %q, not %q", file, got, want)
		}
	}
	product.Contains(t, p.Run("audit", "--verify"), "intact")

	p.Run("undo", conflicted)
	p.Run("gc", "--older-than", "0")
	if left := p.Sh("git for-each-ref refs/oyakata; git worktree list | sed 1d; cat contested.txt"); left != "mine" {
		t.Errorf("the release's refs and worktrees should be gone, and the last task undone: %s", left)
	}
}

func TestGCTakesTheReleasesRefsOutOfTheRepositoryAfterARetry(t *testing.T) {
	t.Parallel()
	p, _ := releasedProject(t)
	refs := "git for-each-ref 'refs/oyakata/task-" + toAccept + "-*/*'"
	if p.Sh(refs) == "" {
		t.Fatal("the release has left no refs")
	}
	p.Run("retry", toAccept)
	p.Expect(toAccept, api.Done, "")
	p.Run("accept", toAccept)
	p.Expect(afterAccept, api.Done, "feature")
	p.Run("gc", "--older-than", "0")
	if left := p.Sh(refs); left != "" {
		t.Errorf("these are left: %s", left)
	}
}
