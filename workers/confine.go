package workers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/sandbox"
)

// Confinement is what the data policy keeps an attempt from. Paths are the classes' patterns.
type Confinement struct {
	// Isolated hides the other classes' files, in a sandbox that it then has at any access. Without that,
	// only a built-in agent or a run below full access keeps to the rest.
	Isolated bool
	HideGit  bool     // the project's repository holds classified files
	Own      []string // the files of its own classes, which a copy does not hold
	Linked   []string // where the operator's links in Own lead
	Offline  bool     // it reaches only the hub and its model
	// Output, if set, is where it must write all that is not under Writable. Its task is withheld.
	Output   string
	Writable []string
}

// OfflineAndWithheld reports whether the attempt is local-only, and may also write only in its task's
// own folders.
func (c Confinement) OfflineAndWithheld() bool { return c.Offline && c.Output != "" }

// isLinked reports whether a real path is one that Linked stands for.
func (c Confinement) isLinked(path string) bool {
	return slices.ContainsFunc(c.Linked, func(target string) bool {
		matches, _ := doublestar.Match(target, path)
		return matches || sandbox.Within(path, target)
	})
}

// resolveConfinement finds the files that the job's patterns match, and makes its output folder.
func (in *Invocation) resolveConfinement() (err error) {
	if in.Confine.Isolated {
		if in.HiddenPaths, _, err = sandbox.Expand(in.Root, in.Hide, in.Env, true); err != nil {
			return err
		}
	}
	if in.Confine.Output == "" {
		return nil
	}
	if in.WritablePaths, err = in.classPaths(in.Confine.Writable, true); err != nil {
		return err
	}
	in.Environ = environ.Set(in.Environ, "OYAKATA_OUTPUT_DIR="+in.Confine.Output)
	return os.MkdirAll(in.Confine.Output, 0o700)
}

// withoutHidden returns those of paths that are not at or under one of HiddenPaths.
func (in *Invocation) withoutHidden(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return sandbox.WithinAny(path, in.HiddenPaths)
	})
}

// classPaths returns the real paths that patterns of the task's own classes match. With create, a missing
// folder is made. A worker may have put a link in a class's place, so a pattern in the project opens
// nothing outside it to a sandbox, unless it led there when the operator loaded the policy.
func (in *Invocation) classPaths(patterns []string, create bool) (paths []string, err error) {
	for _, pattern := range patterns {
		found, _, err := sandbox.Expand(in.Root, []string{pattern}, in.Env, create)
		if err != nil {
			return nil, err
		}
		if in.Sandboxed && filepath.IsLocal(pattern) && !strings.HasPrefix(pattern, "~") {
			found = slices.DeleteFunc(found, func(path string) bool { return !sandbox.Within(path, in.Root) && !in.Confine.isLinked(path) })
		}
		paths = append(paths, in.withoutHidden(found)...)
	}
	return paths, nil
}

// applyPolicy narrows the sandbox to what the task's classes allow, and shows it their files.
func (b *profileBuilder) applyPolicy() error {
	own, err := b.classPaths(b.Confine.Own, false)
	if err != nil {
		return err
	}
	withheld := b.Confine.Output != ""
	if withheld && !b.Sandboxed {
		b.profile.Base = sandbox.ReadOnly
		b.show(false, append(own, b.Root)...)
	}
	for _, path := range own {
		if b.Sandboxed && !sandbox.Within(path, b.Root) {
			b.show(!withheld && b.Delegation.Access == accessEdit, path)
		}
	}
	b.show(b.Delegation.Access != accessRead, b.WritablePaths...)
	b.show(true, b.Confine.Output)
	b.profile.Hide = append(b.profile.Hide, b.HiddenPaths...)
	if !b.Confine.Isolated {
		return nil
	}
	if repo, found := gitrepo.Around(b.Root); found && b.Confine.HideGit {
		for _, folder := range []string{repo.GitDir, repo.Common} {
			if !b.hasCopy() || !sandbox.Within(folder, b.View.Top) { // otherwise the copy's own repository covers it
				b.profile.Hide = append(b.profile.Hide, folder)
			}
		}
	}
	return b.hideStrays()
}

// hideStrays hides the classified files that the run's copy got before they were classified.
func (b *profileBuilder) hideStrays() error {
	if !b.hasCopy() {
		return nil
	}
	rel, err := filepath.Rel(b.View.Top, b.WorkDir)
	if err != nil {
		return err
	}
	for _, layer := range append([]string{b.View.Folder}, b.View.Layers...) {
		strays, _, err := sandbox.Expand(filepath.Join(layer, rel), b.Hide, b.Env, false)
		if err != nil {
			return err
		}
		for _, path := range strays {
			if sandbox.Within(path, layer) { // a link in the copy may lead anywhere
				b.profile.Hide = append(b.profile.Hide, path)
			}
		}
	}
	return nil
}
