package copies

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const letters = "alpha one\nbeta two\ngamma three\ndelta four\nepsilon five\nzeta six\neta seven\ntheta eight\n"

// withUncommittedWork has an edit at each end of a file, an untracked file, an edited binary and a deletion.
func withUncommittedWork(t *testing.T) *fixture {
	f := setup(t, files{"text": letters, "clean": poem, "binary": "\x00old", "deleted": "x"})
	f.edit("text", "alpha one", "return price - discount")
	f.edit("text", "theta eight", "my last line")
	f.write(files{"notes": "first thought\nsecond idea\n", "binary": "\x00mine"})
	f.remove("deleted")
	return f
}

func TestOnlyChangesThatRevertUncommittedWorkAreHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work    func(*job)
		reverts string
	}{
		"edit elsewhere":   {func(a *job) { a.edit("text", "delta", "DELTA"); a.write(files{"clean": "all new\n"}) }, ""},
		"mend their line":  {func(a *job) { a.edit("text", "price - discount", "price + discount") }, ""},
		"add to untracked": {func(a *job) { a.edit("notes", "idea\n", "idea\nthird\n") }, ""},
		"rename untracked": {func(a *job) { a.write(files{"docs/notes": a.content("notes")}); a.remove("notes") }, ""},
		"delete committed": {func(a *job) { a.remove("clean") }, ""},
		"commit all":       {func(a *job) { a.edit("clean", "1", "one"); a.commit("all") }, ""},

		"checkout":            {func(a *job) { a.git("checkout", ".") }, "binary deleted text"},
		"clean":               {func(a *job) { a.git("clean", "-fd") }, "notes"},
		"stash, then edit":    {func(a *job) { a.git("stash", "-u"); a.edit("text", "delta", "DELTA") }, "binary deleted notes text"},
		"one edit put back":   {func(a *job) { a.edit("text", "my last line", "theta eight") }, "text"},
		"overwrite untracked": {func(a *job) { a.write(files{"notes": "the worker's own\n"}) }, "notes"},
		"overwrite binary":    {func(a *job) { a.write(files{"binary": "\x00theirs"}) }, "binary"},
	} {
		t.Run(name, func(t *testing.T) {
			f := withUncommittedWork(t)
			before := f.all()
			a := f.start("a")
			c.work(a)
			want := a.all()
			sameNames(t, a.save().Reverts, strings.Fields(c.reverts)...)
			for range 2 { // however often it is tried unasked
				_, err := a.copy().Land(ctx, Landing{Unasked: true})
				equal(t, errors.Is(err, ErrHeld), c.reverts != "")
			}
			a.accept()
			f.has(want)
			a.undo()
			f.has(before)
		})
	}
}

func TestAFollowUpGetsBackTheWorkThatItReverted(t *testing.T) {
	f := withUncommittedWork(t)
	mine := f.all()
	a := f.start("a")
	a.git("stash", "-u")
	a.save()
	a.held("binary", "deleted", "notes", "text")
	conflicts := a.prepare(false).Conflicts
	sameNames(t, conflicts.Marked, "text")
	contains(t, a.content("text"), "alpha one\n=======\nreturn price - discount\n")
	a.remove(conflicts.Aside...)
	a.write(files{"text": mine["text"]})
	a.has(mine)
}

func TestALaterTaskMayRewriteLandedWorkButNotWipeIt(t *testing.T) {
	f := setup(t, files{"poem": poem})
	first := f.done("first", files{"new": "by the first\n", "scratch": "x", "poem": "changed\n"})
	first.accept()
	f.done("second", files{"new": "something else\n"}).accept()

	first.ensure()
	first.remove("scratch")
	sameNames(t, first.save().Reverts)
	wiper := f.start("wiper")
	wiper.git("checkout", ".")
	wiper.git("clean", "-fd")
	wiper.save()
	wiper.confirm("new", "poem", "scratch")
}

func TestWhatTheOperatorHasCommittedSinceIsNoLongerTheirUncommittedWork(t *testing.T) {
	f := setup(t, files{"text": letters})
	f.done("first", files{"text": letters + "by the first\n"}).accept()
	f.commit("the first task's work")
	second := f.start("second")
	second.edit("text", "alpha", "ALPHA")
	second.edit("text", "theta", "THETA")
	second.save()
	second.accept()

	third := f.start("third")
	third.edit("text", "ALPHA", "alpha")
	sameNames(t, third.save().Reverts)
}

