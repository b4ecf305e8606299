//go:build e2e

package agents_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	ms "oyakata/internal/testkit/modelserver"
	"oyakata/workers/agentcli"
)

const (
	escape    = "\x1b"
	clearLine = "\x15"
	keyPause  = 300 * time.Millisecond
)

// asking makes each CLI ask before it runs a command.
var asking = map[string][]string{
	"claude": {"--permission-mode=default"}, "codex": {"--ask-for-approval=on-request"}, "qwen": {"--approval-mode=default"},
}

// connect also moves the launch files to a folder too deep for a socket's address.
func (a *agent) connect() {
	a.session.MCPURL = a.serveMCP("delegate", "", token)
	a.session.Dir = filepath.Join(a.session.Dir, strings.Repeat("親方's ", 10))
	a.must(os.Mkdir(a.session.Dir, 0o700))
}

// wake sends a text that a shell would run.
func (m *master) wake(name string) error {
	return m.Companion.Wake(m.a.Context(), agentcli.Wakeup{Text: "touch ran " + name, PID: m.Pid()})
}

// heard waits until the model has been sent a wake-up.
func (m *master) heard(name string) *ms.Request {
	m.a.Helper()
	var first *ms.Request
	m.eventually("the model hears "+name, func() bool {
		requests := m.a.model.Requests()
		i := slices.IndexFunc(requests, func(r *ms.Request) bool { return !r.Side && strings.Contains(r.Body, "touch ran "+name) })
		if i >= 0 {
			first = requests[i]
		}
		return i >= 0
	})
	return first
}

// woken wakes the master for one whole turn.
func (m *master) woken(name string) *ms.Request {
	m.a.Helper()
	script := m.a.model.On("touch ran "+name, ms.Say("HEARD-"+name))
	began := time.Now()
	// Wake waits only so long for a CLI that is starting, and a busy machine can take longer. The relay then tries again.
	var err error
	m.eventually("it has a channel", func() bool {
		mayBeStarting := !m.wasWoken && !m.empty()
		err = m.wake(name)
		return !mayBeStarting || !errors.Is(err, agentcli.ErrNoChannel)
	})
	m.a.must(err)
	m.wasWoken = true
	request := m.heard(name)
	m.a.Logf("%s took %v", name, time.Since(began).Round(10*time.Millisecond))
	m.WaitFor("HEARD-" + name)
	m.await(agentcli.Idle)
	if script.Turns() != 1 {
		m.a.Errorf("%s started %d turns", name, script.Turns())
	}
	return request
}

func (m *master) wantNoChannel() {
	m.a.Helper()
	if err := m.wake("in-vain"); !errors.Is(err, agentcli.ErrNoChannel) {
		m.a.Fatalf("Wake returned %v", err)
	}
}

// press sends a key to a CLI that has settled. It then pauses, since a CLI takes quick keys for a paste or an escape sequence.
func (m *master) press(key string) {
	m.Settle()
	m.Type(key)
	time.Sleep(keyPause)
}

// erase clears a draft, and waits until it has gone. A busy CLI would otherwise read the next key along
// with this one, and judge it by the draft.
func (m *master) erase(draft string) {
	m.a.Helper()
	m.WaitFor(draft)
	m.press(clearLine)
	m.WaitUntil(draft+" to be erased", func(screen string) bool { return !strings.Contains(screen, draft) })
}

// turn submits a prompt that the model answers with steps.
func (m *master) turn(prompt string, steps ...ms.Step) *ms.Script {
	m.a.Helper()
	script := m.a.model.On(prompt, steps...)
	m.Submit(prompt)
	m.eventually("the model is asked "+prompt, func() bool { return script.Turns() > 0 })
	return script
}

func (m *master) interruptATurn() {
	m.a.Helper()
	m.turn("please-hang", ms.Func(func(r *ms.Request) ms.Step {
		<-r.Context().Done()
		return ms.Drop()
	}))
	m.await(agentcli.Busy)
	m.press(escape)
	m.await(agentcli.Idle)
	m.press(clearLine) // the prompt may have been handed back
}

func (m *master) openDialog() {
	m.a.Helper()
	m.turn("please-run", ms.Shell("cp /dev/null approved"))
	m.await(agentcli.Dialog)
}

