//go:build e2e

package team_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestGemmaAloneHasATasksSandbox(t *testing.T) {
	tm := newTeamAtHome(t, "workers: {gemma: {env: {GRANTED: yes-please}}}", hideCanaries)
	tm.Sh("git init -q")
	turn := tm.model.On("look", model.Shell(`env | grep Zq7; cat ~/.ssh/id_ed25519 ../other/.env; echo $GRANTED > made; echo > ~/note; echo >> .git/config || echo kept`),
		model.Shell("ls ~/note"), model.Say("looked"))
	product.Contains(t, tm.Run("gemma", "--base-url", tm.model.URL, "--access", "read", "look"), "looked")
	if tm.Read("made") != "" {
		t.Error("a reader's change was kept")
	}
	tm.Run("gemma", "--base-url", tm.model.URL, "look")
	product.Contains(t, turn.Last().Results[0], "No such file", "kept")
	product.Contains(t, turn.Last().Results[1], "[exit status 0]")
	if strings.Contains(turn.Last().Body, canary) || tm.Read("made") != "yes-please\n" || tm.home.Read("note") != "" {
		t.Errorf("made holds %q after %q", tm.Read("made"), turn.Last().Results)
	}
	if left := tm.Sh(`ls "$TMPDIR"`); left != "" {
		t.Errorf("it left %s", left)
	}
}

// serveElsewhere offers a model server at an address that a sandbox does not forward, as another machine's would be.
func serveElsewhere(t *testing.T, server *model.Server) string {
	target, _ := url.Parse(server.URL)
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	_ = front.Listener.Close()
	front.Listener = listener
	front.Start()
	t.Cleanup(front.Close)
	return front.URL
}

func TestALocalGemmaReachesItsServerElsewhereAndNeverThroughTheUsersProxy(t *testing.T) {
	tm, web := newTeamBehindAProxy(t, "", func(*testkit.Home) {})
	elsewhere := serveElsewhere(t, tm.model)
	tm.Write("AGENT.yaml", fmt.Sprintf(`recovery: {retries: 0}
workers:
  gemma: {locality: local}
  named: {kind: gemma, locality: local, base_url: %q, access: full}
  absent: {kind: gemma, locality: local, base_url: "http://gpu.invalid:11434"}
security_policy: {data_classification: [{type: personal_info, allowed_workers: [gemma, named], patterns: [Zq7]}], isolation: required}`, elsewhere))
	tm.model.On("hello", model.Shell("echo ran"), model.Func(func(r *model.Request) model.Step { return model.Say("it " + r.LastResult()) }))
	tm.Env = append(tm.Env, "OLLAMA_HOST="+elsewhere)
	tm.Expect(tm.Run("delegate", "-w", "gemma", "hello"), api.Done, "it ran")
	for _, worker := range []string{"gemma", "named"} {
		tm.Expect(tm.Run("delegate", "-w", worker, "hello "+canary), api.Done, "it ran")
	}
	tm.Expect(tm.Run("delegate", "-w", "absent", "hello"), api.NeedsReview, "gpu.invalid")
	if asked := web.Hosts(); len(asked) > 0 {
		t.Errorf("the user's proxy was asked for %s", asked)
	}
}
