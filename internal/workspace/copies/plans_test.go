package copies

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"oyakata/internal/workspace"
)

func TestDiamondMergesIntoADirtyTreeInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"abcd", "dcba", "d", "cbad", "bd", "acd"} {
		t.Run(order, func(t *testing.T) {
			f := setup(t, files{"poem": poem})
			f.edit("poem", "1", "mine")
			a := f.done("a", files{"new": poem})
			f.write(files{"notes": "mine\n"})
			b, c := f.start("b", a), f.start("c", a)
			b.edit("new", "2", "b")
			c.edit("new", "8", "c")
			b.save()
			c.save()
			d := f.start("d", b, c)
			d.edit("new", "b", "b and d")
			d.edit("poem", "9", "d")
			d.save()
			f.edit("poem", "5", "later")

			jobs := map[rune]*job{'a': a, 'b': b, 'c': c, 'd': d}
			for _, name := range order {
				jobs[name].accept()
			}
			f.has(files{"notes": "mine\n", "poem": "mine\n2\n3\n4\nlater\n6\n7\n8\nd\n", "new": "1\nb and d\n3\n4\n5\n6\n7\nc\n9\n"})
			for _, j := range jobs {
				equal(t, j.merged(), true)
				j.collect()
			}
			equal(t, f.inStore("for-each-ref"), "")
		})
	}
}

func TestDependantBringsOnlyWhatIsNotYetAccepted(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": "a\n"})
	f.write(files{"mine": "mine\n"})
	idle := f.start("idle", a)
	equal(t, idle.save().State, workspace.None)
	sameNames(t, idle.accept())
	b := f.done("b", files{"b": "b\n"}, a)
	contains(t, b.diff(false), "+++ b/a")

	a.accept()
	equal(t, idle.merged(), true)
	equal(t, b.merged(), false)
	equal(t, a.merged(), true)
	patch := b.diff(false)
	equal(t, strings.Count(patch, "diff --git"), 1)
	sameNames(t, b.accept(), "b")
	equal(t, b.diff(false), patch)
	f.start("late", a, b).has(f.all())
}

func TestDependenciesThatConflictMakeNothing(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a, b := f.done("a", files{"poem": "a\n"}), f.done("b", files{"poem": "b\n"})
	c := f.job("c")
	c.after = []*job{a, b}
	_, err := c.copy().Prepare(ctx, workspace.Attempt{Number: 1, Layout: workspace.Apart})
	contains(t, err.Error(), "conflict, with each other or with the project, in poem")
	equal(t, c.exists("."), false)
}

func TestFollowUpAfterAcceptBringsOnlyTheNewWork(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": poem, "unwanted": "x"})
	a.accept()
	f.remove("unwanted")
	f.edit("a", "1", "mine")
	a.ensure()
	a.edit("a", "9", "more")
	equal(t, a.save().State, workspace.Pending)
	equal(t, a.merged(), false)
	sameNames(t, a.accept(), "a")
	f.has(files{"poem": poem, "a": "mine\n2\n3\n4\n5\n6\n7\n8\nmore\n"})
	_, err := a.copy().Undo(ctx)
	isConflict(t, err, "a") // which the task made, and the operator has edited
}

func TestOperatorMayCommitAndSwitchBranchMeanwhile(t *testing.T) {
	f := setup(t, files{"poem": poem})
	f.git("branch", "other")
	f.write(files{"main-only": "x"})
	a := f.start("a")
	a.edit("poem", "9", "a")
	a.save()
	f.commit("on main")
	f.git("switch", "-q", "other")
	f.edit("poem", "1", "other")
	f.commit("on other")
	f.git("gc", "-q", "--prune=now")
	a.accept()
	f.has(files{"poem": "other\n2\n3\n4\n5\n6\n7\n8\na\n"})
}

func TestFollowUpResolvesAConflict(t *testing.T) {
	f := setup(t, files{"詩": poem, "gone": "x", ".gitignore": "cache\n"})
	a := f.start("a")
	a.edit("詩", "5", "theirs")
	own := a.commit("own")
	a.write(files{"cache": "slow to make", "new": "new\n"})
	a.save()
	f.edit("詩", "5", "mine")
	f.remove("gone")
	a.conflicts("詩")

	sameNames(t, a.refresh(), "詩")
	contains(t, a.content("詩"), "theirs\n=======\nmine\n")
	equal(t, a.content("cache"), "slow to make")
	equal(t, a.exists("gone"), false)
	equal(t, a.git("status", "--porcelain", "-z"), " D gone\x00 M 詩\x00?? new\x00")
	equal(t, a.git("--git-dir", "../tree-1.parts/git-before-2-0", "rev-parse", "HEAD"), own)
	a.write(files{"midway": "x"})
	sameNames(t, a.refresh(), "詩")
	a.remove("midway")

	a.save()
	a.conflicts("詩")
	f.done("dependant", files{"d": "d"}, a).conflicts("詩")
	sameNames(t, a.refresh(), "詩")
	a.write(files{"詩": strings.Replace(poem, "5", "both", 1)})
	a.save()
	f.edit("詩", "1", "later")
	sameNames(t, a.accept(), "new", "詩")
	equal(t, f.content("詩"), "later\n2\n3\n4\nboth\n6\n7\n8\n9\n")
}

