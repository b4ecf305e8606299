package workers

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/secretfile"
	"oyakata/internal/workspace"
)

const (
	// secretFilesRecord, in a task's folder, has the files of secrets that any of its runs has found. Its copy
	// may keep one that the operator has since removed.
	secretFilesRecord = "secret-files.json"
	// maskedRecord, in a run's folder, names the files that were masked.
	maskedRecord = "masked.json"
)

// maskSecrets shows the project's files of secrets, such as .env, with the secrets masked. What a task can
// read reaches its model. It must come before showCopy, since it may add a layer to the copy.
func (b *profileBuilder) maskSecrets() error {
	top := b.top()
	if outside := b.repositoryOutside(); !b.hasCopy() && len(outside) > 0 && sandbox.Within(top, outside[0]) {
		top = outside[0]
	}
	isIgnored, err := secretfile.Find(context.Background(), top, b.Env)
	if err != nil {
		return err
	}
	var names []string
	readRecord(b.Private, secretFilesRecord, &names)
	if names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(isIgnored))))); len(names) == 0 {
		return nil
	}
	layer := filepath.Join(throwawayFolder(b.RunDir), "masked")
	if err := errors.Join(os.MkdirAll(layer, 0o700), writeRecord(b.Private, secretFilesRecord, names)); err != nil {
		return err
	}
	var masked []string
	for _, name := range names {
		path := filepath.Join(top, name)
		content, found, err := b.operatorsFile(top, name)
		if err != nil {
			return err
		}
		safe := secretfile.Mask(content, func(variable string) bool { return MatchesAny(b.needs.LoginVariables, variable) })
		if !found || safe == content || b.Grants.covers(top, path) || len(b.withoutHidden([]string{path})) == 0 {
			continue
		}
		standIn := filepath.Join(layer, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(standIn), 0o755), os.WriteFile(standIn, []byte(safe), 0o600)); err != nil {
			return err
		}
		masked = append(masked, name)
		if isIgnored[name] && len(b.View.Layers) > 0 && !b.inLargeFolder(path) {
			continue // the layer shows it, and the task may change it as it may any ignored file
		}
		// A change to this one would reach the operator's file, and put the mask in place of their secrets.
		b.profile.Show = append(b.profile.Show, sandbox.Bind{From: standIn, At: path})
		b.profile.Pin = append(b.profile.Pin, path)
	}
	if len(b.View.Layers) > 0 {
		b.View.Layers = slices.Insert(slices.Clone(b.View.Layers), b.View.OwnLayers, layer)
	}
	return writeRecord(b.RunDir, maskedRecord, masked)
}

// SecretFiles returns the paths of the project's files that have secrets, other than those that grants cover. It is
// for a reader that no sandbox of this machine stands before, and that is not given them at all.
func SecretFiles(root string, env []string, grants Grants) (paths []string, err error) {
	names, err := secretfile.Find(context.Background(), root, env)
	for name := range names {
		content, _, unreadable := secretfile.Read(root, name)
		hasSecrets := unreadable != nil || secretfile.Mask(content, func(string) bool { return false }) != content
		if path := filepath.Join(root, name); hasSecrets && !grants.covers(root, path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// covers reports whether the operator has listed a file in top, or a folder around it, under sandbox.
func (g Grants) covers(top, path string) bool {
	return slices.ContainsFunc(realPaths(slices.Concat(g.Read, g.Write)), func(granted string) bool {
		return sandbox.Within(path, granted) && sandbox.Within(granted, top)
	})
}

func (b *profileBuilder) inLargeFolder(path string) bool {
	return slices.ContainsFunc(b.View.Large, func(large workspace.Large) bool { return sandbox.Within(path, large.Path) })
}

// operatorsFile returns the file that the run would find at name. It finds none if an overlay has the task's own
// version, or if the way there has a link, which a worker could have made. In a full copy, any version counts.
func (b *profileBuilder) operatorsFile(top, name string) (content string, found bool, err error) {
	sources := []string{top}
	if b.hasCopy() && !b.inLargeFolder(filepath.Join(top, name)) {
		sources = append([]string{b.View.Folder}, b.View.Layers...)
	}
	for i, source := range sources {
		source, _ = filepath.EvalSymlinks(source)
		path := filepath.Join(source, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		isTasks := len(sources) > 1 && (i == 0 || i == b.View.OwnLayers)
		if direct, _ := filepath.EvalSymlinks(path); isTasks || direct != path {
			break
		}
		return secretfile.Read(source, name)
	}
	return "", false, nil
}

// maskedFiles names the files whose secrets were masked for the run in dir.
func maskedFiles(dir string) (names []string) {
	readRecord(dir, maskedRecord, &names)
	return names
}

// maskedNote says, of a script that has failed, how to give it the secrets that it may have needed.
func maskedNote(run Run, outcome Outcome) phrase.Phrase {
	names := maskedFiles(run.Dir)
	if len(names) == 0 || outcome.Failure.Code != phrase.WorkerFailed {
		return phrase.Phrase{}
	}
	return phrase.Sprintf("The sandbox masked the secrets in %s. If they are needed, the operator can list the file under sandbox.read in AGENT.yaml, and run `oyakata reload`.", phrase.Names(names))
}
