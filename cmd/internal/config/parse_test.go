package config_test

import (
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/cmd/internal/config"
	"oyakata/hooks"
	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
	"oyakata/workers"
)

func mustParse(t *testing.T, source string) *config.Config {
	t.Helper()
	c, err := config.Parse("AGENT.yaml", []byte(source))
	if err != nil {
		t.Fatalf("%q:\n%v", source, err)
	}
	return c
}

func mustRead(t testing.TB, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func TestDefaults(t *testing.T) {
	c, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "defaults", c, &config.Config{
		Master:  config.Master{Name: "auto"},
		Workers: map[string]config.Worker{},
		Limits:  config.Limits{Concurrency: 4, Timeout: 30 * time.Minute, Stall: 10 * time.Minute, Memory: 8 << 30, Processes: 1024, LogSize: 64 << 20},
		Checks:  map[string]string{},
		Recovery: config.Recovery{
			Actions: map[string]string{
				"timeout": "notify_master", "resource_exhausted": "retry", "validation_failed": "escalate_to_human",
				"error": "notify_master", "limit_exceeded": "notify_master", "lost": "notify_master", "stalled": "notify_master",
			},
			Retries: 3, OutageRetries: 12, Backoff: 5 * time.Second, QuestionTimeout: 10 * time.Minute, PermissionTimeout: time.Minute,
		},
		MenuKey:  "ctrl+c",
		Security: config.Security{Isolation: "auto", RetentionDays: 90, LogLevel: "info"},
	})
}

func TestEveryKey(t *testing.T) {
	source := mustRead(t, "testdata/full.yaml")
	c := mustParse(t, source)
	// A driver's settings have a type of its own, so they are compared as the operator is shown them.
	for _, want := range []string{
		"gemma.provider: added openai", "gemma.context: added 32768", "hermes.search: added searxng", "hermes.search_url: added http://127.0.0.1:8888",
	} {
		equal(t, want, slices.Contains(phrase.AllIn(phrase.English, config.Changes(nil, c)), "workers."+want), true)
	}
	for name, w := range c.Workers {
		w.Settings = nil
		c.Workers[name] = w
	}
	equal(t, "config", c, &config.Config{
		Path:             "AGENT.yaml",
		Source:           []byte(source),
		Master:           config.Master{Name: "qwen", BaseURL: "http://127.0.0.1:11434/v1", Model: "gpt-oss:20b"},
		AvailableWorkers: []string{"gemini", "gemma", "hermes", "lint"},
		Goal:             "Webサイトからデータを取得するアプリを開発する",
		Workers: map[string]config.Worker{
			"gemini": {
				Kind: "gemini", Model: "gemini-2.5-flash", Access: "edit", AllowCommands: []string{"go test"},
				Price: &workers.Price{Input: 0.3, Output: 2.5}, Fallback: []string{"gemma"}, Network: true, Concurrency: 3, Timeout: 20 * time.Minute,
			},
			"gemma":  {Kind: "gemma", BaseURL: "http://127.0.0.1:1234", Model: "gpt-oss:20b"},
			"hermes": {Kind: "hermes"},
			"lint":   {Kind: "command", Command: []string{"./scripts/lint-agent"}, Hosts: []string{"*.example.com", "localhost:5432"}, Locality: "local", Env: map[string]string{"LEVEL": "Strict"}},
		},
		Limits: config.Limits{
			Concurrency: 2, Timeout: time.Hour, Stall: 5 * time.Minute, Memory: 2 << 30, Processes: 64, LogSize: 1 << 20,
			DailyBudgetTokens: 1e6, DailyBudgetUSD: 2.5,
		},
		Workspace: "worktree",
		Setup:     "make generate",
		Sandbox:   config.Sandbox{Read: []string{"~/datasets"}, Write: []string{"../shared"}},
		Checks:    map[string]string{"test": "go test ./..."},
		Recovery: config.Recovery{
			Actions: map[string]string{
				"timeout": "retry", "resource_exhausted": "retry", "validation_failed": "escalate_to_human",
				"error": "notify_master", "limit_exceeded": "notify_master", "lost": "escalate_to_human", "stalled": "notify_master",
			},
			Backoff: time.Second, QuestionTimeout: 2 * time.Minute, PermissionTimeout: 30 * time.Second,
		},
		Hooks: []hooks.Command{
			{On: []string{"task.needs_review"}, Run: "./scripts/page-me", Timeout: 30 * time.Second},
			{On: []string{"task.*", "*"}, Run: "cat", Timeout: 5 * time.Second},
		},
		Cluster:  &config.Cluster{Listen: "127.0.0.1:4222", Lease: 2 * time.Minute},
		MenuKey:  "ctrl+g",
		Language: "ja",
		Security: config.Security{
			Classes: []config.Class{
				{
					Type: "personal_info", AllowedWorkers: []string{"gemma"}, Paths: []string{"data/customers/**"},
					Detect: []string{"my_number", "card"}, Patterns: []string{`C-\d{6}`}, LocalOnly: true, Withhold: true,
				},
				{Type: "public", AllowedWorkers: []string{"gemini", "gemma"}},
			},
			Isolation: "off", RetentionDays: 30, LogLevel: "warn",
		},
	})
}

