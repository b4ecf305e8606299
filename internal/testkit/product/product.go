// Package product runs the built programs for black-box tests, as a user would.
package product

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/filelock"
)

// Timeout bounds every command and every wait.
const Timeout = 2 * time.Minute

// Project is a user's project. When the test ends, its work and its hub are stopped.
type Project struct {
	T     testing.TB
	Dir   string
	State string
	Env   []string // the user's whole environment

	bin string // the folder of the programs that it runs
}

// New makes a project with this AGENT.yaml, for a user who has git and no agent CLI.
func New(t testing.TB, agentYAML string) *Project {
	t.Helper()
	base := t.TempDir()
	return In(t, filepath.Join(base, "my 計画"), []string{"HOME=" + base, "PATH=" + systemPath(t), "LANG=C.UTF-8", "TERM=xterm-256color"}, agentYAML)
}

// systemPath returns a folder of links to the system's programs, without any agent CLI that the machine has.
func systemPath(t testing.TB) string {
	dir := filepath.Join(Bin(), "system")
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	fresh, err := os.MkdirTemp(Bin(), "system-")
	if err != nil {
		t.Fatal(err)
	}
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	for _, from := range []string{"/usr/bin", "/bin", filepath.Dir(git)} {
		entries, _ := os.ReadDir(from)
		for _, entry := range entries {
			if !slices.Contains([]string{"gemini", "claude", "codex", "qwen", "opencode", "copilot", "oyakata"}, entry.Name()) {
				_ = os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(fresh, entry.Name()))
			}
		}
	}
	_ = os.Chmod(fresh, 0o755)
	_ = os.Rename(fresh, dir) // this fails if another test has come first
	return dir
}

// In makes dir a project, for a user with this environment.
func In(t testing.TB, dir string, env []string, agentYAML string) *Project {
	t.Helper()
	p := &Project{T: t, Dir: dir, State: filepath.Join(t.TempDir(), "state")}
	// OLLAMA_HOST names a server that has no models, so that the machine's usual ports are never tried.
	noModels := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noModels.Close)
	p.Env = append(slices.Clone(env), "OYAKATA_STATE_DIR="+p.State, "OLLAMA_HOST="+noModels.URL,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	p.Env = append(p.Env, failOnRaces(t))
	p.useBin(Bin())
	p.Write("AGENT.yaml", agentYAML)
	t.Cleanup(func() {
		if t.Failed() {
			p.logEvidence()
		}
		if crash, _ := os.ReadFile(filepath.Join(p.State, "crash.log")); len(crash) > 0 {
			t.Errorf("a hub crashed:\n%s", crash)
		}
		p.Try("cancel", "--all")
		p.Try("stop")
		Eventually(t, "a hook, which outlives its hub", func() bool {
			hooks, _ := filepath.Glob(filepath.Join(p.State, "hooks", "*", "lock"))
			return !slices.ContainsFunc(hooks, func(lock string) bool { held, _ := filelock.Locked(lock); return held })
		})
	})
	return p
}

// logEvidence logs the end of the hub's log, and of the output of each run that has not ended.
func (p *Project) logEvidence() {
	logEnd := func(what, file string, length int) {
		content, _ := os.ReadFile(file)
		p.T.Logf("the end of %s:\n%s", what, content[max(0, len(content)-length):])
	}
	logEnd("the hub's log", filepath.Join(p.State, "hub.log"), 4000)
	outputs, _ := filepath.Glob(filepath.Join(p.State, "tasks", "*", "*", "output.0"))
	for _, output := range outputs {
		if running, _ := filelock.Locked(filepath.Join(filepath.Dir(output), "lock")); running {
			logEnd(output, output, 1000)
		}
	}
}

// Sibling makes another project of the same user, beside p. Its state folder is in the default place, where
// `oyakata projects` looks.
func (p *Project) Sibling(name string) *Project {
	p.T.Helper()
	other := In(p.T, filepath.Join(filepath.Dir(p.Dir), name), p.Env, "")
	other.Env = append(other.Env, "OYAKATA_STATE_DIR=")
	other.State = other.Status().StateDir
	return other
}

// useBin makes the project run the programs in dir, and puts dir first on its PATH.
func (p *Project) useBin(dir string) {
	p.bin = dir
	for i, pair := range p.Env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			p.Env[i] = "PATH=" + dir + ":" + path
		}
	}
}

// With returns the same project for a process with more variables, such as an agent's token.
func (p *Project) With(env ...string) *Project {
	other := *p
	other.Env = slices.Concat(p.Env, env)
	return &other
}

// Write replaces a file of the project. One that begins with #! is made executable.
func (p *Project) Write(name, content string) {
	p.T.Helper()
	path, mode := filepath.Join(p.Dir, name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	// No fork may happen while a script is open for writing, or running it fails as "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		p.T.Fatal(err)
	}
}

// Read returns a file of the project, or "" if there is none.
func (p *Project) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return string(data)
}

// Command prepares a run of oyakata, which is killed if the test ends first.
func (p *Project) Command(args ...string) *exec.Cmd { return p.Program("oyakata", args...) }

// Program is Command for any of the built programs, or for one given by its path.
func (p *Project) Program(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(cmp.Or(p.bin, Bin()), name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*Timeout)
	p.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	return cmd
}

