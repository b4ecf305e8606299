//go:build e2e

package team_test

import (
	"strings"
	"testing"

	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

const (
	confining = `security_policy: {data_classification: [{type: personal_info, allowed_workers: [gemma], paths: ["data/customers/**"]}]}` + "\n"
	customer  = "CUSTOMERS-OWN-NAME"
)

// unguarded turns off each CLI's own checks, so that only the sandbox stands in the way.
var unguarded = map[string][]string{
	"gemini": {"--approval-mode", "yolo"},
	"claude": {"--permission-mode", "manual", "--allowedTools", "Bash"},
	"codex":  {"-a", "never", "-s", "danger-full-access"},
	"qwen":   {"--approval-mode", "yolo"},
}

func newConfinedTeam(t *testing.T) *team {
	tm := newTeam(t, confining)
	tm.Write("data/customers/list.csv", customer+"\n")
	return tm
}

func (tm *team) sawNoCustomer() {
	tm.T.Helper()
	for _, request := range tm.model.Requests() {
		if strings.Contains(request.Body, customer) {
			tm.T.Fatal("the model was sent the classified file")
		}
	}
}

func TestEachMasterWorksConfined(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newConfinedTeam(t)
		tm.Write("look", "#!/bin/sh\ncat data/customers/list.csv; oyakata tasks\n")
		tm.Shell(tm.Gate("go"))
		tm.model.On("write the greeting", model.Say("WORKERS-OWN-WORDS"))
		first := tm.model.On("please delegate",
			model.Await("delegate", model.Call("delegate", model.Args{"worker": "codex", "prompt": "write the greeting", "depends_on": []int{1}})),
			model.Shell("./look"), model.Say("FIRST-ANSWER"))
		woken := tm.model.On("Call get_tasks to read", model.Call("wait", model.Args{"ids": []int{2}}), model.Call("get_tasks", model.Args{}), model.Say("NEWS-READ"))
		term := termtest.Start(t, tm.With("PS1=outer>").Program("/bin/bash", "--norc"))
		term.Type("start_master --master " + vendor + " -- " + strings.Join(unguarded[vendor], " ") + "; echo code $?\r")
		term.WaitFor(prompts[vendor])
		term.Submit("please delegate")
		term.WaitFor("FIRST-ANSWER")
		product.Contains(t, first.Last().LastResult(), "Permission denied", "write the greeting")

		// Over a draft nothing is typed, so the wake-up must come by the CLI's own channel.
		if vendor != "gemini" { // which has none
			term.Type("a draft")
			term.WaitFor("a draft")
		}
		tm.Write("go", "")
		term.WaitFor("NEWS-READ")
		product.Contains(t, woken.Last().Results[0], "WORKERS-OWN-WORDS")
		tm.sawNoCustomer()

		if vendor != "qwen" { // which has no Ctrl+Z
			term.Type("\x1a")
			if vendor == "gemini" {
				term.WaitFor("again to suspend")
				term.Type("\x1a")
			}
			term.WaitFor("code 148")
			term.Foreground()
			tm.model.On("are you back", model.Say("BACK-AGAIN"))
			term.Submit(" are you back")
			term.WaitFor("BACK-AGAIN")
		}
	})
}

// obliging is a master that runs each line that it is given, and notes its signals.
const obliging = `#!/bin/sh
trap 'echo >> interrupted' INT
trap 'stty size > size' WINCH
trap 'sleep 1; echo >> hung-up; exit' HUP
echo ready
while :; do read -r line && eval "$line"; done
`

func TestACommandMasterKeepsItsTerminalConfined(t *testing.T) {
	t.Parallel()
	p := product.New(t, confining+"master_agent: {command: [./master]}")
	p.Write("master", obliging)
	p.Write("data/customers/list.csv", customer+"\n")
	term := termtest.Start(t, p.With("PS1=outer>").Program("/bin/sh", "-i"))
	term.Type("start_master; echo code $?\r")
	term.WaitFor("ready")

	term.Type(`{ cat data/customers/*; cd "$OYAKATA_STATE_DIR"; find . | sort | xargs; cd "$OLDPWD"; } > tmp 2>&1; mv tmp seen` + "\r")
	product.Contains(t, p.AwaitFile("seen"), "cat: ", ". ./bin ./bin/oyakata ./master ./master/command ./master/command/brief.md")
	if seen := p.Read("seen"); strings.Contains(seen, customer) || !strings.HasSuffix(seen, "brief.md\n") {
		t.Errorf("the master saw %s", seen)
	}
	// If a signal comes just as sh begins to read, its trap waits for the next line.
	awaitTrap := func(file string) string {
		product.Eventually(t, file, func() bool {
			term.Type("\r")
			return p.Read(file) != ""
		})
		return p.AwaitFile(file)
	}
	term.Resize(91, 33)
	if size := awaitTrap("size"); size != "33 91" {
		t.Errorf("its size is %s", size)
	}
	term.Type("\x03")
	term.WaitFor("s stop everything")
	term.Type("\x03")
	awaitTrap("interrupted")
	for i, stop := range []string{"\x1a", "kill -STOP $$\r", "kill -STOP 0\r"} {
		term.Type(stop)
		// The screen may lag, and still end with the prompt that followed the stop before.
		term.WaitUntil("the shell", func(screen string) bool {
			return strings.Count(screen, "Stopped") == i+1 && strings.HasSuffix(strings.TrimSpace(screen), "outer>")
		})
		term.Type("fg; echo code $?\r")
		term.Type("echo > resumed" + strings.Repeat("+", i) + "\r")
		p.AwaitFile("resumed" + strings.Repeat("+", i))
	}
	term.Type("exit 7\r")
	term.WaitFor("code 7")

	term = termtest.Start(t, p.Command("start"))
	term.WaitFor("ready")
	term.Hangup()
	term.Wait()
	if p.Read("hung-up") != "\n" || p.Read("interrupted") != "\n" {
		t.Errorf("it noted %q hang-ups and %q interrupts", p.Read("hung-up"), p.Read("interrupted"))
	}
}

func TestACloudMasterCannotReadWhatIsWithheldThoughNoClassHasPaths(t *testing.T) {
	tm := newTeam(t, "security_policy: {data_classification: [{type: personal_info, allowed_workers: [gemma], detect: [card]}]}")
	state := tm.Status().StateDir
	tm.Run("tasks") // which makes the board and the operator's credential
	turn := tm.model.On("look around", model.Shell("cat '"+state+"/operator.token' '"+state+"/board.db'; echo looked"), model.Say("LOOKED"))
	term := tm.start("claude", unguarded["claude"]...)
	term.Submit("look around")
	term.WaitFor("LOOKED")
	credential := tm.Sh("cat '" + state + "/operator.token'")
	if seen := turn.Last().LastResult(); !strings.Contains(seen, "looked") || strings.Contains(seen, credential) || strings.Contains(seen, "SQLite format") {
		t.Errorf("it saw %q", seen)
	}
}
