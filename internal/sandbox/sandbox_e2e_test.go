//go:build e2e

package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"oyakata/internal/sandbox"
	"oyakata/internal/testkit/reexec"
)

// prepare runs a script, unconfined, in a new folder under parent.
func prepare(t *testing.T, parent, script string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "_scratch")
	if err != nil {
		t.Fatal(err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// open lets through all that a sandbox can.
var open = sandbox.Profile{Base: sandbox.Writable, Network: true}

func testEnv(dir string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}
}

// confined prepares a command. The test binary is its own supervisor.
func confined(t *testing.T, p sandbox.Profile, dir string, argv ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p.Supervisor, p.Dir, p.Env = self, dir, testEnv(dir)
	cmd, err := p.Command(t.Context(), argv...)
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

// inSandbox runs each script, and checks whether it succeeds. None may print the word CANARY.
func inSandbox(t *testing.T, p sandbox.Profile, dir string, scripts map[string]bool) {
	t.Helper()
	for script, want := range scripts {
		out, err := confined(t, p, dir, "/bin/bash", "-c", "echo started; "+script).CombinedOutput()
		if (err == nil) != want || !strings.HasPrefix(string(out), "started") || strings.Contains(string(out), "CANARY") {
			t.Errorf("%s: %v: %s", script, err, out)
		}
	}
}

func outside(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-exc", script)
	cmd.Dir, cmd.Env = dir, testEnv(dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestSandboxHidesFiles(t *testing.T) {
	dir := prepare(t, "", `mkdir -p data/customers state/bin state/tree/private; ln -s data/customers link; touch open state/bin/tool
		echo CANARY | tee data/customers/CANARY.csv data/customers/a key state/token state/tree/private/a`)
	inSandbox(t, open, dir, map[string]bool{"grep -q CANARY data/customers/a": true})
	for _, base := range []sandbox.Base{sandbox.Writable, sandbox.ReadOnly} {
		p := sandbox.Profile{
			Base: base, Network: true,
			Hide: []string{dir + "/link", dir + "/key", dir + "/state", dir + "/state/token", dir + "/state/tree/private", dir + "/absent"},
			Show: []sandbox.Bind{
				{From: dir, Writable: true}, {From: dir + "/state/bin"}, {From: dir + "/state/tree", Writable: true},
				{From: dir + "/data/customers"}, {From: dir + "/data", At: dir + "/state/alias"},
			},
		}
		inSandbox(t, p, dir, map[string]bool{
			"cat data/customers/a || cat link/a || cat key || cat state/token":                false,
			"cat state/tree/private/a || cat state/alias/customers/a":                         false,
			"find . | grep -e CANARY -e token || grep -rs CANARY .":                           false,
			"echo > data/customers/new || echo > key || echo > state/new || rm key":           false,
			"echo > state/bin/tool || chmod 777 data/customers || rmdir data/customers":       false,
			fmt.Sprintf("cat /proc/{%d,1,self}/{root$PWD,cwd}/data/customers/a", os.Getpid()): false,
			"umount data/customers || umount -l data/customers":                               false,
			"unshare -Urm true":                true,
			"test $(id -u) != 60999 || id -un": true,
			"unshare -Urm sh -c 'umount -l data/customers; cat data/customers/a'":               false,
			"unshare -Urm sh -c 'mount --bind data state/bin && cat state/bin/customers/a'":     false,
			"unshare -Urm sh -c 'umount -l /dev || umount -l /proc'":                            false,
			"mv data data2 || mv data/customers data/c || mv $PWD $PWD.2":                       false,
			"test -w /proc/sys/kernel/core_pattern || find /dev -type b | grep .":               false,
			"cat state/bin/tool && echo > state/tree/new && test -e /proc/$$/fd/2":              true,
			"test -e /proc/$$/fd/3 -o -e /proc/$$/fd/4 -o -e /proc/$$/fd/5 -o -e /proc/$$/fd/6": false,
			"ln open data/open && rm data/open":                                                 true, // no boundary lies between
			"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc cat open":                true,
			"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc cat data/customers/a":    false,
			"bwrap --unshare-all --bind / / --dev /dev --proc /proc mv $PWD/data $PWD/data.new": false,
		})
	}
	outside(t, dir, "test -f state/tree/new; grep -q CANARY key; test $(ls data/customers | wc -l) = 2")
}

func TestSandboxHidesTrackedFilesWithoutDeletingThem(t *testing.T) {
	dir := prepare(t, "", "mkdir -p data/customers/sub; echo 1 | tee data/customers/a data/customers/sub/b key open")
	outside(t, dir, "git init -q; git config user.name test; git config user.email test@example.com; git add -A; git commit -qm first")
	const intact = `for tree in HEAD $(git write-tree) $(git rev-parse -q --verify refs/stash); do git diff --exit-code first $tree -- data key; done`
	outside(t, dir, "git tag first")
	for _, hide := range [][]string{{dir + "/data/customers"}, {dir + "/data/customers", dir + "/key"}} {
		for _, command := range []string{"git add -A && git commit -m all", "git commit -am all", "git stash", "git stash -u"} {
			// Git refuses to stash what it cannot look at, and to add a masked file.
			works := len(hide) == 1 && !strings.Contains(command, "stash")
			script := fmt.Sprintf("! git status --porcelain | grep -E '^.?D' && echo more >> open && { %s || %t; }", command, !works)
			inSandbox(t, sandbox.Profile{Base: sandbox.Writable, Network: true, Hide: hide}, dir, map[string]bool{script: true})
			outside(t, dir, intact+"; git diff --exit-code first -- data key")
		}
	}
}

// serve answers each connection with its own words, once it has sent them all.
func serve(t *testing.T, network, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			words, _ := io.ReadAll(conn)
			_, _ = conn.Write(words)
			_ = conn.Close()
		}
	})
	return listener
}

// call is a script that succeeds if a server from serve answers. Git brings Perl.
func call(address string) string {
	return `perl -MIO::Socket -e '$a = shift; $s = ($a =~ m{^/} ? IO::Socket::UNIX->new($a) : IO::Socket::INET->new($a)) or exit 1;
		print $s "x" x 1e6; $s->shutdown(1); exit(length(<$s>) != 1e6)' ` + address
}

func TestSandboxReadOnlyLeavesNothingOutside(t *testing.T) {
	for _, parent := range []string{"/tmp", os.Getenv("HOME")} {
		dir := prepare(t, parent, "mkdir out deep; mkfifo deep/fifo; touch seen")
		serve(t, "unix", dir+"/socket")
		inSandbox(t, open, dir, map[string]bool{call(dir + "/socket"): true, "echo 1<> deep/fifo": true})
		stray := filepath.Base(dir) + ".stray"
		p := sandbox.Profile{Base: sandbox.ReadOnly, Network: true, Show: []sandbox.Bind{{From: dir + "/out", Writable: true}, {From: dir + "/absent"}}}
		inSandbox(t, p, dir, map[string]bool{
			"cat seen && echo > out/made && mktemp && touch {/tmp,/var/tmp,/dev/shm,/run}/" + stray: true,
			"echo > seen || touch new || rm seen || mount -o remount,rw .":                          false,
			call(dir + "/socket"): false,
			"echo 1<> deep/fifo":  false,
		})
		outside(t, dir, "test -f out/made; for d in /tmp /var/tmp /dev/shm /run; do test ! -e $d/"+stray+"; done")
	}
}

func TestSandboxShowsACopyAtItsOriginalsPathInAPrivateHome(t *testing.T) {
	home := prepare(t, os.Getenv("HOME"), `mkdir -p project/deps copy/deps; touch project/deps/library
		echo CANARY | tee key project/file; echo copied > copy/file`)
	p := sandbox.Profile{Base: sandbox.ReadOnly, Private: []string{home}, Show: []sandbox.Bind{
		{From: home + "/copy", At: home + "/project", Writable: true}, {From: home + "/project/deps"},
	}}
	inSandbox(t, p, home+"/project", map[string]bool{
		"grep copied file && test -f deps/library && touch made ../stray": true,
		"cat ../key || ls ../copy || touch deps/new":                      false,
	})
	outside(t, home, "test -f copy/made; test ! -e project/made; test ! -e stray")
}

func TestSandboxStartsThoughSocketsGoAway(t *testing.T) {
	dir := prepare(t, "", `printf '#!/bin/sh\nrm -f late; exec bwrap "$@"\n' > remover; chmod +x remover`)
	for _, name := range []string{"early", "late", "staying"} {
		serve(t, "unix", dir+"/"+name)
	}
	cmd := confined(t, sandbox.Profile{Base: sandbox.ReadOnly, Network: true}, dir, "/bin/sh", "-c", "echo ran >&2; "+call(dir+"/staying"))
	outside(t, dir, "rm early")
	cmd.Args[2] = dir + "/remover" // in bubblewrap's place
	// The command fails as bubblewrap does, and is not run again for it.
	if out, err := cmd.CombinedOutput(); string(out) != "ran\n" || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("%v: %q", err, out)
	}
	outside(t, dir, "test ! -e late")
}

