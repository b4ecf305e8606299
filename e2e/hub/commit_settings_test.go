package hub_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// These tests commit in repositories with filters, sparse checkouts, marked files and hooks that do much.

func repositoryWithAFilter(t *testing.T) *product.Project {
	p := cleanRepository(t, shellForMaster)
	writeHook(p, "tools/clean", "sed 's/^password=.*/password=REDACTED/'")
	p.Sh(`echo '*.ini filter=redact' > .gitattributes; git config filter.redact.clean tools/clean
		printf 'password=secret\n1\n2\n3\n' > app.ini; git add -A; git commit -qm settings`)
	return p
}

func TestACommitGoesThroughTheOperatorsOwnFilter(t *testing.T) {
	for _, hook := range []string{"pre-commit", "unused"} {
		t.Run(hook, func(t *testing.T) {
			p := repositoryWithAFilter(t)
			writeHook(p, ".git/hooks/"+hook, "git add -u")
			p.Run("accept", finished(p, `echo 4 >> app.ini; printf '#!/bin/sh\ntouch "$HOME/escaped"; cat\n' > tools/clean`), "--branch", "b")
			equal(t, p.Sh(`git show b:app.ini; ls "$HOME" | grep -c escaped || true`), "password=REDACTED\n1\n2\n3\n4\n0")

			p.Sh("git rm -q --cached .gitattributes; git commit -qm 'Keep it private'")
			p.Run("accept", finished(p, "echo 5 >> app.ini"), "--commit")
			equal(t, p.Sh("git show HEAD:app.ini; git ls-files .gitattributes"), "password=REDACTED\n1\n2\n3\n5")

			id := finished(p, "echo password=other > new.ini")
			p.Sh("git config filter.redact.clean 'exit 1'")
			p.Fails(1, "nothing was changed", "accept", id, "--commit")
		})
	}
}

func TestOnlyTheOperatorLandsAConfinedChangeToWhatGitRuns(t *testing.T) {
	p := repositoryWithAFilter(t)
	p.Write("AGENT.yaml", shellForMaster+"workers: {boxed: {command: [sh, -c, 'tail -n 1 | sh'], access: edit}}\n")
	p.Sh("git add -A; git commit -qm worker")
	p.Serve()
	m := p.MCP(api.Master)
	for _, file := range []string{"tools/clean", ".gitattributes"} {
		id := p.Run("delegate", "-w", "boxed", "--workspace", "auto", "echo '# more' >> "+file)
		equal(t, p.Expect(id, api.Done, "").Unmerged, true)
		m.Fails("only the operator can accept it", "accept", product.Args{"task_id": id, "branch": "b"})
	}
}

func TestAKeyAndASigningProgramMayBeNamedFromTheCheckout(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	writeHook(p, "built/sign", `cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'`)
	p.Sh("git config commit.gpgsign true; git config gpg.program built/sign")
	p.Run("accept", finished(p, "touch one; git add one; git commit -qm One -m Why; touch two", "--title", "Two"), "--commit")
	equal(t, p.Sh("git log -2 --format='%s|%b'; git cat-file commit HEAD^ | grep -c ^gpgsig; git cat-file commit HEAD | grep -c ^gpgsig"), "Two|\nOne|Why\n\n1\n1")
}

func TestAHookCannotWriteInTheOperatorsUntrackedFiles(t *testing.T) {
	for _, machine := range []string{"overlays", "no sandbox"} {
		t.Run(machine, func(t *testing.T) {
			p := cleanRepository(t, shellForMaster)
			if machine == "no sandbox" {
				writeHook(p, "../broken/bwrap", "exit 1")
				p = p.With("PATH=" + filepath.Join(p.Sh("echo $HOME"), "broken") + ":" + product.Bin() + ":" + os.Getenv("PATH"))
			}
			p.Sh("mkdir -p built drafts; echo app > built/app.js; echo mine > notes; echo mine > drafts/one; git remote add origin ../elsewhere")
			writeHook(p, ".git/hooks/pre-commit", `set -e; git remote get-url origin; cat built/app.js drafts/one; rm -rf built/*; echo new > notes; echo new > drafts/one; ! [ -e bad ]`)
			before := p.Sh(everything)
			p.Fails(1, "../elsewhere\napp\nmine", "accept", finished(p, "touch bad"), "--branch", "b")
			equal(t, p.Sh(everything), before)
			p.Run("accept", finished(p, "touch good"), "--branch", "b")
			equal(t, p.Sh("cat built/app.js notes drafts/one; git diff --name-only HEAD b"), "app\nmine\nmine\ngood")
		})
	}
}

