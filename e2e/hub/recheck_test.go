package hub_test

import (
	"sync"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// importsResolve passes if each file that a.js requires is there. It waits while $HOME/hold exists.
const importsResolve = agents + `
check: imports
checks:
  imports: |
    echo run >> "$HOME/checks"
    while [ -e "$HOME/hold" ]; do sleep 0.02; done
    touch artefact
    for name in $(sed -n 's/^require //p' a.js); do test -e $name || { echo "cannot find $name"; exit 1; }; done
`

const (
	renames  = "mv b.js c.js"
	requires = "echo require b.js >> a.js"
)

func awaitChecks(p *product.Project, n int) {
	p.T.Helper()
	product.Eventually(p.T, "the check to start", func() bool { return checksRun(p) >= n })
}

func TestTwoTasksThatPassAloneDoNotLandBrokenTogether(t *testing.T) {
	p := cleanRepository(t, importsResolve)
	first, second := finished(p, renames), finished(p, requires)
	p.Run("accept", first)
	equal(t, checksRun(p), 2) // the files were as its check had seen them

	before := p.Sh(everything)
	p.Fails(1, "cannot find b.js", "accept", second)
	task := p.Expect(second, api.NeedsReview, "on the merged files check imports failed")
	if task.Reason != api.ReasonValidation || p.Sh(everything) != before {
		t.Fatalf("got %+v", task)
	}
	product.Contains(t, p.Run("log", second), "again, on the merged files")
	lacks(t, p.Run("diff", second), "artefact", "c.js")

	p.Run("reply", second, "test -e c.js && sed -i s/b.js/c.js/ a.js") // its copy now has the rename
	p.Expect(second, api.Done, "")
	p.Run("accept", second)
	equal(t, p.Read("a.js")+p.Sh("find . -name artefact"), "a\nrequire c.js\n")
}

func TestWorkThatLandsByItselfIsCheckedAgainAndMended(t *testing.T) {
	p := cleanRepository(t, importsResolve)
	p.Write("../author", `echo > "$HOME/begun"; `+p.Gate("../go")+`if [ $RUN = 1 ]; then `+requires+`; else sed -i s/b.js/$(ls c.js)/ a.js; fi`)
	id := p.Run("delegate", "-w", "author", "--fix", "1", "use b")
	p.AwaitFile("../begun")
	p.Expect(p.Shell(renames), api.Done, "")
	p.Write("../go", "")
	equal(t, p.Expect(id, api.Done, "").Attempts, 2)
	equal(t, p.Read("a.js"), "a\nrequire c.js\n")
	product.Contains(t, p.Read("../told-1-2"), "cannot find b.js", "merged with what has changed")
}

func TestTheSecondCheckHasWhatTheTaskInstalledAndAFreshSetup(t *testing.T) {
	p := cleanRepository(t, "setup: 'test ! -e generated && cp a.js generated'\ncheck: whole\nchecks: {whole: 'test -e built/tool && cmp a.js generated'}")
	id := finished(p, "mkdir built; touch built/tool; echo new > new")
	p.Write("a.js", "edited\n")
	p.Run("accept", id)
	equal(t, p.Read("new")+p.Read("generated"), "new\n")
}

func TestEditsByHandAndOfDependantsAreCheckedToo(t *testing.T) {
	p := cleanRepository(t, importsResolve)
	edited := finished(p, "touch new")
	p.Sh(`echo require missing.js >> "$(oyakata path ` + edited + `)/a.js"`)
	p.Fails(1, "cannot find missing.js", "accept", edited)
	product.Contains(t, p.Run("accept", edited), "It had failed its check")
	p.Run("undo", edited)

	unchecked := finished(p, "touch other", "--after", finished(p, requires), "--check", "none")
	p.Sh(renames)
	p.Fails(1, "cannot find b.js", "accept", unchecked)
}

func TestLandingsTakeTurnsAndCanBeStopped(t *testing.T) {
	p := cleanRepository(t, importsResolve)
	first, second, third := finished(p, renames), finished(p, requires), finished(p, "touch third")
	p.Write("numbers", "edited\n")
	p.Write("../hold", "")
	var accepts sync.WaitGroup
	outcomes := make([]product.Outcome, 3)
	for i, id := range []string{first, second, third} {
		accepts.Go(func() { outcomes[i] = p.Try("accept", id) })
		product.Eventually(t, "the accept to wait", func() bool { return p.Task(id).Step != "" })
	}
	equal(t, p.Task(third).Step, "waiting for another task to land")
	p.Run("reject", third)
	p.Sh("rm ../hold")
	accepts.Wait()
	equal(t, outcomes[0].Code, 0)
	product.Contains(t, outcomes[1].Err, "cannot find b.js")
	product.Contains(t, outcomes[2].Err, "its landing was stopped")
	equal(t, p.Sh("ls"), "AGENT.yaml\na.js\nc.js\nnumbers")
}

func TestCancelStopsACheckOnTheMergedFiles(t *testing.T) {
	p := cleanRepository(t, "workspace: auto\ncheck: slow\nchecks: {slow: 'echo run >> \"$HOME/checks\"; test ! -e mine || sleep 100'}")
	id := p.Shell(`echo > "$HOME/begun"; ` + p.Gate("../go") + "touch new")
	p.AwaitFile("../begun")
	p.Sh("touch mine ../go")
	awaitChecks(p, 2)
	p.Run("cancel", id)
	p.Expect(id, api.Cancelled, "")
	lacks(t, p.Sh("ls"), "new")
}

func TestFilesThatChangeUnderEveryCheckAreNamed(t *testing.T) {
	p := cleanRepository(t, "check: slow\nchecks: {slow: 'echo run >> \"$HOME/checks\"; until [ -e \"$HOME/go-$(wc -l < \"$HOME/checks\")\" ]; do sleep 0.02; done'}")
	p.Write("../go-1", "")
	id := finished(p, "touch new")
	p.Write("server.log", "0\n")
	var accept sync.WaitGroup
	accept.Go(func() { p.Fails(1, "conflict in server.log: something keeps writing", "accept", id) })
	for _, n := range []string{"2", "3", "4"} {
		awaitChecks(p, int(n[0]-'0'))
		p.Sh("echo " + n + " > server.log; touch ../go-" + n)
	}
	accept.Wait()
	equal(t, p.Task(id).Unmerged, true)
}

func TestAKilledHubRunsNoSecondCheckTwice(t *testing.T) {
	for _, how := range []string{"accept", "auto"} {
		t.Run(how, func(t *testing.T) {
			p := cleanRepository(t, importsResolve+"    test ! -e mine || until [ -e \"$HOME/pass\" ]; do sleep 0.02; done\n")
			id := p.Shell(`echo > "$HOME/begun"; `+p.Gate("../go")+requires, "--workspace", map[string]string{"accept": "worktree", "auto": "auto"}[how])
			p.AwaitFile("../begun")
			p.Sh("touch mine ../go")
			var accept sync.WaitGroup
			if how == "accept" {
				p.Expect(id, api.Done, "")
				accept.Go(func() { equal(t, p.Try("accept", id).Code, 0) })
			}
			awaitChecks(p, 2)
			p.KillHub()
			product.Eventually(t, "a new hub to find the check", func() bool { return p.Task(id).Step != "" })
			p.Write("../pass", "")
			accept.Wait()
			equal(t, p.Expect(id, api.Done, "").Merged, true)
			equal(t, checksRun(p), 2)
		})
	}
}
