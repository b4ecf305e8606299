package copies

import (
	"context"
	"errors"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// ConflictError means that nothing was changed, because of these files. Its api.Code is api.Conflict.
type ConflictError struct {
	Files []string // sorted
	// Why is set if the cause is not that both sides changed the same place. Its one argument is the files.
	Why phrase.Code
}

// Words says what is wrong.
func (e *ConflictError) Words() phrase.Phrase {
	if e.Why != "" {
		return e.Why.With(text.Files(e.Files))
	}
	return phrase.ConflictIn.With(text.Files(e.Files))
}

func (e *ConflictError) Error() string { return e.Words().String() }

// Unwrap gives the error its api.Code.
func (e *ConflictError) Unwrap() error { return api.Errorf(api.Conflict, "%s", e.Error()) }

// mergeCleanly returns a commit that merges two others, or a *ConflictError.
func (op *operation) mergeCleanly(ctx context.Context, subject string, ours, theirs store.Version) (store.Version, error) {
	theirs, err := op.withoutClassified(ctx, ours, theirs)
	if err != nil {
		return store.Version{}, err
	}
	tree, err := op.mergeTrees(ctx, ours.Commit, theirs.Commit)
	if err != nil {
		return store.Version{}, err
	}
	return op.store.Commit(ctx, subject, tree, ours.Commit, theirs.Commit)
}

// mergeTrees returns the tree that merges two commits, or a *ConflictError.
func (op *operation) mergeTrees(ctx context.Context, ours, theirs string) (string, error) {
	tree, conflicts, err := op.store.Merge(ctx, ours, theirs)
	if err != nil || len(conflicts) == 0 {
		return tree, err
	}
	for i, name := range conflicts {
		conflicts[i] = strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs)
	}
	return "", &ConflictError{Files: sorted(conflicts)}
}

// withoutClassified returns work without its changes to paths that were classified after it was saved.
func (op *operation) withoutClassified(ctx context.Context, ours, work store.Version) (store.Version, error) {
	if op.ClassKey == "" {
		return work, nil
	}
	base, err := op.store.Base(ctx, ours.Commit, work.Commit)
	if err != nil {
		return work, err
	}
	tree, err := op.visible(ctx, base.Tree, work.Tree)
	if err != nil {
		return work, err
	}
	return op.store.Advance(ctx, "Leave out classified files", tree, work)
}

// The two sides of a conflict are labelled with refs: the task's is REFS/work, and the operator's is this.
const operatorRef = refRoot + "operator"

const markerLine = `^(<{7,} ` + refRoot + `[^ /]+/work|>{7,} ` + operatorRef + `)`

var (
	marker       = text.Regexp(`(?m)` + markerLine)
	markedRegion = text.Regexp(`(?ms)^<{7,} ` + refRoot + `.*?^>{7,} ` + refRoot)
	asideName    = text.Regexp(`~refs_oyakata_([^/]+_work|operator[^/]*)$`)
)

// maxText bounds a file whose lines are looked at. A larger one counts as binary.
const maxText = 32 << 20

// mergeOperator merges the operator's listed files into the task's work, for its worker to resolve. A file
// in which the work reverts the operator's counts as a conflict, since the worker no longer has their side.
func (t *openTask) mergeOperator(ctx context.Context, now *listing.Listing) error {
	if err := t.checkTop(); err != nil {
		return err
	}
	work, err := t.withoutClassified(ctx, t.chain, t.Work)
	if err != nil {
		return err
	}
	workRef := t.refs() + "/work"
	if err := errors.Join(t.store.SetRef(workRef, work.Commit), t.store.SetRef(operatorRef, t.chain.Commit)); err != nil {
		return err
	}
	tree, conflicts, err := t.store.Merge(ctx, workRef, operatorRef)
	if err := errors.Join(err, t.store.DeleteRefs(workRef), t.store.DeleteRefs(operatorRef)); err != nil {
		return err
	}
	if tree, err = t.markReverts(ctx, tree, conflicts, workRef); err != nil {
		return err
	}
	if tree, err = t.setAside(ctx, tree, work.Tree, append(conflicts, t.Saved.Reverts...), "~"+strings.ReplaceAll(workRef, "/", "_")); err != nil {
		return err
	}
	merged, err := t.store.Commit(ctx, "Merge the operator's files into "+t.Name, tree, work.Commit, t.chain.Commit)
	if err != nil {
		return err
	}
	if t.Conflicts, err = t.unresolved(ctx, t.chain.Tree, tree); err != nil {
		return err
	}
	t.Merged = tree
	return t.receive(ctx, now, t.chain, merged)
}

