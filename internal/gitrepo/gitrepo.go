// Package gitrepo finds git repositories by git's own rule, without running git. Every command
// looks for its project, also where git is not installed or distrusts the folder's owner.
package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// Repo locates a work tree and its git folders. The zero value is no repository.
type Repo struct {
	Top    string // the work tree
	GitDir string // holds the work tree's own HEAD and index
	Common string // holds the objects and the refs; it differs from GitDir in a linked work tree
}

// validHead matches a HEAD that names a branch or a commit.
var validHead = text.Regexp(`^(ref:\s*refs/|[0-9a-fA-F]{40})`)

// At returns the repository whose work tree begins at dir. As for git, a .git counts only if it is,
// or names, a folder with a valid HEAD, objects and refs.
func At(dir string) (Repo, bool) {
	gitDir := filepath.Join(dir, ".git")
	if target, ok := strings.CutPrefix(readPointer(gitDir), "gitdir: "); ok {
		gitDir = absolute(dir, target)
	}
	common := absolute(gitDir, readPointer(filepath.Join(gitDir, "commondir")))
	if !hasHead(gitDir) || !isFolder(filepath.Join(common, "objects")) || !isFolder(filepath.Join(common, "refs")) {
		return Repo{}, false
	}
	return Repo{Top: dir, GitDir: gitDir, Common: common}, true
}

// Around returns the repository whose work tree holds dir, which must be absolute. Like git, it
// does not look in the folders of GIT_CEILING_DIRECTORIES, or above them.
func Around(dir string) (Repo, bool) {
	ceilings := filepath.SplitList(os.Getenv("GIT_CEILING_DIRECTORIES"))
	for i, ceiling := range ceilings {
		ceilings[i], _ = filepath.EvalSymlinks(ceiling) // one that does not exist stops nothing
	}
	for {
		if repo, ok := At(dir); ok {
			return repo, true
		}
		parent := filepath.Dir(dir)
		if parent == dir || slices.Contains(ceilings, parent) {
			return Repo{}, false
		}
		dir = parent
	}
}

func hasHead(gitDir string) bool {
	head := filepath.Join(gitDir, "HEAD")
	if target, err := os.Readlink(head); err == nil {
		return strings.HasPrefix(target, "refs/")
	}
	return validHead().MatchString(readPointer(head))
}

// readPointer returns the text of one of git's one-line files, or "" if path is no such file.
func readPointer(path string) string {
	const largest = 4096
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimRight(string(data), "\r\n")
}

// absolute returns path, which is relative to dir unless it is absolute already.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
