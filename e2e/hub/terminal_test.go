package hub_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

const menuShown = "s stop everything"

// recorder is a master that draws a full screen, turns on what the CLIs do, and saves its input.
const recorder = `#!/bin/sh
stty raw -echo
echo $$ > pid
printf '\033[?1049h\033[>1u\033[?1002h\033[?2004h\033[?25l\033[3;5H\033[32m親方の画面\033[m\033[9;1Hready'
(until [ -e speak ]; do sleep 0.02; done; printf '\033[12;1Hsaid meanwhile'; echo > spoken) &
exec cat > input
`

func startRecorder(t *testing.T, more string) (*product.Project, *termtest.Terminal) {
	t.Parallel()
	p := product.New(t, "master_agent: {command: [./master]}\n"+more)
	p.Write("master", recorder)
	term := termtest.Start(t, p.Command("start"))
	term.WaitFor("ready")
	return p, term
}

func awaitInput(p *product.Project, want string) {
	p.T.Helper()
	product.Eventually(p.T, "the master's input", func() bool { return len(p.Read("input")) >= len(want) })
	if got := p.Read("input"); got != want {
		p.T.Fatalf("the master got %.300q, want %.300q", got, want)
	}
}

func awaitScreen(term *termtest.Terminal, want string) {
	term.WaitUntil("the same screen as before", func(screen string) bool { return screen == want })
}

func TestInputReachesTheMasterByteForByte(t *testing.T) {
	p, term := startRecorder(t, "")
	input := "日本語\x1b[<0;5;5M\x1b[97;5u\x1b[I\x1b]11;rgb:0/0/0\a\x1a\x1b[200~pasted \x03 \x1b[99;5u" + strings.Repeat("長", 50000) + "\x1b[201~\r\x1b"
	term.Type(input)
	awaitInput(p, input)
}

func TestTheMenuOpensInEachEncodingAndClosesToTheSameScreen(t *testing.T) {
	p, term := startRecorder(t, "")
	before := term.Screen()
	for _, press := range [][]string{{"\x03"}, {"\x1b[99;5u\x1b[99;5:3u"}, {"\x1b[27;5;99~"}, {"\x1b[9", "9;5u"}} {
		for _, part := range press {
			term.Type(part)
			time.Sleep(20 * time.Millisecond)
		}
		term.WaitFor("Ctrl+C again passes the interrupt")
		term.Type("\x1b")
		awaitScreen(term, before)
	}
	term.Type("\x1b[99;5u")
	term.WaitFor(menuShown)
	p.Write("speak", "")
	p.AwaitFile("spoken")
	term.Type("\x03x")
	term.WaitFor("said meanwhile")
	awaitInput(p, "\x1b[99;5ux")
	product.Contains(t, term.Screen(), "    親方の画面", "ready")
	if out := term.Output(); strings.Count(out, "\x1b[>1u") != 6 || strings.Count(out, "\x1b[<1u") != 5 || strings.Count(out, "\x1b[?1002h") != 6 {
		t.Errorf("the master's modes were not taken down and put back each time: %q", out)
	}
}

func TestKeysThatComeAtOnceAreNotLostToTheMenu(t *testing.T) {
	p, term := startRecorder(t, "")
	before := term.Screen()
	term.Type("a\x03j\x1b[27ub\x03\x03\x03c")
	awaitInput(p, "ab\x03\x03c")
	awaitScreen(term, before)
}

func TestMenuKeyGivesCtrlCBack(t *testing.T) {
	p, term := startRecorder(t, "menu_key: ctrl+g\nlanguage: ja")
	term.Resize(80, 24)
	term.Type("\x03")
	awaitInput(p, "\x03")
	term.Type("\x07")
	term.WaitFor("Ctrl+G をもう一度押すと")
	term.WaitFor("タスクはまだありません")
}

