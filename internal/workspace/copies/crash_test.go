package copies

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"oyakata/internal/workspace"
)

// at runs do when an accept has taken n steps.
func (f *fixture) at(n int, do func() error) {
	f.beforeStep = func(done int) error {
		if done == n {
			return do()
		}
		return nil
	}
}

// crashAt abandons an accept after n steps, and reports whether it had that many.
func (j *job) crashAt(n int) (crashed bool) {
	defer func() {
		crashed = recover() != nil
		j.f.open(j.f.root)
	}()
	j.f.at(n, func() error { panic("crash") })
	j.accept()
	return false
}

func TestFailedWriteAtAnyStepIsUndone(t *testing.T) {
	f := setup(t, nil)
	a := reshaped(f)
	before, want := f.everything(), a.all()
	for n := 0; ; n++ {
		f.at(n, func() error { return syscall.ENOSPC })
		if err := a.land(); !errors.Is(err, syscall.ENOSPC) {
			check(t, err)
			equal(t, n > 10, true)
			break
		}
		sameFiles(t, f.everything(), before)
		equal(t, a.merged(), false)
	}
	f.has(want)
}

func TestCrashAtAnyStepIsUndone(t *testing.T) {
	f := setup(t, nil)
	a := reshaped(f)
	before, want := f.everything(), a.all()
	n := 0
	for ; a.crashAt(n); n++ {
		check(t, f.Recover(ctx))
		sameFiles(t, f.everything(), before)
	}
	equal(t, n > 10, true)
	f.has(want)
}

func TestCancelledAcceptIsUndone(t *testing.T) {
	f := setup(t, nil)
	a := reshaped(f)
	before := f.everything()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.at(5, func() error { cancel(); return nil })
	_, err := a.copy().Land(ctx, Landing{})
	equal(t, errors.Is(err, context.Canceled), true)
	sameFiles(t, f.everything(), before)
}

func TestRecoverKeepsWhatWasEditedSinceTheCrash(t *testing.T) {
	f := setup(t, files{"a": "old", "b": "old", "c": "old", "d": "old"})
	a := f.start("a")
	a.remove("d")
	a.write(files{"a": "new", "b": "new", "c": "new"})
	a.save()
	equal(t, a.crashAt(3), true)
	f.has(files{"a": "new", "b": "new", "c": "old"})
	f.write(files{"a": "mine", "d": "mine"})
	want := files{"a": "mine", "b": "old", "c": "old", "d": "mine"}
	f.start("recovers-first").has(want)
	f.has(want)
}

func TestRecoverWithNothingToDoNeedsNoGit(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), "scratch")
	check(t, Open(t.TempDir(), scratch, scratch, nil).Recover(ctx))
	_, err := os.Stat(scratch)
	equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestEditDuringAnAcceptIsMergedOrRefused(t *testing.T) {
	f := setup(t, files{"a": "old", "poem": poem})
	a := f.start("a")
	a.write(files{"a": "new"})
	a.edit("poem", "9", "theirs")
	a.save()
	f.at(1, func() error { f.edit("poem", "1", "11"); return nil })
	isConflict(t, a.land(), "poem")
	f.has(files{"a": "old", "poem": "111" + poem})

	f.at(1, func() error { f.beforeStep = nil; f.edit("poem", "1111", "mine"); return nil })
	a.accept()
	f.has(files{"a": "new", "poem": "mine\n2\n3\n4\n5\n6\n7\n8\ntheirs\n"})
}

// wrapGit returns an environment in which script runs before each git command.
func (f *fixture) wrapGit(script string) []string {
	program, err := exec.LookPath("git")
	check(f.t, err)
	bin := f.sub("../bin")
	// No other test may fork while the script is open for writing, or it is "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	bin.write(files{"git": fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"\n", script, program)})
	return append(testEnv(f.home), "PATH="+bin.dir+":"+os.Getenv("PATH"))
}

func TestEditJustAfterTheSnapshotIsKept(t *testing.T) {
	f := setup(t, files{"poem": poem})
	a := f.start("a")
	a.edit("poem", "1", "theirs")
	a.save()
	f.env = f.wrapGit(`POEM='` + f.path("poem") + `'; case "$*" in *merge-tree*) grep -q mine "$POEM" || echo mine >>"$POEM"; esac`)
	a.accept()
	f.has(files{"poem": "theirs" + poem[1:] + "mine\n"})
}

// TestMain lets the test binary stand in for a hub that does one operation.
func TestMain(m *testing.M) {
	operation, home := os.Getenv("COPIES_TEST_OPERATION"), os.Getenv("HOME")
	if operation == "" {
		os.Exit(m.Run())
	}
	f := &fixture{folder: folder{env: os.Environ()}, home: home}
	f.open(filepath.Join(home, "repo"))
	c := f.job("a").copy()
	var err error
	switch operation {
	case "prepare":
		_, err = c.Prepare(ctx, workspace.Attempt{Number: 1, Layout: workspace.Apart})
	case "save":
		_, err = c.Save(ctx, 1)
	case "resolve":
		_, err = c.Prepare(ctx, workspace.Attempt{Number: 2, Layout: workspace.Apart, Resolve: true})
	case "land":
		_, err = c.Land(ctx, Landing{})
	case "undo":
		_, err = c.Undo(ctx)
	case "prune":
		err = f.Prune(ctx)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	syscall.Exit(0) // without the race detector's pause
}

// killRepeatedly kills the operation at its first git command, then its second,
// and so on until it gets through.
func (f *fixture) killRepeatedly(operation string) {
	f.t.Helper()
	env := f.wrapGit(`fuse='` + f.home + `/fuse'; read n <"$fuse"; echo $((n-1)) >"$fuse"; if [ "$n" = 0 ]; then kill -9 $PPID; exit 9; fi`)
	self, err := os.Executable()
	check(f.t, err)
	for n := 0; ; n++ {
		f.sub("..").write(files{"fuse": fmt.Sprintln(n)})
		hub := exec.Command(self)
		hub.Env = append(env, "COPIES_TEST_OPERATION="+operation)
		out, err := hub.CombinedOutput()
		if err == nil && n > 0 {
			return
		}
		if hub.ProcessState == nil || hub.ProcessState.ExitCode() != -1 {
			f.t.Fatalf("%s, after %d kills: %v: %s", operation, n, err, out)
		}
	}
}

func TestEveryOperationSurvivesBeingKilled(t *testing.T) {
	f := setup(t, files{"poem": poem})
	f.write(files{"mine": "1"})
	a := f.job("a")
	f.killRepeatedly("prepare")
	a.has(f.all())

	a.edit("poem", "5", "theirs")
	f.edit("poem", "5", "mine")
	f.killRepeatedly("save")
	equal(t, a.save().State, workspace.Pending)
	f.killRepeatedly("resolve")
	sameNames(t, a.refresh(), "poem")
	equal(t, strings.Count(a.content("poem"), "<<<<<<<"), 1)

	before, want := f.all(), files{"poem": "both\n", "mine": "1", "new/x": "2"}
	a.write(files{"poem": "both\n", "new/x": "2"})
	a.save()
	f.killRepeatedly("prune")
	f.killRepeatedly("land")
	f.has(want)
	f.killRepeatedly("prune")
	f.killRepeatedly("undo")
	f.has(before)
}