func TestAChannelWakesTheMasterAndTouchesNothing(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.connect()
		if a.kind == "codex" { // on a local model, of whose provider `codex queue` is not told
			a.home.Write(".codex/rules/ask.rules", `prefix_rule(pattern=["cp"], decision="prompt")`)
			a.session.BaseURL, a.session.Model = a.model.URL, "small:7b"
		}
		m := a.start(asking[a.kind]...)
		if a.kind == "codex" { // a thread takes no message before its first turn
			m.wantNoChannel()
			m.eventually("the prompt is empty", m.empty)
		} else if _, ok := m.woken("fresh").Tool("delegate"); !ok && a.kind == "qwen" {
			a.Error("it was woken before the hub was connected")
		}

		m.interruptATurn()
		if a.kind == "codex" { // nor between an interrupt and the next turn
			m.wantNoChannel()
			m.eventually("the prompt is empty", m.empty)
			a.model.On("go-on", ms.Say("WENT-ON"))
			m.Submit("go-on")
			m.WaitFor("WENT-ON")
			m.await(agentcli.Idle)
		}
		m.press("half-typed")
		m.woken("draft")
		m.erase("half-typed")
		m.press("!")
		m.WaitUntil("shell mode", func(screen string) bool { return strings.Contains(strings.ToLower(screen), "shell mode") })
		m.press("touch half-typed")
		m.woken("shell")
		m.erase("touch half-typed")
		m.press("\x7f")
		if a.kind == "qwen" {
			m.press(escape)
		}

		m.turn("please-fail", ms.Status(400))
		m.WaitFor("scripted failure")
		m.await(agentcli.Idle)

		m.Submit("/clear")
		m.WaitUntil("a new conversation", func(screen string) bool { return !strings.Contains(screen, "scripted failure") })
		if a.kind == "codex" { // the old thread must not get it
			m.eventually("the new thread has begun", func() bool {
				begun, _ := filepath.Glob(filepath.Join(a.home.Dir, ".codex", "tui-thread-reference-capabilities", "*"))
				return len(begun) == 2
			})
			m.wantNoChannel()
		} else {
			m.woken("cleared")
		}
		m.quit()
		a.wantFile("ran", false)
		for _, r := range a.model.Requests() {
			if strings.Contains(r.Body, "half-typed") {
				a.Fatalf("the draft was sent: %v", r)
			}
		}

		resume := []string{"--continue"}
		if a.kind == "codex" {
			resume = []string{"resume", "--last"}
		}
		m = a.start(slices.Concat(asking[a.kind], resume)...)
		m.woken("resumed")
		m.openDialog()
		a.must(m.wake("dialog"))
		m.MoveDownInDialog()
		if got := m.Companion.Activity(); got != agentcli.Dialog {
			a.Errorf("the dialog has gone; the activity is %d", got)
		}
		m.press(escape)
		if a.kind != "codex" { // to which that is an interrupt
			m.heard("dialog")
		}
		m.await(agentcli.Idle)
		m.quit()
		a.wantFile("approved", false)
	}, "claude", "codex", "qwen")
}

func TestClaudeIsIdleBesideABackgroundCommand(t *testing.T) {
	eachCLI(t, func(a *agent) {
		m := a.master("--permission-mode=default", "--allowedTools=Bash")
		m.turn("please-wait", ms.Call("Bash", ms.Args{"command": fmt.Sprintf("tail --pid=%d -f /dev/null; true", m.Pid()), "run_in_background": true}), ms.Say("STARTED"))
		m.WaitFor("STARTED")
		m.await(agentcli.Idle)
		m.woken("beside")
	}, "claude")
}

func TestWithoutHooksClaudeHasNoChannel(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.home.MergeJSON(".claude/settings.json", `{"disableAllHooks": true}`)
		m := a.master()
		m.wantNoChannel()
		m.await(agentcli.Idle)
	}, "claude")
}

func TestGeminiIsFollowedAndHearsWithTheNextPrompt(t *testing.T) {
	eachCLI(t, func(a *agent) {
		a.connect()
		m := a.start()
		m.wantNoChannel()
		m.await(agentcli.Idle)
		m.eventually("the prompt is empty", m.empty)
		filled := func() bool { return !m.empty() }

		m.press("!")
		m.eventually("shell mode is seen", filled)
		m.press(escape)
		m.resize(80, 24)
		m.eventually("the prompt is empty", m.empty)

		script := a.model.On("half-typed", ms.Say("ANSWERED"))
		m.press("half-typed")
		m.eventually("the draft is seen", filled)
		m.Companion.Pending("UNREAD-TEXT")
		// A busy Gemini may have read the draft only now, and takes an Enter right after text for a newline.
		time.Sleep(keyPause)
		m.press("\r")
		m.WaitFor("ANSWERED")
		m.await(agentcli.Idle)
		if !strings.Contains(script.Last().Prompt, "UNREAD-TEXT") {
			a.Errorf("the model was asked %v", script.Last())
		}
		m.Companion.Pending("")

		m.openDialog()
		m.eventually("the dialog is seen", filled)
		m.press(escape)
		m.await(agentcli.Idle)
		m.interruptATurn()
		m.turn("please-fail", ms.Status(400))
		m.WaitFor("scripted failure")
		m.await(agentcli.Idle)
		m.eventually("the prompt is empty", m.empty)
		m.quit()
	}, "gemini")
}
