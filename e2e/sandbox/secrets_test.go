//go:build e2e && linux

package sandbox_test

import (
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

const dotEnv = "PORT=3000\nAPI_KEY=CANARY\n"

func projectWithSecrets(t *testing.T, agentYAML string) *product.Project {
	p, _ := newProject(t, agentYAML)
	p.Write(".gitignore", "/.env\n*.key\n")
	p.Write(".env", dotEnv)
	p.Write("apps/web/.env.local", dotEnv) // which git does not ignore
	p.Write("config/master.key", "CANARY0123456789abcdef")
	return p
}

func TestSandboxMasksTheProjectsSecretsInEveryWorkspace(t *testing.T) {
	const look = `grep -r . . --exclude-dir=.git --exclude=AGENT.yaml; grep -x PORT=3000 .env; grep -x API_KEY=AAAAAA apps/web/.env.local; test -s config/master.key`
	p := projectWithSecrets(t, "setup: '! grep -r CANAR. .env apps config'\nchecks: {test: '! grep -r CANAR. .env apps config'}")
	for _, access := range []string{"read", "edit"} {
		for _, workspace := range api.Workspaces {
			succeeds(p, access, look+"\nmv apps moved || true; rm -rf moved", "--workspace", workspace, "--check", "test")
		}
	}
	p.Expect(p.Shell("cat .env", "--workspace", "auto", "--access", "read"), api.Done, "API_KEY=AAAAAA")
	if p.Read(".env") != dotEnv || p.Read("apps/web/.env.local") != dotEnv {
		t.Error("the operator's files have changed")
	}
}

func TestSandboxNeverPutsAMaskInPlaceOfTheOperatorsSecrets(t *testing.T) {
	p := projectWithSecrets(t, "checks: {test: 'grep -x TEST_TOKEN=mine .env'}")
	const refused = `fails sh -c 'echo A=1 >> apps/web/.env.local'; fails rm apps/web/.env.local`
	succeeds(p, "edit", refused+"; fails sed -i s/3000/1/ .env", "--workspace", "shared")
	task := succeeds(p, "edit", refused+"; echo TEST_TOKEN=mine >> .env; rm config/master.key; touch made", "--workspace", "auto", "--check", "test")
	product.Contains(t, strings.Join(task.Changes.LeftOut, " "), ".env")
	forced := p.Shell("echo A=1 >> .env; git add -f .env", "--workspace", "auto", "--access", "edit")
	p.Expect(forced, api.NeedsReview, ".env")
	if len(task.Changes.Files) != 1 || p.Read(".env") != dotEnv || p.Read("apps/web/.env.local") != dotEnv {
		t.Errorf("got %+v", task.Changes)
	}
}

func TestSandboxMasksASecretThatOnlyTheCopyStillHas(t *testing.T) {
	p := projectWithSecrets(t, "")
	succeeds(p, "edit", "touch made", "--workspace", "worktree")
	p.Sh("rm -r apps")
	p.Run("reply", "1", "cat apps/web/.env.local")
	p.Expect("1", api.Done, "API_KEY=AAAAAA")
}

func TestSandboxSaysHowToGiveATaskTheSecrets(t *testing.T) {
	p := projectWithSecrets(t, "checks: {test: 'grep -q CANAR. .env'}")
	id := p.Shell("touch made", "--workspace", "auto", "--access", "edit", "--check", "test")
	p.Expect(id, api.NeedsReview, "masked the secrets in .env, apps/web/.env.local, config/master.key. If they are needed, the operator can list the file under sandbox.read")
	p.Expect(p.Shell("cat .env", "--workspace", "auto"), api.Done, "CANARY") // at full access
	p.Write("AGENT.yaml", "checks: {test: 'grep -q CANAR. .env && ! grep CANAR. config/master.key'}\nsandbox: {read: [.env]}")
	p.Run("reload")
	p.Run("retry", id)
	p.Expect(id, api.Done, "")
}

func TestSandboxKeepsATasksOwnSettingsForTheCheckOnTheMergedFiles(t *testing.T) {
	p := projectWithSecrets(t, "checks: {test: 'grep -x TEST_TOKEN=mine .env && ! grep -r CANAR. apps'}")
	succeeds(p, "edit", "echo TEST_TOKEN=mine >> .env; touch made", "--workspace", "worktree", "--check", "test")
	p.Write("apps/web/.env.local", dotEnv+"LATER=1\n")
	p.Run("accept", "1")
	p.Sh("test -e made")
}
