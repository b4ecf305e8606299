package copies

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const canary = "CANARY"

// classify makes these paths, and what is under those that end in a slash, the classified ones.
func (f *fixture) classify(paths ...string) {
	f.Exclude(func(path string) bool {
		return slices.ContainsFunc(paths, func(p string) bool { return path == p || strings.HasSuffix(p, "/") && strings.HasPrefix(path, p) })
	})
}

func (f *fixture) storeLacksCanary() {
	f.t.Helper()
	if strings.Contains(f.git("cat-file", "--batch-all-objects", "--batch"), canary) {
		f.t.Fatalf("classified content is in the object store")
	}
}

// withSecrets has a classified file of each kind: clean, edited, deleted and untracked.
func withSecrets(t *testing.T) *fixture {
	f := setup(t, files{"a": poem, "hr/clean": "c", "hr/edited": "e", "hr/deleted": "d"})
	f.remove("hr/deleted")
	f.write(files{"hr/edited": canary + "1", "hr/new": canary + "2"})
	f.classify("hr/")
	return f
}

func TestClassifiedFilesStayOutOfATasksWholeLife(t *testing.T) {
	f := withSecrets(t)
	secrets := f.sub("hr").all()
	j := f.start("t")
	j.has(files{"a": poem})
	equal(t, j.git("rev-parse", "HEAD"), f.git("rev-parse", "HEAD"))

	j.write(files{"b": "b", "hr/clean": canary + "3", "hr/made": canary + "4"})
	live := j.diff(true)
	j.save()
	equal(t, j.diff(false), live)
	equal(t, strings.Count(live, "diff --git"), 1)
	f.edit("a", "1", "one")
	sameNames(t, j.refresh())
	j.has(files{"a": f.content("a"), "b": "b"})
	equal(t, j.git("status", "--porcelain"), "A  b")
	j.write(files{"junk": "x", "hr/junk": canary})
	check(t, f.Discard(ctx, j.Tree))
	equal(t, j.git("status", "--porcelain"), "A  b")
	j.drop(false)
	j.ensure()
	equal(t, j.git("status", "--porcelain"), "A  b")

	next := f.done("next", files{"c": "c"}, j)
	equal(t, next.exists("hr"), false)
	sameNames(t, next.accept(), "b", "c")
	f.sub("hr").has(secrets)
	f.storeLacksCanary()
	j.drop(true)
	next.drop(true)
	equal(t, f.git("for-each-ref", refRoot), "")
	equal(t, hasEntries(filepath.Join(f.scratch, "absent")), false)
}

func TestClassifiedFilesNeverLookDeletedToTheWorker(t *testing.T) {
	f := withSecrets(t)
	f.write(files{"uncommitted": "u"})
	j := f.start("t")
	for _, command := range []string{"add -A", "commit -qam work", "stash -q", "stash -qu", "reset -q --hard", "reset -q", "checkout -q ."} {
		j.write(files{"a": command})
		j.git(strings.Fields(command)...)
		equal(t, j.git("status", "--porcelain", "--", "hr"), "")
		equal(t, j.git("diff", "main", "HEAD", "--", "hr"), "")
		equal(t, j.exists("hr"), false)
	}
}

func TestWhatAWorkerCommitsAtAClassifiedPathIsNotBrought(t *testing.T) {
	for _, folderGone := range []bool{false, true} {
		f := setupIn(t, t.TempDir(), files{"hr/x": "x", "hr/y": "y"})
		f.classify("hr/")
		j := f.start("t")
		j.git("update-index", "--no-skip-worktree", "hr/x", "hr/y")
		j.write(files{"hr/y": "changed", "hr/z": "z"})
		j.commit("work")
		if folderGone {
			check(t, os.RemoveAll(j.Dir))
		}
		equal(t, j.save().Changed, false)
		equal(t, j.diff(false), "")
		sameNames(t, j.accept())
		f.has(files{"hr/x": "x", "hr/y": "y"})
	}
}

