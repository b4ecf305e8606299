package faults

import (
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestTheBoardAgreesWithTheFilesAfterAnInterruptedAcceptOrUndo(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Write("file", "old\n")
	p.Sh("git init -q; git add -A; git commit -qm first")
	id := p.Shell("echo new > file", "--workspace", "worktree")
	p.Expect(id, api.Done, "")

	for _, step := range []struct{ command, state, file string }{
		{"accept", "landed", "new\n"},
		{"undo", "undone", "old\n"},
		{"accept", "landed", "new\n"},
	} {
		killBeforeTheBoardHears(p, step.state, step.command, id)
		if got := p.Task(id).Changes.State; got != step.state || p.Read("file") != step.file {
			t.Fatalf("after an interrupted %s the changes are %s, and the file has %q", step.command, got, p.Read("file"))
		}
	}
	product.Contains(t, p.Run("audit"), "merge", "undo")
}

// killBeforeTheBoardHears calls a tool while the board cannot be written. Once the only task's changes
// are in the given state on disk, it kills the hub. Nobody makes the call again.
func killBeforeTheBoardHears(p *product.Project, state, tool, id string) {
	t := p.T
	p.Serve()
	master := p.MCP(api.Master)
	board, err := sql.Open("sqlite3", filepath.Join(p.State, "board.db")+"?_txlock=immediate")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = board.Close() }()
	lock, err := board.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Rollback() }()

	var call sync.WaitGroup
	defer call.Wait()
	call.Go(func() { _, _ = master.Try(t.Context(), tool, product.Args{"task_id": id}) })
	product.Eventually(t, "the changes to be "+state, func() bool {
		return product.Finish(p.Program("/bin/sh", "-c", `grep -q "\"$1\"" "$2"/merge/tasks/*.json`, "sh", state, p.State)).Code == 0
	})
	p.KillHub()
}
