package copies

import (
	"os"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/workspace"
)

func TestACopyStartsFromWhatTheOperatorSees(t *testing.T) {
	f := setup(t, files{".gitignore": "*.log\nout/\n", "edited": "1", "deleted": "1", "assumed": "1", "skipped": "1", "uncached": "1"})
	f.write(files{"tracked.log": "1", "out/tracked": "1", "staged": "1", "intended": "1"})
	f.git("add", "-f", "tracked.log", "out/tracked", "staged")
	f.git("add", "-N", "intended")
	f.git("rm", "-q", "--cached", "uncached")
	f.git("update-index", "--assume-unchanged", "assumed")
	f.git("update-index", "--skip-worktree", "skipped")
	f.git("update-index", "--split-index")
	f.write(files{"edited": "2", "assumed": "2", "skipped": "2", "untracked/x": "#!2", "link": "-> edited", "clone/x.log": "x"})
	f.sub("clone").git("init", "-q")
	f.remove("deleted")
	want := f.all()
	f.write(files{"ignored.log": "x", "out/ignored": "x"})
	before := f.everything()

	a := f.start("a")
	a.has(want)
	sameFiles(t, f.everything(), before)
	equal(t, a.git("status", "--porcelain", "--branch"), f.git("status", "--porcelain", "--branch"))
	equal(t, a.git("log"), f.git("log"))

	a.write(files{"tracked.log": "1\n3", "out/tracked": "1\n3", "out/new": "3", "new.log": "3"})
	sameNames(t, a.save().LeftOut, "new.log", "out/new")
	sameNames(t, a.accept(), "out/tracked", "tracked.log")
	equal(t, a.show().content("out/new"), "3")
}

func TestOtherSpellingsOfGitsFolderAreNamedAndNeverLand(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	a.write(files{".GIT/config": "x", "sub/.Git": "x", "sub/kept": "1"})
	sameNames(t, a.save().LeftOut, ".GIT/", "sub/.Git")
	sameNames(t, a.accept(), "sub/kept")
	equal(t, f.exists(".GIT") || f.exists("sub/.Git"), false)
	equal(t, a.show().content("sub/.Git"), "x")
}

func TestEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	f := setup(t, nil)
	f.git("config", "core.trustctime", "false")
	then := time.Now().Add(-time.Hour)
	f.write(files{"a": "1"})
	check(t, os.Chtimes(f.path("a"), then, then))
	f.commit("a")
	f.edit("a", "1", "2")
	check(t, os.Chtimes(f.path("a"), then, then))
	check(t, os.Chtimes(f.path(".git/index"), then, then))
	f.start("a").has(files{"a": "2"})
}

func TestACopyStaysWhilePendingAndIsFreedOnceItLands(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"new": "1"})
	check(t, a.copy().EndAttempt(ctx))
	f.write(files{"later": "3"})
	a.ensure()
	a.has(files{"poem": poem, "new": "1"})
	a.save()

	a.accept()
	equal(t, a.exists("."), false)
	contains(t, a.diff(false), "+++ b/new")
	a.show().has(files{"poem": poem, "new": "1"})
	a.ensure()
	a.has(f.all())
	equal(t, a.save().State, workspace.Landed)
	check(t, a.copy().EndAttempt(ctx))
	equal(t, a.exists("."), false)
}

func TestSaveTakesWhateverTheWorkerLeft(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*job){
		"commit":        func(a *job) { a.commit("own") },
		"amend":         func(a *job) { a.git("add", "."); a.git("commit", "-q", "--amend", "-m", "own") },
		"branch":        func(a *job) { a.git("switch", "-qc", "topic") },
		"orphan":        func(a *job) { a.git("checkout", "-q", "--orphan", "topic") },
		"lock":          func(a *job) { a.write(files{".git/index.lock": ""}) },
		"broken index":  func(a *job) { a.write(files{".git/index": "junk"}) },
		"broken HEAD":   func(a *job) { a.write(files{".git/HEAD": "junk"}) },
		"linked .git":   func(a *job) { a.write(files{".git": "-> " + a.f.path(".git")}) },
		"split index":   func(a *job) { a.git("update-index", "--split-index") },
		"no .git":       func(a *job) { a.remove(".git") },
		"new .git":      func(a *job) { a.remove(".git"); a.git("init", "-q") },
		"untracked":     func(a *job) { a.git("rm", "-q", "--cached", "kept.log") },
		"read-only":     func(a *job) { check(a.t, os.Chmod(a.path("app"), 0o555)) },
		"nested, empty": func(a *job) { a.sub("app").git("init", "-q"); a.sub("app/lib").git("init", "-q") },
		"nested, added": func(a *job) { a.sub("app").git("init", "-q"); a.sub("app").commit("inner"); a.commit("outer") },
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, files{"kept.log": "1"})
			f.write(files{".git/info/exclude": "*.log\n", "mine": "uncommitted"})
			a := f.start("a")
			a.write(files{"app/lib/x": "work", "app/ignored.log": "2"})
			leave(a)
			before := f.everything()
			saved := a.save()
			sameFiles(t, f.everything(), before)
			sameNames(t, saved.LeftOut, "app/ignored.log")
			equal(t, f.inStore("show", "--format=", "--name-only", saved.Ref), "app/lib/x")

			sameNames(t, a.refresh())
			contains(t, a.git("status", "--porcelain"), "?? app/")
			a.accept()
			f.has(files{"kept.log": "1", "mine": "uncommitted", "app/lib/x": "work"})
		})
	}
}

