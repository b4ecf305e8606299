//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestLandedChangesAreShownUndoneAndBroughtBack(t *testing.T) {
	p, page := open(t, "")
	p.Write(".gitignore", "*.log\n")
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.Expect(p.Shell("echo wanted > made; echo noise > build.log", "--workspace", "auto"), api.Done, "")
	page.Open(p.Status().URL + "/tasks/1")
	page.See(".facts", "build.log")
	page.Click("Changes")
	page.See(".change.add", "wanted")

	page.Click("Undo…")
	page.See("dialog", "made")
	page.Click("Undo")
	page.See(".callout", "taken out of your files")
	if made := p.Read("made"); made != "" {
		t.Errorf("the file still holds %q", made)
	}

	page.Click("Accept and merge")
	page.See(".task-head", "Undo…")
	product.Contains(t, p.Read("made"), "wanted")
}

func TestChangesThatDoNotLandSayWhy(t *testing.T) {
	p, page := open(t, "")
	p.Write("shared.txt", "first\n")
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.Write("notes.txt", "never committed\n")
	p.Shell("git clean -fd", "--workspace", "auto")
	page.See(".group-attention", "delete uncommitted work in notes.txt")
	page.Open(p.Status().URL + "/tasks/1")
	page.See(".callout", "delete uncommitted work in notes.txt")

	id := p.Shell("echo theirs > shared.txt; oyakata ask 'May I end?'", "--workspace", "auto")
	p.Expect(id, api.Waiting, "")
	p.Write("shared.txt", "mine\n")
	p.Run("reply", id, "yes")
	page.Open(p.Status().URL + "/tasks/" + id)
	page.See(".task-head", "Conflict")
	page.See(".callout", "shared.txt")
}
