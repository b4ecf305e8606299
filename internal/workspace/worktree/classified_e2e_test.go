//go:build e2e

package worktree

import (
	"os/exec"
	"testing"
)

func TestAMountAtAClassifiedFolderDoesNotUpsetTheWorkersGit(t *testing.T) {
	f := withSecrets(t)
	f.remove("hr/new") // to any git that can see it, it is a file to add
	for _, name := range []string{"masked", "real"} {
		j := f.start(name)
		mount := []string{"--perms", "0444", "--tmpfs", j.path("hr"), "--remount-ro", j.path("hr")}
		if name == "real" {
			mount = []string{"--bind", f.path("hr"), j.path("hr")}
		}
		args := append([]string{"--unshare-user", "--uid", "1000", "--cap-drop", "ALL", "--dev-bind", "/", "/"}, mount...)
		cmd := exec.Command("bwrap", append(args, "sh", "-exc", `
			for command in "add -A" "commit -am work" stash "stash -u" "reset --hard"; do
				echo "$command" > a
				git -c user.name=T -c user.email=t@example.com $command
				test -z "$(git status --porcelain -- hr; git diff main HEAD -- hr)"
			done`)...)
		cmd.Dir, cmd.Env = j.Dir, j.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", name, err, out)
		}
		equal(t, f.git("diff-tree", "-r", "--name-only", "--no-commit-id", j.save().Ref), "a")
	}
	f.sub("hr").has(files{"clean": "c", "edited": canary + "1"})
	f.storeLacksCanary()
}
