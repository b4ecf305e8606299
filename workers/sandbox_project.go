package workers

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/mounts"
)

// settingsFile, in the folder of a run in place, has the presence of each of the project's
// sandbox.CommandSettings when the run began, by its path.
const settingsFile = "command-settings.json"

// presence says whether anything is at a path, and where it leads if it is a link.
type presence struct {
	Exists bool   `json:"exists"`
	Target string `json:"target"`
}

func presenceAt(path string) presence {
	_, err := os.Lstat(path)
	target, _ := os.Readlink(path) // only a link has one
	return presence{Exists: err == nil, Target: target}
}

// hasCopy reports whether the run works on a private copy.
func (h Host) hasCopy() bool { return h.View.Top != "" }

// top is the outermost folder of the files that the run works on.
func (h Host) top() string { return cmp.Or(h.View.Top, h.Root) }

// copyMounts returns what lays the run's copy at the project's path, in order.
func (in *Invocation) copyMounts() (list []mounts.Mount, err error) {
	view := in.View
	if !in.hasCopy() {
		return nil, nil
	}
	for _, borrowed := range view.Borrowed {
		list = append(list, mounts.Mount{At: borrowed.At, From: borrowed.From, ReadOnly: true})
	}
	list = append(list, mounts.Mount{At: view.Top, From: view.Folder, Layers: view.Layers})
	if sandbox.Within(in.State, view.Top) && !in.Sandboxed && !in.Confine.Isolated { // the run needs its input and its tools
		list = append(list, mounts.Mount{At: in.State, From: in.State, Inside: view.Top})
	}
	for _, large := range view.Large {
		if _, err := os.Stat(large.Path); err != nil { // the operator has removed it since
			continue
		}
		m := mounts.Mount{At: large.Path, From: large.Path, ReadOnly: true, Inside: view.Top}
		if in.Support.Overlay() {
			m = mounts.Mount{At: large.Path, From: large.Folder, Layers: []string{large.Path}, Optional: true, Inside: view.Top}
			if err := os.MkdirAll(large.Folder, 0o700); err != nil {
				return nil, err
			}
		}
		list = append(list, m)
	}
	own, err := in.classPaths(in.Confine.Own, true)
	for _, path := range own {
		if rel, err := filepath.Rel(in.Root, path); err == nil && filepath.IsLocal(rel) {
			readOnly := in.Delegation.Access == accessRead
			list = append(list, mounts.Mount{At: filepath.Join(in.WorkDir, rel), From: path, ReadOnly: readOnly, Inside: view.Top})
		}
	}
	return list, err
}

// showCopy lays the run's copy, if it has one, at the project's path.
func (b *profileBuilder) showCopy() error {
	list, err := b.copyMounts()
	for _, m := range list {
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: m.From, At: m.At, Writable: !m.ReadOnly, Layers: m.Layers, Optional: m.Optional})
	}
	return err
}

// showProjectInPlace shows the operator's own files, as the task's access allows.
func (b *profileBuilder) showProjectInPlace() error {
	b.show(false, b.repositoryOutside()...)
	switch {
	case b.Confine.Output != "":
		b.show(false, b.Root)
	case b.Delegation.Access == accessRead:
		return b.showThrowaway(b.Root, b.Root)
	default:
		b.show(true, b.Root)
		return b.guardWhatRunsUnconfined()
	}
	return nil
}

// guardWhatRunsUnconfined makes read-only the settings at the project's top that run commands, and the files
// that the operator's own commands name. A missing setting could be guarded only by putting something in
// its place, in the user's folder, and nothing can keep a link from being replaced. Those are left to newSettings.
func (b *profileBuilder) guardWhatRunsUnconfined() error {
	before := map[string]presence{}
	for _, name := range sandbox.CommandSettings {
		path := filepath.Join(b.Root, name)
		before[path] = presenceAt(path)
		b.keepReadOnly(path)
	}
	for _, name := range sandbox.NamedPaths(b.Root, b.UnconfinedCommands) {
		path := filepath.Join(b.Root, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			b.keepReadOnly(path)
		}
	}
	if err := os.MkdirAll(b.RunDir, 0o700); err != nil {
		return err
	}
	return writeRecord(b.RunDir, settingsFile, before)
}

// keepReadOnly guards what a path in the project leads to, if anything. A link that leads out of the
// project may be a worker's, and must show nothing.
func (b *profileBuilder) keepReadOnly(path string) {
	if found, _, err := sandbox.Trace(path); err == nil && found != b.Root && sandbox.Within(found, b.Root) {
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: found})
		b.profile.Pin = append(b.profile.Pin, found)
	}
}

// newSettings warns of the settings that run commands and have appeared during a run in place, or says
// nothing. It leaves them there, since the operator may have made them.
func newSettings(run Run) phrase.Phrase {
	var before map[string]presence
	readRecord(run.Dir, settingsFile, &before)
	var appeared []string
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if now := presenceAt(path); now.Exists && now != before[path] {
			appeared = append(appeared, filepath.Base(path))
		}
	}
	if len(appeared) == 0 {
		return phrase.Phrase{}
	}
	return phrase.SettingsAppeared.With(strings.Join(appeared, ", "))
}

// repositoryOutside returns the folders outside the project that git needs in order to work in it. A worker
// can write a .git that names any repository, so only one that knows this project counts.
func (b *profileBuilder) repositoryOutside() (folders []string) {
	repo, found := gitrepo.Around(b.Root)
	if !found || sandbox.Within(b.home, repo.Top) {
		return nil
	}
	if repo.Top != b.Root {
		folders = append(folders, repo.Top)
	}
	if b.workerControls(repo.GitDir) {
		return folders
	}
	named, _ := os.ReadFile(filepath.Join(repo.GitDir, "gitdir")) // only a linked work tree has one
	isLinked := strings.TrimSpace(string(named)) == filepath.Join(repo.Top, ".git")
	outer, inOuter := gitrepo.Around(filepath.Dir(repo.Top))
	isSubmodule := inOuter && sandbox.Within(repo.GitDir, filepath.Join(outer.GitDir, "modules"))
	if isLinked || isSubmodule {
		folders = append(folders, repo.GitDir, repo.Common)
	}
	return folders
}
