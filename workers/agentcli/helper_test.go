package agentcli_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"oyakata/workers/agentcli"
)

// hooked launches a master with hooks, in a folder too deep for a socket's address.
func hooked(t *testing.T, kind string, s agentcli.Session) (launch agentcli.Launch, socket string) {
	t.Helper()
	s.Dir = filepath.Join(s.Dir, strings.Repeat("親方 ", 20))
	socket = filepath.Join(s.Dir, "hooks.sock")
	write(t, socket, "left by a master that was killed")
	cli, _ := agentcli.Lookup(kind)
	launch, err := cli.Master(agentcli.MasterOptions{Session: s, Self: "/bin/oyakata"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := launch.Finish(); err != nil {
			t.Error(err)
		}
	})
	return launch, socket
}

type ending struct {
	code           int
	stdout, stderr string
}

func helper(t *testing.T, args ...string) ending {
	var stdout, stderr strings.Builder
	code := agentcli.RunHelper(t.Context(), args, strings.NewReader(`{"hook_event_name": "BeforeAgent"}`), &stdout, &stderr)
	return ending{code, stdout.String(), stderr.String()}
}

func TestOneWaiterIsWokenAndTheRestEndQuietly(t *testing.T) {
	launch, socket := hooked(t, "claude", session(t))
	launch.Companion.Observe("7501;state=idle")
	const started, kept = 7, 4
	endings := make(chan ending, started)
	want := func(count int, want ending) {
		t.Helper()
		for range count {
			select {
			case got := <-endings:
				if got != want {
					t.Errorf("a waiter ended with %+v, want %+v", got, want)
				}
			case <-time.After(10 * time.Second):
				t.Fatalf("no waiter ended with %+v", want)
			}
		}
	}
	for range started {
		go func() { endings <- helper(t, "wait", socket) }()
	}
	want(started-kept, ending{})
	if err := launch.Companion.Wake(t.Context(), agentcli.Wakeup{Text: "task 7"}); err != nil {
		t.Fatal(err)
	}
	want(1, ending{code: 2, stderr: "task 7\n"})
	if err := launch.Finish(); err != nil {
		t.Fatal(err)
	}
	want(kept-1, ending{})
	if err := launch.Companion.Wake(t.Context(), agentcli.Wakeup{Text: "task 8"}); !errors.Is(err, agentcli.ErrNoChannel) {
		t.Errorf("with no waiter: %v", err)
	}
	if _, err := os.Lstat(socket); err == nil {
		t.Error("the socket is left")
	}
}

func TestAPromptTakesWhatIsUnread(t *testing.T) {
	launch, socket := hooked(t, "gemini", session(t))
	launch.Companion.Pending("task 7")
	want := ending{stdout: `{"hookSpecificOutput":{"additionalContext":"task 7","hookEventName":"BeforeAgent"}}` + "\n"}
	if got := helper(t, "prompt", socket); got != want {
		t.Errorf("got %+v", got)
	}
	launch.Companion.Pending("")
	for _, socket := range []string{socket, socket + ".gone"} {
		if got := helper(t, "prompt", socket); got != (ending{}) {
			t.Errorf("with nothing unread at %s: %+v", socket, got)
		}
	}
}

func TestAMisusedHelperBlocksNoPrompt(t *testing.T) {
	for _, args := range [][]string{nil, {"wait"}, {"what", "ever"}} {
		if got := helper(t, args...); got.code != 1 || got.stderr == "" {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

func TestQwenKeepsTheAdministratorsHooks(t *testing.T) {
	s := session(t)
	system := filepath.Join(t.TempDir(), "settings.json")
	write(t, system, `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "audit"}]}]}}`)
	s.Env = append(s.Env, "QWEN_CODE_SYSTEM_SETTINGS_PATH="+system)
	launch, _ := hooked(t, "qwen", s)
	if text := lasting(t, s, launch); !strings.Contains(text, "audit") || !strings.Contains(text, "'hello'") {
		t.Errorf("launched with %s", text)
	}
}

func TestWorkersGetNoHooks(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli agentcli.CLI, _ string) {
		s := session(t)
		launch, err := cli.Worker(agentcli.WorkerOptions{Session: s})
		if text := lasting(t, s, launch); err != nil || launch.Companion != nil || strings.Contains(text, `"hooks"`) {
			t.Errorf("launched with %s, %v", text, err)
		}
	})
}
