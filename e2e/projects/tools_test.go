//go:build e2e && linux

package projects_test

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestACheckImportsTheTasksPackageAndNotTheDevelopers(t *testing.T) {
	d := newDeveloper(t, "checks: {test: '"+python.test+"'}")
	for _, access := range []string{"edit", "full"} {
		flags := []string{"--access", access, "--workspace", "auto", "--check", "test"}
		before := takeInventory(t)

		broken := d.Shell(breakCode(python.source), flags...)
		if task := d.Expect(broken, api.NeedsReview, ""); task.Reason != api.ReasonValidation {
			t.Errorf("at %s, want a failed check, got %+v", access, task)
		}
		product.Contains(t, d.Run("log", broken), python.failed)
		before.expectChanged(t, "after a failed check at "+access)

		harmless := d.Shell("echo '# A comment.' >> "+python.source, flags...)
		d.Expect(harmless, api.Done, "")
		product.Contains(t, d.Run("log", harmless), python.passed)
		before.expectChanged(t, "after a passed check at "+access, python.source)
	}
}

func TestATaskReplacesItsDependenciesAndLeavesTheDevelopersAlone(t *testing.T) {
	d := newDeveloper(t, "")
	before := takeInventory(t)
	for _, job := range []struct {
		name, script string
		want         []string
	}{
		{"npm ci", "cd node && rm -rf node_modules && npm ci --offline --no-audit && npm test", []string{"added 7 packages", node.passed}},
		{"npm ci over what is there", "cd node && npm ci --offline --no-audit && npm test", []string{"added 7 packages", node.passed}},
		{"pip install", "cd python && .venv/bin/pip install vendor/idna-*.whl && .venv/bin/python -c 'import idna' && .venv/bin/pytest", []string{"Successfully installed idna", python.passed}},
		// pip renames a package's folder to remove it, which an overlay refuses for a folder of a lower layer.
		{"pip uninstall", "cd python && .venv/bin/pip uninstall --yes pluggy && ! .venv/bin/python -c 'import pluggy'", []string{"Successfully uninstalled pluggy"}},
		{"cargo clean", "cd rust && cargo clean && cargo test", []string{"Compiling itoa", rust.passed}},
	} {
		id := d.Shell(job.script, "--access", "edit", "--workspace", "auto")
		task, log := d.Wait(id), d.Run("log", id)
		if task.State != api.Done {
			t.Errorf("%s: got %+v\n%s", job.name, task, log)
		}
		product.Contains(t, log, job.want...)
		before.expectChanged(t, "after "+job.name)
	}
}