// Outcome is what a command did.
type Outcome struct {
	Out, Err string
	Code     int
}

// Finish runs cmd to its end.
func Finish(cmd *exec.Cmd) Outcome {
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Start(); err != nil {
		return Outcome{Err: err.Error(), Code: -1}
	}
	defer time.AfterFunc(Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return Outcome{out.String(), errOut.String(), cmd.ProcessState.ExitCode()}
}

// Try runs oyakata, which may fail. It may be called from any goroutine.
func (p *Project) Try(args ...string) Outcome { return Finish(p.Command(args...)) }

// Run runs oyakata, which must succeed, and returns its output without the last newline.
func (p *Project) Run(args ...string) string {
	p.T.Helper()
	return p.must(p.Try(args...), args)
}

// Sh runs a script in the project, as Run does.
func (p *Project) Sh(script string) string {
	p.T.Helper()
	return p.must(Finish(p.Program("/bin/sh", "-ec", script)), script)
}

func (p *Project) must(o Outcome, what any) string {
	p.T.Helper()
	if o.Code != 0 {
		p.T.Fatalf("%.200q: exit %d\n%s%s", what, o.Code, o.Out, o.Err)
	}
	return strings.TrimSuffix(o.Out, "\n")
}

// Fails runs oyakata, which must exit with code and say words on stderr.
func (p *Project) Fails(code int, words string, args ...string) {
	p.T.Helper()
	if o := p.Try(args...); o.Code != code || !strings.Contains(o.Err, words) {
		p.T.Errorf("oyakata %.200q: got exit %d and %q, want exit %d and %q", args, o.Code, o.Err, code, words)
	}
}

// JSON runs oyakata with --json, and decodes its output whatever the exit code.
func JSON[T any](p *Project, args ...string) (v T) {
	p.T.Helper()
	o := p.Try(append(args, "--json")...)
	if err := json.Unmarshal([]byte(o.Out), &v); err != nil {
		p.T.Fatalf("oyakata %.200q: %v\nexit %d\n%s%s", args, err, o.Code, o.Out, o.Err)
	}
	return v
}

// Shell delegates a script, and returns the task's id.
func (p *Project) Shell(script string, flags ...string) string {
	p.T.Helper()
	return p.Run(slices.Concat([]string{"delegate", "-w", "shell"}, flags, []string{"--", script})...)
}

// Task returns a task as it is now.
func (p *Project) Task(id string) api.Task { p.T.Helper(); return JSON[[]api.Task](p, "tasks", id)[0] }

// Wait returns a task once it has settled.
func (p *Project) Wait(id string) api.Task { p.T.Helper(); return JSON[[]api.Task](p, "wait", id)[0] }

// Expect waits for a task, which must settle in this state, with words in its result, its error or
// the reason that it is held.
func (p *Project) Expect(id string, state api.State, words string) api.Task {
	p.T.Helper()
	t := p.Wait(id)
	if t.State != state || !strings.Contains(t.Result+t.Error+t.Held, words) {
		p.T.Fatalf("task %s: want %s with %q, got %.2000s", id, state, words, fmt.Sprintf("%+v", t))
	}
	return t
}

// Status describes the hub.
func (p *Project) Status() api.Status { p.T.Helper(); return JSON[api.Status](p, "status") }

// KillHub sends the hub SIGKILL, and returns once it has gone.
func (p *Project) KillHub() {
	p.T.Helper()
	pid := p.Status().PID
	if pid == 0 {
		p.T.Fatal("there is no hub to kill")
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	Eventually(p.T, "the hub to die", func() bool { return p.Status().PID != pid })
}

// AwaitFile returns a file of the project once it has a whole line.
func (p *Project) AwaitFile(name string) string {
	p.T.Helper()
	Eventually(p.T, name, func() bool { return strings.HasSuffix(p.Read(name), "\n") })
	return strings.TrimSpace(p.Read(name))
}

// Gate is a line of sh that waits until a file exists in the project.
func (p *Project) Gate(name string) string {
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.02; done\n", filepath.Join(p.Dir, name))
}

// Eventually waits until ok holds. It asks less often as time passes, because ok may run a command,
// which would otherwise keep a core from the work that is awaited.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for began := time.Now(); !ok(); {
		waited := time.Since(began)
		if waited > Timeout {
			t.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(min(10*time.Millisecond+waited/4, 500*time.Millisecond))
	}
}

// Contains fails the test for each of the words that got lacks.
func Contains(t testing.TB, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from:\n%.3000s", word, got)
		}
	}
}

// AskPermission is a line of sh with which a task makes a permission request, as its sandbox would, and prints the answer.
func AskPermission(kind, subject string) string {
	body, _ := json.Marshal(map[string]string{"kind": kind, "subject": subject})
	return `perl -MHTTP::Tiny -e 'do { $r = HTTP::Tiny->new->post("$ENV{OYAKATA_URL}/api/v1/permissions",
		{headers => {Authorization => "Bearer $ENV{OYAKATA_TOKEN}"}, content => $ARGV[0]})->{content} } while $r =~ /pending/; print $r' '` + string(body) + "'\n"
}
