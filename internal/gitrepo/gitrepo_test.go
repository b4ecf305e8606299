package gitrepo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/gitrepo"
)

func TestAroundAgreesWithGit(t *testing.T) {
	const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x"
	for name, tt := range map[string]struct{ script, top string }{
		"no repository":            {"", ""},
		"a repository":             {"git init -q", "."},
		"an empty .git":            {"mkdir .git", ""},
		"an empty .git inside one": {"git init -q; mkdir a/.git", "."},
		"no objects":               {"git init -q; rm -r .git/objects", ""},
		"no refs":                  {"git init -q; rm -r .git/refs", ""},
		"a bad HEAD":               {"git init -q; echo main > .git/HEAD", ""},
		"a detached HEAD":          {"git init -q; " + commit + "; git switch -q --detach", "."},
		"an empty file":            {": > .git", ""},
		"a file that names none":   {"echo 'gitdir: gone' > .git", ""},
		"a git folder elsewhere":   {"git init -q --separate-git-dir store a", "a"},
		"a linked work tree":       {"git init -q main; cd main; " + commit + "; git worktree add -q ../new; mv ../new/.git ../a", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			base, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(base))
			script := exec.Command("sh", "-ec", "mkdir -p a/b\n"+tt.script)
			script.Dir = base
			if out, err := script.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			want := ""
			if tt.top != "" {
				want = filepath.Join(base, tt.top)
			}
			inner := filepath.Join(base, "a", "b")
			repo, _ := gitrepo.Around(inner)
			byGit, _ := exec.Command("git", "-C", inner, "rev-parse", "--show-toplevel").Output()
			if repo.Top != want || strings.TrimSpace(string(byGit)) != want {
				t.Errorf("got %q, and git %q; want %q", repo.Top, byGit, want)
			}
		})
	}
}

func TestAroundStopsAtACeiling(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	inner := filepath.Join(top, "a")
	if err := os.Mkdir(inner, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := exec.Command("git", "init", "-q", top).Run(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CEILING_DIRECTORIES", top+"/")
	if repo, found := gitrepo.Around(inner); found {
		t.Errorf("found %s", repo.Top)
	}
}
