package command_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/workers/hermes/internal/home"
)

func TestInitWritesTheDefaultsAndKeepsEdits(t *testing.T) {
	r := newRig(t)
	r.has(r.ok("init"), "初期化しました")
	for _, name := range []string{"cache", "task", "log", "debug_log", "history"} {
		equal(r, len(r.files(name)), 1)
	}
	equal(r, r.stderr(0, "run", "q"), "")
	want := home.Defaults()
	want.LogDir, want.DebugLogDir = r.path("log"), r.path("debug_log")
	if !reflect.DeepEqual(r.settings, want) {
		t.Fatalf("got %+v, want %+v", r.settings, want)
	}
	r.write("config.yaml", "language: en\n")
	r.has(r.ok("init"), "ready")
	equal(r, r.read("config.yaml"), "language: en\n")
}

func TestHomeFlagReplacesTheUsualFolder(t *testing.T) {
	r := newRig(t)
	r.has(r.ok("--home", "~/my data", "init"), "--home '"+filepath.Join(r.user, "my data")+"' run")
	r.has(r.read("../my data/config.yaml"), filepath.Join(r.user, "my data", "debug_log"))
	r.write("../my data/config.yaml", "logging: {log_dir: ~/.hermes/log}\n")
	r.ok("run", "--home", "~/my data", "q")
	equal(r, len(r.files("../my data/log/hermes-*.log")), 1)
	equal(r, len(r.files("")), 0)
}

func TestReadingCommandsWriteNothing(t *testing.T) {
	r := newRig(t)
	equal(r, r.ok("history", "--json"), "[]\n")
	equal(r, r.ok("task", "--list", "--json"), "[]\n")
	equal(r, r.ok("log")+r.ok("debug", "--no-follow"), "")
	r.run(2, "run", "--task-id", "2025-0001")
	equal(r, len(r.files("")), 0)
}

func TestFilesReadTheSameInEveryEncoding(t *testing.T) {
	config := encodings("ollama:\n  provider: lmstudio\n  timeout_sec: 90\nsearch:\n  backend: [searx, brave]\n")
	task := encodings("# 手書き\nprompt: 量子計算\noptions:\n  query_count: 5\n")
	env := encodings("# keys\nexport A=\"x # \\\"y\" # note\nB = 'p$w'\nC=old\nC=a#b # note\nKEPT=file\nsecret-without-name\n")
	for name := range config {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.env = append(r.env, "KEPT=environment")
			r.write("config.yaml", config[name])
			r.write("task/task-mine.yaml", task[name])
			r.write(".env", env[name])
			warnings := r.stderr(0, "run", "--task-id", "mine")
			r.has(warnings, ".env:7:")
			r.lacks(warnings, "secret")
			s := r.settings
			if s.Provider != "openai" || s.Timeout != 90*time.Second || s.Queries != 5 || !slices.Equal(s.Backends, []string{"searxng", "brave"}) {
				t.Fatalf("settings: %+v", s)
			}
			equal(r, strings.Join(r.seenEnv[2:], "|"), `KEPT=environment|A=x # "y|B=p$w|C=a#b`)
			equal(r, r.read("task/task-mine.yaml"), "# 手書き\nprompt: 量子計算\noptions:\n  query_count: 5\nstatus: \"done\"\n")
			r.stdin = encodings("量子計算\n")[name]
			r.ok("run", "-")
			equal(r, r.prompt, "量子計算")
		})
	}
}

func TestFilesInAnotherEncodingAreReportedAndNeverRewritten(t *testing.T) {
	r := englishRig(t)
	const comment = "# op\xe7\xe3o n\xe3o\n" // Windows-1252
	r.write(".env", comment+"A=b\n")
	r.has(r.stderr(0, "run", "q"), ".env is ignored", "UTF-8")
	r.stdin = comment
	r.has(r.stderr(2, "run", "-"), "standard input", "UTF-8")
	for _, file := range [][2]string{{"task/task-mine.yaml", "prompt: q\n"}, {"config.yaml", "language: en\n"}} {
		name, content := file[0], comment+file[1]
		r.write(name, content)
		r.has(r.stderr(2, "run", "--task-id", "mine"), filepath.Base(name), "UTF-8")
		equal(r, r.read(name), content)
	}
	equal(r, len(r.files("config.yaml.bak")), 0)
}

func TestBrokenAndClearedConfigsAreBackedUp(t *testing.T) {
	r := newRig(t)
	first, second, third := "language: en\nollama:\n  model: \"open\n", "just some words", "ollama: {retry: many}\n"
	r.write("config.yaml", first)
	r.has(r.stderr(0, "history"), "warning: config.yaml:3:", "config.yaml.bak")
	r.has(r.read("config.yaml"), `language: "en"`)
	equal(r, r.stderr(0, "history"), "")
	r.write("config.yaml", second)
	r.has(r.stderr(0, "history"), "警告: config.yaml:1:")
	r.write("config.yaml", third)
	r.has(r.ok("run", "--clear"), "config.yaml.bak.3")
	equal(r, r.read("config.yaml.bak")+r.read("config.yaml.bak.2")+r.read("config.yaml.bak.3"), first+second+third)
	r.has(r.read("config.yaml"), "gpt-oss:20b")
}

func TestBadValuesStopAndUnknownKeysWarn(t *testing.T) {
	r := newRig(t)
	for _, bad := range []string{"ollama: {retry: -1}", "validation: {min_loops: 3, max_loops: 2}", "search: {backend: bing}",
		"ollama: {api_base: 'http://me:hunter2@localhost'}", "browser: {mode: sometimes}"} {
		r.write("config.yaml", "language: en\n"+bad)
		message := r.stderr(2, "run", "q")
		r.has(message, "config.yaml:2:")
		r.lacks(message, "hunter2")
		equal(r, len(r.files("*")), 1)
	}
	r.write("config.yaml", "language: en\nmodel: x\nvalidation:\n  max_loops: 0\n  min_lops: 2\n")
	r.has(r.stderr(0, "run", "q"), "config.yaml:2:", "config.yaml:5:", "did you mean min_loops?")
	equal(r, r.settings.MinLoops, 0)
}

func TestAnotherProgramsConfigIsLeftAlone(t *testing.T) {
	r := newRig(t)
	for _, theirs := range []string{
		"model: x\ntoolsets: [all]\nbrowser: {inactivity_timeout: 120}\nlogging: {level: INFO}\n",
		"model: [broken\nterminal:\n  backend: local\n",
		`{"model": "x", "agent": {}}`,
		"model: x\nterminal: {}\nlanguage: en\n",
		"model: x\ntasks: {}\n",
		"theme: dark\n",
	} {
		r.write("config.yaml", theirs)
		for _, args := range [][]string{{"init"}, {"run", "q"}, {"run", "--clear"}, {"task", "--prompt", "q"}, {"history"}} {
			r.has(r.stderr(2, args...), "--home")
		}
		equal(r, r.read("config.yaml"), theirs)
		equal(r, len(r.files("*")), 1)
	}
}

func TestHelpAndErrorsFollowTheLanguage(t *testing.T) {
	r := newRig(t)
	r.has(r.ok("run", "--help"), "hermes run", "検証ループ")
	r.has(r.ok("run", "--help", "--language=en"), "validation loops")
	r.has(r.stderr(2, "run", "q", "--query", "0"), "整数")
	r.has(r.stderr(2, "run", "q", "--query", "0", "--language", "en"), "whole number")
	r.has(r.ok("--version"), "hermes ")
}
