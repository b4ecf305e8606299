package shim

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(retryDelay) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for", what)
		}
	}
}

func gone(pid int) bool {
	_, err := os.Stat(procPath(pid, ""))
	return err != nil
}

// only returns a Launcher that warms no spare, so that a run has the shim of the last if that is free.
func only(t *testing.T) *Launcher {
	l := &Launcher{warming: time.NewTimer(0)}
	<-l.warming.C
	t.Cleanup(l.Close)
	return l
}

func (l *Launcher) idle() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.free)
}

// shimOf runs a script after one that prints its shim's pid.
func shimOf(t *testing.T, l *Launcher, text string, tune func(*Spec)) (pid int, exit Exit) {
	t.Helper()
	dir := permitted(t)
	spec := script(dir, `echo $PPID; `+text)
	tune(&spec)
	exit, err := l.Run(t.Context(), dir, func() (Spec, error) { return spec, nil }, func() {})
	if pid, _ = strconv.Atoi(logOf(dir)); err != nil || pid == 0 {
		t.Fatalf("got %+v, %v and the log %q", exit, err, logOf(dir))
	}
	eventually(t, "its record", func() bool { return !Live(dir) })
	return pid, exit
}

func asItIs(*Spec) {}

func TestAShimThatEndsCleanlyTakesTheNextRunAndKeepsNothing(t *testing.T) {
	l := only(t)
	first, _ := shimOf(t, l, "sleep 600 & exit 3", func(s *Spec) {
		s.Env, s.Stdin, s.Secrets = append(s.Env, "PRIVATE=yes"), string(make([]byte, 1<<20)), []string{"yes"}
	})
	eventually(t, "a free shim", func() bool { return l.idle() == 1 })
	descriptors := len(numberedEntries(procPath(first, "fd")))
	for range 5 {
		pid, exit := shimOf(t, l, `printf %s "$PRIVATE"; cat`, asItIs)
		eventually(t, "a free shim", func() bool { return l.idle() == 1 })
		if pid != first || !succeeded(exit) {
			t.Fatalf("shim %d, not %d, ran it: %+v", pid, first, exit)
		}
	}
	eventually(t, "its descriptors to be as many as before", func() bool { return len(numberedEntries(procPath(first, "fd"))) <= descriptors })
	l.Close()
	eventually(t, "it to leave", func() bool { return gone(first) })
}

func TestAShimThatHadToStopItsRunLeaves(t *testing.T) {
	l := only(t)
	for stop, text := range map[string]string{StopSignal: "kill $PPID; sleep 600", StopProcesses: "sleep 600 & sleep 600"} {
		pid, exit := shimOf(t, l, text, func(s *Spec) { s.Limits.Processes = map[string]int{StopProcesses: 1}[stop] })
		eventually(t, "it to leave", func() bool { return gone(pid) })
		if exit.Stop != stop || l.idle() != 0 {
			t.Errorf("want %s, got %+v and %d free", stop, exit, l.idle())
		}
	}
}

func TestFreeShimsThatWereKilledCostNoRun(t *testing.T) {
	l := only(t)
	for range 2 * startTries {
		c, err := spawn()
		if err != nil {
			t.Fatal(err)
		}
		_ = c.in.Close() // which ends it
		eventually(t, "it to leave", c.reaped.Load)
		l.free = append(l.free, c)
	}
	pid, _ := shimOf(t, l, "", asItIs)
	eventually(t, "a free shim", func() bool { return l.idle() == 1 })
	_ = syscall.Kill(pid, syscall.SIGTERM)
	eventually(t, "it to leave", func() bool { return gone(pid) })
	if _, exit := shimOf(t, l, "", asItIs); !succeeded(exit) {
		t.Errorf("got %+v", exit)
	}
}

func TestADraftedEndingStandsUnlessTheMachineRestarted(t *testing.T) {
	for _, c := range []struct{ boot, draft, want string }{
		{BootID(), `{"code":0}`, ""},
		{BootID(), `{"code":0}` + "\x00\x00", StopLost},
		{BootID(), "", StopLost},
		{"an earlier boot", `{"code":0}`, StopLost},
	} {
		dir := t.TempDir()
		for name, data := range map[string]string{lockFile: "", startedFile: `{"boot":"` + c.boot + `","run":"none"}`, draftFile: c.draft} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if exit, err := Await(t.Context(), dir, func() {}); err != nil || exit.Stop != c.want || succeeded(exit) != (c.want == "") || Live(dir) {
			t.Errorf("%+v: got %+v, %v", c, exit, err)
		}
	}
}

func TestAPermitBeginsNothing(t *testing.T) {
	dir := permitted(t)
	if begun(dir) || Live(dir) {
		t.Error("it has begun")
	}
	if err := Stop(dir, "enough"); err != nil {
		t.Fatal(err)
	}
	if exit, err := run(t.Context(), dir, script(dir, "")); err != nil || exit.Stop != "enough" {
		t.Errorf("got %+v, %v", exit, err)
	}
}
