package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// inState runs a script in the state folder.
func inState(p *product.Project, script string) string {
	p.T.Helper()
	return p.Sh(`cd "$OYAKATA_STATE_DIR"; ` + script)
}

func newRepository(t *testing.T, agentYAML string) *product.Project {
	p := product.New(t, agentYAML)
	p.Sh("git init -q; git add .; git commit -qm first")
	return p
}

func TestANewBoardTakesOverNothingOfTheOldOne(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]string{
		"moved with its log":    "mkdir old; mv board.db* old",
		"moved without its log": "mv board.db old.db",
		"emptied":               ": > board.db",
		"restored":              "rm board.db*; cp backup board.db",
		"restored under a log":  "cp backup board.db",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newRepository(t, "")
			p.Run("gc") // which makes the board
			p.Run("stop")
			inState(p, "cp board.db backup")
			done := p.Shell("echo old result")
			unaccepted := p.Shell("echo old work > work", "--workspace", "worktree")
			p.Expect(done, api.Done, "")
			p.Expect(unaccepted, api.Done, "")
			p.Run("stop") // so that the log holds only what follows
			running := p.Shell("echo $OYAKATA_TOKEN > token; echo $$ > worker.pid; sleep 600")
			worker := announced(p, "worker.pid")
			p.KillHub()
			inState(p, replace)

			for range 3 {
				id := p.Shell("test ! -e work; echo new result", "--workspace", "worktree")
				if number(t, id) <= number(t, running) {
					t.Errorf("the id %s was given out again", id)
				}
				p.Expect(id, api.Done, "new result")
			}
			p.With(api.EnvURL+"="+p.Status().URL, api.EnvToken+"="+p.AwaitFile("token")).Fails(4, "has ended", "post", "hello")
			p.Run("gc", "--older-than", "0s")
			product.Contains(t, inState(p, "cat tasks/"+done+"/1/output.* tasks/"+unaccepted+"/tree-1/work"), "old result", "old work")
			if left := inState(p, "ls tasks | wc -l"); strings.TrimSpace(left) != "3" {
				t.Errorf("gc left %s folders, want the old board's 3", left)
			}
			if !worker.alive() {
				t.Error("the old board's worker was ended unasked")
			}
			product.Contains(t, p.Run("cancel", "--all"), "Stopped 1 running task.")
			expectNoWorkers(p)
			expectWholeBoard(p)
		})
	}
}

func TestCancelAllStopsWorkersWhoseBoardIsGoneOrDamaged(t *testing.T) {
	t.Parallel()
	for _, spoil := range []string{"rm board.db*", "echo this is no board at all, whatever it is called > board.db"} {
		p := product.New(t, "")
		p.Shell("echo > began; sleep 600")
		p.AwaitFile("began")
		p.Run("stop")
		inState(p, spoil)
		product.Contains(t, p.Run("cancel", "--all"), "Stopped 1 running task.")
		expectNoWorkers(p)
	}
}

func TestARestoredTaskTakesOverNoneOfItsLaterAttempts(t *testing.T) {
	t.Parallel()
	p := newRepository(t, "limits: {concurrency: 1}")
	id := p.Shell("echo first", "--workspace", "worktree")
	p.Expect(id, api.Done, "first")
	blocker := p.Shell(p.Gate("go"))
	queued := p.Shell("echo ran >> runs")
	p.Run("stop")
	inState(p, "cp board.db backup")
	p.Write("go", "")
	p.Expect(queued, api.Done, "")
	p.Run("reply", id, "echo second | tee work")
	p.Expect(id, api.Done, "second")
	p.Run("stop")
	inState(p, "cp backup board.db")

	p.Expect(blocker, api.Done, "")
	expectReview(p, queued, api.ReasonLost, "restored from a backup")
	expectReview(p, id, api.ReasonLost, "restored from a backup")
	p.Run("gc", "--older-than", "0s")
	p.Run("reply", id, "cat work; echo third")
	p.Expect(id, api.Done, "second\nthird")
	expectFile(p, "runs", "ran\n")
	product.Contains(t, inState(p, "cat tasks/"+id+"/2/output.*"), "second")
}

func TestANewBoardsEventIsNotTakenForAnOldHookRun(t *testing.T) {
	t.Parallel()
	p := product.New(t, "hooks: [{on: [task.queued], run: 'echo >> heard; until [ -e go ]; do sleep 0.02; done'}]")
	p.Shell("true")
	p.AwaitFile("heard")
	p.KillHub()
	p.Write("go", "")
	inState(p, "rm board.db*")
	p.Shell("true")
	product.Eventually(t, "the hook to run for the new task", func() bool { return p.Read("heard") == "\n\n" })
}

func TestDoctorFailsOnADamagedBoard(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"header", "page"} {
		for _, hub := range []string{"running", "stopped"} {
			t.Run(part+", hub "+hub, func(t *testing.T) {
				t.Parallel()
				p := product.New(t, "")
				board := filepath.Join(p.State, "board.db")
				p.Expect(p.Shell("echo old result"), api.Done, "")
				p.Run("stop")
				product.Contains(t, p.Try("doctor").Out, "board.db is whole")
				offset := 0
				if part == "page" {
					offset = 4096 * (number(t, onBoard(p, "SELECT rootpage FROM sqlite_schema WHERE name = 'results'")) - 1)
				}
				if hub == "running" {
					p.Shell("sleep 600")
				}
				f, err := os.OpenFile(board, os.O_WRONLY, 0)
				if err != nil {
					t.Fatal(err)
				}
				defer f.Close()
				if _, err := f.WriteAt(bytes.Repeat([]byte{0xAA}, 100), int64(offset)); err != nil {
					t.Fatal(err)
				}

				o := p.Try("doctor")
				if o.Code == 0 {
					t.Errorf("doctor passed:\n%s", o.Out)
				}
				product.Contains(t, o.Out, "fail  board", "is damaged", "run `oyakata stop`, then move board.db away")
				p.Run("stop")
				inState(p, "mkdir old; mv board.db* old")
				p.Expect(p.Shell("echo new result"), api.Done, "new result")
			})
		}
	}
}
