//go:build e2e

package dashboard_test

import (
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

// downloaded clicks a file's download button, and returns the size and the end of what the browser is given to save.
func downloaded(page *browser.Page, name string) string {
	browser.Eval[bool](page, `window.saved = "", HTMLAnchorElement.prototype.click = () => {},
		URL.createObjectURL = blob => (blob.slice(-3).text().then(end => saved = blob.size + " " + end), "blob:"), true`)
	page.Click("Download " + name)
	page.Until("saved")
	return browser.Eval[string](page, "saved")
}

func TestAllOfAWithheldTasksFilesCanBeReadBeforeAndAfterRelease(t *testing.T) {
	p, page := open(t, `workers: {vault: {command: [sh, sum.sh], locality: local}}
security_policy: {isolation: off, data_classification: [{type: secret, allowed_workers: [vault]}]}`)
	p.Write("sum.sh", `cd "$OYAKATA_OUTPUT_DIR"
printf '{"pad": "%06000d", "card": "AT-THE-END"}' 0 > a.json
printf '\377\376I\000N\000-\0001\0006\000\n\000' > b.csv
printf 'x\000END' > c.bin
printf '\033]0;IN-AN-ESCAPE\007\n' > d.txt`)
	id := p.Run("delegate", "-w", "vault", "--class", "secret", "sum up")
	p.Expect(id, api.Done, "")
	seeAll := func() {
		page.Open(p.Status().URL + "/tasks/1/changes")
		for _, hidden := range []string{"AT-THE-END", "IN-16", "IN-AN-ESCAPE"} {
			page.See(".change.add", hidden)
		}
		page.See(".file .callout", "is not shown")
		if got := downloaded(page, "c.bin"); got != "5 END" {
			t.Errorf("downloaded %q", got)
		}
	}
	seeAll()
	page.Click("Release…")
	for _, words := range []string{"| IN-16", "IN-AN-ESCAPE", "not shown whole"} {
		page.See("dialog", words)
	}
	page.Click("Release")
	page.See(".task-head", "Done")
	p.Write("c.bin", "edited since")
	seeAll()
}

func TestTheListOfFilesIsWholeAndLabelled(t *testing.T) {
	p, page := open(t, "")
	p.Sh("git init -q; seq 50 > old; echo x > gone; echo y > tool; git add -A; git commit -qm first")
	p.Expect(p.Shell(`mkdir -p 'a b/c'; { head -c 5000000 /dev/zero; printf END; } > 'a b/c/my photo.png'
		echo hi > 'say "hi".txt'; mv old new; rm gone; chmod +x tool; ln -s tool link`, "--workspace", "worktree"), api.Done, "")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.See("main", "6 files changed +2 −1")
	got := browser.Eval[[]string](page, `[...document.querySelectorAll(".file > header")].map(h => [...h.querySelectorAll("h2, .chip")].map(e => e.innerText.trim()).join(", "))`)
	const want = `a b/c/my photo.png, added, binary|gone, deleted|link, added, link|old → new, renamed|say "hi".txt, added|tool, mode 755`
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
	page.See(".change.add", "+hi")
	if got := downloaded(page, "a b/c/my photo.png"); got != "5000003 END" {
		t.Errorf("downloaded %q", got)
	}
}

func TestCommentsGoAsOneReplyAndTheWorkLandsOnABranch(t *testing.T) {
	p, page := open(t, `workspace: worktree
workers: {coder: {command: [sh, -c, 'printf "one\ntwo\n" > made; cat']}}`)
	p.Sh("git init -q; git config user.name Test; git config user.email test@example.com; git add -A; git commit -qm first")
	id := p.Run("delegate", "-w", "coder", "make it")
	p.Expect(id, api.Done, "")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.Click("Comment on line 1")
	page.Fill("Your comment on line 1", "大文字に")
	page.Click("Comment on line 2")
	page.Fill("Your comment on line 2", "drop this")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.Click("Send 2 comments")
	page.Until(`!document.querySelector(".comments")`)
	if task := p.Expect(id, api.Done, "made:1\n> one\n大文字に\n\nmade:2\n> two\ndrop this"); task.Attempts != 2 {
		t.Errorf("it ran %d times", task.Attempts)
	}

	page.Open(p.Status().URL + "/tasks/1/changes")
	page.See(".change.add", "two")
	page.Click("Accept as…")
	choose(page, "dialog select", "branch")
	page.Fill("Name of the branch", "topic")
	page.Fill("Commit message (optional)", "Make it")
	page.Click("Accept")
	page.Until(`!document.querySelector("dialog")`)
	product.Contains(t, p.Sh("git show topic"), "Make it", "+two")
	if made := p.Read("made"); made != "" {
		t.Errorf("the operator's files have %q", made)
	}
}

func TestWorkLandsAsACommitWithoutTheOperatorsOwnEdits(t *testing.T) {
	p, page := open(t, "")
	p.Sh("git init -q; git config user.name Test; git config user.email test@example.com; echo first > mine; git add -A; git commit -qm first")
	p.Expect(p.Shell("echo x > made", "--workspace", "worktree"), api.Done, "")
	p.Write("mine", "edited\n")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.See(".change.add", "x")
	page.Click("Accept as…")
	choose(page, "dialog select", "commit")
	page.Fill("Commit message (optional)", "Make it")
	page.Click("Accept")
	page.Until(`!document.querySelector("dialog")`)
	if got := strings.Fields(p.Sh("git show --name-only --format=%s; git status --short")); !slices.Equal(got, []string{"Make", "it", "made", "M", "mine"}) {
		t.Errorf("got %q", got)
	}
}

// choose picks a value in a select, whose list a headless browser does not draw.
func choose(page *browser.Page, selector, value string) {
	control := `document.querySelector("` + selector + `")`
	page.Until(control)
	browser.Eval[bool](page, control+`.value = "`+value+`", `+control+`.dispatchEvent(new Event("change", {bubbles: true})), true`)
}

func TestWorkThatFailedItsCheckIsConfirmedAndStaysMarked(t *testing.T) {
	p, page := open(t, "checks: {test: 'false'}")
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.Expect(p.Shell("echo x > made", "--workspace", "worktree", "--check", "test"), api.NeedsReview, "")
	page.Open(p.Status().URL + "/tasks/1")
	page.Click("Accept and merge")
	page.See("dialog", "has failed its check, test")
	if p.Read("made") != "" {
		t.Fatal("it landed unconfirmed")
	}
	page.Click("Accept anyway")
	page.See(".task-head", "Done")
	page.Open(p.Status().URL)
	page.See(".group-finished", "Check failed")
}

func TestAConflictIsStillShownAfterAReload(t *testing.T) {
	p, page := open(t, "")
	p.Sh("git init -q; echo first > shared.txt; git add -A; git commit -qm first")
	p.Expect(p.Shell("echo theirs > shared.txt", "--workspace", "worktree"), api.Done, "")
	p.Write("shared.txt", "mine\n")
	page.Open(p.Status().URL + "/tasks/1")
	page.Click("Accept and merge")
	page.See(".task-head [role=alert]", "shared.txt")
	page = page.NewTab()
	page.Open(p.Status().URL + "/tasks/1")
	page.See(".callout", "the last accept changed nothing: conflict in shared.txt")
}

func TestAReviewersFindingsStandByTheirLinesAndARacesCandidatesSideBySide(t *testing.T) {
	p, page := open(t, `workspace: worktree
workers:
  one: {command: [sh, -c, 'printf "fine\\nvague\\n" > made']}
  two: {command: [sh, -c, 'echo other > made']}
  judge: {command: [sh, -c, 'echo "made:2: say more"; echo "VERDICT: REJECT"']}`)
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.Try("delegate", "-w", "one", "--review", "judge", "--wait", "make it")
	page.Open(p.Status().URL + "/tasks/1/changes")
	page.See(".review", "Rejected")
	page.Until(`document.querySelector(".finding")?.parentElement.innerText.match(/\+vague[^]*say more/)`)

	ids := strings.Fields(p.Run("delegate", "-w", "one,two", "make it"))
	page.Open(p.Status().URL + "/tasks/" + ids[0])
	page.See(".race", "+2 −0")
	page.See(".race", "+1 −0")
	page.Click("#" + ids[1] + " two")
	page.See(".change.add", "other")
}