// markReverts returns a merged tree with conflict markers around each difference from the operator's text
// in the files whose work it reverts, unless they are among the conflicts already.
func (t *openTask) markReverts(ctx context.Context, merged string, conflicts []string, workRef string) (string, error) {
	changes, err := t.store.Changes(ctx, t.chain.Tree, merged, "--diff-filter=M")
	for _, c := range changes {
		if err != nil || !slices.Contains(t.Saved.Reverts, c.Path) || slices.Contains(conflicts, c.Path) || c.New.Mode == store.ModeLink {
			continue
		}
		operator, operatorIsText, operatorErr := t.objects.Text(c.Old.ID, maxCompared)
		worker, workerIsText, workerErr := t.objects.Text(c.New.ID, maxCompared)
		if err = errors.Join(operatorErr, workerErr); err != nil || !operatorIsText || !workerIsText {
			continue
		}
		const unlikeEither = "\x01\n"
		var marked string
		if marked, err = t.mergeTexts(ctx, worker, unlikeEither, operator, "-L", workRef, "-L", "base", "-L", operatorRef); err == nil {
			merged, err = t.store.Edit(ctx, merged, func(e *store.Editor) { e.Write(c.Path, c.New.Mode, []byte(marked)) })
		}
	}
	return merged, err
}

// setAside returns a merged tree in which each conflict that has no markers shows both sides. The
// operator's version has the name, so it stays unless the worker replaces it. The worker's has the name
// with a suffix, and is empty if the worker has none.
func (op *operation) setAside(ctx context.Context, merged, work string, conflicts []string, suffix string) (string, error) {
	if len(conflicts) == 0 {
		return merged, nil
	}
	sides, err := op.store.Changes(ctx, op.chain.Tree, work)
	if err != nil {
		return "", err
	}
	var unmarked []store.Change
	for _, c := range sides {
		if !slices.Contains(conflicts, c.Path) {
			continue
		}
		content, isText, err := op.objects.Text(merged+":"+c.Path, maxText)
		if err != nil {
			return "", err
		}
		if !isText || !marker().MatchString(content) {
			unmarked = append(unmarked, c)
		}
	}
	return op.store.Edit(ctx, merged, func(e *store.Editor) {
		for _, c := range unmarked {
			e.Set(c.Path, c.Old)
			if c.New.Exists() {
				e.Set(c.Path+suffix, c.New)
			} else {
				e.Write(c.Path+suffix, store.ModeFile, nil)
			}
		}
	})
}

// unresolved lists the conflicts that the change between two trees brings.
func (op *operation) unresolved(ctx context.Context, from, to string) (found workspace.Conflicts, err error) {
	added, err := op.store.Changes(ctx, from, to, "--diff-filter=A")
	if err != nil {
		return found, err
	}
	found.Aside = slices.DeleteFunc(store.Paths(added), func(name string) bool { return !asideName().MatchString(name) })
	touched, err := op.store.Changes(ctx, from, to, "--diff-filter=d", "-G"+markerLine)
	for _, c := range touched {
		content, _, err := op.objects.Text(c.New.ID, maxText) // -G also finds the files from which markers were removed
		if err != nil {
			return found, err
		}
		if marker().MatchString(content) {
			found.Marked = append(found.Marked, c.Path)
		}
	}
	return found, err
}

// checkResolved returns a *ConflictError if a change brings conflicts that a worker was to resolve.
func (op *operation) checkResolved(ctx context.Context, change treeChange) error {
	left, err := op.unresolved(ctx, change.From, change.To)
	switch {
	case err != nil:
		return err
	case len(left.Marked) > 0:
		return &ConflictError{Files: left.Marked, Why: phrase.MarkersRemain}
	case len(left.Aside) > 0:
		return &ConflictError{Files: left.Aside, Why: phrase.BothVersionsRemain}
	}
	return nil
}
