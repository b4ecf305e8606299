package copies

import (
	"strings"
	"testing"

	"oyakata/internal/workspace/userrepo"
)

const canary = "CANARY"

func (f *fixture) classify(paths ...string) { f.classes = paths }

func (f *fixture) storeLacksCanary() {
	f.t.Helper()
	if strings.Contains(f.inStore("cat-file", "--batch-all-objects", "--batch"), canary) {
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
	equal(t, j.git("status", "--porcelain"), "")

	j.write(files{"b": "b", "hr/clean": canary + "3", "hr/made": canary + "4"})
	live := j.diff(true)
	j.save()
	equal(t, j.diff(false), live)
	equal(t, strings.Count(live, "diff --git"), 1)
	f.edit("a", "1", "one")
	sameNames(t, j.refresh())
	j.has(files{"a": f.content("a"), "b": "b"})

	next := f.done("next", files{"c": "c"}, j)
	equal(t, next.exists("hr"), false)
	sameNames(t, next.accept(), "b", "c")
	f.sub("hr").has(secrets)
	f.storeLacksCanary()
}

func TestACopysRepositoryHoldsNoClassifiedFile(t *testing.T) {
	f := setup(t, files{"a": poem})
	f.git("remote", "add", "origin", f.dir)
	f.write(files{"hr/staged": canary})
	f.git("add", "hr")
	f.git("rm", "-q", "--cached", "hr/staged")
	f.classify("hr/")
	everyObject := func(j *job) string { return j.git("cat-file", "--batch-all-objects", "--batch") }

	clean := f.start("clean")
	equal(t, clean.git("log"), f.git("log"))
	equal(t, strings.Contains(everyObject(clean), canary), false)

	f.commit("with the data")
	f.remove("hr")
	f.commit("without it")
	later := f.start("later")
	equal(t, later.git("rev-list", "--count", "--all"), "1")
	equal(t, later.git("status", "--porcelain")+later.git("remote"), "")
	equal(t, strings.Contains(everyObject(later), canary), false)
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
				j.write(files{"a": "more work"})
				equal(t, f.inStore("diff-tree", "-r", "--name-only", "--no-commit-id", j.save().Ref), "a")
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
	f.classify()
	j.write(files{"a": "work"})
	j.save()
	sameNames(t, j.accept(), "a")
	f.sub("hr").has(secrets)
	j.refresh()
	j.sub("hr").has(secrets)
}

func TestAFileInThePlaceOfAClassifiedFolderConflicts(t *testing.T) {
	f := withSecrets(t)
	f.classify("hr/clean", "hr/edited", "hr/new")
	f.done("t", files{"hr": "a file"}).conflicts("hr")
}

func TestClassifiedPathsAreRelativeToTheProject(t *testing.T) {
	f := setup(t, files{"app/a": "a", "app/key": "k", "key": "public", "hr/x": "x"})
	f.open(f.path("app"))
	f.classify("key", "../hr/")
	f.start("t").has(files{"app/a": "a", "key": "public"})
	held, err := f.search().Held(ctx)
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
	f.write(files{"hr/名簿": "5", "hr/untracked": "6"})
	f.git("add", "hr/名簿")
	f.git("rm", "-q", "--cached", "hr/head")
	f.classify("hr/")

	held, err := f.search().Held(ctx)
	check(t, err)
	sameNames(t, held, "hr/branch", "hr/head", "hr/past", "hr/stash1", "hr/stash2", "hr/名簿")
}

func (f *fixture) search() *userrepo.Search {
	return &userrepo.Search{Root: f.root, Env: f.env, Classified: f.isClassified}
}

func TestARepeatedSearchFindsNewCommitsThoughOldOnesWerePruned(t *testing.T) {
	f := setup(t, files{"a": "a"})
	f.classify("hr/")
	search := f.search()
	held, err := search.Held(ctx)
	check(t, err)
	sameNames(t, held)

	f.git("commit", "-q", "--amend", "-m", "reworded")
	f.git("reflog", "expire", "--expire=now", "--all")
	f.git("gc", "-q", "--prune=now")
	f.write(files{"hr/brief": "1"})
	f.commit("add")
	f.remove("hr/brief")
	f.commit("remove")
	for range 2 {
		held, err = search.Held(ctx)
		check(t, err)
		sameNames(t, held, "hr/brief")
	}
}

func TestHeldNeedsNeitherGitNorACommit(t *testing.T) {
	f := setup(t, files{"hr/x": "x"})
	for _, lose := range []func(){
		func() { f.remove(".git") },
		func() { f.git("init", "-q") },
		func() { f.commit("again"); f.env = nil },
	} {
		lose()
		f.classify("hr/")
		held, err := f.search().Held(ctx)
		check(t, err)
		sameNames(t, held)
	}
}
