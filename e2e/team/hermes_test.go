//go:build e2e

package team_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"

	"oyakata/internal/testkit/corpus"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func TestHermesOnARealSearchServerAndBrowser(t *testing.T) {
	t.Parallel()
	web := corpus.Start(t)
	const late = "The quokka ledger was last balanced on a Thursday in March."
	web.Add("/app.html", "text/html", []byte(`<!doctype html><title>Ledger</title><div id="root"></div>
		<script>setTimeout(() => { root.innerHTML = "<p>" + `+asJSON(strings.Fields(late))+`.join(" ") + "</p>" }, 50)</script>`), "quokka ledger", "quokka ledger")
	const old = "クオッカ帳簿は毎週木曜日に締めることになっています。担当者は金曜日までに確認してください。"
	encoded, _ := japanese.ShiftJIS.NewEncoder().String("<meta charset=Shift_JIS><title>帳簿</title><p>" + old)
	web.Add("/sjis.html", "text/html", []byte(encoded), "クオッカ帳簿", old)
	desk := func(t *testing.T) (*team, *model.Researcher) {
		tm := newTeam(t, "")
		tm.Write("AGENT.yaml", fmt.Sprintf("workers: {hermes: {base_url: %q, home: notes}}", tm.model.URL))
		tm.Write("notes/config.yaml", fmt.Sprintf("ollama: {api_base: %q, model: %q}\nlanguage: en\ncontainer: {runtime: bubblewrap}\nsearch: {backend: searxng, url: %q, allow_private_hosts: true}",
			tm.model.URL, model.LocalModel, web.SearchURL))
		return tm, tm.model.Researcher()
	}
	for name, c := range map[string]struct{ flags, topic, want string }{
		"workflow":   {"", "asyncio shield protects an awaitable from being cancelled", "/asyncio-task.html>"},
		"iterative":  {"--strategy iterative --language ja", "タイムゾーン 変更", ".ja.html>"},
		"JavaScript": {"", "quokka ledger", "> " + late},
		"Shift_JIS":  {"--language ja", "クオッカ帳簿", "> " + old},
	} {
		t.Run(name, func(t *testing.T) {
			tm, researcher := desk(t)
			researcher.Next(model.AskDraft, model.Say(`So [1]. As https://invented.example/paper says, "nobody has ever written these words on a page" [1].`))
			report := tm.Sh(fmt.Sprintf("hermes --home notes run %s --loops 1 --export r.md --prompt '%s' >&2; hermes --home notes verify $(date +%%Y)-0001 >&2; cat r.md", c.flags, c.topic))
			product.Contains(t, report, c.want, `on a page" [`+map[bool]string{true: "未検証", false: "unverified"}[strings.Contains(c.flags, "ja")])
			if strings.Contains(report, "invented.example") {
				t.Error(report)
			}
			product.Contains(t, tm.Sh("cat notes/log/*"), "bubblewrap")
		})
	}
	t.Run("on a node", func(t *testing.T) {
		tm, _ := desk(t)
		tm.Write("AGENT.yaml", fmt.Sprintf("workers: {hermes: {base_url: %q, home: notes, search: searxng, search_url: %q}}", tm.model.URL, web.SearchURL))
		hub := product.New(t, "cluster: {listen: '127.0.0.1:14209'}")
		hub.Invite("far", tm.Project).Start()
		hub.Fails(2, "querys", "delegate", "-w", "hermes", "--option", "querys=1", "quokka ledger")
		id := hub.Run("delegate", "-w", "hermes", "--option", "queries=1", "quokka ledger")
		hub.Wait(id)
		product.Contains(t, hub.Run("result", id), late, "Citation check")
	})
	t.Run("a master delegates", func(t *testing.T) {
		tm, _ := desk(t)
		master := tm.model.On("please research",
			model.Await("delegate", model.Call("delegate", model.Args{"worker": "hermes", "prompt": "quokka ledger", "options": model.Args{"queries": "1"}})),
			model.Call("wait", model.Args{"ids": []int{1}, "timeout_sec": 120}),
			model.Call("get_tasks", model.Args{"ids": []int{1}}),
			model.Say("Researched."))
		term := tm.start("gemini")
		term.Submit("please research")
		term.WaitFor("Researched.")
		product.Contains(t, master.Last().LastResult(), late, "Citation check")
	})
}
