//go:build e2e && linux

package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// withWeb returns a project whose operator reaches every host through a proxy that answers for it.
func withWeb(t *testing.T, agentYAML string) *product.Project {
	p, _ := newProject(t, agentYAML)
	return p.With("http_proxy=http://" + serve(t))
}

// awaitRequest returns a task's request for a host.
func awaitRequest(p *product.Project, id, host string) (request api.Permission) {
	p.T.Helper()
	product.Eventually(p.T, "a request for "+host, func() bool {
		task := p.Task(id)
		if task.State.Ended() {
			p.T.Fatalf("got %+v", task)
		}
		if task.Permission != nil && task.State == api.Waiting {
			request = *task.Permission
		}
		return request.Host == host
	})
	return request
}

func TestSandboxWaitsForAHostUntilTheOperatorAllowsItForThatTask(t *testing.T) {
	p := withWeb(t, "available_workers: [shell]\nchecks: {again: . ./get}")
	p.Write("get", fetch("http://packages.invalid"))
	p.Serve()
	m := p.MCP(api.Master)
	id := p.Shell(strict+". ./get; . ./get", "--access", "edit", "--check", "again")
	request := awaitRequest(p, id, "packages.invalid")
	product.Contains(t, m.Call("wait", product.Args{"ids": []int{1}}).Text, "packages.invalid", "Only the operator")
	p.With("OYAKATA_TOKEN="+p.Run("token", "--role", "master")).Fails(4, "ask the operator", "allow", id)
	m.Fails("has asked nothing", "reply", product.Args{"task_id": 1, "text": "allowed"})
	p.KillHub()

	product.Contains(t, p.Run("allow", id), "allowed the host packages.invalid", "workers: {shell: {network: [packages.invalid]}}")
	task := p.Expect(id, api.Done, "served packages.invalid \nserved packages.invalid")
	if strings.Contains(task.Result, "refused") || task.Permission != nil || task.CheckResult != api.CheckPassed {
		t.Errorf("got %+v", task)
	}
	p.Run("allow", id, "--request", fmt.Sprint(request.ID)) // a second changes nothing
	p.Fails(1, "asks for no permission", "allow", id)
	if audit := p.Run("audit", "--action", "grant"); strings.Count(audit, "host packages.invalid") != 1 {
		t.Errorf("got\n%s", audit)
	}
	p.Run("reply", id, ". ./get")
	p.Expect(id, api.Done, "served packages.invalid")

	other := p.Shell(". ./get || . ./get", "--access", "edit")
	awaitRequest(p, other, "packages.invalid")
	p.Run("deny", other, "use the mirror")
	product.Contains(t, p.Expect(other, api.NeedsReview, "").Error, "refused connections to packages.invalid")
	product.Contains(t, p.Run("board"), "You may not reach packages.invalid: use the mirror")
}

func TestSandboxGoesOnWithoutAHostThatNobodyAnswersFor(t *testing.T) {
	p := withWeb(t, "recovery: {permission_timeout: 3s}")
	o := p.Try("delegate", "-w", "shell", "--access", "edit", "--wait", strict+"fails "+fetch("http://slow.invalid:8080"))
	product.Contains(t, o.Out, "refused connections to slow.invalid:8080")
	product.Contains(t, o.Err, "it asks to reach slow.invalid:8080", "oyakata allow 1 --request 1")
	product.Contains(t, p.Run("audit", "--action", "deny"), "slow.invalid:8080, unanswered")

	p.Fails(1, "--request 1: to reach slow.invalid:8080 (unanswered)", "allow", "1")
	p.Run("allow", "1", "--request", "1")
	p.Run("reply", "1", fetch("http://slow.invalid:8080"))
	p.Expect("1", api.Done, "served slow.invalid:8080")
}

func TestSandboxIsNotAllowedAHostThatTheOperatorHasNotSeen(t *testing.T) {
	p := withWeb(t, "recovery: {permission_timeout: 5s}")
	id := p.Shell(strict+"fails "+fetch("http://seen.invalid")+"; "+fetch("http://unseen.invalid"), "--access", "edit")
	request := awaitRequest(p, id, "unseen.invalid")
	p.Fails(1, "name the one that you mean", "allow", id)
	p.Run("allow", id, "--request", fmt.Sprint(request.ID))
	product.Contains(t, p.Expect(id, api.Done, "served unseen.invalid").Result, "refused connections to seen.invalid.")
}

