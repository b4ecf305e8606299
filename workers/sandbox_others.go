package workers

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/sandbox"
	"oyakata/internal/statedir"
)

// sourceFolders are those of the system's folders in which people also keep projects.
var sourceFolders = []string{"/opt", "/usr/src", "/usr/local/src"}

// isApart reports whether a real path neither holds nor lies in the run's own project, and does not hold the home.
func (b *profileBuilder) isApart(folder string) bool {
	return !sandbox.Within(b.top(), folder) && !sandbox.Within(folder, b.top()) && !sandbox.Within(b.home, folder)
}

// otherProjects returns the other folders in which the user has run oyakata.
func (b *profileBuilder) otherProjects() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Values(statedir.Projects(b.Env))), func(root string) bool { return !b.isApart(root) })
}

// hideOtherProjects hides those of known that lie in sourceFolders, and the git clones near the top of those.
// Programs are often installed as clones too, so a clone that holds one of the user's tools stays in sight.
// So does whatever the operator has granted.
func (b *profileBuilder) hideOtherProjects(known, tools []string) {
	projects := slices.Clone(known)
	if clones := clonesInSourceFolders(); len(clones) > 0 {
		tools = realPaths(tools)
		for _, clone := range clones {
			holdsTool := slices.ContainsFunc(tools, func(tool string) bool { return sandbox.Within(tool, clone) })
			if !holdsTool && b.isApart(clone) {
				projects = append(projects, clone)
			}
		}
	}
	granted := realPaths(slices.Concat(b.Grants.Read, b.Grants.Write))
	for _, project := range projects {
		_, err := os.Stat(project)
		if err == nil && sandbox.WithinAny(filepath.Dir(project), sourceFolders) && !sandbox.WithinAny(project, granted) {
			b.profile.Hide = append(b.profile.Hide, project)
		}
	}
}

// clonesInSourceFolders returns the git work trees that are one or two levels down in sourceFolders.
func clonesInSourceFolders() (clones []string) {
	for _, folder := range sourceFolders {
		for _, pattern := range []string{"*/.git", "*/*/.git"} {
			found, _ := filepath.Glob(filepath.Join(folder, pattern)) // the pattern is well formed
			for _, repository := range found {
				clones = append(clones, filepath.Dir(repository))
			}
		}
	}
	return realPaths(clones)
}

// realPaths returns where those of the paths that exist lead.
func realPaths(paths []string) (found []string) {
	for _, path := range paths {
		if target, _, err := sandbox.Trace(path); err == nil {
			found = append(found, target)
		}
	}
	return found
}
