//go:build e2e && linux

package projects_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/testkit"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// language is one of the repository's four projects.
type language struct {
	source string // the file that works out the answer
	test   string // the command that tests it, from the top of the repository
	// passed and failed are what that command prints for the right answer, and for the broken one.
	passed, failed string
}

var (
	node   = language{"node/answer.js", "(cd node && npm test)", "Passed:    1", "54ms"}
	python = language{"python/src/answer/__init__.py", "(cd python && .venv/bin/pytest)", "1 passed", "assert '54' == '42'"}
	golang = language{"go/answer.go", "(cd go && go test)", "PASS", "got 54th"}
	rust   = language{"rust/src/lib.rs", "(cd rust && cargo test)", "ok. 1 passed", "1 failed"}

	languages = []language{golang, node, python, rust}
)

// breakCode is a command that makes the answer wrong in these files.
func breakCode(sources ...string) string {
	return "sed -i 's/6 [*] 7/6 * 9/' " + strings.Join(sources, " ")
}

// install is what a developer does after cloning. The Python package is editable: its tests import it by
// an absolute path into the project.
const install = `(cd node && npm ci --offline --no-audit)
/usr/bin/python3 -m venv python/.venv
python/.venv/bin/pip install --no-compile --no-index --find-links ~/wheels -r python/requirements.txt --editable python
mkdir python/vendor
cp ~/wheels/idna-*.whl python/vendor
(cd rust && cargo generate-lockfile --offline)
git init -q
git add -A
git commit -qm first`

// developer is a user with the four CLIs and the four toolchains, in a project whose tests pass.
type developer struct {
	*product.Project
	model *model.Server
}

func newDeveloper(t *testing.T, agentYAML string) *developer {
	if os.Geteuid() == 0 {
		t.Fatal("the tests are running as root")
	}
	_, err := os.Stat(builtDir)
	isBuilt := err == nil
	if isBuilt {
		mustSh(t, `rm -rf "$2"; cp -a "$1" "$2"`, builtDir, projectDir)
	}

	server := model.New(t)
	home := testkit.NewHomeAt(t, server.URL, homeDir, projectDir)
	toolchains := strings.ReplaceAll("~/tools/bin:~/.npm-global/bin:~/sdk/go/bin:~/.cargo/bin", "~", homeDir)
	home.Setenv("PATH", toolchains+":/usr/bin:/bin")
	home.Write(".profile", "PATH="+toolchains+":$PATH\n") // for a login shell, whose PATH the system resets
	home.Setenv("NODE_COMPILE_CACHE", "")
	home.Setenv("TMPDIR", "")
	t.Cleanup(func() { mustSh(t, `mkdir -p "$1"; chmod -R u+rwX "$1"; rm -rf "$1"`, homeDir+"/.local/state") })
	d := &developer{product.In(t, projectDir, home.Env, agentYAML), server}

	if !isBuilt {
		d.Sh(install)
		for _, l := range languages {
			product.Contains(t, d.Sh(l.test), l.passed)
		}
		mustSh(t, `cp -a "$1" "$2"`, projectDir, builtDir)
	}
	// The state folder is in its usual place, inside the home that a sandbox hides.
	d.Env = slices.DeleteFunc(d.Env, func(pair string) bool { return strings.HasPrefix(pair, "OYAKATA_STATE_DIR=") })
	d.Run("reload")
	d.State = d.Status().StateDir
	return d
}

func mustSh(t *testing.T, script string, args ...string) {
	t.Helper()
	if _, err := sh(script, args...); err != nil {
		t.Fatal(err)
	}
}

// inventory has the mode, size and time of each file, by its path from the project.
type inventory map[string]string

// takeInventory lists the developer's project, with its repository and ignored folders, and the tools' caches.
func takeInventory(t *testing.T) inventory {
	files := inventory{}
	for _, dir := range []string{"project", ".npm", ".cargo", "go", ".cache/go-build"} {
		err := filepath.WalkDir(filepath.Join(homeDir, dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			name, err := filepath.Rel(projectDir, path)
			files[name] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
	return files
}

// expectChanged fails the test unless exactly these files have been changed, made or removed since the inventory
// was taken. It may be called from any goroutine.
func (before inventory) expectChanged(t *testing.T, when string, want ...string) {
	t.Helper()
	now, all := takeInventory(t), maps.Clone(before)
	maps.Copy(all, now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return before[name] == now[name] })
	if !slices.Equal(changed, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s, %d of the developer's files had changed: %.1000s; want %v", when, len(changed), fmt.Sprint(changed), want)
	}
}
