package copies

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"oyakata/internal/atomicfile"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// The copy's folder has a listing, made when the folder last agreed with the saved work. Whatever differs
// from that is the worker's doing. So a file that was never put there, as a classified one is not, is
// never taken for deleted.

func (t *openTask) listingFile() string { return t.beside("listing") }

// listFolder lists the copy's folder. A worker may be running there, unless settle is set, which makes
// a listing that the next can be compared with exactly.
func (t *openTask) listFolder(ctx context.Context, isLayer, settle bool) (*listing.Listing, error) {
	excludes, err := t.excludesAt(ctx, "")
	if err != nil {
		return nil, err
	}
	// A failure to read the store fails what is done with the listing.
	tracked := func(name string) bool {
		object, _ := t.objects.Find(t.Work.Tree + ":" + name)
		return object.ID != ""
	}
	o := listing.Options{
		Rules: listing.Rules{Excludes: excludes, Tracked: tracked, MatchFirst: true},
		Skip:  t.excluded, Limit: sizeLimit, WithIgnored: true, Unlock: true, Settle: settle,
	}
	if isLayer {
		o.LowerIgnoreFile = func(dir string) string {
			patterns, _, _ := t.objects.Text(t.Work.Tree+":"+path.Join(dir, ".gitignore"), listing.MaxIgnoreFile)
			return patterns
		}
	}
	found, err := listing.Read(ctx, t.folder(), o)
	if err != nil || len(found.Ignored) == 0 || !exists(filepath.Join(t.folder(), ".git", "index")) {
		return found, tooLarge(err, "the task's copy")
	}
	// The worker may have added ignored files to its own index.
	staged := t.stagedByWorker(ctx)
	o.Rules.Tracked = func(name string) bool { return staged(name) || tracked(name) }
	found, err = listing.Read(ctx, t.folder(), o)
	return found, tooLarge(err, "the task's copy")
}

// stagedByWorker returns a test of what the index of the copy's repository has. It reads nothing else of
// that repository, whose settings are the worker's. An index that is broken has nothing.
func (t *openTask) stagedByWorker(ctx context.Context) func(name string) bool {
	var files []string
	index := filepath.Join(t.folder(), ".git", "index")
	if info, err := os.Lstat(index); err == nil && info.Mode().IsRegular() {
		files, _ = t.store.WithEnv("GIT_INDEX_FILE="+index).List(ctx, "ls-files", "-z")
	}
	return listing.Among(files)
}

// lastListing returns the folder's listing. If there is none, every file counts as changed.
func (t *openTask) lastListing(ctx context.Context) (*listing.Listing, error) {
	last, found := listing.Load(t.listingFile())
	if found || t.Layout == workspace.Layered {
		return last, nil
	}
	files, err := t.store.Files(ctx, t.Work.Tree)
	last.Files = listing.Unknown(store.Paths(files))
	return last, err
}

func (t *openTask) rememberListing(l *listing.Listing) error {
	if err := os.MkdirAll(t.beside(), 0o700); err != nil {
		return err
	}
	return l.Save(t.listingFile(), atomicfile.Synced)
}

// folderChanges is what has been done in the folder since its last listing.
type folderChanges struct {
	now     *listing.Listing
	files   []listing.Change
	ignored []string // the outermost ignored files and folders in which something was written
}

// holdsWork reports whether the folder may have changes that are not saved.
func (t *openTask) holdsWork() bool {
	return t.Layout != "" && !t.Settled && !t.Checking && !t.ReadOnly && exists(t.folder())
}

func (t *openTask) readChanges(ctx context.Context, settle bool) (c folderChanges, err error) {
	last, err := t.lastListing(ctx)
	if err != nil {
		return c, err
	}
	if c.now, err = t.listFolder(ctx, t.Layout == workspace.Layered, settle); err != nil {
		return c, err
	}
	c.files = slices.DeleteFunc(listing.Diff(last.Files, c.now.Files), func(change listing.Change) bool { return t.excluded(change.Path) })
	ignored := listing.Diff(last.Ignored, c.now.Ignored)
	c.files = t.withoutGivenIgnored(c.files, ignored)
	for _, change := range ignored {
		if change.New.Kind.IsLeaf() {
			c.ignored = append(c.ignored, c.now.IgnoredRoot(change.Path))
		}
	}
	for _, name := range t.Large {
		if entries, _ := os.ReadDir(t.largeFolder(name)); len(entries) > 0 {
			c.ignored = append(c.ignored, name+"/")
		}
	}
	return c, nil
}

// isLeftOut reports whether a path is, or lies in, an ignored file or folder that the task wrote.
func (t *openTask) isLeftOut(name string) bool {
	return slices.ContainsFunc(t.LeftOut, func(left string) bool { return listing.Within(name, strings.TrimSuffix(left, "/")) })
}

// largeFolder takes what runs write in an ignored folder that is not mirrored.
func (t *openTask) largeFolder(name string) string { return t.beside("large", url.PathEscape(name)) }

// strip takes out of the folder all that the store has or does not want, leaving the repositories, what
// the task wrote that is left out, and the files in keep. Its caller has cleared the record's Layout.
func (t *openTask) strip(ctx context.Context, keep []string) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	now, err := t.listFolder(ctx, true, false)
	if err != nil {
		return err
	}
	unwanted := now.Skipped
	var folders []string
	for _, c := range listing.Diff(nil, now.Ignored) {
		if c.New.Kind == listing.Whiteout || now.IgnoredRoot(c.Path) == c.Path && !t.isLeftOut(c.Path) {
			unwanted = append(unwanted, c.Path)
		}
	}
	for _, c := range listing.Diff(nil, now.Files) {
		if c.New.Kind == listing.Folder || c.New.Kind == listing.Opaque {
			folders = append(folders, c.Path)
		} else if _, kept := slices.BinarySearch(keep, c.Path); !kept {
			unwanted = append(unwanted, c.Path)
		}
	}
	for _, name := range unwanted {
		if err := errors.Join(ctx.Err(), w.erase(name)); err != nil {
			return err
		}
	}
	for _, name := range slices.Backward(folders) {
		_ = unix.Lremovexattr(w.at(name), listing.OpaqueAttribute) // most have none
		w.removeIfEmpty(name)
	}
	return nil
}

