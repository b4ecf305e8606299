package driver

import (
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/sandbox"
	"oyakata/workers"
)

// filesOf returns a task's files, with the bounds that a sandbox would put on any other worker. Hermes often has
// none, and a master must not read through it what it could not read through them.
func filesOf(in workers.Invocation) (api.ResearchFiles, error) {
	files := api.ResearchFiles{ModelHere: in.Worker.LocalOnFiles}
	for _, path := range in.Delegation.Files {
		if path = environ.ExpandHome(in.Env, path); !filepath.IsAbs(path) {
			path = filepath.Join(in.WorkDir, path)
		}
		files.Paths = append(files.Paths, filepath.Clean(path))
	}

	// A class's path within the project opens nothing outside it, except where it led when the operator loaded
	// the policy: a worker may since have put a link there.
	ownOutside := slices.DeleteFunc(slices.Clone(in.Confine.Own), func(pattern string) bool {
		return filepath.IsLocal(pattern) && !strings.HasPrefix(pattern, "~")
	})
	own, _, err := sandbox.Expand(in.Root, slices.Concat(ownOutside, in.Confine.Linked), in.Env, false)
	if err != nil {
		return files, err
	}
	files.Allowed = slices.Concat([]string{in.WorkDir, in.Root}, own, in.Grants.Read, in.Grants.Write)

	for _, top := range slices.Compact([]string{in.Root, in.WorkDir}) {
		hidden, _, err := sandbox.Expand(top, in.Hide, in.Env, false)
		if err != nil {
			return files, err
		}
		files.Hidden = append(files.Hidden, hidden...)
	}
	if !sandbox.Within(in.WorkDir, in.State) { // a node, or a copy that is not mounted, works in there
		files.Hidden = append(files.Hidden, in.State)
	}
	secrets, err := workers.SecretFiles(in.Root, in.Env, in.Grants)
	files.Hidden = append(files.Hidden, secrets...)
	return files, err
}