func TestDeletedFolderKeepsTheEarlierWork(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": "1"})
	check(t, os.RemoveAll(a.dir))
	equal(t, a.save().State, workspace.Pending)
	a.ensure()
	a.has(files{"poem": poem, "a": "1"})
}

func TestAWorkersCommitsOutliveItsCopyButItsHooksDoNot(t *testing.T) {
	f := setup(t, nil)
	a := f.start("a")
	a.write(files{"b": "2"})
	last := a.commit("last")
	trap := "#!/bin/sh\ntouch \"$HOME/ran\"\n"
	a.write(files{".git/hooks/post-index-change": trap, ".git/trap": trap})
	a.git("config", "core.fsmonitor", a.path(".git/trap"))
	a.save()
	a.accept()
	equal(t, a.show().git("show", last+":b"), "2")
	a.git("status")
	a.git("add", ".")
	equal(t, f.exists("../ran"), false)
}

func TestSecondSaveOfAnAttemptGivesTheFirst(t *testing.T) {
	f := setup(t, nil)
	a := f.done("a", files{"a": "1"})
	a.write(files{"b": "2"})
	again, err := a.copy().Save(ctx, 1)
	check(t, err)
	sameNames(t, again.Files, "a")
}

func TestSubmodulesAreInTheCopyAndTheirEditsLand(t *testing.T) {
	f := setup(t, files{"poem": poem})
	lib := f.sub("../lib")
	lib.write(files{"x": poem, "y": "1", ".gitignore": "*.o\n"})
	lib.git("init", "-q")
	lib.commit("lib")
	f.git("submodule", "add", "-q", lib.dir, "deps/lib")
	f.commit("submodule")
	f.edit("deps/lib/x", "1", "mine")

	a := f.start("a")
	equal(t, a.git("status", "--porcelain"), " M deps/lib")
	equal(t, a.sub("deps/lib").git("status", "--porcelain"), " M x")
	a.edit("deps/lib/x", "9", "theirs")
	a.write(files{"deps/lib/y": "2", "deps/lib/x.o": "built"})
	a.sub("deps/lib").commit("inner")
	a.commit("outer")
	sameNames(t, a.save().LeftOut, "deps/lib/x.o")
	sameNames(t, a.accept(), "deps/lib/x", "deps/lib/y")
	equal(t, f.sub("deps/lib").git("status", "--porcelain"), " M x\n M y")

	b := f.start("b")
	b.sub("deps/lib").git("checkout", ".")
	b.save()
	b.held("deps/lib/x", "deps/lib/y")
}

func TestAWorkersGitNeverActsOnTheOperatorsRepository(t *testing.T) {
	outer := setup(t, nil)
	lib := outer.sub("../lib")
	lib.write(files{"x": "1"})
	lib.git("init", "-q")
	lib.commit("lib")
	outer.git("submodule", "add", "-q", lib.dir, "project")
	f := &fixture{folder: outer.sub("project"), home: outer.home}
	f.git("config", "extensions.worktreeConfig", "true")
	f.git("remote", "set-url", "origin", "https://user:token@example.com/lib")
	f.write(files{"key": "untracked"})
	f.open(f.dir)
	before := f.everything()

	a := f.start("a")
	equal(t, a.git("remote", "get-url", "origin"), "https://example.com/lib")
	a.write(files{"y": "2"})
	a.git("add", "y")
	a.git("commit", "-qm", "one file")
	equal(t, a.git("ls-tree", "--name-only", "HEAD"), "x\ny")
	for _, command := range []string{"clean -ffdx", "stash", "tag mine", "checkout -qb other", "config core.bare true", "gc -q --prune=now"} {
		a.git(strings.Fields(command)...)
	}
	sameFiles(t, f.everything(), before)
	f.git("fsck", "--no-dangling")
}