func TestManyLandingsOnAFileAreWalkedOnceAndStillProtectTheOperatorsLines(t *testing.T) {
	f := setup(t, files{"text": letters})
	f.edit("text", "alpha one", "my own line")
	for n := range longWalk + 1 {
		f.done(fmt.Sprint("task", n), files{"text": f.content("text") + fmt.Sprintln("line", n)}).accept()
	}
	// A walk to the operator's version would now fail.
	var chain struct{ Commit string }
	check(t, readJSON(f.file("chain.json"), &chain))
	oldest := strings.Fields(f.inStore("rev-list", "--first-parent", "--reverse", chain.Commit))[1]
	f.remove("../state/merge/store.git/objects/" + oldest[:2] + "/" + oldest[2:])

	f.open(f.dir)
	dropper := f.start("dropper")
	dropper.edit("text", "my own line\n", "")
	sameNames(t, dropper.save().Reverts, "text")
}

func TestAConfinedTaskCannotLandWhatRunsUnconfined(t *testing.T) {
	f := setup(t, nil)
	f.git("config", "core.hooksPath", "tools/hooks")
	a := f.done("a", files{"hook": "x", "tools/hooks/pre-commit": "#!x", "plain": "x"})
	saved, err := a.copy().Land(ctx, Landing{Unasked: true, Confined: true})
	equal(t, errors.Is(err, ErrHeld), true)
	sameNames(t, saved.Unconfined, "hook", "tools/hooks/pre-commit")
	equal(t, len(a.accept()), 3)
}

// Whatever a worker does with git, one accept either keeps every uncommitted line or changes nothing.
func TestOneAcceptNeverLosesUncommittedWork(t *testing.T) {
	t.Parallel()
	commands := []string{
		"checkout -q .", "checkout -q old", "checkout -qf old", "checkout -q old -- text", "reset -q --hard", "reset -q --hard old", "clean -qfd",
		"stash -q", "stash -qu", "stash pop -q", "switch -qc fix main", "commit -qam work", "add -A", "revert --no-edit HEAD", "restore --source old text",
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := setupIn(rt, t.TempDir(), files{"text": strings.ToUpper(letters)})
		f.git("branch", "old")
		f.write(files{"text": letters})
		f.commit("second")
		var mine []string
		for i, line := range strings.Split(strings.TrimSpace(letters), "\n") {
			if rapid.Bool().Draw(rt, "edits") {
				mine = append(mine, fmt.Sprintf("operator%d wrote%[1]d", i))
				f.edit("text", "\n"[:min(i, 1)]+line, "\n"[:min(i, 1)]+mine[len(mine)-1])
			}
		}
		f.write(files{"notes": "untracked\n"})
		a := f.start("a")
		for range 4 {
			_, _ = a.tryGit(strings.Fields(rapid.SampledFrom(commands).Draw(rt, "command"))...) // git may refuse
			if name := rapid.SampledFrom([]string{"", "text", "notes"}).Draw(rt, "appends to"); name != "" {
				a.write(files{name: a.all()[name] + "by the worker\n"})
			}
		}
		a.save()
		if err := a.land(); !errors.Is(err, ErrHeld) {
			check(rt, err)
		}
		contains(rt, f.content("notes"), "untracked\n")
		for _, line := range mine {
			contains(rt, f.content("text"), line)
		}
	})
}

func TestAFilterThatHangsIsWaitedForOnce(t *testing.T) {
	f := setup(t, files{".gitattributes": "*.enc filter=slow\n", "a.enc": "1\n", "b.enc": "1\n", "c.enc": "1\n"})
	f.write(files{"a.enc": "mine\n", "b.enc": "mine\n", "c.enc": "mine\n"})
	f.git("config", "filter.slow.smudge", "echo ran >> ../runs; exec sleep 10")
	j := f.start("a")
	j.write(files{"a.enc": "1\n", "b.enc": "1\n", "c.enc": "1\n"})
	sameNames(t, j.save().Reverts, "a.enc", "b.enc", "c.enc")
	equal(t, f.content("../runs"), "ran\n")
}
