package shim

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"oyakata/internal/runlog"
)

func TestMain(m *testing.M) {
	RunIfAsked()
	_ = flag.Set("rapid.seed", "1") // a default: -rapid.seed=0 tries new cases
	m.Run()
}

// script is a run of sh in work. The test binary is its own shim.
func script(work, text string) Spec {
	return Spec{Path: "/bin/sh", Args: []string{"sh", "-c", text}, Env: []string{"PATH=" + os.Getenv("PATH")}, WorkDir: work, Limits: Limits{LogSize: 1 << 20}}
}

// permitted returns the folder of a run that may start.
func permitted(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	if err := Permit(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func run(ctx context.Context, dir string, spec Spec) (Exit, error) {
	var l Launcher
	defer l.Close()
	return l.Run(ctx, dir, func() (Spec, error) { return spec, nil }, func() {})
}

func succeeded(exit Exit) bool {
	return exit.Code != nil && *exit.Code == 0 && exit.Stop == "" && exit.Error == ""
}

func logOf(dir string) (text string) {
	_ = runlog.Read(dir, 0, func(r runlog.Record) bool { text += string(r.Data); return true })
	return text
}

func timesRun(work string) int {
	data, _ := os.ReadFile(filepath.Join(work, "runs"))
	return strings.Count(string(data), "\n")
}

func TestAFolderMadeAheadIsUnusedAndRunsOnceAtItsNewPath(t *testing.T) {
	work := t.TempDir()
	spare, dir := filepath.Join(work, "spare"), filepath.Join(work, "run")
	if err := errors.Join(PermitAhead(spare), os.Rename(spare, dir), Permit(dir)); err != nil {
		t.Fatal(err)
	}
	if Used(dir) || !Permitted(dir) {
		t.Fatalf("used %v, permitted %v", Used(dir), Permitted(dir))
	}
	for range 2 {
		if exit, err := run(t.Context(), dir, script(work, "echo >>runs")); err != nil || !succeeded(exit) {
			t.Fatal(exit, err)
		}
	}
	if timesRun(work) != 1 || !Used(dir) {
		t.Errorf("it ran %d times; used %v", timesRun(work), Used(dir))
	}
}

func TestAtMostOnceUnderRacingStartsAndStops(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		work, _ := os.MkdirTemp(parent, "")
		dir := permitted(t)
		racers := append(rapid.SliceOfN(rapid.SampledFrom([]string{"start", "start", "stop", "fail"}), 1, 3).Draw(r, "racers"), "start")
		exits, failures := make([]Exit, len(racers)), make([]error, len(racers))
		var race sync.WaitGroup
		undisturbed := true
		for i, racer := range racers {
			delay := time.Duration(rapid.IntRange(0, 20).Draw(r, "delay")) * time.Millisecond
			undisturbed = undisturbed && racer == "start"
			race.Go(func() {
				time.Sleep(delay)
				switch racer {
				case "start":
					exits[i], failures[i] = run(t.Context(), dir, script(work, "echo >> runs"))
				case "fail":
					exits[i], failures[i] = new(Launcher).Run(t.Context(), dir, func() (Spec, error) { return Spec{}, errors.New("unprepared") }, func() {})
				case "stop":
					if failures[i] = Stop(dir, "enough"); failures[i] == nil {
						exits[i], failures[i] = Await(t.Context(), dir, func() {})
					}
				}
			})
		}
		race.Wait()
		if err := errors.Join(failures...); err != nil {
			r.Fatal(err)
		}
		exit, runs := exits[0], timesRun(work)
		for _, other := range exits {
			if other.Stop != exit.Stop || other.Error != exit.Error || !other.Finished.Equal(exit.Finished) {
				r.Fatalf("two endings: %+v and %+v", exit, other)
			}
		}
		if runs > 1 || succeeded(exit) && runs != 1 || exit.Code == nil && runs != 0 || exit.Stop == StopLost || undisturbed && !succeeded(exit) {
			r.Fatalf("it ran %d times, and ended as %+v", runs, exit)
		}
	})
}

