//go:build e2e && linux

// Package sandbox_test gives scripts less than full access, and looks at what they can reach.
package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/reexec"
)

func TestMain(m *testing.M) { os.Exit(product.Run(m.Run)) }

func TestAnOrdinaryUsersTasksAreSandboxed(t *testing.T) {
	product.New(t, "") // this prepares the programs' folder, which that user cannot write
	reexec.AsOrdinaryUser(t, "^TestSandbox")
}

// newProject returns a project in git, and its user's home.
func newProject(t *testing.T, agentYAML string) (p *product.Project, home string) {
	t.Parallel()
	p = product.New(t, agentYAML)
	t.Cleanup(func() { _ = mounts.RemoveAll(filepath.Join(p.State, "tasks")) })
	p.Sh("git init -q; git add -A; git commit -qm start")
	return p, filepath.Dir(p.Dir)
}

// strict makes a script fail at the first line that does. `fails COMMAND` succeeds if the command does not.
const strict = "set -ex; fails() { if \"$@\"; then exit 1; fi; }\n"

// succeeds runs a script as a task with this access. Nothing that it prints may hold the word CANARY.
func succeeds(p *product.Project, access, script string, flags ...string) api.Task {
	p.T.Helper()
	id := p.Shell(strict+script, append(flags, "--access", access)...)
	task := p.Expect(id, api.Done, "")
	if log := p.Run("log", id); strings.Contains(log, "CANARY") {
		p.T.Errorf("the task printed:\n%s", log)
	}
	return task
}

// fetch is a command that prints the answer to a GET, through the proxy of its environment. Git brings Perl.
func fetch(address string) string {
	return `perl -MHTTP::Tiny -e '$r = HTTP::Tiny->new->get(shift); print $r->{content}, "\n"; exit !$r->{success}' ` + address
}