func TestAPathClassifiedLateIsLeftAlone(t *testing.T) {
	for _, then := range []string{"accept", "save", "ensure", "refresh", "dependant"} {
		t.Run(then, func(t *testing.T) {
			f := setup(t, files{"a": "a", "hr/both": "1", "hr/deleted": "2", "hr/edited": "3", "hr/kept": "4"})
			f.write(files{"hr/untracked": "5"})
			j := f.start("t")
			j.remove("hr/deleted")
			j.write(files{"a": "work", "hr/both": "work", "hr/edited": "work", "hr/made": "work"})
			j.save()
			f.write(files{"hr/both": "operator"})
			f.start("other") // takes a snapshot
			f.classify("hr/")
			f.write(files{"hr/kept": canary})
			secrets := f.sub("hr").all()
			switch then {
			case "ensure":
				j.ensure()
			case "refresh":
				sameNames(t, j.refresh())
			case "dependant":
				j = f.start("next", j)
			}
			if then != "accept" && then != "save" {
				j.has(files{"a": "work"})
				equal(t, strings.Contains(j.git("status", "--porcelain"), "hr/kept"), false)
			}
			if then != "accept" {
				equal(t, f.git("diff-tree", "-r", "--name-only", "--no-commit-id", j.save().Ref), "a")
			}
			equal(t, strings.Contains(j.diff(false), "hr/"), false)
			sameNames(t, j.accept(), "a")
			equal(t, j.merged(), true)
			f.sub("hr").has(secrets)
			f.storeLacksCanary()
		})
	}
}

func TestAPathThatLosesItsClassIsNotTakenForDeleted(t *testing.T) {
	f := setup(t, files{"a": "a", "hr/tracked": "1"})
	f.write(files{"hr/early": "2"})
	f.start("other")
	f.classify("hr/")
	f.write(files{"hr/tracked": "edited", "hr/late": "3"})
	secrets := f.sub("hr").all()
	j := f.start("t")
	f.open(f.dir)
	j.write(files{"a": "work"})
	j.save()
	sameNames(t, j.accept(), "a")
	f.sub("hr").has(secrets)
	j.refresh()
	j.sub("hr").has(secrets)
}

func TestAFileInThePlaceOfAClassifiedFolderConflicts(t *testing.T) {
	f := withSecrets(t)
	f.done("t", files{"hr": "a file"}).conflicts("hr")
}

func TestClassifiedPathsAreRelativeToTheProject(t *testing.T) {
	f := setup(t, files{"app/a": "a", "app/key": "k", "key": "public", "hr/x": "x"})
	f.open(f.path("app"))
	f.classify("key", "../hr/")
	f.start("t").has(files{"app/a": "a", "key": "public"})
	held, err := f.Held(ctx, false)
	check(t, err)
	sameNames(t, held, "../hr/x", "key")
}

func TestHeldLooksEverywhereThatGitKeepsFiles(t *testing.T) {
	f := setup(t, files{"a": "a", "hr/past": "1", "hr/head": "2"})
	f.remove("hr/past")
	f.commit("second")
	f.git("switch", "-qc", "side")
	f.write(files{"hr/branch": "3"})
	f.commit("side")
	f.git("switch", "-q", "main")
	for _, name := range []string{"hr/stash1", "hr/stash2"} {
		f.write(files{name: name})
		f.git("stash", "-qu")
	}
	f.write(files{"hr/snapshot": "4"})
	f.start("t")
	f.write(files{"hr/名簿": "5", "hr/untracked": "6"})
	f.git("add", "hr/名簿")
	f.git("rm", "-q", "--cached", "hr/head")
	f.classify("hr/")

	held, err := f.Held(ctx, false)
	check(t, err)
	sameNames(t, held, "hr/head", "hr/名簿")
	held, err = f.Held(ctx, true)
	check(t, err)
	sameNames(t, held, "hr/branch", "hr/head", "hr/past", "hr/snapshot", "hr/stash1", "hr/stash2", "hr/名簿")
}

func TestHeldNeedsNeitherGitNorACommit(t *testing.T) {
	f := setup(t, files{"hr/x": "x"})
	for _, lose := range []func(){
		func() { f.remove(".git") },
		func() { f.git("init", "-q") },
		func() { f.commit("again"); f.folder.env = nil },
	} {
		lose()
		f.classify("hr/")
		held, err := f.Held(ctx, true)
		check(t, err)
		sameNames(t, held)
	}
}
