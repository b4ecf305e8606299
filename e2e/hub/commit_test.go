package hub_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const uncommittedWork = "git diff --cached --no-prefix -U0 | grep '^[-+]'; git diff --no-prefix -U0 | grep '^[-+]'; git status --short; git stash list"

func writeHook(p *product.Project, name, script string) {
	p.Write(name, "#!/bin/sh\n"+script+"\n")
	p.Sh("chmod +x " + name)
}

func TestACommitHasTheTasksChangesAloneAndLeavesTheRestAsItWas(t *testing.T) {
	for _, workspace := range []string{"worktree", "auto"} {
		t.Run(workspace, func(t *testing.T) {
			t.Parallel()
			p := dirtyRepository(t, "")
			p.Sh("git add numbers; sed -i s/^20$/unstaged/ numbers")
			before := p.Sh(uncommittedWork)
			id := p.Shell("sed -i s/^10$/theirs/ numbers; echo '#!/bin/sh' > 'new 工具'; chmod +x new*; ln -s numbers link; echo '# It is done'", "--workspace", workspace, "--title", "Change ten")
			p.Expect(id, api.Done, "")
			product.Contains(t, p.Run("accept", id, "--commit"), "committed (commit "+p.Sh("git rev-parse --short=12 HEAD"))
			equal(t, p.Sh("git log -1 --format='%an|%B'"), "test|Change ten\n\n# It is done\n")
			equal(t, p.Sh("git show -U0 --format= numbers | grep '^[-+][^-+]'"), "-10\n+theirs")
			product.Contains(t, p.Sh("git -c core.quotePath=false show --summary --format="), "create mode 120000 link", "create mode 100755 new 工具")
			equal(t, p.Sh(uncommittedWork), before)

			p.Run("accept", id, "--commit") // a second changes nothing
			equal(t, p.Sh("git rev-list --count HEAD; git fsck --no-dangling 2>&1"), "2")
			equal(t, p.Task(id).Changes.Commit, p.Sh("git rev-parse HEAD"))
		})
	}
}

func TestABranchLeavesTheCheckoutAloneAndTakesLaterTasks(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	first := finished(p, "sed -i s/^10$/first/ numbers", "--title", "First")
	second := finished(p, "echo second > second", "--title", "Second", "--after", first)
	third := finished(p, "sed -i s/^15$/third/ numbers", "--title", "Third")
	const checkout = "cksum .git/index .git/HEAD; git stash list; git worktree list; find . -name .git -prune -o -type f -exec cksum {} + | sort"
	before := p.Sh(checkout)
	product.Contains(t, p.Run("accept", second, third, "--branch", "feature/x"), "on branch feature/x", "with those of task 1")
	equal(t, p.Sh("git log --format=%s feature/x"), "Third\nSecond\nFirst\nfirst")
	equal(t, p.Sh("git diff -U0 HEAD feature/x | grep '^+[^+]'"), "+first\n+third\n+second")
	equal(t, p.Sh(checkout), before)
	lacks(t, p.Run("tasks"), "to accept")
	if task := p.Task(first); task.Merged || task.Changes.State != "landed" || task.Changes.Branch != "feature/x" {
		t.Errorf("got %+v", task.Changes)
	}
	p.Fails(1, "on branch feature/x, and not in your files", "undo", first)

	later := finished(p, "cat second > fourth", "--after", second)
	p.Run("reply", third, "sed -i s/third/again/ numbers")
	p.Expect(third, api.Done, "")
	p.Run("accept", later, third, "--branch", "feature/x", "-m", "More")
	equal(t, p.Sh("git log -3 --format=%s feature/x; git show feature/x:fourth; git show feature/x:numbers | grep again"), "More\nMore\nThird\nsecond\nagain")

	p.Sh("git branch mine")
	p.Fails(1, "branch mine exists already", "accept", first, "--branch", "mine")
	p.Fails(1, "is checked out", "accept", first, "--branch", p.Sh("git branch --show-current"))
	p.Fails(1, "beside branch feature/x", "accept", first, "--branch", "feature")
	p.Fails(2, "cannot be the name of a branch", "accept", first, "--branch", "a b")
	p.Fails(2, "a message is for a commit", "accept", first, "-m", "x")
	p.Run("accept", first)
	product.Contains(t, p.Read("numbers"), "mine\n", "first\n")
}