func TestAProjectNeedsNoRepository(t *testing.T) {
	f := setup(t, nil)
	f.remove(".git")
	f.write(files{"poem": poem, "other": "1", "node_modules/x": "x"})
	a := f.start("a")
	a.has(files{"poem": poem, "other": "1"})
	a.write(files{"poem": "new\n"})
	sameNames(t, a.save().Reverts)
	check(t, a.land())
	equal(t, f.content("poem"), "new\n")
	a.undo()
	equal(t, f.content("poem"), poem)

	b := f.start("b")
	b.remove("other")
	sameNames(t, b.save().Reverts, "other")
}

func TestARepositoryThatHoldsTheHomeOrIgnoresTheProjectIsNotCopied(t *testing.T) {
	f := setup(t, files{".gitignore": "ignored\n", ".ssh/key": "secret", "app/x": "1"})
	f.write(files{"ignored/y": "2"})
	f.open(f.path("ignored"))
	f.start("a").has(files{"y": "2"})
	f.env = append(f.env, "HOME="+f.dir)
	f.open(f.path("app"))
	f.start("b").has(files{"x": "1"})
}

func TestTheStateFolderInsideTheProjectIsNotCopied(t *testing.T) {
	f := setup(t, files{"poem": poem})
	state := f.path("state")
	f.Project = Open(f.dir, state, state+"/merge", func() Settings { return Settings{Env: f.env} })
	a := f.job("a")
	a.dir = state + "/a/tree-1"
	a.ensure()
	a.has(files{"poem": poem})
}

func TestACopyApartIsLedAwayFromTheOperatorsFiles(t *testing.T) {
	f := setup(t, files{".gitignore": ".venv\n.env\ncache\n", ".worktreeinclude": ".venv\n.env\n", "pyproject.toml": "", "src/x.py": ""})
	f.write(files{".venv/lib/x.pth": f.path("src") + "\n", ".venv/bin/tool": "#!" + f.path(".venv/bin/python"), ".venv/src": "-> " + f.path("src"), ".env": "A=1", "cache": "x"})
	a := f.job("a")
	place := a.prepare(false)
	equal(t, a.content(".env"), "A=1")
	equal(t, a.exists("cache"), false)
	a.sub(".venv").has(files{"lib/x.pth": a.path("src") + "\n", "bin/tool": "#!" + a.path(".venv/bin/python"), "src": "-> " + a.path("src")})
	sameNames(t, place.Redirect([]string{"PATH=" + f.path(".venv/bin") + ":/bin", "GIT_DIR=" + f.path(".git"), "OTHER=" + f.dir + "2"}),
		"PATH="+a.path(".venv/bin")+":/bin", "OTHER="+f.dir+"2", "PYTHONPATH="+a.path("src"))
	sameNames(t, a.save().LeftOut)
}

func TestWhatASetupOrACheckWritesNeverLands(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.job("a")
	attempt := workspace.Attempt{Number: 1, Layout: workspace.Apart, Setup: true}
	needsSetup, err := a.copy().Prepare(ctx, attempt)
	check(t, err)
	equal(t, needsSetup, true)
	a.write(files{"generated": "1", "edited later": "1"})
	check(t, a.copy().EndSetup(ctx, true))
	a.write(files{"edited later": "2"})
	sameNames(t, a.save().LeftOut, "generated")

	_, err = a.copy().Enter(ctx, true)
	check(t, err)
	a.write(files{"poem": "by the check", "generated": "by the check", "report/x": "x"})
	equal(t, strings.Count(a.diff(true), "diff --git"), 1)
	check(t, a.copy().EndAttempt(ctx))
	a.has(files{"poem": poem, "generated": "1", "edited later": "2"})

	attempt.Number = 2
	needsSetup, err = a.copy().Prepare(ctx, attempt)
	check(t, err)
	equal(t, needsSetup, false)
	sameNames(t, a.accept(), "edited later")
	equal(t, a.show().content("generated"), "1")
}

func TestAnAttemptThatOnlyReadsKeepsNothing(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.job("a")
	_, err := a.copy().Prepare(ctx, workspace.Attempt{Number: 1, Layout: workspace.Apart, ReadOnly: true})
	check(t, err)
	a.write(files{"poem": "x"})
	equal(t, a.save().State, workspace.None)
	check(t, a.copy().EndAttempt(ctx))
	equal(t, a.exists("."), false)
	sameNames(t, a.accept())
}

