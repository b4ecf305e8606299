package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/cmd/internal/config"
)

func TestTheProjectsTestCommandIsFoundAndWrittenAsItsCheck(t *testing.T) {
	const withTests = `{"scripts": {"test": "vitest run"}}`
	for _, c := range []struct {
		want  string
		files map[string]string
	}{
		{"", map[string]string{"README.md": "test:"}},
		{"", map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}},
		{"", map[string]string{"package.json": "{", "pyproject.toml": ""}},
		{"make test", map[string]string{"Makefile": "# \x83\x41\r\nlint test: build\r\n", "go.mod": ""}},
		{"go test ./...", map[string]string{"Makefile": "test := 1\n.PHONY: test\nretest:\ntest-all:\n", "go.mod": ""}},
		{"npm test", map[string]string{"package.json": "\uFEFF" + withTests}},
		{"pnpm test", map[string]string{"package.json": withTests, "pnpm-lock.yaml": ""}},
		{"just test", map[string]string{"justfile": "test *args:\n", "Cargo.toml": ""}},
		{"cargo test", map[string]string{"Cargo.toml": ""}},
		{".venv/bin/python -m pytest", map[string]string{"pyproject.toml": "[tool.pytest.ini_options]", ".venv/bin/python": ""}},
		{"python3 -m pytest", map[string]string{"tests/test_a.py": "def test_a(): pass"}},
		{"python3 -m unittest discover -s tests", map[string]string{"tests/test_a.py": "import unittest"}},
		{"./gradlew test", map[string]string{"gradlew": "", "build.gradle.kts": ""}},
	} {
		dir := filepath.Join(t.TempDir(), "my [project]")
		for name, content := range c.files {
			if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		written := mustParse(t, config.Template(nil, config.TestCommand(dir)))
		if got := written.Checks[written.Check]; got != c.want {
			t.Errorf("%q: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestTheDefaultCheckTheRoundsAndTheModels(t *testing.T) {
	c := mustParse(t, "check: Ｔｅｓｔ\nchecks: {test: make test}\nfix: ２\nworkers:\n  qwen:\n    models: [Qwen/Qwen3-8B, qwen3:4b]\n")
	equal(t, "settings", []any{c.Check, c.Fix, c.Workers["qwen"].Models}, []any{"test", 2, []string{"Qwen/Qwen3-8B", "qwen3:4b"}})
	for source, want := range map[string]string{
		"check: tset\nchecks: {test: x}": "did you mean test",
		"check: make test":               `write "check: test"`,
		"check: {test: make test}":       "belong under checks",
		"fix: 11":                        "10",
		"workers: {gemma: {models: [gpt-oss:120b-cloud]}}":    "runs in the cloud",
		"workers: {lint: {command: [./lint], models: [big]}}": "does not apply",
	} {
		if _, err := config.Parse("AGENT.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
