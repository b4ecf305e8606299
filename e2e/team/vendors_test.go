//go:build e2e

package team_test

import (
	"slices"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/vendorweb"
)

// newTeamBehindAProxy has a user whose own proxy leads to the vendors' servers.
func newTeamBehindAProxy(t *testing.T, agentYAML string, change func(*testkit.Home)) (*team, *vendorweb.Web) {
	t.Parallel()
	server := model.New(t)
	web, home := vendorweb.New(t, server.URL), testkit.NewHome(t, server.URL)
	home.UseVendorsServers(web)
	change(home)
	return &team{product.In(t, home.Project, home.Env, agentYAML), home, server}, web
}

// workThroughTheProxy runs one task for such a user, and returns the headers of its last request to the model.
// The proxy must be asked for these hosts, and never for the hub.
func workThroughTheProxy(t *testing.T, vendor string, change func(*testkit.Home), hosts []string) (*testkit.Home, string) {
	tm, web := newTeamBehindAProxy(t, "recovery: {retries: 0}", change)
	turn := tm.model.On("look around", model.Call("get_tasks", nil), model.Say("seen"))
	task := tm.Expect(tm.Run("delegate", "-w", vendor, "look around"), api.Done, "seen")
	product.Contains(t, turn.Last().LastResult(), "running")
	if task.Result != "seen" {
		t.Errorf("an ordinary run has more to report than its answer: %s", task.Result)
	}
	asked := web.Hosts()
	if slices.Contains(asked, "127.0.0.1") {
		t.Error("the hub was called through the user's proxy")
	}
	product.Contains(t, strings.Join(asked, " "), hosts...)
	return tm.home, asJSON(turn.Last().Header)
}

func TestEachWorkerReachesItsVendorWithAKey(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		want := map[string]struct{ host, key string }{
			"gemini": {"generativelanguage.googleapis.com", testkit.GeminiKey},
			"claude": {"api.anthropic.com", testkit.AnthropicKey},
			"codex":  {"api.openai.com", testkit.OpenAIKey},
			"qwen":   {"dashscope.aliyuncs.com", testkit.OpenAIKey},
		}[vendor]
		_, headers := workThroughTheProxy(t, vendor, func(*testkit.Home) {}, []string{want.host})
		product.Contains(t, headers, want.key)
	})
}

func TestEachWorkerReachesItsVendorWithASubscriptionAndKeepsItsRefreshedLogin(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		home, headers := workThroughTheProxy(t, vendor, (*testkit.Home).UseSubscriptions, map[string][]string{
			"gemini": {"oauth2.googleapis.com", "cloudcode-pa.googleapis.com"},
			"claude": {"platform.claude.com", "api.anthropic.com"},
			"codex":  {"auth.openai.com", "chatgpt.com"},
			"qwen":   {"coding.dashscope.aliyuncs.com"},
		}[vendor])
		if login, refreshes := testkit.LoginFiles[vendor]; refreshes {
			product.Contains(t, headers, vendorweb.RefreshedToken)
			product.Contains(t, home.Read(login), vendorweb.RefreshedToken)
		} else {
			product.Contains(t, headers, testkit.CodingPlanKey)
		}
	})
}
