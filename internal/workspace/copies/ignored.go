package copies

import (
	"context"
	"path"
	"slices"

	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// A snapshot has only what git does not ignore, and a task can change what that is. This file keeps a file
// that has become ignored from being taken for deleted, and one that has ceased to be from being taken for new.

// trackChangedFiles makes the operation's snapshots have the files that changes edit or delete, whether or
// not git now ignores them.
func (op *operation) trackChangedFiles(ctx context.Context, changes []treeChange) error {
	for _, change := range changes {
		files, err := op.store.Changes(ctx, change.From, change.To, "--diff-filter=a")
		if err != nil {
			return err
		}
		op.alsoTracked = sorted(append(op.alsoTracked, store.Paths(files)...))
	}
	return nil
}

// changeInPlace returns what has been done to the operator's files between two snapshots of them, of which
// the second has just been taken. It judges both by what git ignored at the first.
func (op *operation) changeInPlace(ctx context.Context, before, after string) (treeChange, error) {
	change := treeChange{before, after}
	files, err := op.store.Changes(ctx, before, after)
	if err != nil {
		return change, err
	}
	var wasIgnored, nowIgnored []string
	rules := map[string]*listing.Patterns{}
	for _, c := range files {
		switch {
		case !c.New.Exists() && exists(path.Join(op.top, c.Path)):
			nowIgnored = append(nowIgnored, c.Path)
		case !c.Old.Exists():
			patterns, err := op.storedRules(ctx, before, c.Path, rules)
			if err != nil {
				return change, err
			}
			if patterns.Match(c.Path, false) {
				wasIgnored = append(wasIgnored, c.Path)
			}
		}
	}
	if nowIgnored != nil {
		op.alsoTracked = sorted(nowIgnored)
		now, err := op.listOperator(ctx, nil)
		if err != nil {
			return change, err
		}
		if change.To, err = op.storeOperator(ctx, now, false); err != nil {
			return change, err
		}
	}
	if wasIgnored == nil {
		return change, nil
	}
	change.To, err = op.store.Edit(ctx, change.To, func(e *store.Editor) {
		for _, name := range wasIgnored {
			e.Set(name, store.Item{})
		}
	})
	return change, err
}

// storedRules returns the ignore patterns that hold for a file, by the .gitignore files of a tree. known
// remembers those of each folder between calls.
func (op *operation) storedRules(ctx context.Context, tree, name string, known map[string]*listing.Patterns) (rules *listing.Patterns, err error) {
	for _, dir := range slices.Concat([]string{""}, listing.Parents(name)) {
		if patterns, ok := known[dir]; ok {
			rules = patterns
			continue
		}
		if dir == "" || op.repoAt(ctx, dir) != nil {
			if rules, err = op.excludesAt(ctx, dir); err != nil {
				return nil, err
			}
		}
		own, _, err := op.objects.Text(tree+":"+path.Join(dir, ".gitignore"), listing.MaxIgnoreFile)
		if err != nil {
			return nil, err
		}
		rules = rules.With(dir, own)
		known[dir] = rules
	}
	return rules, nil
}

// withoutGivenIgnored returns the changes in a whole copy, less the operator's ignored files that the task
// has left alone, and that only a change of the ignore rules has brought to light. An overlay never has those.
func (t *openTask) withoutGivenIgnored(changes []listing.Change, ignored []listing.Change) []listing.Change {
	given := map[string]listing.Entry{}
	for _, c := range ignored {
		if c.New.Kind == listing.None && !t.isLeftOut(c.Path) {
			given[c.Path] = c.Old
		}
	}
	return slices.DeleteFunc(changes, func(c listing.Change) bool {
		c.New.Changed = 0 // an ignored file's entry has none
		return c.New.Kind.IsLeaf() && given[c.Path] == c.New
	})
}