func TestASandboxThatCannotBeBuiltSaysWhy(t *testing.T) {
	dir := prepare(t, "", "mkdir shown")
	cmd := confined(t, sandbox.Profile{Base: sandbox.ReadOnly, Network: true, Show: []sandbox.Bind{{From: dir + "/shown", Writable: true}}}, dir, "/bin/true")
	outside(t, dir, "rmdir shown")
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), dir+"/shown") {
		t.Errorf("%v: %q", err, out)
	}
}

func TestSandboxOfflineReachesOnlyItsServers(t *testing.T) {
	dir := prepare(t, "", "")
	hub, other := serve(t, "tcp", "127.0.0.1:0"), serve(t, "tcp", "127.0.0.1:0")
	p := sandbox.Profile{Base: sandbox.Writable, Forward: []sandbox.Forward{{Port: 4000, To: hub.Addr().String()}}}
	inSandbox(t, open, dir, map[string]bool{call(other.Addr().String()): true})
	inSandbox(t, p, dir, map[string]bool{call(other.Addr().String()): false, "grep : /proc/net/dev | grep -v lo:": false})

	cmd := confined(t, p, dir, "/bin/bash", "-c", "while read; do "+call("127.0.0.1:4000")+"; echo $?; done")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	answers := func() bool {
		code := -1
		fmt.Fprintln(in)
		_, _ = fmt.Fscanln(out, &code)
		return code == 0
	}
	before := answers()
	_ = hub.Close()
	during := answers()
	serve(t, "tcp", hub.Addr().String())
	if after := answers(); !before || during || !after {
		t.Errorf("it answered before the restart: %t, during: %t, after: %t", before, during, after)
	}
	if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
		t.Error(err)
	}
}