func TestAConflictWithoutMarkersKeepsTheOperatorsSide(t *testing.T) {
	f := setup(t, files{"poem": poem, "image": "\x00old", "kept": poem})
	a := f.start("a")
	a.write(files{"poem": "changed\n", "x": "file\n", "image": "\x00theirs"})
	a.remove("kept")
	a.save()
	f.remove("poem")
	f.write(files{"x/y": "folder\n", "image": "\x00mine", "kept": "mine\n"})
	mine := f.all()
	a.conflicts("image", "kept", "poem", "x")

	const side = "~refs_oyakata_a-1_work"
	aside := []string{"image" + side, "kept" + side, "poem" + side, "x" + side}
	conflicts := a.prepare(true).Conflicts
	sameNames(t, conflicts.Marked)
	sameNames(t, conflicts.Aside, aside...)
	a.save() // a follow-up that does nothing
	a.conflicts(aside...)
	equal(t, strings.Contains(a.land().Error(), "marker"), false)

	check(t, os.Rename(a.path("image"+side), a.path("image")))
	a.remove(aside...)
	a.save()
	a.held("image")
	a.write(files{"image": "\x00mine"})
	sameNames(t, a.accept())
	f.has(mine)
}

func TestUndoKeepsLaterEditsAndAcceptBringsTheChangesBack(t *testing.T) {
	f := setup(t, files{"poem": poem, "gone": "x"})
	a := f.start("a")
	a.edit("poem", "2", "a")
	a.remove("gone")
	a.save()
	b := f.done("b", files{"b": "b"}, a)
	b.accept()
	equal(t, a.merged(), true)
	f.edit("poem", "8", "mine")
	both := f.all()
	f.done("cancelled", files{"c": "c"}).collect()
	f.git("gc", "-q", "--prune=now")

	a.undo()
	f.has(files{"poem": strings.Replace(poem, "8", "mine", 1), "gone": "x", "b": "b"})
	_, err := a.copy().Redo(ctx)
	check(t, err)
	f.has(both)

	f.edit("poem", "a", "mine too")
	before := f.everything()
	_, err = a.copy().Undo(ctx)
	isConflict(t, err, "poem")
	sameFiles(t, f.everything(), before)
}

func TestATaskInPlaceCanBeSeenAndUndone(t *testing.T) {
	f := setup(t, files{"poem": poem})
	f.edit("poem", "1", "mine")
	f.write(files{"notes": "mine"})
	before := f.all()
	task := InPlace{f.job("a").copy().Task, Always}
	_, err := task.Prepare(ctx, workspace.Attempt{Number: 1})
	check(t, err)
	f.git("checkout", ".")
	f.git("clean", "-fd")
	var live strings.Builder
	_, err = task.Diff(ctx, true, &live)
	check(t, err)
	contains(t, live.String(), "-mine")
	saved, err := task.Save(ctx, 1)
	check(t, err)
	sameNames(t, saved.Files, "notes", "poem")
	_, err = task.Undo(ctx)
	check(t, err)
	f.has(before)
}

func TestChangesSurviveANewRepository(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	a.edit("poem", "9", "theirs")
	a.save()
	f.remove(".git")
	f.git("init", "-q")
	f.edit("poem", "1", "mine")
	f.commit("anew")
	sameNames(t, a.accept(), "poem")
	equal(t, f.content("poem"), "mine\n2\n3\n4\n5\n6\n7\n8\ntheirs\n")
}

func TestCollectingFreesOldSnapshotsButKeepsWorkThatNeverLanded(t *testing.T) {
	f := setup(t, files{"poem": poem})
	f.write(files{"key": canary})
	first := f.done("first", files{"a": "a"})
	first.accept()
	f.remove("key")
	cancelled := f.start("cancelled")
	cancelled.write(files{"b": "unaccepted"})
	ref := cancelled.save().Ref
	first.collect()
	cancelled.collect()
	f.storeLacksCanary()
	equal(t, f.inStore("show", ref+":b"), "unaccepted")
	sameNames(t, f.done("next", files{"c": "c"}).accept(), "c")
}

func TestManyTasksAtOnce(t *testing.T) {
	f := setup(t, files{"poem": poem})
	want := files{"poem": poem}
	var wg sync.WaitGroup
	for i := range 6 {
		name := fmt.Sprint("t", i)
		want[name] = name
		wg.Go(func() {
			j := f.start(name)
			j.write(files{name: name})
			contains(t, j.diff(true), "+"+name)
			j.save()
			check(t, j.land())
			j.collect()
		})
	}
	wg.Wait()
	f.has(want)
}
