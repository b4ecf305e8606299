// Package faults breaks a running oyakata in every way that it claims to survive, from outside.
// Tests that need systemd-analyze, a mount namespace or a build without the race detector have the build tag e2e.
package faults

import (
	"database/sql"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"oyakata/internal/api"
	"oyakata/internal/shim"
	"oyakata/internal/testkit/product"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // a default: these tests mostly wait
	os.Exit(product.Run(m.Run))
}

// runDir is the folder of a task's first attempt.
func runDir(p *product.Project, id string) string { return filepath.Join(p.State, "tasks", id, "1") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// awaitExit waits, without a hub, until a task's shim has recorded its ending.
func awaitExit(p *product.Project, id string) {
	p.T.Helper()
	product.Eventually(p.T, "the exit record of task "+id, func() bool { return exists(filepath.Join(runDir(p, id), "exit.json")) })
}

// holdClock is a line of sh that stops its task's clock until releaseClock, so that a timeout comes
// when the test is ready for it.
const holdClock = `echo pause > "${OYAKATA_PROMPT_FILE%/*/*}/1/control"` + "\n"

func releaseClock(p *product.Project, id string) { shim.Pause(runDir(p, id), false) }

// expectReview waits for a task, which must need review for this reason, with words in its error.
func expectReview(p *product.Project, id string, reason api.Reason, words string) api.Task {
	p.T.Helper()
	task := p.Expect(id, api.NeedsReview, words)
	if task.Reason != reason {
		p.T.Fatalf("task %s: want the reason %s, got %+v", id, reason, task)
	}
	return task
}

func expectFile(p *product.Project, name, want string) {
	p.T.Helper()
	if got := p.Read(name); got != want {
		p.T.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func number(t testing.TB, s string) int {
	t.Helper()
	n, err := strconv.Atoi(s)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// onBoard runs a statement on the board of a project that has no hub, and returns its first value.
func onBoard(p *product.Project, statement string) (value string) {
	p.T.Helper()
	db := openBoard(p)
	defer db.Close()
	if err := db.QueryRow(statement).Scan(&value); err != nil {
		p.T.Fatalf("%s: %v", statement, err)
	}
	return value
}

// changeBoard runs statements on the board of a project that has no hub.
func changeBoard(p *product.Project, statements string) {
	p.T.Helper()
	db := openBoard(p)
	defer db.Close()
	if _, err := db.Exec(statements); err != nil {
		p.T.Fatal(err)
	}
}

func openBoard(p *product.Project) *sql.DB {
	p.T.Helper()
	db, err := sql.Open("sqlite3", "file:"+(&url.URL{Path: filepath.Join(p.State, "board.db")}).EscapedPath())
	if err != nil {
		p.T.Fatal(err)
	}
	return db
}

// expectWholeBoard stops the hub and checks its database.
func expectWholeBoard(p *product.Project) {
	p.T.Helper()
	p.Run("stop")
	if got := onBoard(p, "PRAGMA integrity_check"); got != "ok" {
		p.T.Errorf("integrity_check: %s", got)
	}
}
