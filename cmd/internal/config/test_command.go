package config

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

var (
	testTarget  = text.Regexp(`(?m)^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *::?(?:[^=]|$)`)
	checkTarget = text.Regexp(`(?m)^check *:(?:[^=]|$)`)
	justRecipe  = text.Regexp(`(?m)^@?test(?: [^:\n]*)?:(?:[^=]|$)`)
)

// TestCommand returns the command that runs the tests of the project in a folder, or "" if it finds none.
// It reads files, and runs nothing. What the project has written down comes before a tool's default.
func TestCommand(dir string) string {
	p := projectFiles(dir)
	makefile := p.read("GNUmakefile") + p.read("Makefile") + p.read("makefile")
	switch {
	case testTarget().MatchString(makefile):
		return "make test"
	case justRecipe().MatchString(p.read("justfile") + p.read("Justfile") + p.read(".justfile")):
		return "just test"
	case p.nodeTests() != "":
		return p.nodeTests()
	case p.has("go.mod"):
		return "go test ./..."
	case p.has("Cargo.toml"):
		return "cargo test"
	case p.pythonTests() != "":
		return p.pythonTests()
	case checkTarget().MatchString(makefile):
		return "make check"
	}
	for _, known := range [][2]string{
		{"gradlew", "./gradlew test"}, {"build.gradle*", "gradle test"}, {"mvnw", "./mvnw test"}, {"pom.xml", "mvn test"},
		{"deno.json*", "deno test"}, {"mix.exs", "mix test"}, {".rspec", "bundle exec rspec"}, {"Package.swift", "swift test"},
		{"*.sln", "dotnet test"}, {"phpunit.xml*", "vendor/bin/phpunit"},
	} {
		if p.has(known[0]) {
			return known[1]
		}
	}
	return ""
}

// projectFiles is a project's folder.
type projectFiles string

func (p projectFiles) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(string(p)), pattern) // the patterns are well formed
	return names
}

func (p projectFiles) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return len(p.glob(pattern)) > 0 })
}

// read returns a file's text and a line break, or "" if it cannot be read as text.
func (p projectFiles) read(name string) string {
	raw, err := yamlfile.Read(filepath.Join(string(p), name), 4<<20)
	if err != nil {
		return ""
	}
	if decoded, err := text.Decode(raw, text.UTF8); err == nil {
		return decoded + "\n"
	}
	return string(raw) + "\n" // only ASCII is looked for
}

func (p projectFiles) nodeTests() string {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	_ = json.Unmarshal([]byte(p.read("package.json")), &manifest) // one that is broken has no tests
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch script := manifest.Scripts.Test; {
	case strings.TrimSpace(script) == "" || strings.Contains(script, "no test specified"): // as npm init leaves it
		return ""
	case manager == "pnpm" || p.has("pnpm-lock.yaml"):
		return "pnpm test"
	case manager == "yarn" || p.has("yarn.lock"):
		return "yarn test"
	case manager == "bun" || p.has("bun.lock", "bun.lockb"):
		return "bun run test"
	}
	return "npm test"
}

func (p projectFiles) pythonTests() string {
	settings := p.read("pyproject.toml") + p.read("setup.cfg") + p.read("tox.ini") + p.read("requirements.txt") + p.read("requirements-dev.txt")
	tests := slices.Concat(p.glob("test_*.py"), p.glob("*_test.py"), p.glob("test*/test_*.py"), p.glob("test*/*_test.py"), p.glob("test*/*/test_*.py"))
	python := "python3"
	switch {
	case p.has(".venv/bin/python"):
		python = ".venv/bin/python"
	case p.has("venv/bin/python"):
		python = "venv/bin/python"
	case p.has("uv.lock"):
		python = "uv run python"
	case p.has("poetry.lock"):
		python = "poetry run python"
	}
	switch {
	case strings.Contains(settings, "pytest") || p.has("pytest.ini", "conftest.py", "test*/conftest.py"):
		return python + " -m pytest"
	case p.has("manage.py"):
		return python + " manage.py test"
	case len(tests) == 0:
		return ""
	case !strings.Contains(p.read(tests[0]), "unittest"):
		return python + " -m pytest"
	}
	// Without __init__.py, unittest would find nothing in the folder, and pass.
	if top, _, inFolder := strings.Cut(tests[0], "/"); inFolder && !p.has(top+"/__init__.py") && plainName().MatchString(top) {
		return python + " -m unittest discover -s " + top
	}
	return python + " -m unittest"
}

var plainName = text.Regexp(`^\w+$`)