func TestSandboxShowsItsRequestsInTurnBesideItsQuestion(t *testing.T) {
	p := withWeb(t, "")
	id := p.Shell(strict+fetch("http://one.invalid")+" &\n"+p.Gate("go")+fetch("http://two.invalid")+" &\noyakata ask which; wait", "--access", "edit")
	awaitRequest(p, id, "one.invalid")
	p.Write("go", "")
	if task := p.Expect(id, api.Waiting, "one.invalid"); task.Question != "which" {
		t.Errorf("got %+v", task)
	}
	p.Run("reply", id, "both")
	p.Run("allow", id)
	awaitRequest(p, id, "two.invalid")
	p.Run("allow", id)
	product.Contains(t, p.Expect(id, api.Done, "both").Result, "served one.invalid", "served two.invalid")
}

func TestSandboxThatEndsOrIsCancelledWhileItAsksLeavesNoRequest(t *testing.T) {
	p := withWeb(t, "")
	impatient := p.Shell(fetch("http://one.invalid")+" &\n"+p.Gate("go"), "--access", "edit")
	cancelled := p.Shell(fetch("http://two.invalid"), "--access", "edit")
	first := awaitRequest(p, impatient, "one.invalid")
	awaitRequest(p, cancelled, "two.invalid")
	product.Contains(t, p.Run("report"), "asks for the host one.invalid", "oyakata allow 1 --request")
	p.Write("go", "")
	p.Run("cancel", cancelled)
	p.Expect(impatient, api.Done, "refused connections to one.invalid")
	p.Expect(cancelled, api.Cancelled, "")
	product.Contains(t, p.Run("report"), "Needs you (1)", "went without the host one.invalid")
	product.Contains(t, p.Run("audit", "--action", "deny"), "one.invalid, unanswered", "two.invalid, unanswered")
	p.Run("deny", impatient, "--request", fmt.Sprint(first.ID))
	product.Contains(t, p.Run("report"), "Nothing needs you")
}

func TestSandboxOfALocalOnlyTaskCannotAsk(t *testing.T) {
	p := withWeb(t, `workers: {vault: {command: [sh, -c, '. "$OYAKATA_PROMPT_FILE"'], access: edit, locality: local}}
security_policy: {data_classification: [{type: sealed, allowed_workers: [vault]}]}`)
	const ask = `perl -MHTTP::Tiny -e 'print HTTP::Tiny->new->post("$ENV{OYAKATA_URL}/api/v1/permissions",
		{headers => {Authorization => "Bearer $ENV{OYAKATA_TOKEN}"}, content => q({"kind":"host","subject":"out.invalid"})})->{content}'`
	id := p.Run("delegate", "-w", "vault", "--class", "sealed", strict+"fails "+fetch("http://out.invalid")+"; "+ask)
	p.Expect(id, api.Done, `"state":"denied"`)
	p.Fails(2, "has made no request", "allow", id, "--request", "1")
}

func TestSandboxIsLeftByAReplyOrARetryOfTheOperatorsAlone(t *testing.T) {
	p, _ := newProject(t, "available_workers: [shell]\nworkers: {shell: {access: read, env: {TARGET: '${HOME}'}}}")
	id := p.Shell(`touch "$TARGET/made-$OYAKATA_TASK_ID"`)
	p.Expect(id, api.Done, "")
	master := p.With("OYAKATA_TOKEN=" + p.Run("token", "--role", "master"))
	master.Fails(4, "ask the operator", "retry", id, "--access", "full")
	master.Fails(4, "ask the operator", "reply", id, "true", "--access", "full")
	p.Fails(2, "unknown access", "retry", id, "--access", "root")
	p.Sh("! ls ~/made-1")

	p.Run("retry", id, "--access", "full")
	p.Expect(id, api.Done, "")
	second := p.Shell("true")
	p.Expect(second, api.Done, "")
	p.Run("reply", second, `touch "$TARGET/made-2"`, "--access", "full")
	p.Expect(second, api.Done, "")
	p.Sh("ls ~/made-1 ~/made-2")
	if audit := p.Run("audit", "--action", "grant"); strings.Count(audit, "full access, in place of read") != 2 {
		t.Errorf("got\n%s", audit)
	}
}
