//go:build e2e && linux

package workers_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/reexec"
	"oyakata/internal/workspace"
	"oyakata/workers"
)

func TestMain(m *testing.M) {
	reexec.RunIfAsked()
	workers.Register(agent{})
	m.Run()
}

// agent runs its prompt as a script, and keeps its login and settings in ~/.agent as a vendor's CLI would.
type agent struct{ workers.Defaults }

func (agent) Kind() string                                            { return "agent" }
func (agent) Abilities(workers.Worker) phrase.Phrase                  { return phrase.Sprintf("runs scripts") }
func (agent) Program(workers.Worker, workers.Machine) (string, error) { return "/bin/sh", nil }

func (agent) Command(in workers.Invocation) (workers.Process, error) {
	return workers.Process{Args: []string{"-ec", in.Prompt}, Stdin: in.Context, StopWithKill: true}, nil
}

func (agent) SandboxNeeds(in workers.Invocation) (workers.SandboxNeeds, error) {
	own := filepath.Join(filepath.Dir(in.Root), ".agent")
	return workers.SandboxNeeds{
		Own:      []workers.OwnFolder{{From: filepath.Join(in.KindDir, "own"), At: own}},
		Settings: []workers.SettingsFolder{{From: own + "/skills"}, {From: own + "/absent"}},
		Copies: []workers.CopiedFile{
			{From: own + "/login", At: own + "/login", Login: true}, {From: own + "/hooks", At: own + "/hooks"},
			{At: own + ".json", Content: []byte("made")},
		},
	}, nil
}

// task runs the phases of one task, in a home that has a project.
type task struct {
	workers.Launch
	t      *testing.T
	home   string
	runner workers.Runner
	runs   int
}

func newTask(t *testing.T, access string) *task {
	t.Parallel()
	base := t.TempDir()
	t.Cleanup(func() { _ = mounts.RemoveAll(base) })
	k := &task{t: t, home: filepath.Join(base, "a:b,c")}
	state := filepath.Join(k.home, "state")
	if err := os.Mkdir(k.home, 0o700); err != nil {
		t.Fatal(err)
	}
	k.outside(`mkdir -p project/large project/objects .agent/skills .cache/go-build victim state/bin state/upper state/objects state/files/large state/ignored/node_modules/a
		echo '{"token": "first"}' > login; ln -s ../login .agent/login; echo mine | tee .agent/hooks .agent/skills/one .cache/go-build/entry victim/key
		echo operator | tee project/file project/only project/large/file project/objects/one; echo copy > state/files/file; echo old > state/ignored/node_modules/a/index.js`)
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + k.home, "GORACE=atexit_sleep_ms=0", "GIT_DIR=" + k.home}
	k.Job = workers.Job{Kind: "agent", Delegation: api.Delegation{Access: access}}
	k.Host = workers.Host{
		Worker: workers.Worker{Name: "agent", Kind: "agent"}, Root: k.home + "/project", WorkDir: k.home + "/project", State: state,
		Private: state + "/task", Scratch: state + "/task/scratch", Bin: state + "/bin", Env: env, HubURL: "http://127.0.0.1:4000",
		Support: sandbox.Probe(env, state), Limits: workers.Limits{LogSize: 1 << 20},
	}
	if !k.Support.Overlay() {
		t.Fatal(k.Support.NoOverlay)
	}
	t.Cleanup(k.runner.Close)
	return k
}

// inCopy gives the task a private copy.
func (k *task) inCopy() *task {
	k.View = workspace.View{
		Top: k.Root, Folder: k.State + "/upper", Layers: []string{k.State + "/files", k.State + "/ignored"},
		Borrowed: []workspace.Borrowed{{From: k.Root + "/objects", At: k.State + "/objects"}},
		Large:    []workspace.Large{{Path: k.Root + "/large", Folder: k.State + "/large"}},
	}
	return k
}

// outside runs a script in the home, unconfined. It must succeed.
func (k *task) outside(script string) {
	k.t.Helper()
	cmd := exec.Command("sh", "-exc", script)
	cmd.Dir = k.home
	if out, err := cmd.CombinedOutput(); err != nil {
		k.t.Fatalf("%v: %s", err, out)
	}
}