func TestAWorkersCommitsKeepTheirMessagesAndNoneOfTheOperatorsWork(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	id := finished(p, `sed -i s/^10$/ten/ numbers; echo key > forgotten; git add -A; git commit -qm 'Spell ten' -m 'Why: 読みやすい'
		rm forgotten; echo two > two; git add -A; git commit -qm 'Add two'; echo three > three`, "--title", "The rest")
	p.Sh("echo later >> staged")
	p.Run("accept", id, "--branch", "kept")
	equal(t, p.Sh("git log --format='%s|%b' --name-only HEAD..kept | grep ."), "The rest|\nthree\nAdd two|\ntwo\nSpell ten|Why: 読みやすい\nnumbers")
	lacks(t, p.Sh("git log -p HEAD..kept"), "mine", "key", "下書き", "+new")

	p.Run("accept", id, "--branch", "squashed", "-m", "All in one")
	equal(t, p.Sh("git log --format=%s HEAD..squashed; git diff kept squashed"), "All in one")
	p.Run("accept", id)
	p.Run("accept", id, "--commit")
	equal(t, p.Sh("git log -3 --format=%s"), "The rest\nAdd two\nSpell ten")
}

func TestWorkThatCannotBeToldFromUncommittedLinesIsRefused(t *testing.T) {
	t.Parallel()
	p := dirtyRepository(t, "")
	id := finished(p, "sed -i 's/^2$/two/; s/^10$/ten/' numbers; echo more >> untracked; echo fine > fine")
	before := p.Sh(everything)
	for _, where := range []string{"--commit", "--branch=x"} {
		p.Fails(1, "not committed there, in numbers:1, untracked (the whole file)", "accept", id, where)
	}
	equal(t, p.Sh(everything), before)
	p.Sh("git add -A; git commit -qm mine")
	p.Run("accept", id, "--commit")
	equal(t, p.Sh("git status --short; git show --name-only --format="), "fine\nnumbers\nuntracked")
}

func TestCommitsRunTheOperatorsHooksAndAreSignedAsTheirs(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	p.Env = slices.DeleteFunc(p.Env, func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_AUTHOR_") || strings.HasPrefix(pair, "GIT_COMMITTER_")
	})
	writeHook(p, "../sign", `cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'`)
	p.Write("../work.inc", "[user]\nname = At Work\nemail = work@example.com\n")
	p.Sh(`git config --global user.name Home; git config --global user.email home@example.com; git config --global "includeIf.gitdir:$PWD/.path" "$HOME/work.inc"
		git config commit.gpgsign true; git config gpg.program "$HOME/sign"; git config core.hooksPath built/hooks`)
	writeHook(p, "built/format", `for f; do sed -i s/ugly/pretty/ "$f"; git add "$f"; done`)
	writeHook(p, "built/hooks/pre-commit", `! git diff --cached | grep forbidden || exit 1; built/format $(git diff --cached --name-only); git add -A`)
	writeHook(p, "built/hooks/commit-msg", `printf '\nBranch: %s\n' "$(git branch --show-current)" >> "$1"`)
	writeHook(p, "built/hooks/post-commit", `git log -1 --format=%s >> "$HOME/announced"`)
	p.Write("draft", "mine\n")

	refused := finished(p, "echo forbidden > bad")
	before := p.Sh(everything)
	p.Fails(1, "nothing was changed: git commit failed:\n+forbidden", "accept", refused, "--commit")
	equal(t, p.Sh(everything), before)

	p.Run("accept", finished(p, "echo ugly > here", "--title", "Here"), "--commit")
	p.Run("accept", finished(p, "echo ugly > there", "--title", "There"), "--branch", "other")
	equal(t, p.Sh("git log -2 --format='%an %ce %b' --name-only other | grep ."), "At Work work@example.com Branch: other\nthere\nAt Work work@example.com Branch: main\nhere")
	product.Contains(t, p.Sh("git cat-file commit main; git show other:there"), "gpgsig", "pretty")
	equal(t, p.Read("here")+p.Sh("git status --short"), "pretty\n?? draft")
	equal(t, p.Read("../announced"), "Here\nThere\n")
}

