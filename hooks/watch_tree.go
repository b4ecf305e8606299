package hooks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/realpath"
)

// fileTree keeps a watch on, and a reading of, every folder that is not ignored. Its keys are paths
// relative to root, which is ".". Nothing in it grows with the number of events.
type fileTree struct {
	watch   *fileWatch
	notify  *fsnotify.Watcher
	root    string
	exclude map[string]bool // absolute

	repo        gitRepo
	inherited   *ignoreRules
	ignoreFiles []string // the files that inherited was read from

	folders    map[string]*folderReading
	names      int               // the sum of names over folders
	watched    map[fileID]string // the path under which each folder is watched
	incomplete map[string]bool   // folders with a subfolder that could not be watched
	dirty      map[string]bool   // folders to read again
	stale      bool              // something has changed since the last refresh

	// Since the last digest:
	before     map[string]*folderReading // the readings replaced; nil for a folder that had none
	written    map[string]bool           // files written, since a write need not change a stamp
	renamed    map[string]bool           // folders renamed; an equal inode is no proof, since a deleted folder's is soon reused
	lostEvents bool
}

func newFileTree(watch *fileWatch, notify *fsnotify.Watcher, root string, exclude []string) *fileTree {
	t := &fileTree{
		watch: watch, notify: notify, root: realpath.Of(root), exclude: map[string]bool{},
		folders: map[string]*folderReading{}, watched: map[fileID]string{},
		incomplete: map[string]bool{}, dirty: map[string]bool{".": true},
	}
	for _, dir := range exclude {
		t.exclude[realpath.Of(dir)] = true
	}
	t.forgetChanges()
	return t
}

func (t *fileTree) abs(rel string) string { return filepath.Join(t.root, rel) }

func (t *fileTree) forgetChanges() {
	t.before, t.written, t.renamed = map[string]*folderReading{}, map[string]bool{}, map[string]bool{}
	t.lostEvents = false
}

// previous is a folder's reading at the last digest, or nil.
func (t *fileTree) previous(rel string) *folderReading {
	if reading, ok := t.before[rel]; ok {
		return reading
	}
	return t.folders[rel]
}

func (t *fileTree) excludes(rules *ignoreRules, abs string, isDir bool) bool {
	return filepath.Base(abs) == ".git" || t.exclude[abs] || rules.ignores(abs, isDir)
}

// markEvent marks the folders that must be read again after an event, and reports whether there is
// any reason to refresh.
func (t *fileTree) markEvent(event fsnotify.Event) bool {
	abs := filepath.Clean(event.Name)
	matters := slices.Contains(t.ignoreFiles, abs)
	if rel, err := filepath.Rel(t.root, abs); err == nil && t.concerns(rel, event) {
		matters = true
		t.dirty[path.Dir(rel)] = true
		if t.folders[rel] != nil {
			t.dirty[rel] = true // it may have lost its watch
		}
		if entry, ok := t.previous(path.Dir(rel)).find(path.Base(rel)); ok {
			if entry.mode.IsDir() && event.Has(fsnotify.Rename) {
				t.renamed[rel] = true
			} else if entry.mode.IsRegular() && event.Has(fsnotify.Write) {
				t.written[rel] = true
			}
		}
	}
	t.stale = t.stale || matters
	return matters
}

// concerns reports whether an event is about an entry that is watched, or about the ignore rules.
func (t *fileTree) concerns(rel string, event fsnotify.Event) bool {
	parent, name, abs := t.folders[path.Dir(rel)], path.Base(rel), t.abs(rel)
	if parent == nil || !filepath.IsLocal(rel) {
		return false
	}
	if name == ".git" {
		return event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename)
	}
	if _, known := parent.find(name); known || rel == "." || name == ".gitignore" {
		return true
	}
	asFile, asFolder := t.excludes(parent.rules, abs, false), t.excludes(parent.rules, abs, true)
	if asFile == asFolder {
		return !asFile
	}
	info, err := os.Lstat(abs)
	return err == nil && !t.excludes(parent.rules, abs, info.IsDir())
}

func (t *fileTree) markAll() {
	t.stale = true
	t.dirty["."] = true
	for rel := range t.folders {
		t.dirty[rel] = true
	}
}

// refresh reads the dirty folders and any new ones below them, breadth first.
func (t *fileTree) refresh(ctx context.Context) {
	t.readInherited()
	levels := map[int][]string{}
	enqueue := func(rel string) { levels[pathDepth(rel)] = append(levels[pathDepth(rel)], rel) }
	for rel := range t.dirty {
		enqueue(rel)
	}
	t.dirty = map[string]bool{}
	t.stale = false
	for depth := 0; len(levels) > 0; depth++ {
		slices.Sort(levels[depth])
		for _, rel := range slices.Compact(levels[depth]) {
			if ctx.Err() != nil {
				return
			}
			t.update(ctx, rel, enqueue)
		}
		delete(levels, depth)
	}
}

func pathDepth(rel string) int {
	if rel == "." {
		return 0
	}
	return 1 + strings.Count(rel, "/")
}

