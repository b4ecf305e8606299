package hub

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/cmd/internal/client"
	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/testkit/reexec"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

func TestMain(m *testing.M) {
	reexec.RunIfAsked()
	os.Exit(m.Run())
}

// greeter is a kind of worker that only this file knows. It answers with its greeting and the prompt.
type greeter struct{ workers.Defaults }

type greeterSettings struct {
	Greeting string `json:"greeting"`
}

func init() { workers.Register(greeter{}) }

func (greeter) Kind() string                           { return "greeter" }
func (greeter) Keys() []string                         { return workers.ProcessKeys("greeting") }
func (greeter) Abilities(workers.Worker) phrase.Phrase { return phrase.Sprintf("greets") }

func (greeter) ReadSettings(m yamlfile.Mapping) any {
	return greeterSettings{Greeting: m.Get("greeting").Text()}
}

func (greeter) Program(w workers.Worker, m workers.Machine) (string, error) {
	return w.FindProgram("echo", phrase.Text("install coreutils"), m)
}

func (greeter) Command(in workers.Invocation) (workers.Process, error) {
	settings, _ := in.Worker.Settings.(greeterSettings)
	return workers.Process{Args: []string{settings.Greeting, in.Prompt}}, nil
}

func TestANewKindNeedsOnlyADriverAndItsRegistration(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	state := statedir.Dir(t.TempDir())
	file := &api.ConfigFile{Root: root, Path: filepath.Join(root, config.FileName), Source: []byte(`
available_workers: [host]
workers:
  host: {kind: greeter, greeting: Welcome}
`)}
	env := [][]byte{[]byte("PATH=/usr/bin:/bin"), []byte("HOME=" + t.TempDir())}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	approved, ended := make(chan api.Changes, 1), make(chan error, 1)
	go func() {
		ready := func(_, _ string, changes api.Changes) { approved <- changes }
		ended <- Run(ctx, Options{Root: root, State: state, Start: api.Reload{Config: file, Env: env}, Listen: "127.0.0.1:0", Ready: ready})
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-approved:
	}
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()

	operator := client.New(client.Options{Root: root, State: state, NoStart: true})
	task, err := operator.Delegate(ctx, api.Delegation{Worker: "host", Prompt: "to the team"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := operator.Wait(ctx, []int64{task.ID}, time.Minute); err != nil {
		t.Fatal(err)
	}
	task, err = operator.Task(ctx, task.ID)
	if err != nil || task.State != api.Done || task.Result != "Welcome to the team" {
		t.Errorf("the task ended as %+v, %v", task, err)
	}
	_, err = operator.Delegate(ctx, api.Delegation{Worker: "host", Prompt: "again", Options: map[string]string{"loud": "yes"}})
	if err == nil || !strings.Contains(err.Error(), "greeter workers take no options") {
		t.Errorf("with an option: %v", err)
	}
}

func TestANewKindsKeyIsShownForApprovalAndRefusedForOtherKinds(t *testing.T) {
	cfg, err := config.Parse(config.FileName, []byte("workers: {greeter: {greeting: Hello}}"))
	if err != nil {
		t.Fatal(err)
	}
	if changes := phrase.AllIn(phrase.English, config.Changes(nil, cfg)); !slices.Contains(changes, "workers.greeter.greeting: added Hello") {
		t.Errorf("the operator is shown %q", changes)
	}
	_, err = config.Parse(config.FileName, []byte("workers: {shell: {greeting: Hello}}"))
	if err == nil || !strings.Contains(err.Error(), "does not apply to a worker of kind shell") {
		t.Errorf("for another kind: %v", err)
	}
}
