package hub_test

import (
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

const (
	saysApproved = "master_agent: {command: [echo, approved master]}\nworkers: {say: {command: [echo, approved]}}\n"
	saysChanged  = "master_agent: {command: [echo, changed master]}\nworkers: {say: {command: [echo, changed]}}\n"
	waits        = "for `oyakata reload`"
)

// changedAfterRunning returns a project with no hub, whose AGENT.yaml has changed since it ran.
func changedAfterRunning(t *testing.T) *product.Project {
	p := product.New(t, saysApproved)
	p.Run("tasks")
	p.Run("stop")
	p.Write("AGENT.yaml", saysChanged)
	return p
}

func expectSays(p *product.Project, want string) {
	p.T.Helper()
	got := p.Try("delegate", "-w", "say", "--wait", "go")
	notices := map[string]int{"approved": 1, "changed": 0}[want]
	if !strings.HasSuffix(got.Out, "\n"+want+"\n") || strings.Count(got.Err, waits) != notices {
		p.T.Errorf("got %+v, want %s and %d lines about waiting changes", got, want, notices)
	}
}

func TestOnlyReloadApprovesWithoutATerminal(t *testing.T) {
	t.Parallel()
	p := changedAfterRunning(t)
	for _, command := range []string{"tasks", "status", "token --role master", "mcp", "gc", "dashboard", "serve --until-idle --listen 0.0.0.0:1"} {
		product.Contains(t, p.Try(strings.Fields(command)...).Err, waits)
		p.Run("stop")
	}
	serve := p.Command("serve")
	serve.Stdin = strings.NewReader("y\n")
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	product.Eventually(t, "the hub", func() bool { return p.Status().Running })
	expectSays(p, "approved")
	p.Run("stop")
	_ = serve.Wait()
	expectSays(p, "approved")
	p.Run("reload")
	expectSays(p, "changed")
}

func TestStartAndServeShowAChangeAndAsk(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"y": "changed", "ｙ": "changed", "": "approved", "no": "approved"} {
		for command, ready := range map[string]string{"start": "\n" + want + " master", "serve": "serving"} {
			p := changedAfterRunning(t)
			term := termtest.Start(t, p.Command(command))
			term.WaitFor("workers.say.command: [echo, approved] -> [echo, changed]")
			term.WaitFor("Approve these changes?")
			term.Type(answer + "\r")
			term.WaitFor(ready) // the list of changes has the master's words too, but not at the start of a line
			expectSays(p, want)
		}
	}
}

func TestStartTakesAChangeThatGrantsNothing(t *testing.T) {
	t.Parallel()
	p := changedAfterRunning(t)
	p.Write("AGENT.yaml", saysApproved+"project_goal: a new goal\nlimits: {concurrency: 2}\n")
	term := termtest.Start(t, p.Command("start"))
	if code := term.Wait(); code != 0 || !strings.Contains(term.Output(), "a new goal") || strings.Contains(p.Try("tasks").Err, waits) {
		t.Errorf("exit %d:\n%s", code, term.Output())
	}
}

func TestABranchWithoutTheFileKeepsThePolicy(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".", "service"} {
		top := product.New(t, "")
		top.Sh("rm AGENT.yaml; git init -q -b bare; mkdir service; touch service/code; git add .; git commit -qm bare; git switch -qc guarded")
		p := at(top, filepath.Join(top.Dir, folder))
		p.Write("AGENT.yaml", "workers: {say: {command: [echo, a secret], locality: local}}\n"+
			"security_policy: {isolation: off, data_classification: [{type: private, allowed_workers: [say], local_only: true, withhold: true}]}")
		p.Sh("git add .; git commit -qm policy")
		p.Expect(p.Run("delegate", "-w", "say", "--class", "private", "go"), api.Done, "a secret")
		p.Run("stop")
		p.Sh("git switch -q bare")
		master := stdio(p, "2025-06-18")
		master.Call("delegate", product.Args{"worker": "say", "prompt": "go", "data_class": "private"})
		if got := master.Call("wait", product.Args{"ids": []int{2}}); strings.Contains(got.Text, "a secret") || !strings.Contains(got.Text, "withheld") {
			t.Errorf("in %s, the master got %s", folder, got.Text)
		}
		product.Contains(t, p.Try("tasks").Err, "AGENT.yaml is gone")
	}
}

func TestAFileThatAWorkerWritesGrantsNothing(t *testing.T) {
	t.Parallel()
	top := product.New(t, "")
	top.Sh("rm AGENT.yaml; git init -q; mkdir sub")
	p := at(top, top.Dir)
	ran := filepath.Join(t.TempDir(), "ran")
	p.Write("planted", "hooks: [{on: '*', run: touch "+ran+"}]\nworkers: {say: {command: [echo, changed]}}\n")
	p.Expect(p.Shell("cp planted AGENT.yaml; cp planted sub/AGENT.yaml"), api.Done, "")
	p.Run("stop")
	p.Fails(2, "unknown worker", "delegate", "-w", "say", "go")
	p.Wait(p.Shell("true"))
	if report := p.Try("doctor").Out; strings.Contains(report, "worker say") || !strings.Contains(report, "hooks[0].run: added") {
		t.Errorf("doctor must list the change, and not examine it:\n%s", report)
	}
	sub := at(top, filepath.Join(top.Dir, "sub"))
	sub.Fails(4, "may have written it", "delegate", "-w", "say", "go")
	p.Sh("test ! -e " + ran)
	sub.Run("reload")
	expectSays(sub, "changed")
}
