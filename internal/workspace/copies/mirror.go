package copies

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/atomicfile"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/shim"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// A Layered copy is an overlay of four folders. From the bottom:
//
//	base   a mirror of the operator's files, which all copies share
//	index  the index of each repository
//	given  how the task's files differ from the base
//	the copy's own folder, which takes what its runs write
//
// The live project is no layer, since a run would then see the operator's later edits. The base has the
// files of a snapshot, and hard links to the ignored ones. So `rm -rf node_modules` works as it would not
// on a mount point, and an install or a build of the operator's does not disturb a running task.

func (op *operation) baseDir() string { return op.file("base") }

// baseListing describes the base. The base is never synced, so it counts only within one boot.
func (op *operation) baseListing() *listing.Listing {
	if l, _ := listing.Load(op.file("base.listing")); l.Label == shim.BootID() {
		return l
	}
	return &listing.Listing{}
}

func (t *openTask) baseUserFile() string { return t.file("base.users", t.Name) }

// othersUseBase reports whether another copy may be mounted. The kernel forbids changing a layer then.
func (t *openTask) othersUseBase() bool {
	users, _ := os.ReadDir(t.file("base.users")) // there may never have been any
	return slices.ContainsFunc(users, func(user os.DirEntry) bool { return user.Name() != t.Name })
}

// layUnder makes the layers under the copy's folder show the saved work. now lists the operator's files,
// which the chain ends with.
func (t *openTask) layUnder(ctx context.Context, base, now *listing.Listing) error {
	if err := errors.Join(mounts.RemoveAll(t.beside("given")), os.MkdirAll(t.file("base.users"), 0o700)); err != nil {
		return err
	}
	given, err := newWriter(ctx, t.beside("given"), true)
	if err != nil {
		return err
	}
	if base.Label != "" && t.othersUseBase() {
		err = t.mirror(given, base, now, t.linkIgnored)
	} else {
		err = t.updateBase(ctx, base, now)
	}
	if err != nil {
		return err
	}
	if err := os.WriteFile(t.baseUserFile(), nil, 0o600); err != nil {
		return err
	}
	return t.writeChanges(given, t.chain.Tree, t.Work.Tree, now)
}

// updateBase brings the base up to date. It has no listing meanwhile, so after a crash it is made again.
func (op *operation) updateBase(ctx context.Context, base, now *listing.Listing) error {
	if base.Label != "" && base.Same(now) {
		return nil
	}
	if err := os.RemoveAll(op.file("base.listing")); err != nil {
		return err
	}
	if base.Label == "" {
		if err := mounts.RemoveAll(op.baseDir()); err != nil {
			return err
		}
	}
	w, err := newWriter(ctx, op.baseDir(), false)
	if err == nil {
		err = op.mirror(w, base, now, op.linkIgnored)
	}
	if err != nil {
		return err
	}
	now.Label = shim.BootID()
	return now.Save(op.file("base.listing"), atomicfile.Unsynced)
}

// putIgnored writes one of the operator's ignored files, or leaves it out. from is the top.
type putIgnored func(w *writer, from *os.Root, name string, e listing.Entry) error

// mirror takes a folder from one listing of the operator's files to the one that the chain ends with.
func (op *operation) mirror(w *writer, old, now *listing.Listing, put putIgnored) error {
	files, ignored := listing.Diff(old.Files, now.Files), listing.Diff(old.Ignored, now.Ignored)
	// A folder that has become ignored, or has ceased to be, is in both. So all that is in it is written again.
	for _, c := range slices.Concat(files, ignored) {
		if c.Old.Kind != listing.None && c.Old.Kind != c.New.Kind {
			if err := w.remove(c.Path); err != nil {
				return err
			}
		}
	}
	if err := op.writeSnapshot(w, files); err != nil {
		return err
	}
	from, err := os.OpenRoot(op.top)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	for _, c := range ignored {
		if c.New.Kind == listing.None {
			continue
		}
		if err := put(w, from, c.Path, c.New); err != nil {
			return err
		}
	}
	return nil
}

// writeSnapshot writes files as the chain has them, with the permissions and times that were listed.
func (op *operation) writeSnapshot(w *writer, changes []listing.Change) error {
	const many = 500 // beyond this, listing the tree once is quicker than finding each path in it
	ids := map[string]string{}
	if len(changes) > many {
		all, err := op.store.Files(w.ctx, op.chain.Tree)
		if err != nil {
			return err
		}
		for _, c := range all {
			ids[c.Path] = c.New.ID
		}
	}
	for _, c := range changes {
		var err error
		switch {
		case c.New.Kind == listing.Folder:
			err = w.folder(c.Path, c.New.Perm)
		case c.New.Kind.IsLeaf():
			name, known := ids[c.Path]
			if !known {
				name = op.chain.Tree + ":" + c.Path
			}
			err = op.objects.Read(name, func(content io.Reader) error { return w.file(c.Path, c.New, content) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkIgnored is a putIgnored for a layer that no run can write.
func (op *operation) linkIgnored(w *writer, from *os.Root, name string, e listing.Entry) error {
	if e.Kind == listing.File && w.link(name, filepath.Join(op.top, name)) {
		info, err := os.Lstat(w.at(name))
		if err == nil && int64(info.Sys().(*syscall.Stat_t).Ino) == e.Inode {
			return nil
		}
		// The path has led to another file than the one that was listed.
		if err := w.erase(name); err != nil {
			return err
		}
	}
	return copyIgnored(w, from, name, e)
}

// copyIgnored is a putIgnored that copies. It leaves out a file that has gone, or that cannot be read.
func copyIgnored(w *writer, from *os.Root, name string, e listing.Entry) error {
	switch e.Kind {
	case listing.Folder:
		return w.folder(name, e.Perm)
	case listing.Link:
		if target, err := from.Readlink(name); err == nil {
			return w.file(name, e, strings.NewReader(target))
		}
		return nil
	}
	file, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return w.file(name, e, file)
}

// writeChanges takes a folder from one tree to another. now lists the operator's files.
func (op *operation) writeChanges(w *writer, from, to string, now *listing.Listing) error {
	changes, err := op.store.Changes(w.ctx, from, to, "-t")
	if err != nil {
		return err
	}
	for _, c := range slices.Backward(changes) { // a folder comes after what is in it
		switch {
		case c.New.Exists():
		case c.Old.Mode != store.ModeFolder, w.isLayer && !now.HasIgnored(c.Path):
			err = w.remove(c.Path)
		case !w.isLayer:
			w.removeIfEmpty(c.Path)
		}
		if err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.New.Exists() && c.New.Mode != store.ModeFolder && !op.excluded(c.Path) {
			if err := op.writeItem(w, c.Path, c.New); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeItem writes a stored file as a new one.
func (op *operation) writeItem(w *writer, name string, item store.Item) error {
	e := listing.Entry{Kind: listing.File, Perm: 0o644}
	switch item.Mode {
	case store.ModeLink:
		e.Kind = listing.Link
	case store.ModeExecutable:
		e.Perm = 0o755
	}
	return op.objects.Read(item.ID, func(content io.Reader) error { return w.file(name, e, content) })
}
