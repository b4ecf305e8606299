//go:build e2e && linux

// Package projects_test shows that real projects build and test in a task, for an ordinary user who has
// changed no setting. One repository holds a Node, a Python, a Go and a Rust project.
//
// The tests share one home at one path, so they do not run in parallel.
package projects_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"oyakata/internal/testkit"
	"oyakata/internal/testkit/product"
)

// The paths that the tests see. A private mount namespace lays a temporary folder over /home.
const (
	homeDir    = "/home/dev"
	projectDir = homeDir + "/project"
	// builtDir keeps the project as it was after its first build, for each test to start from.
	builtDir   = "/home/built"
	testBinary = "/home/projects.test"
)

// ordinaryID is the user and the group that the tests run as, when root starts them.
const ordinaryID = 1234

// insideVariable tells the test binary that it has been started again, as the ordinary user.
const insideVariable = "PROJECTS_INSIDE"

func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		os.Exit(m.Run())
	}
	os.Exit(product.Run(func() int { return testkit.Run(runAsOrdinaryUser) }))
}

// runAsOrdinaryUser starts the test binary again in a developer's home, and returns its exit code.
func runAsOrdinaryUser() int {
	stage, err := os.MkdirTemp("", "projects")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _, _ = sh(`chmod -R u+rwX "$1"; rm -rf "$1"`, stage) }()

	cmd, err := prepareUser(stage)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Cannot prepare the user's home:", err)
		return 1
	}
	cmd.Env = append(os.Environ(), insideVariable+"=1", "TMPDIR=/tmp")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// fillHome makes, in the folder $1, what will be /home and /etc/passwd. $2 is the top of the repository, and
// $3 and $4 are the user's ids. Go's module cache is read-only, as Go leaves it.
const fillHome = `cd "$1"
mkdir home
cp -a "$2/.tools/projects/home" home/dev
cp -R "$2/e2e/projects/testdata/project" home/dev/project
mkdir -p home/dev/tools home/dev/sdk/go home/dev/.rustup
chmod -R a-w home/dev/go/pkg/mod/github.com/*/*
chown -R "$3:$4" home
printf 'root:x:0:0::/root:/bin/bash\ndev:x:%s:%s::/home/dev:/bin/bash\n' "$3" "$4" > passwd`

// prepareUser fills stage, and returns the command that runs the tests there. The machine's toolchains may
// be in a home that the user cannot enter, so they are mounted in the user's own.
func prepareUser(stage string) (*exec.Cmd, error) {
	tools := filepath.Join(testkit.Root(), ".tools")
	if _, err := os.Stat(filepath.Join(tools, "projects", "installed")); err != nil {
		return nil, fmt.Errorf("run e2e/tools/projects.sh: %w", err)
	}
	uid, gid := os.Geteuid(), os.Getegid()
	var dropRoot []string
	if uid == 0 {
		uid, gid = ordinaryID, ordinaryID
		dropRoot = []string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", gid), "--clear-groups", "--inh-caps=-all"}
	}
	_, fillErr := sh(fillHome, stage, testkit.Root(), strconv.Itoa(uid), strconv.Itoa(gid))
	goRoot, goErr := sh("go env GOROOT")
	rustupHome, rustErr := sh("rustup show home")
	self, selfErr := os.Executable()
	if err := errors.Join(fillErr, goErr, rustErr, selfErr); err != nil {
		return nil, err
	}
	mounts := []string{
		"--die-with-parent", "--dev-bind", "/", "/",
		"--bind", filepath.Join(stage, "home"), "/home",
		"--ro-bind", filepath.Join(stage, "passwd"), "/etc/passwd",
		"--ro-bind", tools, homeDir + "/tools",
		"--ro-bind", goRoot, homeDir + "/sdk/go",
		"--ro-bind", rustupHome, homeDir + "/.rustup",
		"--ro-bind", self, testBinary,
		"--chdir", "/home",
	}
	// This flag names a file that the user cannot write. Without it, go test does not cache the result.
	flags := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(flag string) bool { return strings.HasPrefix(flag, "-test.testlogfile=") })
	return exec.Command("bwrap", slices.Concat(mounts, dropRoot, []string{testBinary}, flags)...), nil
}

// sh runs a script with arguments, in the test's own environment, and returns its output.
func sh(script string, args ...string) (string, error) {
	outcome := product.Finish(exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...))
	if outcome.Code != 0 {
		return "", fmt.Errorf("%s: exit %d\n%s%s", script, outcome.Code, outcome.Out, outcome.Err)
	}
	return strings.TrimSpace(outcome.Out), nil
}
