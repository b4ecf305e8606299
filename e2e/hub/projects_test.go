package hub_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestProjectsSaysWhatNeedsYouEverywhereAndStartsNoHub(t *testing.T) {
	t.Parallel()
	here := product.New(t, "")
	product.Contains(t, here.Run("projects"), "No project has run yet")
	busy, gone, forgotten, damaged := here.Sibling("忙しい"), here.Sibling("gone"), here.Sibling("forgotten"), here.Sibling("damaged")
	busy.Expect(busy.Shell("exit 1"), api.NeedsReview, "")
	busy.Expect(busy.Shell("echo x > x", "--workspace", "worktree"), api.Done, "")
	busy.Shell("true", "--after", "1")
	busy.Expect(busy.Shell("oyakata ask which"), api.Waiting, "")
	gone.Expect(gone.Shell("exit 1"), api.NeedsReview, "")
	for _, p := range []*product.Project{here, forgotten, damaged} {
		p.Expect(p.Shell("true"), api.Done, "")
	}
	for _, p := range []*product.Project{busy, gone, forgotten, damaged} {
		p.Run("stop")
	}
	board := filepath.Join(damaged.Status().StateDir, "board.db")
	if err := errors.Join(os.WriteFile(board, []byte("not a database"), 0o600), os.RemoveAll(gone.Dir), os.RemoveAll(forgotten.Dir)); err != nil {
		t.Fatal(err)
	}

	all := product.JSON[[]api.Project](here, "projects")
	if len(all) != 4 {
		t.Fatalf("got %+v", all)
	}
	if want := (api.Backlog{NeedsYou: 3, Questions: 1, Failed: 1, ToDecide: 1, Queued: 1}); all[0].Path != busy.Dir || all[0].Backlog != want || all[0].HubRunning {
		t.Errorf("got %+v", all[0])
	}
	if !all[1].Gone || all[1].Failed != 1 || all[2].Problem == "" || !all[3].Current || all[3].Path != here.Dir {
		t.Errorf("got %+v", all[1:])
	}
	listed := here.Try("projects")
	product.Contains(t, listed.Out, "忙しい", "1 question, 1 failed, 1 to accept or release", "folder gone", "unknown")
	product.Contains(t, listed.Err, "is damaged")
	if busy.Status().Running {
		t.Error("a hub was started")
	}
	here.With("OYAKATA_TOKEN="+here.Run("token", "--role", "master")).Fails(4, "only the operator", "projects")
}
