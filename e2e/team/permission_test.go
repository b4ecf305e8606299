//go:build e2e

package team_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// servePackage starts a server at an address that a sandbox reaches only through its proxy, and returns that.
func servePackage(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the package") })}}
	server.Start()
	t.Cleanup(server.Close)
	return listener.Addr().String()
}

func (tm *team) awaitRequest(id, subject string) {
	tm.T.Helper()
	product.Eventually(tm.T, "a request for "+subject, func() bool {
		task := tm.Task(id)
		if task.State.Ended() {
			tm.T.Fatalf("got %+v", task)
		}
		return task.Permission != nil && strings.Contains(task.Permission.Subject, subject)
	})
}

func TestAnAgentGetsOneHostAndIsToldWhyNotAnother(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "")
		allowed, denied := servePackage(t), servePackage(t)
		turn := tm.model.On("install it", model.SlowShell("curl -s http://"+allowed), model.SlowShell("curl -s http://"+denied), model.Say("installed"))
		told := tm.model.On("use the mirror", model.Say("understood"))
		id := tm.Run("delegate", "-w", vendor, "install it")
		tm.awaitRequest(id, allowed)
		tm.Run("allow", id)
		tm.awaitRequest(id, denied)
		tm.Run("deny", id, "use the mirror")
		tm.Expect(id, api.Done, "understood")
		product.Contains(t, strings.Join(turn.Last().Results, "\n"), "the package", "does not let this task reach "+denied)
		product.Contains(t, told.Last().Prompt, "You may not reach "+denied)
		if answers := product.JSON[[]api.AuditRow](tm.Project, "audit", "--action", "deny"); len(answers) != 1 {
			t.Errorf("it asked for more, such as its own telemetry: %+v", answers)
		}
	})
}

func TestARunningAgentIsGivenFullAccessAndKeepsItsWork(t *testing.T) {
	eachKind(t, func(t *testing.T, kind string) {
		tm := newTeam(t, "")
		tm.home.Write("private.txt", "mine\n")
		begun := tm.model.On("fill the file", model.Shell("echo half > file"), model.Hang())
		raised := tm.model.On("use my home", model.Shell("cat ~/private.txt >> file"), model.Say("filled"))
		id := tm.Run("delegate", "-w", kind, "fill the file")
		product.Eventually(t, "the request that hangs", func() bool { return len(begun.Requests()) >= 2 })
		tm.Run("reply", id, "--access", "full", "use my home")
		if task := tm.Expect(id, api.Done, "filled"); task.Access != "full" || tm.Read("file") != "half\nmine\n" {
			t.Errorf("got %+v", task)
		}
		product.Contains(t, raised.Last().Body, "fill the file")
	}, vendors...)
}