func (k *task) start(phase workers.Phase, prompt string) (dir string, ended <-chan workers.Outcome) {
	k.runs++
	launch, outcome := k.Launch, make(chan workers.Outcome, 1)
	launch.Prompt = prompt
	run := workers.Run{Dir: fmt.Sprint(k.Private, "/", k.runs), Phase: phase, Kind: "agent", Worker: "agent", Boot: workers.BootID()}
	if err := workers.Permit(run.Dir); err != nil {
		k.t.Fatal(err)
	}
	go func() {
		o, err := k.runner.Run(k.t.Context(), run, func() (workers.Launch, error) { return launch, nil }, func(workers.Progress) {})
		if err != nil {
			o.Reason, o.Result = api.ReasonError, err.Error()
		}
		outcome <- o
	}()
	return run.Dir, outcome
}

func (k *task) succeeds(phase workers.Phase, prompt string) string {
	k.t.Helper()
	_, ended := k.start(phase, prompt)
	o := <-ended
	if o.Reason != "" {
		k.t.Fatalf("%s\n%s", o.Failure, o.Result)
	}
	return o.Result
}

// These run a script, of which every line must succeed. `fails COMMAND` succeeds if the command does not.
func (k *task) work(script string) string {
	k.t.Helper()
	return k.succeeds(workers.Phase{Name: workers.PhaseWork}, strict+script)
}

func (k *task) check(script string) {
	k.t.Helper()
	k.succeeds(workers.Phase{Name: workers.PhaseCheck, Script: strict + script}, "")
}

const strict = "set -ex; fails() { if \"$@\"; then exit 1; fi; }\n"

func (k *task) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(k.home, name))
	return string(data)
}

func TestSandboxedOrNotACopyIsAtTheProjectsPath(t *testing.T) {
	for _, access := range []string{"edit", "full"} {
		t.Run(access, func(t *testing.T) {
			k := newTask(t, access).inCopy()
			k.work(`test "$(pwd -P)" = ~/project; grep copy file; fails ls only; test -z "$GIT_DIR"
				grep operator large/file ~/state/objects/one; fails touch ~/state/objects/two; echo task | tee file large/file
				mv node_modules/a node_modules/b; rm -rf node_modules; mkdir -p node_modules/c; fails ls node_modules/a
				test $(id -u) = 0 || grep 'CapEff:.0*$' /proc/self/status`)
			k.View.Layers, k.View.Folder = append([]string{k.View.Folder}, k.View.Layers...), k.State+"/checked"
			k.outside("mkdir state/checked")
			k.check(`grep task file; grep task large/file; test "$(ls node_modules)" = c; echo check > file`)
			k.outside("grep task state/upper/file; grep copy state/files/file; grep operator project/file; grep operator project/large/file; ls state/ignored/node_modules/a")
		})
	}
}

func TestSandboxedOrNotACopyMayCoverTheStateFolder(t *testing.T) {
	for _, access := range []string{"edit", "full"} {
		t.Run(access, func(t *testing.T) {
			k := newTask(t, access)
			k.outside("mv state project")
			k.State = k.Root + "/state"
			k.Private, k.Scratch, k.Bin = k.State+"/task", k.State+"/task/scratch", k.State+"/bin"
			k.inCopy().check("grep copy file; ls state/bin state/objects/one; echo task > file")
			k.outside("grep task project/state/upper/file; grep operator project/file")
		})
	}
}

func TestSandboxWithoutOverlaysBindsAWholeCopy(t *testing.T) {
	for _, access := range []string{"edit", "full"} {
		t.Run(access, func(t *testing.T) {
			k := newTask(t, access).inCopy()
			k.Support.NoOverlay, k.View.Folder, k.View.Layers = sandbox.ErrUnavailable, k.State+"/files", nil
			k.work(`grep copy file; fails ls only; echo task > file; grep operator large/file; fails touch large/new
				grep mine ~/.agent/skills/one; mkdir -p ~/.cache/go-build; touch ~/.cache/go-build/new`)
			k.outside("grep task state/files/file; grep operator project/file")
			if _, err := os.Stat(k.home + "/.cache/go-build/new"); (err == nil) != (access == "full") {
				t.Errorf("the operator's cache: %v", err)
			}
		})
	}
}

func TestSandboxWithoutOverlaysKeepsASecretWhereItIsMasked(t *testing.T) {
	k := newTask(t, "edit").inCopy()
	k.Support.NoOverlay, k.View.Folder, k.View.Layers = sandbox.ErrUnavailable, k.State+"/files", nil
	k.outside("mkdir project/app state/files/app; echo TOKEN=real | tee project/app/.env state/files/app/.env")
	k.work("grep -x TOKEN=AAAA app/.env; fails mv app moved; fails mv app/.env moved; touch app/new")
}

