//go:build e2e

package team_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	// shellCommand matches a line, with its here-document if it has one.
	shellCommand = regexp.MustCompile(`(?m)^.*<<'PLAN'\n(?s:.*?)^PLAN$|^.+$`)
)

// commandsOf returns the commands in a page of the manual, in order.
func commandsOf(t *testing.T, page string) (commands []string) {
	source, err := os.ReadFile(filepath.Join(testkit.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range shellBlock.FindAllStringSubmatch(string(source), -1) {
		commands = append(commands, shellCommand.FindAllString(block[1], -1)...)
	}
	return commands
}

// scriptTheDay gives the model its part in each of the guide's tasks. A later script wins where two match,
// as when a brief quotes an earlier task.
func (tm *team) scriptTheDay(supplier string) {
	write := func(prompt, file, content, answer string) {
		tm.model.On(prompt, model.Shell("echo '"+content+"' > "+file), model.Say(answer))
	}
	tm.model.On("have codex add", model.Await("delegate", model.Call("delegate", model.Args{"worker": "codex", "prompt": "Add a health route"})),
		model.Call("wait", model.Args{}), model.Say("The route is there."))
	write("Add a health route", "health.js", "exports.health = () => 200", "Added.")
	write("Add the cart API.", "cart.js", "exports.cart = []", "Added the API.")
	write("Add the cart page.", "page.js", `require("./cart")`, "Added the page.")
	write("Document the cart.", "CART.md", "# The cart", "Documented.")
	write("Add rate limiting", "limit.js", "exports.allow = (calls) => calls < ", "Added a limit.")
	write("has failed its check", "limit.js", "exports.allow = (calls) => calls < 60", "Each client may now make 60 calls a minute.")
	tm.model.On("VERDICT: APPROVE", model.Say("VERDICT: APPROVE"))
	write("Speed up the search", "search.js", "exports.index = new Map()", "It has an index now.")
	tm.model.On("Update the tax rates", model.SlowShell("curl -s http://"+supplier+" > rates.txt"), model.Say("Updated."))
	write("Restyle the checkout", "checkout.css", "body { color: lime }", "It is lime now.")
	write("make it blue", "checkout.css", "body { color: blue }", "It is blue now.")
}

func TestTheGuidesCommandsDoWhatItSays(t *testing.T) {
	tm := newTeam(t, "")
	tm.Write("Makefile", "test:\n\tfor file in *.js; do node $$file || exit; done\n")
	tm.Write("shop.js", "exports.name = 'shop'\n")
	tm.Sh("rm -f AGENT.yaml; git init -q -b main; git add -A; git commit -qm 'Open the shop'")
	supplier := servePackage(t)
	tm.scriptTheDay(supplier)

	var session []exchange
	for _, command := range commandsOf(t, "docs/guide.md") {
		switch command {
		case "start_master":
			term := tm.start("claude")
			term.Submit("have codex add a health route")
			term.WaitFor("The route is there.")
			quit(t, term)
			continue
		case "oyakata attach 10":
			term := tm.attach("10", "claude")
			term.WaitFor("It is lime now.")
			term.Submit("make it blue")
			term.WaitFor("It is blue now.")
			quit(t, term)
			continue
		case "oyakata allow 9":
			tm.awaitRequest("9", supplier)
		}
		session = append(session, exchange{command, tm.Sh("exec 2>&1\n" + command)})
	}

	var states []string
	for _, task := range product.JSON[[]api.Task](tm.Project, "tasks", "--all") {
		if task.ReviewOf == 0 {
			states = append([]string{task.Changes.State}, states...)
		}
	}
	for got, want := range map[string]string{
		strings.Join(states, " "):                      "undone landed landed landed landed landed rejected landed rejected",
		tm.Sh("git show --format=%s --name-only"):      "Add rate limiting\n\nlimit.js",
		tm.Sh("git status --short | cut -c4- | xargs"): "AGENT.yaml CART.md cart.js page.js rates.txt search.js",
		tm.Read("limit.js") + tm.Read("rates.txt"):     "exports.allow = (calls) => calls < 60\nthe package",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if task := tm.Task("5"); task.Fixes != 1 || task.Review.Verdict != api.VerdictApprove {
		t.Errorf("got %+v", task)
	}
	product.Contains(t, tm.Run("diff", "10"), "color: blue")
	writeRecording(t, session)
}

func quit(t *testing.T, term *termtest.Terminal) {
	term.Submit(quitCommands["claude"])
	if code := term.Wait(); code != 0 {
		t.Fatalf("it exited with %d", code)
	}
}
