package copies

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
)

func TestWorktreeStartsFromWhatTheOperatorSees(t *testing.T) {
	f := setup(t, files{".gitignore": "*.log\n", "edited": "1", "deleted": "1", "assumed": "1", "skipped": "1", "uncached": "1"})
	f.write(files{"tracked.log": "1", "staged": "1", "intended": "1"})
	f.git("add", "-f", "tracked.log", "staged")
	f.git("add", "-N", "intended")
	f.git("rm", "-q", "--cached", "uncached")
	f.git("update-index", "--assume-unchanged", "assumed")
	f.git("update-index", "--skip-worktree", "skipped")
	f.git("update-index", "--split-index")
	f.write(files{"edited": "2", "assumed": "2", "skipped": "2", "untracked/x": "#!2", "link": "-> edited"})
	f.remove("deleted")
	want := f.all()
	f.write(files{"ignored.log": "x", "clone/x": "x"})
	f.sub("clone").git("init", "-q")
	before := f.everything()

	a := f.start("a")
	a.has(want)
	sameFiles(t, f.everything(), before)
	equal(t, a.git("status", "--porcelain", "--branch"), "## HEAD (no branch)")
	equal(t, a.git("log", "--format=%s"), startSubject+"\nfirst")
	equal(t, a.save().Changed, false)

	a.write(files{"assumed": "3", "skipped": "3", "tracked.log": "3", "staged": "3"})
	a.save()
	sameNames(t, a.accept(), "assumed", "skipped", "staged", "tracked.log")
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

func TestEnsureLeavesAWorktreeAloneAndBringsBackARemovedOne(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	equal(t, a.git("rev-parse", "HEAD"), f.git("rev-parse", "HEAD"))
	a.write(files{"committed": "1"})
	head := a.commit("own")
	a.write(files{"unsaved": "2"})
	f.write(files{"later": "3"})
	want := a.all()
	a.ensure()
	a.has(want)

	a.drop(true)
	equal(t, a.exists("."), false)
	a.ensure()
	a.has(want)
	equal(t, a.git("rev-parse", "HEAD"), head)

	a.accept()
	a.drop(false)
	a.ensure()
	a.has(f.all())
	equal(t, a.content("later"), "3")
}

func TestSaveTakesWhateverTheWorkerLeft(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*job){
		"commit": func(a *job) { a.commit("own") },
		"amend":  func(a *job) { a.git("add", "."); a.git("commit", "-q", "--amend", "-m", "own") },
		"branch": func(a *job) { a.git("switch", "-qc", "topic") },
		"orphan": func(a *job) { a.git("checkout", "-q", "--orphan", "topic") },
		"other branch": func(a *job) {
			a.git("switch", "-qc", "topic", "main")
			equal(a.t, a.exists("mine"), false)
		},
		"merge": func(a *job) {
			a.git("commit", "-q", "--allow-empty", "-m", "side")
			a.git("checkout", "-q", "HEAD^")
			a.git("merge", "--no-ff", "--no-commit", "HEAD@{1}")
		},
		"lock":          func(a *job) { a.f.write(files{".git/worktrees/a/index.lock": ""}) },
		"broken index":  func(a *job) { a.f.write(files{".git/worktrees/a/index": "junk"}) },
		"broken HEAD":   func(a *job) { a.f.write(files{".git/worktrees/a/HEAD": "junk"}) },
		"split index":   func(a *job) { a.git("update-index", "--split-index") },
		"no .git":       func(a *job) { a.remove(".git") },
		"pruned":        func(a *job) { a.remove(".git"); a.f.git("worktree", "prune") },
		"new .git":      func(a *job) { a.remove(".git"); a.git("init", "-q") },
		"no folder":     func(a *job) { a.commit("own"); check(a.t, os.RemoveAll(a.Dir)) },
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
			equal(t, a.save(), Saved{Ref: "refs/oyakata/a/attempt-1", Changed: true})
			equal(t, f.git("show", "--format=", "--name-only", "refs/oyakata/a/attempt-1"), "app/lib/x")

			sameNames(t, a.refresh())
			contains(t, a.git("status", "--porcelain"), "A  app/lib/x")
			a.drop(true)
			a.accept()
			f.has(files{"kept.log": "1", "mine": "uncommitted", "app/lib/x": "work"})
			equal(t, f.exists(".git/worktrees"), false)
		})
	}
}

func TestWorkerOnAnotherBranchConflictsOverALineThatBothChanged(t *testing.T) {
	f := setup(t, files{"a": "0\n"})
	f.write(files{"a": "mine\n", "notes": "mine\n"})
	a := f.start("a")
	a.git("switch", "-qc", "topic", "main")
	a.write(files{"a": "theirs\n"})
	a.save()
	a.conflicts("a")
	sameNames(t, a.refresh(), "a")
	contains(t, a.content("a"), "theirs\n=======\nmine\n")
	a.write(files{"a": "theirs\n"})
	a.commit("resolved")
	a.save()
	a.accept()
	f.has(files{"a": "theirs\n", "notes": "mine\n"})
}

func TestDeletedFolderKeepsTheEarlierWork(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": "1"})
	a.remove("a", "poem", ".git")
	equal(t, a.save().Changed, true)
	a.ensure()
	a.has(files{"poem": poem, "a": "1"})
}

