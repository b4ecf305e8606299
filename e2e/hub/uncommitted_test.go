package hub_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// committedProject has two commits on main and one more on the branch other.
func committedProject(t *testing.T) *product.Project {
	p := product.New(t, "workspace: worktree")
	p.Sh(`git init -q -b main; seq 100 | sed s/^/old/ > file; seq 9 > small; git add .; git commit -qm first
		seq 100 > file; git commit -qam second
		git switch -qc other; sed -i s/^50$/other/ file; git commit -qam other; git switch -q main`)
	return p
}

// editedProject has uncommitted edits at lines 1, 50 and 100 of a file, and an untracked file.
func editedProject(t *testing.T) *product.Project {
	p := committedProject(t)
	p.Sh(`sed -i -e '1s/.*/mine 1/' -e '50s/.*/mine 50/' -e '100s/.*/mine 100/' file; echo my notes > NOTES.md`)
	return p
}

// keepBothSides is a follow-up that resolves every conflict by deleting only the markers, and its own
// version where there are none.
const keepBothSides = `grep -rlE '^<{7} ' . | xargs -r sed -i -E '/^(<{7} |={7}$|>{7} )/d'; find . -name '*~refs_oyakata_*' -delete`

// acceptOrResolve accepts a task. A refusal must be a conflict that changes nothing, and that one
// follow-up resolves. The diff must show what the accept then does.
func acceptOrResolve(t *testing.T, p *product.Project, id string) {
	t.Helper()
	before := p.Sh(everything)
	accept := func() product.Outcome {
		p.Sh(`rm -rf ../expected; mkdir ../expected; cp -a ./* ../expected`)
		patch := p.Try("diff", id)
		outcome := p.Try("accept", id)
		if outcome.Code == 0 {
			p.Write("../patch", patch.Out)
			p.Sh(`cd ../expected; git apply --allow-empty ../patch; diff -r -x .git . "$OLDPWD"`)
		}
		return outcome
	}
	refusal := accept()
	if refusal.Code == 0 {
		return
	}
	if !strings.Contains(refusal.Err, "conflict in") || p.Sh(everything) != before {
		t.Fatalf("the refusal was no conflict, or changed something: %s", refusal.Err)
	}
	p.Run("reply", id, keepBothSides)
	p.Expect(id, api.Done, "")
	if again := accept(); again.Code != 0 {
		t.Fatalf("the follow-up did not resolve the conflict: %s", again.Err)
	}
}

func TestAWorkerOnAnotherBranchLosesNoUncommittedWork(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	id := p.Shell("git switch -c fix main && echo appended >> file && echo theirs > NOTES.md && git add . && git commit -m fix")
	p.Expect(id, api.Done, "")
	p.Fails(1, "conflict in NOTES.md: it would undo", "accept", id)
	p.Run("reply", id, keepBothSides)
	p.Expect(id, api.Done, "")
	p.Run("accept", id)
	p.Run("gc", "--older-than", "0")
	product.Contains(t, p.Read("file"), "mine 1\n", "mine 50\n", "mine 100\n", "appended\n")
	product.Contains(t, p.Read("NOTES.md"), "my notes\n", "theirs\n")
}

func TestAWorkerCanChangeUncommittedWorkOnPurpose(t *testing.T) {
	t.Parallel()
	p := editedProject(t)
	for _, step := range []struct{ script, names, holds string }{
		{"sed -i 's/mine 50/rewritten/' file; git commit -qam edit", "", "grep rewritten file; ! grep 'mine 50' file"},
		{"sed -i 's/my notes/my better notes/' NOTES.md", "", `test "$(cat NOTES.md)" = 'my better notes'`},
		{"mv NOTES.md TODO.md", "", "grep better TODO.md; test ! -e NOTES.md"},
		// These look just like git's doing, so the first accept only names them.
		{"rm TODO.md", "TODO.md", "test ! -e TODO.md"},
		{"seq 100 > file", "file", "git diff --exit-code"},
	} {
		id := p.Shell(step.script)
		p.Expect(id, api.Done, step.names)
		if step.names != "" {
			p.Fails(1, "conflict in "+step.names+": it would undo or delete your uncommitted work", "accept", id)
		}
		p.Run("accept", id)
		p.Sh(step.holds)
	}
}

// Each of the operator's edits writes the word that it is given, which is in no commit.
var operatorEdits = []string{
	"sed -i '1s/.*/WORD/' file",
	"sed -i '50s/.*/WORD/' file",
	"sed -i '70a WORD' file",
	"echo WORD >> file",
	"echo WORD >> small; git add small",
	"echo WORD >> NOTES.md",
	"mkdir -p drafts; echo WORD >> drafts/one",
	`printf '\0WORD' >> picture`,
}

// None of the worker's commands edits one of the operator's lines, though many remove them.
var workerCommands = []string{
	"git switch -C fix main",
	"git switch --detach other",
	"git switch --detach main; git switch --detach -",
	"git checkout main -- file",
	"git checkout main -- .",
	"git checkout main~ -- file",
	"git checkout other -- file; git reset",
	"git restore --source main .",
	"git restore --source other file",
	"git show main:file > copy; mv copy file",
	"git checkout -- .; git clean -fd",
	"git stash -u",
	"git reset --hard main",
	"git reset --hard HEAD~",
	"git reset main; git stash -u",
	"git reset main; git clean -fd",
	"git stash; git stash pop",
	"git rebase --onto other HEAD",
	"git rebase -X ours other",
	"git revert --no-edit HEAD",
	"git checkout main -- file; git commit --amend -m amended",
	"git switch --orphan empty",
	"git checkout --orphan fresh; git rm -rf drafts NOTES.md",
	"git rm -rf .; git checkout main -- .",
	"git add -A; git commit -m work",
	"echo appended >> file",
	"echo theirs >> NOTES.md",
	"echo appended >> file; echo theirs >> NOTES.md; git add -A; git commit -m work",
}

// No line that exists only in the operator's uncommitted work is removed by an accept, whatever the
// workers did with git. UNCOMMITTED_CASES asks for more cases.
func TestNoGitCommandOfAWorkerLosesUncommittedWork(t *testing.T) {
	t.Parallel()
	cases, _ := strconv.Atoi(os.Getenv("UNCOMMITTED_CASES"))
	for seed := range max(cases, 8) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			p := committedProject(t)
			var words []string
			for _, i := range random.Perm(len(operatorEdits))[:1+random.IntN(5)] {
				words = append(words, fmt.Sprint("precious", i))
				edit := strings.ReplaceAll(operatorEdits[i], "WORD", words[len(words)-1])
				t.Log("operator:", edit)
				p.Sh(edit)
			}
			script := func() string {
				var lines []string
				for range 1 + random.IntN(3) {
					lines = append(lines, "("+workerCommands[random.IntN(len(workerCommands))]+") || true")
				}
				t.Log("worker:", lines)
				return strings.Join(lines, "\n") + "\necho work >> result"
			}

			id := p.Shell(script())
			p.Expect(id, api.Done, "")
			switch random.IntN(3) {
			case 0:
				t.Log("follow-up")
				p.Run("reply", id, script())
			case 1:
				t.Log("dependant")
				id = p.Shell(script(), "--after", id)
			}
			p.Expect(id, api.Done, "")
			acceptOrResolve(t, p, id)
			product.Contains(t, p.Sh("grep -rah --exclude-dir=.git -e precious -e work ."), words...)
			product.Contains(t, p.Read("result"), "work\n")
		})
	}
}
