//go:build e2e

// Package team_test drives the built programs with the vendors' real CLIs and a scripted model.
package team_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
	"oyakata/internal/testkit/termtest"
)

func TestMain(m *testing.M) {
	os.Exit(product.Build{Hermes: true, FakeClock: true}.Run(func() int { return testkit.Run(m.Run) }))
}

var vendors = []string{"gemini", "claude", "codex", "qwen"}

// prompts are what each CLI shows once it takes typing.
var prompts = map[string]string{"gemini": "Type your message", "claude": "❯", "codex": "›", "qwen": "Type your message"}

// team is a project whose user has all four CLIs.
type team struct {
	*product.Project
	home  *testkit.Home
	model *model.Server
}

func newTeam(t *testing.T, agentYAML string) *team {
	return newTeamAtHome(t, agentYAML, func(*testkit.Home) {})
}

// newTeamAtHome lets a test change the user's home before the project takes its environment.
func newTeamAtHome(t *testing.T, agentYAML string, change func(*testkit.Home)) *team {
	t.Parallel()
	server := model.New(t)
	home := testkit.NewHome(t, server.URL)
	change(home)
	return &team{product.In(t, home.Project, home.Env, agentYAML), home, server}
}

func eachVendor(t *testing.T, test func(t *testing.T, vendor string)) {
	t.Parallel()
	for _, vendor := range vendors {
		t.Run(vendor, func(t *testing.T) { test(t, vendor) })
	}
}

func (tm *team) path(name string) string { return filepath.Join(tm.Dir, name) }

// start runs a master, and returns once it takes input.
func (tm *team) start(vendor string, args ...string) *termtest.Terminal {
	term := termtest.Start(tm.T, tm.Program("start_master", append([]string{"--master", vendor, "--"}, args...)...))
	term.WaitFor(prompts[vendor])
	return term
}

func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