func TestWorkersCommitsOutliveTheWorktree(t *testing.T) {
	f := setup(t, nil)
	a := f.start("a")
	a.write(files{"a": "1"})
	abandoned := a.commit("abandoned")
	a.git("reset", "-q", "--hard", "HEAD^")
	a.write(files{"b": "2"})
	last := a.commit("last")
	a.drop(true)
	f.git("gc", "-q", "--prune=now")
	equal(t, f.git("show", abandoned+":a", last+":b"), "12")
}

func TestSecondSaveOfAnAttemptGivesTheFirst(t *testing.T) {
	f := setup(t, nil)
	a := f.start("a")
	a.write(files{"a": "1"})
	first := a.save()
	a.accept()
	a.write(files{"b": "2"})
	again, err := f.Save(ctx, a.Tree, 1)
	check(t, err)
	equal(t, again, first)
	equal(t, f.git("ls-tree", "--name-only", again.Ref), "a")
}

func TestSubmodulesAreLeftAloneButTheirEditsAreKept(t *testing.T) {
	f := setup(t, files{"poem": poem})
	lib := f.sub("../lib")
	lib.write(files{"x": "1"})
	lib.git("init", "-q")
	lib.commit("lib")
	f.git("submodule", "add", "-q", lib.dir, "deps/lib")
	f.commit("submodule")
	f.write(files{"deps/lib/x": "mine"})

	reader, writer := f.start("reader"), f.start("writer")
	reader.git("submodule", "update", "-q", "--init")
	equal(t, reader.save().Changed, false)
	reader.drop(true)
	equal(t, f.git("for-each-ref", "refs/oyakata/reader"), "")

	writer.git("submodule", "update", "-q", "--init")
	writer.write(files{"deps/lib/x": "theirs", "poem": "new"})
	writer.sub("deps/lib").commit("inner")
	writer.commit("outer")
	writer.save()
	sameNames(t, writer.accept(), "poem")
	equal(t, f.content("deps/lib/x"), "mine")
	writer.drop(true)
	equal(t, f.git("show", "refs/oyakata/writer/submodules:deps/lib/x"), "theirs")
}

func TestRemoveTouchesNothingElse(t *testing.T) {
	f := setup(t, files{"poem": poem})
	f.git("worktree", "add", "-q", "--detach", "../unplugged/a")
	f.remove("../unplugged")
	a, b := f.start("a"), f.done("ab", files{"b": "1"})
	a.drop(true)
	a.drop(true)
	equal(t, strings.Count(f.git("worktree", "list"), "\n"), 2)
	equal(t, f.git("for-each-ref", "refs/oyakata/a"), "")
	sameNames(t, b.accept(), "b")

	a.write(files{"precious": "1"})
	equal(t, api.CodeOf(f.Remove(ctx, a.Tree, true)), api.Conflict)
	for _, tree := range []Tree{
		{Name: "ab", Dir: f.dir}, {Name: "ab", Dir: f.home}, {Name: "ab", Dir: f.path("x")}, {Name: "ab", Dir: "relative"},
		{Name: "", Dir: b.Dir}, {Name: "../heads", Dir: b.Dir},
	} {
		equal(t, api.CodeOf(f.Remove(ctx, tree, true)), api.Invalid)
	}
	a.has(files{"precious": "1"})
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
	f.folder.env = append(f.folder.env, "GIT_DIR="+f.path("no"), "GIT_INDEX_FILE="+f.path("no"), "GIT_WORK_TREE="+f.home, "GIT_DIFF_OPTS=-u0")
	a := f.done("a", files{"詩": "1\n\nthree\n"})
	contains(t, a.diff(false), "--- a/詩\n+++ b/詩\n@@ -1,3 +1,3 @@\n 1\n \n-3\n+three\n")
	a.refresh()
	_, err := f.Accept(ctx, a.Tree)
	check(t, err)
	a.drop(true)
	equal(t, f.content("詩"), "1\n\nthree\n")
	equal(t, f.exists("../ran"), false)
}

func TestLiveDiffDisturbsNothingAndApplies(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	a.write(files{"new": "\x00binary", "poem": "changed\n"})
	index, refs := f.content(".git/worktrees/a/index"), f.git("for-each-ref")
	patch := a.diff(true)
	equal(t, a.diff(false), "")
	equal(t, f.content(".git/worktrees/a/index"), index)
	equal(t, f.git("for-each-ref"), refs)
	f.write(files{"../patch": patch})
	f.git("apply", "../patch")
	f.has(a.all())
}

func TestReadySaysWhatToDo(t *testing.T) {
	f := setup(t, files{".gitignore": "ignored\n", "ignored/x": ""})
	check(t, f.Ready(ctx))
	refuses := func(root string, code api.Code, advice string) {
		t.Helper()
		f.open(filepath.Join(f.home, root))
		_, err := f.Ensure(ctx, f.job("a").Tree, nil)
		for _, err := range []error{err, f.Ready(ctx)} {
			equal(t, api.CodeOf(err), code)
			contains(t, err.Error(), advice)
		}
	}
	refuses("repo/ignored", api.Invalid, "ignores the project")
	f.write(files{"../plain/x": ""})
	refuses("plain", api.Invalid, "git init")
	f.sub("../plain").git("init", "-q")
	refuses("plain", api.Invalid, "git commit")
	f.folder.env = f.wrapGit("echo git version 2.37.9; exit")
	refuses("repo", api.MissingTool, "2.38")
	f.folder.env = []string{"PATH=" + f.home}
	refuses("repo", api.MissingTool, "install git")
}