func TestABranchIsCheckedAsItWillBePushed(t *testing.T) {
	p := cleanRepository(t, importsResolve)
	first, second := finished(p, renames), finished(p, requires)
	o := p.Try("accept", first, second, "--branch", "both")
	product.Contains(t, o.Out+o.Err, "task 1 is done", "cannot find b.js")
	equal(t, p.Sh("git rev-list --count both"), "2")
	equal(t, p.Task(second).State, api.Done)

	p.Expect(p.Shell("touch helper.js"), api.Done, "")
	needsHelper := p.Shell("echo require helper.js >> a.js")
	p.Expect(needsHelper, api.Done, "")
	p.Fails(1, "cannot find helper.js", "accept", needsHelper, "--branch", "alone")
	p.Run("accept", "3", needsHelper, "--branch", "together")
}

func TestCommitsKeepToTheRepositorysLineEndingsAndNeedNoEarlierCommit(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Fails(1, "in no git repository", "accept", finished(p, `printf 'a\r\nb\r\nc\r\nd\r\ne\r\n' > text`), "--commit")
	p.Sh("git init -q; git config core.autocrlf true")
	p.Run("accept", "1", "--commit")
	p.Sh("sed -i s/a/mine/ text")
	p.Run("accept", finished(p, "sed -i s/^e/theirs/ text"), "--commit")
	equal(t, p.Sh("git show HEAD:text"), "a\nb\nc\nd\ntheirs")
	p.Sh("touch .git/MERGE_HEAD")
	p.Fails(1, "a git merge is under way", "accept", finished(p, "touch new"), "--commit")
}

func TestAKilledHubLeavesNoCommitHalfMade(t *testing.T) {
	for _, hook := range []string{"pre-commit", "post-commit"} {
		for _, where := range []string{"commit", "branch"} {
			t.Run(hook+" "+where, func(t *testing.T) {
				p := cleanRepository(t, shellForMaster)
				id := finished(p, "echo 1 > one; git add one; git commit -qm One; echo 2 > two")
				writeHook(p, ".git/hooks/"+hook, `git cat-file -e :two 2>/dev/null || exit 0; echo > "$HOME/begun"; `+p.Gate("../go"))
				p.Serve()
				ref, request := "main", product.Args{"task_id": id, "commit": true}
				if where == "branch" {
					ref, request = "new", product.Args{"task_id": id, "branch": "new"}
				}
				m := p.MCP(api.Master)
				var call sync.WaitGroup
				call.Go(func() { _, _ = m.Try(t.Context(), "accept", request) })
				p.AwaitFile("../begun")
				p.KillHub()
				call.Wait()
				p.Write("../go", "")
				equal(t, p.Sh("git status --short"), "")
				if hook == "pre-commit" {
					equal(t, p.Sh("git rev-list --count --all"), "1")
					equal(t, p.Task(id).Unmerged, true)
					p.Run("accept", id, map[string]string{"commit": "--commit", "branch": "--branch=new"}[where])
				}
				product.Eventually(t, "the board to have the commit", func() bool { return p.Task(id).Changes.Commit != "" })
				equal(t, p.Sh("git rev-list --count "+ref+"; git status --short; git rev-parse "+ref), "3\n"+p.Task(id).Changes.Commit)
			})
		}
	}
}