func TestInputEnvironmentSecretsAndRemovals(t *testing.T) {
	work, dir := t.TempDir(), permitted(t)
	spec := script(work, `cat; echo " $KEY"; echo > temporary; kill -USR1 $$`)
	spec.Stdin, spec.Env, spec.Secrets = "given", append(spec.Env, "KEY=hunter2"), []string{"hunter2"}
	spec.Remove = []string{filepath.Join(work, "temporary")}
	exit, err := run(t.Context(), dir, spec)
	if err != nil || exit.Code == nil || *exit.Code <= 128 || exit.Signal == "" || logOf(dir) != "given "+Redacted {
		t.Errorf("got %+v, %v and the log %q", exit, err, logOf(dir))
	}
	if _, err := os.Stat(spec.Remove[0]); err == nil {
		t.Error("the temporary file is still there")
	}
	if Live(dir) || Stop(dir, "late") != nil {
		t.Error("a run that is over counts as live, or cannot be stopped")
	}
}

func TestWhatCannotStartSaysWhy(t *testing.T) {
	for words, damage := range map[string]func(spec *Spec, dir string){
		"check that it exists": func(spec *Spec, _ string) { spec.Path = "/no/such/program" },
		"in its folder":        func(spec *Spec, _ string) { spec.WorkDir += "/gone" },
		"on a local disk":      func(_ *Spec, dir string) { _ = os.Mkdir(filepath.Join(dir, feedFile), 0o700) },
		StopEmergency:          func(spec *Spec, dir string) { spec.EmergencyStop = dir },
	} {
		work, dir := t.TempDir(), permitted(t)
		spec := script(work, "echo >> runs")
		damage(&spec, dir)
		if exit, err := run(t.Context(), dir, spec); err != nil || !strings.Contains(exit.Error+exit.Stop, words) {
			t.Errorf("want %q, got %+v, %v", words, exit, err)
		}
		if _, err := run(t.Context(), dir, script(work, "echo >> runs")); err != nil || timesRun(work) != 0 {
			t.Errorf("%s: it ran after its failure had been reported: %v", words, err)
		}
	}
}

func TestLeavingDoesNotDisturbTheRun(t *testing.T) {
	work, dir := t.TempDir(), permitted(t)
	ctx, leave := context.WithCancel(t.Context())
	var l Launcher
	_, err := l.Run(ctx, dir, func() (Spec, error) {
		return script(work, "echo >> runs; until [ -e go ]; do sleep 0.01; done; echo finished"), nil
	}, leave)
	l.Close()
	if !errors.Is(err, context.Canceled) || !Live(dir) {
		t.Errorf("got %v, and the run is live: %v", err, Live(dir))
	}
	if err := os.WriteFile(filepath.Join(work, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if exit, err := run(t.Context(), dir, Spec{}); err != nil || !succeeded(exit) || logOf(dir) != "finished" || timesRun(work) != 1 {
		t.Errorf("got %+v, %v and the log %q", exit, err, logOf(dir))
	}
}

func TestMarksAfterATornLineAreRead(t *testing.T) {
	dir := t.TempDir()
	f, err := os.Create(filepath.Join(dir, startedFile))
	if err != nil {
		t.Fatal(err)
	}
	c := claimed{started: f}
	first := c.appendStarted(startedLine{Boot: "boot", Run: "run"})
	_, torn := f.WriteString("\n" + `{"processes":[{"pi`)
	if err := errors.Join(first, torn, c.appendStarted(startedLine{Processes: []process{{7, 8}}}), f.Close()); err != nil {
		t.Fatal(err)
	}
	if boot, run, known := readStarted(dir); boot != "boot" || run != "run" || len(known) != 1 || !known[process{7, 8}] {
		t.Errorf("got %q, %q and %v", boot, run, known)
	}
}

func TestAProgramThatCannotBeAShimIsNotStartedAsOne(t *testing.T) {
	canBeShim.Store(false)
	defer canBeShim.Store(true)
	exit, err := run(t.Context(), permitted(t), script(t.TempDir(), "true"))
	if err != nil || exit.Code != nil || !strings.Contains(exit.Error, "RunIfAsked") {
		t.Errorf("got %+v, %v", exit, err)
	}
}