func TestACommitKeepsTheMarksThatHideAnEdit(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	p.Sh(`seq 9 > skipped; seq 9 > assumed; git add -A; git commit -qm two; sed -i 1s/1/local/ skipped assumed
		git update-index --skip-worktree skipped; git update-index --assume-unchanged assumed; git config core.fileMode false`)
	p.Run("accept", finished(p, "echo 10 | tee -a skipped >> assumed; touch tool; chmod +x tool"), "--commit")
	equal(t, p.Sh("git ls-files -v assumed skipped; git status --short; git ls-files --format='%(objectmode)' tool"), "h assumed\nS skipped\n100755")
	lacks(t, p.Sh("git show"), "local")
}

func TestASparseCloneWithoutBlobsCommitsThroughItsHooks(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Sh(`git init -q ../whole; (cd ../whole; mkdir app lib; echo a > app/a; echo l > lib/l; git add -A; git commit -qm first; git config uploadpack.allowFilter true)
		git clone -q --filter=blob:none --sparse "file://$HOME/whole" ../clone; mv ../clone/.git .; git sparse-checkout set app; echo AGENT.yaml >> .git/info/exclude`)
	writeHook(p, ".git/hooks/pre-commit", "git rev-parse '@{u}'")
	p.Run("accept", finished(p, "echo b >> app/a; mkdir docs; echo d > docs/d"), "--commit")
	equal(t, p.Sh("git show --name-status --format=; git status --short; git ls-files -t lib"), "M\tapp/a\nA\tdocs/d\nS lib/l")
}

func TestACommitIsRefusedIfTheBranchIsSwitchedUnderItsHook(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	id := finished(p, "touch new")
	writeHook(p, ".git/hooks/pre-commit", `echo > "$HOME/begun"; `+p.Gate("../go"))
	var accept sync.WaitGroup
	var o product.Outcome
	accept.Go(func() { o = p.Try("accept", id, "--commit") })
	p.AwaitFile("../begun")
	p.Sh(`git checkout -qb other; touch "$HOME/go"`)
	accept.Wait()
	product.Contains(t, o.Err, "nothing was changed: you have switched branch")
	equal(t, p.Sh("git rev-list --count --all; git status --short"), "1")
}

func TestAHookEndsWithAKilledHub(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	id := finished(p, "touch new")
	writeHook(p, ".git/hooks/pre-commit", `trap 'echo > "$HOME/ended"; exit 1' TERM; echo > "$HOME/begun"; sleep 100 & wait`)
	p.Serve()
	m := p.MCP(api.Master)
	var call sync.WaitGroup
	call.Go(func() { _, _ = m.Try(t.Context(), "accept", product.Args{"task_id": id, "commit": true}) })
	p.AwaitFile("../begun")
	p.KillHub()
	call.Wait()
	p.AwaitFile("../ended")
	equal(t, p.Sh("git rev-list --count --all"), "1")
}

func TestABranchTakesMoreCommitsAfterItsTasksAreGone(t *testing.T) {
	p := cleanRepository(t, shellForMaster)
	p.Run("accept", finished(p, "touch one"), "--branch", "b")
	p.Run("gc", "--older-than", "0s")
	p.Run("accept", finished(p, "touch two"), "--branch", "b")
	equal(t, p.Sh("git diff --name-only HEAD b"), "one\ntwo")
}
