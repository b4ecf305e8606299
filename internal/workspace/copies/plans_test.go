package copies

import (
	"fmt"
	"strings"
	"sync"
	"testing"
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
				j.drop(true)
			}
			equal(t, f.git("for-each-ref", "refs/oyakata"), "")
		})
	}
}

func TestDependantBringsOnlyWhatIsNotYetAccepted(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": "a\n"})
	f.write(files{"mine": "mine\n"})
	idle := f.start("idle", a)
	equal(t, idle.save().Changed, true)
	b := f.done("b", files{"b": "b\n"}, a)
	contains(t, b.diff(false), "+++ b/a")

	a.accept()
	equal(t, idle.merged(), true)
	equal(t, b.merged(), false)
	a.drop(true)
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
	_, err := f.Ensure(ctx, c.Tree, []Tree{a.Tree, b.Tree})
	isConflict(t, err, "poem")
	equal(t, c.exists("."), false)
	equal(t, c.save(), Saved{})
}

func TestFollowUpAfterAcceptBringsOnlyTheNewWork(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"a": poem, "unwanted": "x"})
	a.accept()
	f.remove("unwanted")
	f.edit("a", "1", "mine")
	a.ensure()
	a.edit("a", "9", "more")
	equal(t, a.save().Changed, true)
	equal(t, a.merged(), false)
	sameNames(t, a.accept(), "a")
	f.has(files{"poem": poem, "a": "mine\n2\n3\n4\n5\n6\n7\n8\nmore\n"})
	equal(t, a.save().Changed, false)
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
	equal(t, a.git("status", "--porcelain", "-z"), "A  new\x00M  詩\x00")
	contains(t, f.git("for-each-ref", "--contains", own), "refs/oyakata/a/")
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

func TestRefreshCoversConflictsWithoutMarkers(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.done("a", files{"poem": "changed\n", "x": "file\n"})
	f.remove("poem")
	f.write(files{"x/y": "folder\n"})
	a.conflicts("poem", "x")
	a.drop(false)

	const aside = "x~refs_oyakata_a_work"
	sameNames(t, a.refresh(), "poem", aside)
	a.save()
	a.conflicts(aside)
	a.git("mv", aside, "x/z")
	a.save()
	a.accept()
	f.has(files{"poem": "changed\n", "x/y": "folder\n", "x/z": "file\n"})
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
			sameNames(t, j.accept(), name)
			j.drop(true)
		})
	}
	wg.Wait()
	f.has(want)
	equal(t, f.git("for-each-ref", "refs/oyakata"), "")
}
