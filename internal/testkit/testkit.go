// Package testkit provides what end-to-end tests need: the pinned agent CLIs, a network that reaches
// nothing but loopback, and a home folder in which those CLIs talk to a scripted model.
package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// root is the top of the repository. Main sets it.
var root string

// Main runs a package's tests and exits; call it from TestMain. It fails when the tools are not
// installed. The tests run in a network namespace with only loopback, so that nothing that they start
// can download anything, and it fails too when it cannot make one.
func Main(m *testing.M) {
	os.Exit(Run(m.Run))
}

// Run is Main for a TestMain with set-up of its own: it returns the exit code of tests, which it
// calls only inside the namespace. What comes before Run in TestMain happens twice, outside and
// then inside, with the environment handed on.
func Run(tests func() int) int {
	if err := findTools(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return isolated(tests)
}

// Root is the top of the repository.
func Root() string { return root }

// Tool is the path of a pinned program: node, gemini, claude, codex, qwen or conformance.
func Tool(name string) string { return filepath.Join(root, ".tools", "bin", name) }

func findTools() error {
	dir, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("find the repository: %w", err)
	}
	for root = dir; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		if root == filepath.Dir(root) {
			return fmt.Errorf("no go.mod above %s; run the tests inside the repository", dir)
		}
	}
	for _, name := range []string{"node", "gemini", "claude", "codex", "qwen", "conformance"} {
		if _, err := os.Stat(Tool(name)); err != nil {
			return fmt.Errorf("%s is not installed; run e2e/tools/install.sh: %w", name, err)
		}
	}
	return nil
}
