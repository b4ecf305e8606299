//go:build e2e

package sandbox_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/sandbox"
	"oyakata/internal/shim"
)

// supervised runs a script in a sandbox under a shim, and returns once it has made the file "ready".
// All of its processes hold the file "lock", and the function that waits checks that none is left.
func supervised(t *testing.T, script string) (dir string, wait func() shim.Exit) {
	t.Parallel()
	dir = prepare(t, "", "")
	self, _ := shim.Self()
	profile := sandbox.Profile{Base: sandbox.Writable, Supervisor: self, Dir: dir, Env: testEnv(dir)}
	cmd, err := profile.Command(t.Context(), "/bin/sh", "-c", "exec 9> lock; flock 9\n"+script)
	if err != nil {
		t.Fatal(err)
	}
	if err := shim.Permit(dir + "/run"); err != nil {
		t.Fatal(err)
	}
	ended := make(chan shim.Exit, 1)
	go func() {
		var l shim.Launcher
		defer l.Close()
		exit, _ := l.Run(t.Context(), dir+"/run", func() (shim.Spec, error) {
			return shim.Spec{Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, WorkDir: dir, Limits: shim.Limits{LogSize: 1 << 20}}, nil
		}, func() {})
		ended <- exit
	}()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(dir + "/ready"); err == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the script did not start")
		}
	}
	return dir, func() shim.Exit {
		exit := <-ended
		lock, err := os.Open(dir + "/lock")
		if err == nil {
			defer lock.Close()
			err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		}
		if err != nil {
			t.Errorf("a process is left: %v", err)
		}
		return exit
	}
}

// tidy takes a second over its SIGTERM, and notes each one. It is in a session of its own.
const tidy = `setsid sh -c 'trap "echo >> asked; sleep 1 && touch tidied; exit" TERM; touch ready; sleep 100 & wait' &` + "\n"

func TestACancelledSandboxGetsItsGrace(t *testing.T) {
	dir, wait := supervised(t, `trap "exit 9" TERM;`+tidy+"wait")
	if err := shim.Stop(dir+"/run", "cancelled"); err != nil {
		t.Fatal(err)
	}
	if exit := wait(); exit.Stop != "cancelled" || exit.Code == nil || *exit.Code != 9 {
		t.Errorf("got %+v", exit)
	}
	outside(t, dir, "test -f tidied; test $(wc -l < asked) = 1")
}

// A SIGTERM to init means that the whole tree has had one. Here the command sends it, so as to
// end right behind it.
func TestACommandThatEndsAtOnceCausesNoSecondSignal(t *testing.T) {
	t.Parallel()
	const script = `sh -c 'trap "echo >> asked" TERM; touch ready; sleep 0.6' &
		until [ -e ready ]; do sleep 0.02; done; kill -TERM 1`
	for range 5 {
		dir := prepare(t, "", "")
		inSandbox(t, open, dir, map[string]bool{script: true})
		outside(t, dir, "test ! -e asked")
	}
}

func TestWhatASandboxsCommandLeavesGetsItsGrace(t *testing.T) {
	dir, wait := supervised(t, `(trap "" TERM; touch deaf; sleep 100) &`+"\n"+tidy+"until [ -e ready -a -e deaf ]; do sleep 0.02; done")
	if exit := wait(); exit.Stop != "" || exit.Code == nil || *exit.Code != 0 {
		t.Errorf("got %+v", exit)
	}
	outside(t, dir, "test -f tidied")
}

const stubborn = `trap "" TERM; env -i setsid sleep 100 & touch ready; wait`

func TestASandboxThatIgnoresItsCancelIsKilled(t *testing.T) {
	dir, wait := supervised(t, stubborn)
	if err := shim.Stop(dir+"/run", "cancelled"); err != nil {
		t.Fatal(err)
	}
	if exit := wait(); exit.Stop != "cancelled" || exit.Error != "" {
		t.Errorf("got %+v", exit)
	}
}

func TestASandboxEndsWithItsShim(t *testing.T) {
	dir, wait := supervised(t, stubborn)
	// The shim is the one process that has its run's lock open.
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir+"/run/lock" {
			if pid, _ := strconv.Atoi(strings.Split(link, "/")[2]); pid != os.Getpid() && isShim(pid) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
	if exit := wait(); exit.Stop != shim.StopLost {
		t.Errorf("got %+v", exit)
	}
}

func isShim(pid int) bool {
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	return string(name) == "oyakata-shim\n"
}