func TestSpellingsMeanTheSame(t *testing.T) {
	for typed, plain := range map[string]string{
		"": "master_agent: auto",
		"workers: {shell: {network: Example.COM}}":                                       "workers: {shell: {network: [example.com]}}",
		"workers: {shell: {network: ['https://example.com/simple', 'example.com：443']}}": "workers: {shell: {network: ['example.com:443']}}",
		"# nothing\n\n":                       "",
		"---\n":                               "",
		"limits:\nworkers:\nhooks:\ncluster:": "",
		"Master-Agent: Claude Code":           "master_agent: claude",
		"ｍａｓｔｅｒ＿ａｇｅｎｔ：　ｇｅｍｉｎｉ":                                            "master_agent: gemini",
		"available_workers: Gemini-CLI":                                   "available_workers: [gemini]",
		"available_workers: gemini, codex、gemini":                         "available_workers: [gemini, codex]",
		"available_workers: ［“gemini”，“codex”］":                           "available_workers: [gemini, codex]",
		"WORKERS:\n\tClaude-Code:\n\t\tACCESS: Full\n\t\tnetwork: yes":    "workers: {claude: {access: full, network: true}}",
		"workers: {Lint: {command: lint -v}}\navailable_workers: LINT":    "workers: {lint: {kind: command, command: [lint, -v]}}\navailable_workers: [lint]",
		"workers: {a: {command: 'x | y'}}":                                "workers: {a: {command: [sh, -c, 'x | y']}}",
		"workers: {a: {command: A=1 x}}":                                  "workers: {a: {command: [sh, -c, A=1 x]}}",
		"workers: {a: {command: exit 3}}":                                 "workers: {a: {command: [sh, -c, exit 3]}}",
		"workers: {a: {command: [ls, ~, 010, null, '']}}":                 `workers: {a: {command: [ls, "~", "010", "null", ""]}}`,
		"workers: {codex: {allow_commands: go test}}":                     "workers: {codex: {allow_commands: [go test]}}",
		"x-a: &a {access: read}\nworkers: {r: {<<: *a, kind: Codex-CLI}}": "workers: {r: {kind: codex, access: read}}",
		"hooks: {On: Task.Done, run: x}":                                  "hooks: [{on: [task.done], run: x}]",
		"limits：\n　timeout：３０００\n　memory：512M":                            "limits: {timeout: 50m, memory: 512MiB}",
		"checks:\n  Test: “make test”":                                    "checks: {test: make test}",
		"menu_key: Ctrl-G":                                                "menu_key: ctrl+g",
		"menu_key: ^]":                                                    "menu_key: ctrl+]",
		"language: 日本語":                                                   "language: ja",
		"security_policy: {isolation: false}":                             "security_policy: {isolation: off}",
	} {
		got, want := mustParse(t, typed), mustParse(t, plain)
		got.Source, want.Source = nil, nil
		equal(t, typed, got, want)
	}
}

func TestEmptyListOfWorkersIsNotAbsent(t *testing.T) {
	equal(t, "available", mustParse(t, "available_workers: []").AvailableWorkers, []string{})
}

