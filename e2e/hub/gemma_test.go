package hub_test

import (
	"fmt"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

func withGemma(t *testing.T) (*product.Project, *model.Server) {
	t.Parallel()
	server := model.New(t)
	return product.New(t, fmt.Sprintf("project_goal: 小さく作る\nworkers:\n  gemma: {base_url: %q}\n  twin: {kind: gemma, base_url: '%s/v1'}", server.URL, server.URL)), server
}

func TestGemmaHearsTheBoardBetweenTurnsAsksAndIsFollowedUp(t *testing.T) {
	p, server := withGemma(t)
	p.Run("post", "--kind", "caution", "mind the tests")
	server.On("write it", model.Func(func(*model.Request) model.Step {
		p.Try("post", "--to", "1", "--kind", "instruction", "ask me first")
		return model.Call("write_file", model.Args{"path": "a.txt", "content": "一\n"})
	}), model.Call("ask_master", model.Args{"text": "which?"}), model.Say("written"))
	id := p.Run("delegate", "-w", "gemma", "write it")
	p.Expect(id, api.Waiting, "")
	p.Run("reply", id, "the first")
	task := p.Expect(id, api.Done, "written")
	last := server.Requests()[len(server.Requests())-1].Body
	product.Contains(t, last, "小さく作る", "ask me first", "the first")
	if task.Attempts != 1 || p.Read("a.txt") != "一\n" || strings.Count(last, "mind the tests") != 1 {
		t.Errorf("got %+v after %s", task, last)
	}
	product.Contains(t, p.Run("log", id), "call   write_file", "From the board", "says   written")

	followUp := server.On("once more", model.Say("again"))
	p.Run("reply", id, "once more")
	p.Expect(id, api.Done, "again")
	product.Contains(t, followUp.Last().Body, "write it", "written")

	afterUndo := server.On("another way", model.Say("redone"))
	p.Run("undo", id)
	p.Run("reply", id, "another way")
	p.Expect(id, api.Done, "redone")
	const undone = "Your earlier changes were undone"
	product.Contains(t, afterUndo.Last().Body, undone)
	if strings.Contains(followUp.Last().Body, undone) {
		t.Error("a follow-up was told of an undo that had not happened")
	}
}

func TestFilesOnTheCommandLineAreFoundFromTheFolderThatCNames(t *testing.T) {
	p, server := withGemma(t)
	server.On("hello", model.Say("hi"))
	p.Write("sub/README", "")
	p.Run("-C", "sub", "gemma", "--conversation", "talk.json", "hello")
	product.Contains(t, p.Read("sub/talk.json"), "hello")
	p.Fails(2, "sub/missing", "-C", "sub", "node", "join", "missing")
	p.Fails(2, "sub/missing", "-C", "sub", "node", "invite", "a", "--credentials", "missing")
}

func TestWorkersOnOneEndpointTakeTurns(t *testing.T) {
	p, server := withGemma(t)
	server.On("slow", model.Func(func(r *model.Request) model.Step { <-r.Context().Done(); return model.Empty() }))
	server.On("quick", model.Say("done now"))
	first, second := p.Run("delegate", "-w", "gemma", "slow"), p.Run("delegate", "-w", "twin", "quick")
	if task := p.Task(second); task.State != api.Queued || !strings.Contains(task.Held, "1 at a time") {
		t.Errorf("got %+v", task)
	}
	p.Run("cancel", first)
	p.Expect(second, api.Done, "done now")
}

func TestWithNoModelServerGemmaSaysWhatToRunAndUsesNoCloud(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {far: {kind: gemma, model: 'gpt-oss:120b-cloud'}}")
	p.Expect(p.Run("delegate", "-w", "gemma", "hello"), api.NeedsReview, "ollama serve")
	p.Fails(3, "ollama serve", "gemma", "hello")
	brief := p.MCP(api.Master).Hello.Instructions
	product.Contains(t, brief, "- far (cloud")
	if strings.Contains(brief, "- gemma") {
		t.Errorf("gemma is offered with no server:\n%s", brief)
	}
}