func TestTheOperatorStepsInFromTheMenu(t *testing.T) {
	p, term := startRecorder(t, "")
	failing := p.Shell("echo the log line; [ -e mended ]")
	running := p.Shell("echo working; sleep 60")
	p.Wait(failing)
	asking := p.Shell(`echo "got $(oyakata ask 'which colour?')"`)
	p.Wait(asking)
	term.Type("\x03")
	term.WaitUntil("the question first, then the review", func(s string) bool {
		question, review, step := strings.Index(s, "3   shell   question"), strings.Index(s, "1   shell   needs review"), strings.Index(s, "sleep 60          working")
		return 0 < question && question < review && review < step
	})
	term.Type("r青x\x7f\x1b[200~い\x1b[201~\r")
	term.WaitFor("Sent.")
	p.Expect(asking, api.Done, "got 青い")

	term.WaitFor("3   shell   done")
	term.Type("\x1b[H\r")
	term.WaitFor("Log of task 1")
	term.Type("q")
	term.Type("accept that") // typing meant for the master does nothing
	term.Type("\x1b[27u")
	term.WaitFor("ready")
	term.Type("\x03")
	term.WaitFor("1   shell   needs review")
	term.Type("ty")
	term.WaitFor("Task 1 runs again")
	if task := p.Expect(failing, api.NeedsReview, ""); task.Attempts != 2 {
		t.Errorf("%d attempts", task.Attempts)
	}
	term.Type("ay")
	term.WaitFor("Task 1 is accepted")
	term.WaitFor("1   shell   done")
	term.Type("\x1b[Hi止めて\r")
	product.Eventually(t, "the instruction", func() bool { return strings.Contains(p.Run("board"), "instruction from operator to task 2: 止めて") })
	term.Type("cy")
	p.Expect(running, api.Cancelled, "")

	// Stopping everything needs no hub.
	last, hub := p.Shell("echo $$ > last; sleep 60"), p.Status().PID
	worker, _ := strconv.Atoi(p.AwaitFile("last"))
	_ = syscall.Kill(hub, syscall.SIGSTOP)
	defer func() { _ = syscall.Kill(hub, syscall.SIGCONT) }()
	term.Type("sy")
	product.Eventually(t, "the worker to go", func() bool { return syscall.Kill(worker, 0) != nil })
	_ = syscall.Kill(hub, syscall.SIGCONT)
	p.Expect(last, api.Cancelled, "")
	if got := p.Read("input"); strings.Trim(got, "\x1b[27u") != "" {
		t.Errorf("the master got %q", got)
	}
}

func TestQuittingAsksAboutUnfinishedWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys, answer string
		want         api.State
	}{
		"exit, leave": {"exit\r", "l", api.Running}, "exit, stop": {"exit\r", "s", api.Cancelled},
		"menu, leave": {"\x03", "l", api.Running}, "menu, stop": {"\x03", "s", api.Cancelled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := product.New(t, "")
			id := p.Shell("sleep 60")
			term := termtest.Start(t, p.With("PS1=ready>").Command("start"))
			term.WaitFor("Unfinished tasks: 1. Unread notices: 0.")
			term.WaitFor("ready>")
			term.Type(c.keys)
			if c.keys == "\x03" {
				term.WaitFor("sleep 60")
				term.Type("q")
			}
			term.WaitFor("stop them (s)?")
			term.Type(c.answer)
			if code, got := term.Wait(), p.Task(id).State; code != 0 || got != c.want {
				t.Errorf("exit %d, and the task is %s", code, got)
			}
		})
	}
}

func TestUnderTheShellMasterCtrlCInterruptsACommandAndOpensTheMenuAtThePrompt(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	term := termtest.Start(t, p.With("PS1=ready>", "SHELL=/bin/bash").Command("start", "--", "--norc"))
	term.WaitFor("ready>")
	term.Type("sh -c 'echo > began; exec sleep 60'\r")
	p.AwaitFile("began")
	term.Type("\x03")
	term.WaitFor("^C\nready>")
	term.Type("echo > looping; while :; do :; done\r")
	p.AwaitFile("looping")
	term.Type("\x03")
	term.WaitUntil("a second interrupt", func(s string) bool { return strings.Count(s, "^C") == 2 && strings.Count(s, "ready>") == 3 })
	term.Resize(90, 30)
	term.Type("until [ \"$(stty size)\" = '30 90' ]; do :; done; echo re''sized\r")
	term.WaitFor("resized\nready>")
	term.Type("echo half")
	term.WaitFor("ready>echo half")
	before := term.Screen()
	term.Type("\x03")
	term.WaitFor(menuShown)
	term.Type("\x1b")
	awaitScreen(term, before)
	term.Type("''typed\r")
	product.Eventually(t, "the transcript", func() bool { return strings.Contains(p.Run("log", "master"), "\nhalftyped") })
	p.Fails(2, "needs a terminal", "start")
	second := termtest.Start(t, p.Command("start"))
	second.WaitFor(fmt.Sprintf("already has a master (pid %d", term.Pid()))
	if second.Wait() != 1 {
		t.Error("a second master did not exit 1")
	}
}

// inShell starts the recorder from an interactive shell, which then reports on the terminal.
func inShell(t *testing.T) (*product.Project, *termtest.Terminal) {
	t.Parallel()
	p := product.New(t, "master_agent: {command: [./master]}")
	p.Write("master", recorder)
	term := termtest.Start(t, p.With("PS1=outer>").Program("/bin/sh", "-i"))
	term.Type("stty -g > before; start_master; echo \"code $?\"; stty -g > after\r")
	term.WaitFor("ready")
	return p, term
}

func pidIn(p *product.Project, name string) int {
	pid, _ := strconv.Atoi(p.AwaitFile(name))
	return pid
}

func TestTheTerminalIsRestoredHoweverItEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		victim string
		signal syscall.Signal
		menu   bool
	}{
		"master killed":                  {"cat pid", syscall.SIGKILL, false},
		"master killed under the menu":   {"cat pid", syscall.SIGKILL, true},
		"oyakata told to stop":           {`cut -d' ' -f2 "$OYAKATA_STATE_DIR/master.lock" | tr -d ,`, syscall.SIGTERM, false},
		"oyakata told to stop in a menu": {`cut -d' ' -f2 "$OYAKATA_STATE_DIR/master.lock" | tr -d ,`, syscall.SIGQUIT, true},
	} {
		t.Run(name, func(t *testing.T) {
			p, term := inShell(t)
			if c.menu {
				term.Type("\x03")
				term.WaitFor(menuShown)
			}
			victim, _ := strconv.Atoi(p.Sh(c.victim))
			_ = syscall.Kill(victim, c.signal)
			term.WaitFor(fmt.Sprint("code ", 128+int(c.signal)))
			out := term.Output()
			for on, off := range map[string]string{"[?1049h": "[?1049l", "[>1u": "[<1u", "[?1002h": "[?1002l", "[?2004h": "[?2004l", "[?25l": "[?25h"} {
				if strings.LastIndex(out, on) > strings.LastIndex(out, off) {
					t.Errorf("%s was left on", on)
				}
			}
			if p.AwaitFile("after") != p.AwaitFile("before") || syscall.Kill(pidIn(p, "pid"), 0) == nil {
				t.Error("the terminal's settings differ, or the master is still there")
			}
		})
	}
}

func TestAStoppedMasterStopsTheJobAndFgResumesIt(t *testing.T) {
	p, term := inShell(t)
	before := term.Screen()
	_ = syscall.Kill(-pidIn(p, "pid"), syscall.SIGTSTP) // as a CLI does on Ctrl+Z
	term.WaitFor("code 148")
	if p.AwaitFile("after") != p.AwaitFile("before") {
		t.Error("the shell got a raw terminal")
	}
	p.Expect(p.Shell("echo the hub goes on"), api.Done, "goes on")
	term.Type("fg\r")
	awaitScreen(term, before)
	term.Type("back")
	awaitInput(p, "back")
}

func TestAnUnknownMasterIsNeverTypedTo(t *testing.T) {
	p, term := startRecorder(t, "")
	p.Shell("echo one")
	p.Run("post", "--to", "master", "hello")
	product.Eventually(t, "the count", func() bool { return strings.Contains(term.Output(), "\x1b]2;(2) my 計画\a") })
	product.Eventually(t, "the bell", func() bool { return strings.Contains(term.Output(), "\a\x1b]9;oyakata: ") })
	m := p.MCP(api.Master)
	product.Contains(t, m.Call("get_log", product.Args{"task_id": 1}).Text, `"unread":2`)
	m.Call("get_tasks", nil)
	product.Contains(t, m.Call("read_board", nil).Text, `"unread":0`)
	product.Eventually(t, "the title to come back", func() bool { return strings.Contains(term.Output(), "\x1b[23;2t") })
	product.Contains(t, m.Call("get_log", product.Args{"task_id": 0}).Log, "notice task 1 is done", "call   get_tasks")
	product.Eventually(t, "the transcript", func() bool { return strings.Contains(p.Run("log", "master"), "親方の画面") })
	if got := p.Read("input"); got != "" {
		t.Errorf("the master got %q", got)
	}
}

func TestWaitReturnsWhenTheOperatorSpeaksAndLosesNothing(t *testing.T) {
	p, term := startRecorder(t, "")
	id, m := p.Shell(p.Gate("go")), p.MCP(api.Master)
	for _, speak := range []func(){func() { term.Type("a line\r") }, func() { p.Run("post", "--to", "master", "hello") }} {
		returned := make(chan product.Answer)
		go func() { answer, _ := m.Try(t.Context(), "wait", product.Args{"ids": []string{id}}); returned <- answer }()
		product.Eventually(t, "the wait to return", func() bool {
			speak()
			select {
			case answer := <-returned:
				product.Contains(t, answer.Text, `"interrupted":true`)
				return true
			case <-time.After(100 * time.Millisecond):
				return false
			}
		})
	}
	p.Write("go", "")
	p.Wait(id)
	product.Contains(t, p.MCP(api.Master).Hello.Instructions, "Open work", "not yet read by you (call get_tasks): task 1 (done)", "for you (call read_board)")
}

func TestWhatWasDoneInAShellMasterIsKeptFromCloudCallers(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	term := termtest.Start(t, p.Program("start_master", "--master", "shell"))
	term.WaitFor("You are the master")
	term.Submit("echo my own words")
	product.Eventually(t, "the transcript", func() bool { return strings.Contains(p.Run("log", "master"), "my own words") })
	term.Submit("exit")
	term.Wait()
	p.KillHub()
	p.MCP(api.Master).Fails("withheld from cloud callers", "get_log", product.Args{"task_id": 0})
}