func TestEnvKeepsCaseAndText(t *testing.T) {
	c := mustParse(t, "workers: {shell: {env: {http_proxy: A, HTTP_PROXY: b, N: 007, ON: yes, NONE: }}}")
	equal(t, "env", c.Workers["shell"].Env, map[string]string{"http_proxy": "A", "HTTP_PROXY": "b", "N": "007", "ON": "yes", "NONE": ""})
}

func TestNotes(t *testing.T) {
	const markdown = "# メモ\n\tcode: [\n---\nworkspace: shared\n\n“x”"
	for _, tt := range []struct{ source, master, notes string }{
		{
			"master_agent: gemini-cli\navailable_workers:\n  - gemini\n  - gemma\n" +
				"project_goal: \"Webサイトからデータを取得するアプリを開発する\"\n---\n\n" +
				"# プロジェクトに関するメモ\nこのプロジェクトでは、特にスクレイピングの精度が重要...\n",
			"gemini", "# プロジェクトに関するメモ\nこのプロジェクトでは、特にスクレイピングの精度が重要...",
		},
		{"---\nmaster_agent: codex\n---\n" + markdown, "codex", markdown},
		{"# comment\n---\nmaster_agent: codex\n--- \n" + markdown, "codex", markdown},
		{"# master_agent: codex\n---\n# Notes\nBe brief.", "auto", "# Notes\nBe brief."},
		{"---\n---\nBe brief.", "auto", "Be brief."},
		{"master_agent: codex\n---\n# Notes\nLanguage: Go", "codex", "# Notes\nLanguage: Go"},
		{"master_agent: codex\n---\ngoal: speed", "codex", "goal: speed"},
		{"project_goal: |\n  a\n  ---\n  b\nmaster_agent: codex", "codex", ""},
	} {
		c := mustParse(t, tt.source)
		equal(t, tt.source, []string{c.Master.Name, c.Notes}, []string{tt.master, tt.notes})
	}
}

func TestOwnFileLoads(t *testing.T) {
	c, err := config.Load("../../../AGENT.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "master", c.Master.Name, "auto")
	equal(t, "available", c.AvailableWorkers, nil)
	equal(t, "checks", c.Checks, map[string]string{"test": "make test"})
}

func TestTemplateStatesOnlyDefaults(t *testing.T) {
	for _, found := range [][]string{nil, {"claude"}, {"gemini", "codex"}} {
		equal(t, "changes", config.Changes(nil, mustParse(t, config.Template(found, ""))), nil)
	}
}

func TestTemplateWorksUncommented(t *testing.T) {
	setting := regexp.MustCompile(`(?m)^# ( *[a-z_]+:(\s|$))`)
	c := mustParse(t, setting.ReplaceAllString(config.Template([]string{"gemini", "codex"}, ""), "$1"))
	equal(t, "available", c.AvailableWorkers, []string{"gemini", "codex"})
	equal(t, "codex", c.Workers["codex"], config.Worker{Kind: "codex", Access: "edit", Hosts: []string{"packages.example.com", "localhost:5432"}})
	equal(t, "lint", c.Workers["lint"].Kind, "command")
	equal(t, "checks", c.Checks, map[string]string{"test": "make test"})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		mustRead(f, "testdata/full.yaml"), config.Template(nil, ""), "\xff\xfea\x00", "\x83\x41: \x83\x41",
		"workers: &w {a: *w, <<: *w}", "hooks: &h [*h]", "? [a]\n: b", "a：\n\t-　|\n　x\n---\n", "- - -",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		c, err := config.Parse("AGENT.yaml", source)
		var lines []string
		var mistakes *yamlfile.Error
		switch {
		case err == nil:
			lines = phrase.AllIn(phrase.English, config.Changes(nil, c))
		case errors.As(err, &mistakes) && c == nil:
			for _, p := range mistakes.Problems {
				lines = append(lines, p.Message.String())
			}
		default:
			t.Fatalf("got %v, %v", c, err)
		}
		for _, line := range lines {
			if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' }) {
				t.Errorf("control character in %q", line)
			}
		}
	})
}