func TestSandboxGivesTheWorkItsSettingsAndTheCheckNone(t *testing.T) {
	k := newTask(t, "edit")
	k.work(`cd; grep first .agent/login; grep made .agent.json; grep mine .agent/hooks; grep mine .agent/skills/one; grep mine .cache/go-build/entry
		echo task | tee .agent/hooks .agent/skills/one .agent/conversation .cache/go-build/entry note`)
	k.check(`cd; test -z "$(ls .agent)"; fails ls .agent.json; grep task note; grep task .cache/go-build/entry`)
	k.work(`cd; grep task .agent/conversation; grep mine .agent/hooks; grep mine .agent/skills/one`)
	k.outside("test -z \"$(grep -l task .agent/hooks .agent/skills/one .cache/go-build/entry)\"; test ! -e note; test -z \"$(grep -rl first state/task/agent state/task/scratch)\"")
}

func TestSandboxKeepsALoginTheSameOnBothSides(t *testing.T) {
	k := newTask(t, "edit")
	dir, ended := k.start(workers.Phase{Name: workers.PhaseWork}, `cd ~/.agent; save() { echo "{\"token\": \"$1\"}" > new; mv new login; }
		save second; until grep third login; do sleep 0.02; done; save fourth; echo > ~/project/saved; sleep 100`)
	product.Eventually(t, "the worker's login", func() bool { return strings.Contains(k.read("login"), "second") })
	k.outside(`echo '{"token": "third"}' > new; mv new login`)
	product.Eventually(t, "the operator's login", func() bool { return k.read("project/saved") != "" })
	if err := k.runner.Stop(dir, "cancel"); err != nil {
		t.Fatal(err)
	}
	if o := <-ended; !o.Stopped || o.ExitCode == nil || *o.ExitCode != 137 {
		t.Errorf("got %+v", o)
	}
	k.outside("grep fourth login; test -L .agent/login; test ! -e state/task/agent/own/login")

	for _, unfit := range []string{`echo '{"token_url": "http://other.invalid"}' > login`, "rm login; ln -s hooks login", "rm login; mkfifo login", "rm login"} {
		k.work(`cd ~/.agent; echo '{"token": "linked"}' > hooks; ` + unfit)
		k.outside("grep fourth login")
	}
}

func TestSandboxFollowsNoLinkThatARunHasLeft(t *testing.T) {
	k := newTask(t, "edit").inCopy()
	k.work("touch ~/state/task/agent/used")
	k.outside(`victim=$PWD/victim; cd state
		for path in task/agent/own task/scratch/home/.agent task/scratch/home/.cache task/scratch/home/state upper/large; do rm -rf $path; ln -s "$victim" $path; done
		for name in .profile .agent.json; do ln -sf "$victim/key" task/scratch/home/$name; done`)
	k.work("fails ls ~/.agent/key; fails ls ~/victim; grep first ~/.agent/login; grep mine ~/.cache/go-build/entry; grep operator large/file")
	k.outside(`test "$(ls -A victim)" = key; grep -x mine victim/key`)
}

func TestSandboxShowsACopyItsOwnClassAndNoOther(t *testing.T) {
	for _, access := range []string{"edit", "full"} {
		t.Run(access, func(t *testing.T) {
			k := newTask(t, access).inCopy()
			k.outside("mkdir project/own state/files/other project/large/other; echo data | tee project/own/a state/files/other/a project/large/other/a")
			k.Hide, k.Confine = []string{"other/**", "large/other/**"}, &workers.Confinement{Isolated: true, Own: []string{"own/**"}}
			k.work("grep data own/a; touch own/b; fails cat other/a; fails cat large/other/a; fails cat ~/state/files/other/a")
			k.Confine.Isolated = false
			k.work("grep data own/a; touch own/c")
			k.outside("ls project/own/b project/own/c")
		})
	}
}

func TestSandboxIsDescribedInTheBrief(t *testing.T) {
	k := newTask(t, "read").inCopy()
	k.Worker.Hosts, k.Phases = []string{"packages.example.invalid"}, []workers.Phase{{Name: workers.PhaseWork}, {Name: workers.PhaseCheck, Script: "make test"}}
	product.Contains(t, k.work("cat"), "private copy", "git mv", "nothing that you write", "only these hosts: packages.example.invalid", "make test")
	k.Resume = "earlier"
	if got := k.work("cat"); got != "" {
		t.Errorf("a resumed conversation was told again: %s", got)
	}
}

func TestAnOrdinaryUsersRunsAreSandboxed(t *testing.T) { reexec.AsOrdinaryUser(t, "^TestSandbox") }