// gatherLarge moves what was written in the folders that are not mirrored to its place in the copy.
func (t *openTask) gatherLarge(ctx context.Context) error {
	w, err := newWriter(ctx, t.folder(), false)
	for _, name := range t.Large {
		if err == nil && slices.Contains(t.LeftOut, name+"/") && exists(t.largeFolder(name)) {
			if err = errors.Join(w.makeParents(name), w.erase(name)); err == nil {
				err = os.Rename(t.largeFolder(name), w.at(name))
			}
		}
	}
	return err
}

// separateLarge is the reverse of gatherLarge, for the next run. A mount would otherwise hide what the
// task has written in those folders, and the next gatherLarge would replace it.
func (t *openTask) separateLarge(ctx context.Context) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	for _, name := range t.Large {
		info, missing := os.Lstat(w.at(name))
		if !slices.Contains(t.LeftOut, name+"/") || missing != nil || !info.IsDir() || w.blocked(name) {
			continue
		}
		if err := os.MkdirAll(t.beside("large"), 0o755); err != nil {
			return err
		}
		if err := os.Rename(w.at(name), t.largeFolder(name)); err != nil {
			return err
		}
		if err := w.folder(name, info.Mode().Perm()); err != nil { // the mount needs a folder
			return err
		}
	}
	return nil
}

// fill writes the saved work into a folder that has been stripped, with the ignored files that its layout has.
func (t *openTask) fill(ctx context.Context, layout workspace.Layout, now *listing.Listing) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	included := t.included()
	err = t.mirror(w, &listing.Listing{}, now, func(w *writer, from *os.Root, name string, e listing.Entry) error {
		switch {
		case w.has(name):
		case layout == workspace.Mounted:
			return copyIgnored(w, from, name, e)
		case layout == workspace.Apart && included.Match(name, e.Kind == listing.Folder):
			return t.copyRedirected(w, from, name, e)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.writeChanges(w, t.chain.Tree, t.Work.Tree, now)
}

// beginCheck records that a check may write in a whole copy. It stores the setup's files, which are no part
// of the saved work, since the setup does not run again for a follow-up.
func (t *openTask) beginCheck(ctx context.Context) error {
	if t.Checking {
		return nil
	}
	last, err := t.lastListing(ctx)
	if err != nil {
		return err
	}
	var bySetup []listing.Change
	if len(t.SetupFiles) > 0 {
		bySetup = slices.DeleteFunc(listing.Diff(nil, last.Files), func(c listing.Change) bool {
			_, found := slices.BinarySearch(t.SetupFiles, c.Path)
			return !found
		})
	}
	if t.BeforeCheck, err = t.store.Import(ctx, t.Work.Tree, store.Folder{Dir: t.folder(), Unlock: true}, bySetup); err != nil {
		return err
	}
	t.Checking = true
	return t.write()
}

// revertCheck takes a whole copy back to what the check was given. Ignored files stay.
func (t *openTask) revertCheck(ctx context.Context) error {
	changes, err := t.readChanges(ctx, false)
	if err != nil {
		return err
	}
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	touched := map[string]bool{}
	for _, c := range slices.Backward(changes.files) {
		touched[c.Path] = true
		if c.New.Kind == listing.Folder {
			w.removeIfEmpty(c.Path)
		} else if err := w.erase(c.Path); err != nil {
			return err
		}
	}
	saved, err := t.store.Files(ctx, t.BeforeCheck)
	for _, c := range saved {
		if err == nil && touched[c.Path] {
			err = t.writeItem(w, c.Path, c.New)
		}
	}
	if err != nil {
		return err
	}
	return t.relist(ctx, t.Layout)
}

// relist takes the folder as it now is for the saved work.
func (t *openTask) relist(ctx context.Context, layout workspace.Layout) error {
	now, err := t.listFolder(ctx, layout == workspace.Layered, true)
	if err != nil {
		return err
	}
	return t.rememberListing(now)
}

// free deletes all of the copy that can be made again from the store. What is left out stays, and so
// does a repository in which the worker has committed.
func (t *openTask) free(ctx context.Context) error {
	t.Layout, t.Checking = "", false
	if err := t.write(); err != nil || !exists(t.folder()) {
		return err
	}
	t.unregisterReleased(ctx)
	if len(t.LeftOut)+len(t.SetupFiles) > 0 || t.workerHasCommitted() {
		return errors.Join(t.gatherLarge(ctx), t.strip(ctx, t.SetupFiles), t.removeRunParts())
	}
	t.Repos = nil
	if err := t.write(); err != nil {
		return err
	}
	return errors.Join(t.removeRunParts(), mounts.RemoveAll(t.folder()), mounts.RemoveAll(t.beside()))
}

// removeRunParts deletes what only a run needs, and lets the base change.
func (t *openTask) removeRunParts() error {
	err := os.Remove(t.baseUserFile())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, mounts.RemoveAll(t.beside("given")), mounts.RemoveAll(t.beside("check")), mounts.RemoveAll(t.folder()+mounts.WorkSuffix))
}
