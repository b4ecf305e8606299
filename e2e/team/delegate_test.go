//go:build e2e

package team_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestEachMasterDelegatesToGeminiAndReadsItsAnswer(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		tm := newTeam(t, "project_goal: 世界一のスクレイパー\n---\nAccuracy matters most.\n")
		worker := tm.model.On("write the greeting", model.Write(tm.path("hello.txt"), "こんにちは\n"), model.Say("the greeting is written"))
		master := tm.model.On("please delegate",
			model.Await("delegate", model.Call("delegate", model.Args{"worker": "gemini", "prompt": "write the greeting"})),
			model.Call("wait", model.Args{"ids": []int{1}}),
			model.Call("get_tasks", model.Args{}),
			model.Call("get_log", model.Args{"task_id": 1}),
			model.Say("All reported."))
		term := tm.start(vendor)
		term.Submit("please delegate")
		term.WaitFor("All reported.")

		results := master.Last().Results
		product.Contains(t, results[1], "done", "the greeting is written")
		product.Contains(t, results[2], "the greeting is written")
		product.Contains(t, results[3], "write_file", "hello.txt")
		product.Contains(t, master.Last().Body, "end your turn rather than block", "Accuracy matters most.", "- gemini (cloud")
		product.Contains(t, worker.Last().Prompt, "世界一のスクレイパー", "Accuracy matters most.")
		if got := tm.Read("hello.txt"); got != "こんにちは\n" {
			t.Errorf("hello.txt holds %q", got)
		}
	})
}

func TestModelFailuresNeedReviewWithTheirCause(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		// The timeout turns minutes of silent retries into a wrong reason.
		tm := newTeam(t, "limits: {timeout: 100s}\nrecovery: {retries: 0}")
		tm.model.On("unauthorised", model.Status(401))
		tm.model.On("speechless", model.Empty())
		cases := []struct {
			id, words string
			reason    api.Reason
		}{
			{tm.Run("delegate", "-w", vendor, "unauthorised"), "401", api.ReasonError},
			{tm.Run("delegate", "-w", vendor, "speechless"), "empty", api.ReasonError},
		}
		for _, c := range cases {
			task := tm.Expect(c.id, api.NeedsReview, "")
			cause, _, _ := strings.Cut(task.Error, "\n")
			t.Log(cause)
			if task.Reason != c.reason || !strings.Contains(cause, c.words) {
				t.Errorf("want %s naming %q, got %s: %s", c.reason, c.words, task.Reason, task.Error)
			}
		}
	})
}

func TestRetriesAreBounded(t *testing.T) {
	tm := newTeam(t, "recovery: {retries: 3, backoff: 50ms}")
	tm.model.On("limited", model.Status(429))
	if task := tm.Expect(tm.Run("delegate", "-w", "codex", "limited"), api.NeedsReview, "after 4 tries"); task.Attempts != 4 || task.Reason != api.ReasonExhausted {
		t.Errorf("got %+v", task)
	}
}

func TestOneDailyBudgetHoldsEveryVendorAndSaysWhy(t *testing.T) {
	tm := newTeam(t, "limits: {daily_budget_tokens: 100}")
	tm.model.On("spend", model.Say("spent"))
	tm.Expect(tm.Run("delegate", "-w", "claude", "spend"), api.Done, "spent")
	held := tm.Run("delegate", "-w", "codex", "spend")
	tm.Expect(held, api.Queued, "token budget is used up (110 of 100)")
	tm.Expect(tm.Shell("echo free"), api.Done, "free")
	tm.Run("gc", "--older-than", "0")
	tm.KillHub()
	tm.Expect(held, api.Queued, "token budget")

	tm.Write("AGENT.yaml", "limits: {daily_budget_usd: 0.00001}")
	tm.Run("reload")
	tm.Expect(held, api.Queued, "dollar budget")
	tm.Write("AGENT.yaml", "limits: {daily_budget_usd: 5}")
	tm.Run("reload")
	tm.Expect(held, api.Done, "spent")
	if spend := tm.Status().Spend; spend.Tokens != 220 || spend.USD <= 0 {
		t.Errorf("spend: %+v", spend)
	}
}

func TestAMasterOnALocalModelNeedsNoKey(t *testing.T) {
	t.Parallel()
	for _, vendor := range []string{"qwen", "codex"} {
		t.Run(vendor, func(t *testing.T) {
			tm, local := newTeam(t, ""), model.New(t)
			tm.Write("AGENT.yaml", "master_agent: {name: "+vendor+", model: small, base_url: '"+local.URL+"'}")
			turn := local.On("list them", model.Await("get_tasks", model.Call("get_tasks", model.Args{})), model.Say("None yet."))
			term := tm.start(vendor)
			term.Submit("list them")
			term.WaitFor("None yet.")
			if last := turn.Last(); last.Model != "small" || strings.Contains(asJSON(last.Header), testkit.OpenAIKey) || len(tm.model.Requests()) > 0 {
				t.Errorf("model %s, headers %v, %d cloud requests", last.Model, last.Header, len(tm.model.Requests()))
			}
		})
	}
}

func TestAnUnconfinedWorkerDoesNotReachTheHubThroughTheUsersProxy(t *testing.T) {
	eachVendor(t, func(t *testing.T, vendor string) {
		var proxied atomic.Int32
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Host, "127.0.0.1") {
				proxied.Add(1)
			}
			w.WriteHeader(http.StatusBadGateway)
		}))
		defer proxy.Close()
		tm := newTeam(t, "workers: {"+vendor+": {access: full}}")
		turn := tm.model.On("look around", model.Call("get_tasks", model.Args{}), model.Say("seen"))
		tm.Expect(tm.With("HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL).Run("delegate", "-w", vendor, "look around"), api.Done, "seen")
		product.Contains(t, turn.Last().LastResult(), "running")
		if proxied.Load() > 0 {
			t.Errorf("%d requests went to the proxy", proxied.Load())
		}
	})
}

func TestTheConformanceSuitePasses(t *testing.T) {
	tm := newTeam(t, "")
	tm.Serve()
	hub, _ := url.Parse(tm.Status().URL)
	token := tm.Run("token", "--role", "master")
	// The suite cannot send a token. All else, Host and Origin included, reaches the hub unchanged.
	front := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(hub)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}})
	defer front.Close()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		o := product.Finish(tm.home.Command("conformance", "server", "--url", front.URL+"/mcp", "--scenario", scenario))
		if o.Code != 0 || !strings.Contains(o.Out, " 0 failed") || strings.Contains(o.Out, "Passed: 0/") {
			t.Errorf("%s: exit %d\n%s%s", scenario, o.Code, o.Out, o.Err)
		}
	}
}