func (t *fileTree) readInherited() {
	repo, _ := gitrepo.Around(t.root)
	t.repo = gitRepo(repo)
	rules, files := t.repo.inherited(t.root)
	if !rules.equal(t.inherited) {
		t.inherited = rules
		t.markAll()
	}
	for i, file := range files {
		files[i] = realpath.Of(file)
		// Without this watch, as when the folder is missing, the file is still read at each refresh.
		_ = t.notify.Add(filepath.Dir(files[i]))
	}
	t.ignoreFiles = files
}

// update replaces a folder's reading, and enqueues the subfolders that this affects.
func (t *fileTree) update(ctx context.Context, rel string, enqueue func(string)) {
	if entry, ok := t.folders[path.Dir(rel)].find(path.Base(rel)); rel != "." && (!ok || !entry.mode.IsDir()) {
		return // dropped with its parent's update
	}
	old := t.folders[rel]
	reading, err := t.read(ctx, rel, old)
	if err != nil {
		t.drop(rel)
		gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
		if gone && rel == "." {
			t.watch.warnOnce("root", fmt.Sprintf("file changes are not reported: the folder %s is gone; restart the hub once it is back", t.root))
		} else if !gone && ctx.Err() == nil {
			t.incomplete[path.Dir(rel)] = true
			t.watch.warnUnwatched(err)
		}
		return
	}
	t.replace(rel, reading)
	if old != nil {
		for _, entry := range old.entries {
			if now, _ := reading.find(entry.name); entry.mode.IsDir() && !now.mode.IsDir() {
				t.drop(path.Join(rel, entry.name))
			}
		}
	}
	for _, entry := range reading.entries {
		if !entry.mode.IsDir() {
			continue
		}
		sub := path.Join(rel, entry.name)
		if old == nil || old.rules != reading.rules || t.watched[entry.id] != sub {
			enqueue(sub)
		}
	}
}

// read watches a folder before it lists it, so that no change falls between the two.
func (t *fileTree) read(ctx context.Context, rel string, old *folderReading) (*folderReading, error) {
	dir := t.abs(rel)
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	reading := &folderReading{id: stampOf(info).id}

	// A watch follows its folder, yet reports under the old path until it is removed.
	if was, ok := t.watched[reading.id]; ok && was != rel {
		t.unwatch(was, reading.id)
	}
	room := t.watch.maxEntries - t.names
	if old != nil {
		room += old.names
		if old.id != reading.id {
			t.unwatch(rel, old.id)
		}
	} else if len(t.folders) >= t.watch.maxFolders {
		return nil, errWatchCap
	} else if _, err := eachInFolder(ctx, dir, room, func(fs.DirEntry) {}); err != nil {
		return nil, err // counted first, since kqueue would open every entry
	}
	if err := t.watch.add(t.notify, dir); err != nil {
		return nil, phrase.Errorf("watch %s: %w", dir, err)
	}
	t.watched[reading.id] = rel

	reading.rules = t.rulesIn(rel)
	if old != nil && old.rules.equal(reading.rules) {
		reading.rules = old.rules
	}
	reading.names, err = eachInFolder(ctx, dir, room, func(entry fs.DirEntry) {
		if t.excludes(reading.rules, filepath.Join(dir, entry.Name()), entry.IsDir()) {
			return
		}
		if info, err := entry.Info(); err == nil {
			reading.entries = append(reading.entries, folderEntry{entry.Name(), stampOf(info)})
		}
	})
	if err != nil {
		t.unwatch(rel, reading.id)
		return nil, err
	}
	slices.SortFunc(reading.entries, func(a, b folderEntry) int { return strings.Compare(a.name, b.name) })
	reading.entries = slices.Clone(reading.entries) // sheds spare capacity
	return reading, nil
}

func (t *fileTree) rulesIn(rel string) *ignoreRules {
	dir := t.abs(rel)
	if rel == "." {
		return t.inherited.withGitignore(dir)
	}
	if repo, ok := gitrepo.At(dir); ok {
		return gitRepo(repo).rules().withGitignore(dir) // outer rules stop at a nested repository
	}
	return t.folders[path.Dir(rel)].rules.withGitignore(dir)
}

// replace stores a folder's new reading. A nil reading removes the folder.
func (t *fileTree) replace(rel string, reading *folderReading) {
	old := t.folders[rel]
	if old != nil {
		t.names -= old.names
	}
	if _, ok := t.before[rel]; !ok {
		t.before[rel] = old
	}
	delete(t.incomplete, rel)
	if reading != nil {
		t.folders[rel] = reading
		t.names += reading.names
		return
	}
	delete(t.folders, rel)
	if t.before[rel] == nil {
		delete(t.before, rel) // it was created and removed since the last digest
	}
}

// drop stops watching a folder and all below it.
func (t *fileTree) drop(rel string) {
	old := t.folders[rel]
	if old == nil {
		return
	}
	t.unwatch(rel, old.id)
	t.replace(rel, nil)
	for _, entry := range old.entries {
		if entry.mode.IsDir() {
			t.drop(path.Join(rel, entry.name))
		}
	}
}

func (t *fileTree) unwatch(rel string, id fileID) {
	if t.watched[id] == rel {
		delete(t.watched, id)
		_ = t.notify.Remove(t.abs(rel)) // fails if the watch went with its folder
	}
}
