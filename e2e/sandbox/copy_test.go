//go:build e2e && linux

package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

func TestSandboxHasACopyThatNothingOutsideChanges(t *testing.T) {
	p, _ := newProject(t, "workspace: auto\nchecks: {own: 'echo saw $(find . -name later) it && grep -q task file && echo x > file'}")
	p.Sh("echo deps/ > .gitignore; echo old > file; git add -A; git commit -qm files; mkdir -p deps/a; echo dependency > deps/a/x")
	for _, access := range []string{"edit", "full"} {
		id := p.Shell(strict+`test "$PWD" = '`+p.Dir+`'; oyakata ask 'may I?'
			fails test -e later; fails grep -q operator .gitignore; grep dependency deps/a/x
			echo changed >> deps/a/x; rm -rf deps; mkdir deps; echo installed > deps/new; echo task >> file`, "--access", access, "--check", "own")
		p.Expect(id, api.Waiting, "")
		p.Sh("touch later; echo operator >> .gitignore; mv deps/a deps/b")
		p.Expect(p.Shell("test -e later -a -e deps/b/x -a ! -e deps/a; grep operator .gitignore", "--access", access), api.Done, "")
		p.Run("reply", id, "yes")
		p.Expect(id, api.Done, "")
		product.Contains(t, p.Run("log", id), "saw it", "saw ./later it") // the second check is of the merged files
		p.Sh(`grep task file; test "$(cat deps/*/x)" = dependency; grep installed "$(oyakata path ` + id + `)/deps/new"
			rm later; git checkout -q .; mv deps/b deps/a`)
	}
}

func TestSandboxCannotBeLeftThroughWhatLands(t *testing.T) {
	p, _ := newProject(t, "workspace: auto\nhooks: [{on: task.done, run: 'sh ./notify || true'}]")
	p.Serve()
	master := p.With(api.EnvURL+"="+p.Status().URL, api.EnvToken+"="+p.Run("token", "--role", "master"))
	for _, file := range []string{".claude/settings.json", "notify"} {
		task := succeeds(p, "edit", "mkdir -p .claude; echo true > "+file)
		product.Contains(t, task.Held, "wait for the operator", file)
		master.Fails(4, "only the operator can accept it", "accept", fmt.Sprint(task.ID))
		p.Sh("test ! -e " + file)
		p.Run("accept", fmt.Sprint(task.ID))
		p.Sh("test -e " + file)
	}
}

// Each changes the shape of a few paths, in a way that an overlay records differently.
var reshapings = []string{
	"echo WORD >> a/x", "rm -rf a", "rm -rf a; mkdir -p a/b; echo WORD > a/b/y", "rm -rf a/b; echo WORD > a/b", "mv a c", "mv c a", "mv top a/top",
	"rm -rf top; mkdir top; echo WORD > top/in", "rm -rf a; ln -s c a", "chmod +x a/x", "echo WORD > a/b/z.log", "rm -rf c; echo WORD > c",
	"echo '*.tmp' > a/.gitignore; echo WORD > a/b/w.tmp", "echo WORD > top",
}

// Whatever the worker and the operator do to files and folders, a task sees and lands the same as a plain
// copy would have, over follow-ups and while another task keeps the shared base from changing.
func TestSandboxCopyBehavesAsAPlainOne(t *testing.T) {
	p, _ := newProject(t, "workspace: worktree")
	p.Sh("mkdir -p a/b; echo x > a/x; echo y > a/b/y; echo top > top; echo '*.log' > .gitignore; git add -A; git commit -qm files")
	const list = `git -c core.fileMode=true ls-files -z -co --exclude-standard | sort -zu | xargs -0 sh -c 'for f; do
		if [ -L "$f" ]; then echo "$f" link; elif [ -f "$f" ] && [ ! -L "${f%%/*}" ]; then echo "$f" $(test -x "$f" && echo +x) $(cat "$f"); fi; done' sh`
	random := rand.New(rand.NewPCG(1, 0))
	script := func() string {
		var lines []string
		for range 3 {
			line := strings.ReplaceAll(reshapings[random.IntN(len(reshapings))], "WORD", fmt.Sprint(random.IntN(1000)))
			lines = append(lines, "("+line+") 2>/dev/null || true")
		}
		t.Log(lines)
		return strings.Join(lines, "\n") + "\n"
	}
	for round := range 6 {
		if round == 3 {
			p.Expect(p.Shell("oyakata ask 'may I stay?'"), api.Waiting, "")
		}
		p.Sh(script() + "git add -A; git commit -q --allow-empty -m operator; rm -rf ../plain; cp -a . ../plain")
		first, second := script(), script()
		id := p.Shell(first, "--access", "edit")
		p.Expect(id, api.Done, "")
		if round%2 == 1 {
			p.Run("path", id)
		}
		p.Run("reply", id, second+list)
		want := p.Sh("cd ../plain\n" + first + second + list)
		if got := strings.TrimSpace(p.Expect(id, api.Done, "").Result); got != want {
			t.Fatalf("the task saw\n%s\nnot\n%s", got, want)
		}
		p.Sh("git clean -qfdX; git ls-files -z -o -i --exclude-standard | xargs -0r rm")
		p.Run("accept", id)
		if got := p.Sh(list); got != want {
			t.Fatalf("it landed\n%s\nnot\n%s", got, want)
		}
	}
}

func TestWithNoSandboxAFailedCheckSaysHowToGiveACopyItsDependencies(t *testing.T) {
	p, _ := newProject(t, "checks: {test: 'test -e node_modules/a'}")
	p.Write(".gitignore", "node_modules/\n")
	p.Write("node_modules/a", "")
	const noSandbox = `unshare --map-root-user sh -ec 'echo 0 > /proc/sys/user/max_user_namespaces; %s'`
	id := p.Sh(fmt.Sprintf(noSandbox, `oyakata delegate -w shell --workspace worktree --check test "touch made"`))
	p.Expect(id, api.NeedsReview, "name them in .worktreeinclude")
	p.Write(".worktreeinclude", "node_modules/\n")
	p.Sh(fmt.Sprintf(noSandbox, "oyakata retry "+id))
	p.Expect(id, api.Done, "")
}