func TestSandboxPassesStreamsAndEndings(t *testing.T) {
	dir := prepare(t, "", "")
	cmd := confined(t, open, dir, "/bin/sh", "-c", `cat; printf '%s|' "$@" >&2; grep -h ^Sig[BI] /proc/self/status >&2; exit 7`, "sh", "", "a\xffb", "--")
	var errOut strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("入力"), &errOut
	if out, _ := cmd.Output(); string(out) != "入力" || !strings.HasPrefix(errOut.String(), "|a\xffb|--|SigBlk:\t0000000000000000") || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("got %q, %q and %v", out, &errOut, cmd.ProcessState)
	}
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGTERM} {
		cmd = confined(t, open, dir, "/bin/sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", sig))
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != sig {
			t.Errorf("%v gave %v: %s", sig, err, out)
		}
	}
}

func TestSandboxFindsItsProgram(t *testing.T) {
	dir := prepare(t, "/tmp", `mkdir work state; printf '#!/bin/sh\necho ran' > tool; chmod +x tool; ln -s ../tool state/link; cp tool state/copy`)
	for _, p := range []sandbox.Profile{{Base: sandbox.Writable, Hide: []string{dir + "/state"}}, {Base: sandbox.ReadOnly, Hide: []string{dir + "/state"}}} {
		for _, program := range []string{"/tool", "/state/link"} {
			if out, err := confined(t, p, dir+"/work", dir+program).CombinedOutput(); string(out) != "ran\n" {
				t.Errorf("%s: %v: %s", program, err, out)
			}
		}
	}
	for words, c := range map[string]struct {
		profile sandbox.Profile
		program string
	}{
		"move it elsewhere": {sandbox.Profile{Base: sandbox.Writable, Network: true, Hide: []string{dir + "/state"}}, dir + "/state/copy"},
		"working folder":    {sandbox.Profile{Base: sandbox.ReadOnly, Hide: []string{dir}}, "/bin/sh"},
		"absolute":          {open, "sh"},
		"cannot show":       {sandbox.Profile{Base: sandbox.Writable, Network: true, Show: []sandbox.Bind{{From: dir + "/absent", Writable: true}}}, "/bin/sh"},
		"1024":              {sandbox.Profile{Base: sandbox.Writable, Forward: []sandbox.Forward{{Port: 80, To: "127.0.0.1:80"}}}, "/bin/sh"},
	} {
		c.profile.Supervisor, c.profile.Dir, c.profile.Env = "/proc/self/exe", dir+"/work", testEnv(dir)
		if _, err := c.profile.Command(t.Context(), c.program); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want an error with %q, got %v", words, err)
		}
	}
}

func TestSandboxSaysWhyItIsUnavailable(t *testing.T) {
	broken := prepare(t, "", `printf '#!/bin/sh\necho no namespaces; exit 1' > bwrap; chmod +x bwrap`)
	for path, words := range map[string]string{"": "install", broken: "no namespaces"} {
		if err := sandbox.Available([]string{"PATH=" + path}); !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), words) {
			t.Errorf("with PATH=%s: %v", path, err)
		}
	}
}

func TestAnOrdinaryUsersSandbox(t *testing.T) { reexec.AsOrdinaryUser(t, "^TestSandbox") }
