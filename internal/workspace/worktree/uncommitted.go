package worktree

import (
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The worker gets the operator's uncommitted work as a commit, so many git commands take that work
// out of its files. Accept would read this as a change, and delete the only copy. The guard in this
// file runs whenever the worker's files are read, so diffs, dependants and accepts all agree.

// untouched is the time that checkOut gives to git's record of a worktree. Git makes its lock files
// in that folder, so the time stays only until the worker runs git.
var untouched = time.Unix(1_000_000_000, 0)

// guard decides, file by file, whether the worker edited the uncommitted work or dropped it.
type guard struct {
	*worktree
	committed string // the operator's HEAD when the task began
	start     string // that, with the uncommitted work

	ranGit        bool            // the worker ran a git command that locks its index, if only `git status`
	undone        bool            // some file that git tracks is back exactly as committed
	leftStart     bool            // the worker's HEAD no longer has the start commit
	everLeftStart bool            // at some time its HEAD did not have the start commit
	staged        map[string]bool // files that the worker has changed with git; nil if that is unknown
	reverted      map[string]bool // files that its index has exactly as committed has them
	operator      map[string]bool // files with uncommitted work of the operator's, not only of dependencies
	refresh       string          // the merge that the worker was last asked to resolve, or ""
	resolved      []string        // the conflicts in that merge
}

// version is one side of a file. Its mode is modeNone if the file is not there.
type version struct{ mode, id string }

func (v version) exists() bool { return v.mode != modeNone }

func (v version) entry(path string) string { return v.mode + " " + v.id + "\t" + path }

// contested is a file with uncommitted work, which the worker did not leave as it was given.
type contested struct {
	path                     string
	committed, given, worker version
	renamed                  version // what the worker has under a new name, if worker is missing
}

// keepUncommitted returns files with the uncommitted work that the worker dropped put back. Where
// the worker may have meant it, or wrote something else in its place, the file gets conflict markers,
// which accept refuses and a follow-up resolves.
func (wt *worktree) keepUncommitted(ctx context.Context, files, head string, visited []string) (string, error) {
	g := &guard{worktree: wt, start: wt.refs[refStart], committed: wt.refs[refStart] + "^"}
	raw, err := wt.Output(ctx, "cat-file", "commit", g.start)
	if err != nil || !strings.HasSuffix(raw, "\n"+startSubject) || !strings.Contains(raw, "\nparent ") {
		return files, err
	}
	all, err := g.contestedFiles(ctx, files)
	if err != nil || len(all) == 0 {
		return files, err
	}
	if err := g.readGitUse(ctx, head, visited); err != nil {
		return "", err
	}
	g.undone = slices.ContainsFunc(all, func(c contested) bool { return c.worker.exists() && c.worker == c.committed })
	unsaved, err := wt.changedPaths(ctx, wt.work(), files)
	if err != nil {
		return "", err
	}
	var entries []string
	for _, c := range all {
		if !g.leftStart && !unsaved[c.path] {
			continue // it was judged when it was saved
		}
		kept, err := g.keep(ctx, c)
		if err != nil {
			return "", err
		}
		entries = append(entries, kept...)
	}
	return g.amendKeepingDisplaced(ctx, files, entries)
}

func (g *guard) contestedFiles(ctx context.Context, files string) ([]contested, error) {
	uncommitted, err := g.changes(ctx, g.committed, g.start)
	if err != nil {
		return nil, err
	}
	committed := map[string]version{}
	for _, c := range uncommitted {
		if c.oldMode != modeSubmodule && c.newMode != modeSubmodule && !g.classified(c.path) {
			committed[c.path] = version{c.oldMode, c.oldID}
		}
	}
	changes, err := g.changes(ctx, "--find-renames", g.start, files)
	if err != nil {
		return nil, err
	}
	byPath := map[string]contested{}
	for _, c := range changes {
		old, isUncommitted := committed[c.path]
		if isUncommitted {
			worker := version{c.newMode, c.newID}
			if !worker.exists() {
				worker.id = strings.Repeat("0", len(c.oldID))
			}
			given := version{c.oldMode, c.oldID}
			if !given.exists() {
				given.id = strings.Repeat("0", len(c.newID))
			}
			byPath[c.path] = contested{path: c.path, committed: old, given: given, worker: worker, renamed: worker}
		} else if c.renamedFrom != nil {
			if from, ok := byPath[c.renamedFrom.path]; ok {
				from.renamed = version{c.newMode, c.newID}
				byPath[from.path] = from
			}
		}
	}
	return slices.Collect(maps.Values(byPath)), nil
}

// readGitUse finds what the worker did with git, and what it was asked to resolve.
func (g *guard) readGitUse(ctx context.Context, head string, visited []string) error {
	for _, id := range sorted(append(slices.Clone(visited), head)) {
		// The start commit keeps its author when it is amended or rebased.
		ours, err := g.Output(ctx, "rev-list", "--max-count=1", "--fixed-strings", "--author=<"+email+">", id, "^"+g.committed, "--")
		if err != nil {
			return err
		}
		g.everLeftStart = g.everLeftStart || ours == ""
		g.leftStart = g.leftStart || ours == "" && id == head
	}
	snapshot, err := g.base(ctx, g.chain, g.work())
	if err != nil {
		return err
	}
	if g.operator, err = g.changedPaths(ctx, g.committed, snapshot); err != nil {
		return err
	}
	if err := g.findRefresh(ctx); err != nil {
		return err
	}
	record, err := os.Stat(g.adminDir())
	g.ranGit = err != nil || !record.ModTime().Equal(untouched)
	own := g.workerIndex()
	if own == nil {
		return nil
	}
	differs := map[string]map[string]bool{}
	for _, commit := range []string{g.start, g.refresh, g.committed} {
		if commit == "" {
			continue
		}
		paths, err := own.list(ctx, "diff-index", "--cached", "-z", "--name-only", commit, "--")
		if err != nil {
			return ctx.Err() // the worker broke its index, so every file counts as staged
		}
		differs[commit] = setOf(paths)
	}
	g.staged, g.reverted = map[string]bool{}, map[string]bool{}
	for path := range differs[g.start] {
		g.staged[path] = g.refresh == "" || differs[g.refresh][path]
		g.reverted[path] = g.staged[path] && !differs[g.committed][path]
	}
	return nil
}

// findRefresh finds the latest refresh, unless an accept has come after it.
func (g *guard) findRefresh(ctx context.Context) error {
	latest := 0
	for name := range g.refs {
		if number, ok := strings.CutPrefix(name, refRefresh); ok {
			attempt, _ := strconv.Atoi(number)
			latest = max(latest, attempt)
		}
	}
	refresh := g.refs[refRefresh+strconv.Itoa(latest)]
	if refresh == "" {
		return nil
	}
	accepted, err := g.isAncestor(ctx, refresh, g.chain)
	if accepted || err != nil {
		return err
	}
	g.refresh = refresh
	g.resolved, err = g.recordedConflicts(ctx, refresh)
	return err
}

// keep returns the index entries that keep c's uncommitted work: none if the worker's file may stand.
func (g *guard) keep(ctx context.Context, c contested) ([]string, error) {
	if g.leftStart && c.worker == c.committed {
		return []string{c.given.entry(c.path)}, nil
	}
	t, err := g.readTexts(ctx, c)
	if err != nil || marker().MatchString(t.worker) {
		return nil, err
	}
	base := "\x01\n" // shares nothing with either side, so that every difference is marked
	if g.leftStart {
		if hasAll(t) {
			return nil, nil
		}
		if c.given.exists() && c.worker.exists() {
			base = t.committed
		}
	} else {
		dropped, err := g.dropped(ctx, c, t)
		if !dropped || err != nil {
			return nil, err
		}
	}

	if !t.mergeable || t.given == t.worker && !g.leftStart || t.given+t.worker == "" {
		return g.setAside(ctx, c)
	}
	merged, err := g.mergeText(ctx, t.worker, base, t.given)
	if err != nil {
		return nil, err
	}
	result := c.worker
	if !c.worker.exists() || c.given.exists() && c.worker.mode == c.committed.mode {
		result = c.given
	}
	result.id, err = g.withStdin(merged).Output(ctx, "hash-object", "-w", "--stdin")
	return []string{result.entry(c.path)}, err
}

// dropped reports whether the worker's file may lack the uncommitted work for another reason than
// that the worker edited it. Git replaces whole files, so a file that still has half of the
// operator's lines was edited.
func (g *guard) dropped(ctx context.Context, c contested, t texts) (bool, error) {
	usedGit := g.everLeftStart || g.staged == nil || g.staged[c.path]
	if !g.operator[c.path] && !usedGit {
		return false, nil // an edit of a dependency's work, which that task's refs still hold
	}
	if !c.worker.exists() && c.renamed.exists() {
		renamed, err := g.blob(ctx, c.renamed)
		own := ownLines(t.given, t.committed)
		return 2*len(without(own, renamed)) > len(own), err
	}
	restored := g.everLeftStart || g.reverted[c.path]
	asked := slices.Contains(g.resolved, c.path) || slices.Contains(g.resolved, g.asideName(c.path))
	own, err := g.undecidedLines(ctx, c, t, asked)
	if err != nil {
		return false, err
	}
	switch {
	case asked && len(own) == 0:
		// The worker was asked to choose, so only git's own doing is overruled.
		if hasAll(t) || !usedGit {
			return false, nil
		}
		if restored || !t.mergeable || !c.worker.exists() || !c.given.exists() {
			return g.everLeftStart || restored && c.committed.exists(), nil
		}
		return g.revertsPart(ctx, t)
	case !c.worker.exists():
		return usedGit || g.ranGit || g.undone, nil
	case !c.given.exists(), c.worker == c.committed:
		return true, nil
	case !t.mergeable:
		return usedGit || g.ranGit, nil
	case len(own) > 0 && len(without(own, t.worker)) == 0:
		return false, nil
	}

	added, removed, err := g.linesInHistory(ctx, c.path)
	if err != nil {
		return false, err
	}
	own = without(own, added)
	lost := without(own, t.worker)
	if len(own) > 0 && (len(lost) == 0 || 2*len(lost) <= len(own) && !restored) {
		return false, nil
	}
	written := ownLines(t.worker, t.given)
	fromHistory := len(without(written, added+removed)) < len(written)
	if len(lost) > 0 && (usedGit || fromHistory || g.ranGit && !keepsMostWords(lost, written)) {
		return true, nil
	}
	return g.revertsPart(ctx, t)
}

// revertsPart reports whether the worker's text has some uncommitted change back exactly as committed.
func (g *guard) revertsPart(ctx context.Context, t texts) (bool, error) {
	merged, err := g.mergeText(ctx, t.worker, t.committed, t.given, "--ours")
	return merged != t.worker, err
}

// undecidedLines returns the uncommitted lines of a file, less those that an earlier attempt edited
// and, if the worker was asked to resolve the file, those between its conflict markers.
func (g *guard) undecidedLines(ctx context.Context, c contested, t texts, asked bool) ([]string, error) {
	if !t.mergeable {
		return nil, nil
	}
	// A file that is missing from a commit has none of the lines.
	saved, _ := g.Output(ctx, "cat-file", "blob", g.work()+":"+c.path)
	own := ownLines(t.given, t.committed)
	own = without(own, strings.Join(without(own, saved), "\n"))
	if asked {
		shown, _ := g.Output(ctx, "cat-file", "blob", g.refresh+":"+c.path)
		own = without(own, strings.Join(markedRegion().FindAllString(shown, -1), "\n"))
	}
	return own, ctx.Err()
}

// linesInHistory returns the lines that recent commits and the stash added to a file and removed from it.
func (g *guard) linesInHistory(ctx context.Context, path string) (added, removed string, err error) {
	commits, err := g.Output(ctx, "rev-list", "--max-count=500", "--invert-grep", "--fixed-strings", "--grep="+startSubject,
		"--branches", "--tags", "--remotes", "--glob=refs/stas[h]", g.committed, "--")
	if err != nil {
		return "", "", err
	}
	patches, err := g.withStdin(commits+"\n").Output(ctx, "diff-tree", "--stdin", "-r", "-m", "--root", "--patch", "--unified=0", "--", ":(literal)"+path)
	var plus, minus strings.Builder
	for line := range strings.Lines(patches + "\n") {
		switch line[0] {
		case '+':
			plus.WriteString(line[1:])
		case '-':
			minus.WriteString(line[1:])
		}
	}
	return plus.String(), minus.String(), err
}

// setAside returns the entries for a conflict that markers cannot show. The operator's version stays, and the
// worker's goes beside it: an empty file if the worker has none.
func (g *guard) setAside(ctx context.Context, c contested) (entries []string, err error) {
	aside := c.worker
	if !aside.exists() {
		aside.mode = "100644"
		aside.id, err = g.Output(ctx, "hash-object", "-w", "--stdin")
	}
	return []string{c.given.entry(c.path), aside.entry(g.asideName(c.path))}, err
}

// asideName is the name that git's merge gives to the worker's side of a file.
func (g *guard) asideName(path string) string {
	return path + "~" + strings.ReplaceAll(g.ref(refWork), "/", "_")
}

// amendKeepingDisplaced returns files with these index entries put in. Where a file and a folder need
// the same name, the worker's files are set aside at the top of the repository.
func (g *guard) amendKeepingDisplaced(ctx context.Context, files string, entries []string) (string, error) {
	tree, err := g.amend(ctx, files, entries)
	if err != nil {
		return "", err
	}
	gone, err := g.changes(ctx, "--diff-filter=D", files, tree)
	if err != nil {
		return "", err
	}
	intended := setOf(entries)
	var displaced []string
	for _, c := range gone {
		if !intended[c.entry()] {
			displaced = append(displaced, version{c.oldMode, c.oldID}.entry(g.asideName(strings.ReplaceAll(c.path, "/", "_"))))
		}
	}
	return g.amend(ctx, tree, displaced)
}
