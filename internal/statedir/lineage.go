package statedir

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"oyakata/internal/gitrepo"
	"oyakata/internal/workspace/gitcmd"
)

// lineage is what a project's repository has in common with its clones. It is zero for a project outside git.
type lineage struct {
	Commit string `json:"commit,omitempty"` // an old one, which is likely to have been pushed
	Origin string `json:"origin,omitempty"` // a hash of the remote's URL, which may hold a password
}

// askGit returns what git prints in root, or "" if it fails.
func askGit(root string, args ...string) string {
	git := gitcmd.Git{Program: "git", Dir: root, Env: gitcmd.WithoutRepository(os.Environ())}
	output, _ := git.WithEnv("GIT_NO_LAZY_FETCH=1").Output(context.Background(), args...)
	return output
}

func lineageOf(root string) (l lineage) {
	if _, found := gitrepo.Around(root); !found {
		return l
	}
	commits := askGit(root, "rev-list", "--first-parent", "--max-count=100", "HEAD")
	l.Commit = commits[strings.LastIndex(commits, "\n")+1:]
	if url := askGit(root, "config", "remote.origin.url"); url != "" {
		l.Origin = fmt.Sprintf("%x", sha256.Sum256([]byte(url)))
	}
	return l
}

// admits reports whether the folder at root may be another clone of the project.
func (l lineage) admits(root string) bool {
	return l.Commit == "" || askGit(root, "cat-file", "-t", l.Commit) == "commit" || l.Origin != "" && l.Origin == lineageOf(root).Origin
}
