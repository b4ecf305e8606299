//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// rewrite replaces one of task 1's files. content is a format of printf.
func rewrite(p *product.Project, name, content string) {
	p.Sh(`printf '` + content + `' > "$(oyakata path 1)/` + name + `"`)
}

func TestADraftStaysWithTheQuestionThatItWasBegunFor(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell(`a=$(oyakata ask 'Run the tests?'); ` + p.Gate("go") + `b=$(oyakata ask 'Delete the data?'); echo "tests=$a delete=$b"`)
	page.See("blockquote", "Run the tests?")
	page.Fill("Your answer", "yes")
	p.Run("reply", id, "sure")
	page.See(".group-running .outdated", "moved on")
	page.Click("Send")
	page.See("[role=alert]", "no longer asks")
	p.Write("go", "")
	page.See("blockquote", "Delete the data?")
	page.Open(p.Status().URL + "/tasks/1")
	page.Click("Send")
	page.See("[role=alert]", "now asks question")
	page.Until(`document.querySelector("textarea").value == "yes"`)
	p.Expect(id, api.Waiting, "")
	page.Click("Use it for this question")
	page.Click("Send")
	p.Expect(id, api.Done, "tests=sure delete=yes")
}

func TestAFollowUpDoesNotBecomeAnAnswer(t *testing.T) {
	p, page := open(t, "")
	id := p.Shell("true")
	p.Expect(id, api.Done, "")
	page.Open(p.Status().URL + "/tasks/1")
	page.Fill("Follow up, in the same conversation", "yes")
	p.Run("reply", id, "oyakata ask 'Delete the data?'")
	page.See("blockquote", "Delete the data?")
	page.Click("Send")
	page.See("[role=alert]", "has asked a question since you saw it")
	p.Expect(id, api.Waiting, "")
}

func TestADiffThatRefreshesByItselfIsNotApproved(t *testing.T) {
	p, page := open(t, "")
	p.Sh("git init -q; git commit -qm first --allow-empty")
	id := p.Shell("echo first > made", "--workspace", "worktree")
	p.Expect(id, api.Done, "")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.See(".change.add", "first")
	p.Run("reply", id, "echo second > made")
	page.See(".change.add", "second")
	page.Click("Accept and merge")
	page.See("[role=alert]", "has run again")
	page.Click("I have read these changes")

	// An edit makes no event, so here only the hub can tell.
	page.Until(`!document.querySelector(".outdated, [role=alert]")`)
	rewrite(p, "made", "third")
	page.Click("Accept and merge")
	page.See("[role=alert]", "not the ones that you saw")
	page.See(".change.add", "third")
	if made := p.Read("made"); made != "" {
		t.Fatalf("it merged %q", made)
	}
	page.Click("I have read these changes")
	page.Click("Accept and merge")
	page.See(".task-head", "Done")
	product.Contains(t, p.Read("made"), "third")
}

func TestTheReleaseDialogLetsOutOnlyWhatItShows(t *testing.T) {
	p, page := open(t, `workers: {vault: {command: [sh, sum.sh], locality: local}}
security_policy: {isolation: off, data_classification: [{type: secret, allowed_workers: [vault]}]}`)
	p.Write("sum.sh", `echo first > "$OYAKATA_OUTPUT_DIR/report"`)
	id := p.Run("delegate", "-w", "vault", "--class", "secret", "sum up")
	p.Expect(id, api.Done, "")
	page.Open(p.Status().URL + "/tasks/1")
	page.Click("Release…")
	page.See("dialog", "+first")
	rewrite(p, "report", "second")
	for range 2 { // a refusal refreshes the page, but not what the dialog stands for
		page.Click("Release")
		page.See("dialog [role=alert]", "not the ones that you saw")
	}
	if task := p.Task(id); task.Released || p.Read("report") != "" {
		t.Fatalf("got %+v", task)
	}
	page.Click("Back")
	page.Click("Release…")
	page.See("dialog", "+second")
	page.Click("Release")
	page.See(".task-head", "Done")
	product.Contains(t, p.Read("report"), "second")
}