func TestUsersConfigurationHasNoEffect(t *testing.T) {
	f := setup(t, files{"詩": "1\n\n3\n", ".gitattributes": "* diff=odd\n"})
	trap := "#!/bin/sh\ntouch \"$HOME/ran\"; exit 1\n"
	f.write(files{"../trap": trap, ".git/hooks/post-checkout": trap, ".git/hooks/reference-transaction": trap, ".git/hooks/post-index-change": trap})
	trap = f.path("../trap")
	for key, value := range map[string]string{
		"core.fsmonitor": trap, "diff.external": trap, "diff.odd.textconv": trap, "diff.odd.command": trap, "gpg.program": trap,
		"commit.gpgSign": "true", "user.useConfigOnly": "true", "color.ui": "always", "diff.noprefix": "true",
		"diff.context": "0", "diff.suppressBlankEmpty": "true", "core.ignoreStat": "true", "core.abbrev": "4",
	} {
		f.git("config", key, value)
	}
	f.env = append(f.env, "GIT_DIR="+f.path("no"), "GIT_INDEX_FILE="+f.path("no"), "GIT_WORK_TREE="+f.home, "GIT_DIFF_OPTS=-u0")
	a := f.done("a", files{"詩": "1\n\nthree\n"})
	contains(t, a.diff(false), "--- a/詩\n+++ b/詩\n@@ -1,3 +1,3 @@\n 1\n \n-3\n+three\n")
	a.refresh()
	check(t, a.land())
	equal(t, f.content("詩"), "1\n\nthree\n")
	equal(t, f.exists("../ran"), false)
}

func TestLiveDiffDisturbsNothingAndApplies(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	a.write(files{"new": "\x00binary", "poem": "changed\n"})
	index, refs := a.content(".git/index"), f.git("for-each-ref")
	patch := a.diff(true)
	equal(t, a.diff(false), "")
	equal(t, a.content(".git/index"), index)
	equal(t, f.git("for-each-ref"), refs)
	f.write(files{"../patch": patch})
	f.git("apply", "../patch")
	f.has(a.all())
}

func TestReadySaysWhatToDo(t *testing.T) {
	f := setup(t, nil)
	check(t, f.Ready(ctx))
	for advice, env := range map[string][]string{"2.38": f.wrapGit("echo git version 2.37.9; exit"), "install git": {"PATH=" + f.home}} {
		f.env = env
		_, err := f.job("a").copy().Prepare(ctx, workspace.Attempt{Number: 1, Layout: workspace.Apart})
		for _, err := range []error{err, f.Ready(ctx)} {
			equal(t, api.CodeOf(err), api.MissingTool)
			contains(t, err.Error(), advice)
		}
	}
}

func TestAFollowUpThatOnlyReadsKeepsThePendingWork(t *testing.T) {
	f := setup(t, files{"a": "a"})
	j := f.done("a", files{"work": "w"})
	_, err := j.copy().Prepare(ctx, workspace.Attempt{Number: 2, Layout: workspace.Apart, ReadOnly: true})
	check(t, err)
	j.write(files{"scratch": "s"})
	equal(t, j.save().State, workspace.Pending)
	check(t, j.copy().EndAttempt(ctx))
	j.show().write(files{"by hand": "h"})
	sameNames(t, j.accept(), "by hand", "work")
}

func TestGCKeepsTheRefsOfAllWorkThatNeverLandedAndNoOthers(t *testing.T) {
	f := setup(t, files{"a": "a"})
	j := f.done("a", files{"landed": "l"})
	j.accept()
	j.retry()
	j.write(files{"retried": "r"})
	retried := j.save().Ref
	j.show().write(files{"by hand": "h"})
	j.retry()
	j.write(files{"cancelled": "c"})
	cancelled := j.save().Ref
	j.show().write(files{"by hand too": "h"})
	j.collect()
	equal(t, f.inStore("for-each-ref", "--format=%(refname)", refRoot), retried+"\n"+cancelled)
	equal(t, f.inStore("diff", "--name-only", retried+"^", retried), "by hand\nretried")
	equal(t, f.inStore("diff", "--name-only", cancelled+"^", cancelled), "by hand too\ncancelled")
}

func TestWorkInAStashOrOnAnotherBranchIsNamed(t *testing.T) {
	f := setup(t, files{"a": "a"})
	j := f.start("a")
	j.git("checkout", "-qb", "fix/one")
	j.write(files{"fix": "f"})
	j.commit("fix")
	j.git("checkout", "-q", "main")
	j.git("branch", "unused")
	j.write(files{"work": "w"})
	j.commit("work")
	j.write(files{"a": "stashed"})
	j.git("stash", "-q")
	sameNames(t, j.save().LeftOut, ".git/refs/heads/fix/one", ".git/refs/stash")
	sameNames(t, j.accept(), "work")
	equal(t, j.show().git("show", "fix/one:fix", "stash:a"), "fstashed")
}
