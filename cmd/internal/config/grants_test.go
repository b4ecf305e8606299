package config_test

import (
	"testing"

	"oyakata/cmd/internal/config"
)

func TestGrants(t *testing.T) {
	defaults, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]bool{
		"# a comment":                                  false,
		config.Template([]string{"codex"}, ""):         false,
		"project_goal: x\nlanguage: ja\n---\nNotes":    false,
		"limits: {concurrency: 9, timeout: 1h}":        false,
		"recovery: {retries: 9}":                       false,
		"limits: {daily_budget_usd: 5}":                true,
		"recovery: {validation_failed: notify_master}": true,
		"master_agent: {command: [x]}":                 true,
		"available_workers: [shell]":                   true,
		"workers: {gemma: {access: full}}":             true,
		"workers: {codex: {env: {A: b}}}":              true,
		"checks: {test: make}":                         true,
		"hooks: [{on: task.done, run: x}]":             true,
		"workspace: worktree":                          true,
		"cluster: {listen: '127.0.0.1:4222'}":          true,
		"security_policy: {isolation: off}":            true,
	} {
		changed, err := config.Parse(config.FileName, []byte(source))
		if err != nil {
			t.Fatal(err)
		}
		if config.Grants(defaults, changed) != want || config.Grants(changed, defaults) != want {
			t.Errorf("%.60q: want %v", source, want)
		}
		if want && len(config.Changes(defaults, changed)) == 0 {
			t.Errorf("%q needs approval, and the operator would be shown no change", source)
		}
	}
}
