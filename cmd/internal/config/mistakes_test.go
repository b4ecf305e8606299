package config_test

import (
	"strings"
	"testing"

	"oyakata/cmd/internal/config"
)

func mistakes(source string) string {
	if _, err := config.Parse("/project/AGENT.yaml", []byte(source)); err != nil {
		return err.Error()
	}
	return "no mistake"
}

func TestMistakesComeTogether(t *testing.T) {
	source := "---\r\n# settings\r\nmaster_agnet: gemini\r\navailable_workers:\r\n  - gemni\r\nlimits:\r\n  timeout: soon\r\n  concurency: 2\r\n"
	equal(t, "mistakes", mistakes(source), `AGENT.yaml:3: unknown key "master_agnet": did you mean master_agent?
AGENT.yaml:5: available_workers: unknown value "gemni": did you mean gemini?
AGENT.yaml:7: limits.timeout: "soon" is not a duration: write it like 90s, 30m or 1h30m
AGENT.yaml:8: limits: unknown key "concurency": did you mean concurrency?`)
}

func TestEachMistakeIsNamedOnce(t *testing.T) {
	const class = "security_policy:\n  data_classification:\n  - type: a\n    allowed_workers: []\n"
	for source, want := range map[string]string{
		"just words":                              `1: expected keys and values, not a single value`,
		"master_agent:gemini":                     `1: expected keys and values, not a single value: put a space after the colon`,
		"master_agent: cluade":                    `1: master_agent: unknown value "cluade": did you mean claude?`,
		"master_agent: gemini-cil":                `1: master_agent: unknown value "gemini-cil": did you mean gemini?`,
		"master_agent: [a, b]":                    `1: master_agent: expected one name`,
		"master_agent: {model: x}":                `1: master_agent.model: this does not apply to the auto master`,
		"master_agent: {name: command}":           `1: master_agent: command is missing`,
		"master_agent: {name: qwen, command: x}":  `1: master_agent.command: give either name or command`,
		"available_workers:\n#  - gemini":         `1: available_workers: the list is missing`,
		"available_workers: [command]":            `1: available_workers: unknown value "command"`,
		"workers:\n  codex:\nworkers: {qwen: {}}": `3: duplicate key "workers", first on line 1: move what this one holds under the first`,
		"workspace: shared\nWorkspace: shared":    `2: duplicate key "Workspace", first on line 1`,
		"project_goal:\n  - a":                    `1: project_goal: expected a single value, not a list`,

		"workers: [gemini]":                              `1: workers: expected "name: {settings}" lines`,
		"workers:\n  gemini:\n  Gemini-CLI:":             `3: workers: duplicate key "Gemini-CLI", first on line 2`,
		"workers:\n  gemni: {model: x}":                  `2: workers.gemni: unknown worker: did you mean gemini?`,
		"workers:\n  reviewer:\n    model: x":            `2: workers.reviewer: a worker of your own needs a command, or a kind`,
		"workers:\n  ../a: {kind: shell}":                `2: workers.../a: this is not a usable name`,
		"workers:\n  a: {kind: comand}":                  `2: workers.a.kind: unknown value "comand": did you mean command?`,
		"workers:\n  a: {kind: command}":                 `2: workers.a: command is missing`,
		"workers:\n  a: {command: []}":                   `2: workers.a.command: the program is missing`,
		"workers:\n  codex: {kind: shell}":               `2: workers.codex.kind: codex is a built-in worker`,
		"workers: {shell: {network: flase}}":             `1: workers.shell.network: "flase" is not true or false`,
		"workers: {shell: {network: [true]}}":            `1: workers.shell.network[0]: a list holds only hosts`,
		"workers: {shell: {network: [localhost]}}":       `1: workers.shell.network[0]: a server on this machine needs its port`,
		"workers: {shell: {network: [10.0.0.0/8]}}":      `1: workers.shell.network[0]: "10.0.0.0/8" is not a host`,
		"sandbox: {read: [\"data/**\"]}":                 `1: sandbox.read[0]: "data/**" is not a plain path`,
		"sandbox: {write: [~/]}":                         `1: sandbox.write[0]: "~/" cannot be shown`,
		"workers:\n  shell:\n    model: large":           `3: workers.shell.model: this does not apply to a worker of kind shell`,
		"workers:\n  gemma:\n    encoding: ansi":         `3: workers.gemma.encoding: unknown encoding "ansi": use a name such as cp932`,
		"workers:\n  codex:\n    context: 4096":          `3: workers.codex.context: this does not apply to a worker of kind codex`,
		"workers:\n  codex: {access：read}":               `2: workers.codex: unknown key "access…": use ":" and a space`,
		"workers:\n  qwen: {base_url: 'host:http'}":      `2: workers.qwen.base_url: this is not a URL`,
		"workers:\n  qwen: {base_url: 'http://h:99999'}": `2: workers.qwen.base_url: this is not a URL`,
		"workers:\n  qwen: {base_url: 'http://１.1'}":     `2: workers.qwen.base_url: the URL has full-width`,
		"workers:\n  qwen:\n    allow_commands: a, b":    `3: workers.qwen.allow_commands: this looks like several items`,
		"workers:\n  qwen: {env: {OYAKATA_URL: x}}":      `2: workers.qwen.env.OYAKATA_URL: oyakata sets`,

		"limits: {concurrency: 0}":                                 `1: limits.concurrency: "0" is out of range: use 1 to 1024`,
		"limits: {memory: 8}":                                      `1: limits.memory: "8" is out of range: use 1MiB to 64TiB`,
		"limits: {timeout: 0}":                                     `1: limits.timeout: "0" is out of range: use 1ms to 30d`,
		"checks:\n  test:":                                         `2: checks.test: the command is missing`,
		"checks:\n  test: make　test":                               `2: checks.test: use straight quotes and ordinary spaces`,
		"checks:\n  test: grep “a” b":                              `2: checks.test: use straight quotes and ordinary spaces`,
		"checks:\n  test: make ＃ メモ":                               `2: checks.test: start a comment with "#"`,
		"workers:\n  codex: {access:\u00a0read}":                   `2: workers.codex: unknown key "access…": use ordinary spaces`,
		"recovery:\n  lost: retry":                                 `2: recovery.lost: a lost task may already have done its work`,
		"recovery:\n  error: ignore":                               `2: recovery.error: unknown value "ignore": use notify_master, retry or escalate_to_human`,
		"hooks:\n- on: task.don\n  run: x":                         `2: hooks[0].on: unknown value "task.don": did you mean task.done?`,
		"hooks:\n- on: []\n  run: x":                               `2: hooks[0].on: name at least one event`,
		"hooks:\n- on: task.done":                                  `2: hooks[0]: run is missing`,
		"menu_key: f1":                                             `1: menu_key: "f1" cannot open the menu`,
		"menu_key: ctrl+m":                                         `1: menu_key: a terminal cannot tell ctrl+m from Enter`,
		"menu_key: ctrl+[":                                         `1: menu_key: a terminal cannot tell ctrl+[ from Esc`,
		"cluster: {listen: 4222}":                                  `1: cluster.listen: "4222" is not an address`,
		"cluster: {listen: ':1', lease: 1s}":                       `1: cluster.lease:`,
		"cluster: {listen: ':1', nodes: [gpu]}":                    `1: cluster.nodes: expected "name: {locality: local}"`,
		"cluster: {listen: ':1', nodes: {gpu: {locality: lokal}}}": `1: cluster.nodes.gpu.locality:`,
		"cluster: {}":                                              `1: cluster: give either listen`,

		class + "    detect: [crad]":                   `5: security_policy.data_classification[0].detect: unknown value "crad": did you mean card?`,
		class + "    patterns: '('":                    `5: security_policy.data_classification[0].patterns: this is not a regular expression`,
		class + "    patterns: 'a*'":                   `5: security_policy.data_classification[0].patterns: this pattern matches every text`,
		class + `    paths: data\private`:              `5: security_policy.data_classification[0].paths: "data\\private" would match nothing`,
		class + "  - type: b":                          `5: security_policy.data_classification[1]: allowed_workers is missing`,
		class + "  - {type: b, allowed_workers: gema}": `5: security_policy.data_classification[1].allowed_workers: unknown value "gema"`,
		class + "  - {type: A, allowed_workers: []}":   `5: security_policy.data_classification[1]: duplicate class "a", first on line 3`,

		"language: en\n---\n\nWorkspace: worktree":             `4: workspace is below the closing ---`,
		"---\nlanguage: en\n---\n# more\nlimts:\n  memory: 1G": `5: limits is below the closing ---`,
		strings.Repeat("#", 300_000):                           ` the file is larger than 256KiB`,
	} {
		if got := mistakes(source); !strings.HasPrefix(got, "AGENT.yaml:"+want) || strings.Contains(got, "\n") {
			t.Errorf("%.200q:\n got %s\nwant AGENT.yaml:%s", source, got, want)
		}
	}
}

func TestMistakesRepeatNoSecret(t *testing.T) {
	for _, setting := range []string{
		"env: KEY=hunter2", "env: [KEY=hunter2]", "env: {KEY=hunter2}", "env: {KEY:hunter2}", "env: {KEY: [hunter2]}",
		"env: {KEY: *hunter2}", "env: {KEY: !hunter2 }", `env: {KEY: "hunter2}`, "base_url: http://me:hunter2@host",
	} {
		got := mistakes("workers:\n  qwen:\n    " + setting)
		if !strings.HasPrefix(got, "AGENT.yaml:3: ") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s", setting, got)
		}
	}
}
