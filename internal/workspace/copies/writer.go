package copies

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace/listing"
)

// writer puts files in a folder of ours, while no run is using it. It never follows a link there, and
// never writes into an existing file, which may be a hard link to the operator's.
type writer struct {
	ctx context.Context
	dir string
	// isLayer says that the folder lies over others, so that a deletion needs a whiteout.
	isLayer bool
	folders map[string]bool // the paths that are known to be real folders
}

func newWriter(ctx context.Context, dir string, isLayer bool) (*writer, error) {
	return &writer{ctx, dir, isLayer, map[string]bool{"": true}}, os.MkdirAll(dir, 0o755)
}

func (w *writer) at(name string) string { return filepath.Join(w.dir, name) }

// makeFolder makes name a real folder, in place of anything else. Its parent must be one already.
func (w *writer) makeFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	info, missing := os.Lstat(w.at(name))
	if missing != nil || !info.IsDir() {
		if missing == nil {
			_ = os.Remove(w.at(name)) // or else Mkdir fails
		}
		if err := os.Mkdir(w.at(name), 0o755); err != nil {
			return err
		}
		if missing == nil && w.isLayer { // what the whiteout or the file covered must stay covered
			if err := unix.Lsetxattr(w.at(name), listing.OpaqueAttribute, []byte("y"), 0); err != nil {
				return err
			}
		}
	}
	w.folders[name] = true
	return nil
}

func (w *writer) makeParents(name string) error {
	for _, dir := range listing.Parents(name) {
		if err := w.makeFolder(dir); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

// folder makes a folder that its owner can use.
func (w *writer) folder(name string, perm fs.FileMode) error {
	if err := errors.Join(w.makeParents(name), w.makeFolder(name)); err != nil {
		return err
	}
	return os.Chmod(w.at(name), perm|0o700)
}

// blocked reports whether something other than a folder is on the way to name.
func (w *writer) blocked(name string) bool {
	for _, dir := range listing.Parents(name) {
		if w.folders[dir] {
			continue
		}
		if info, err := os.Lstat(w.at(dir)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// has reports whether anything is at name, or in its way.
func (w *writer) has(name string) bool { return w.blocked(name) || exists(w.at(name)) }

// erase takes what is at name out of this folder.
func (w *writer) erase(name string) error {
	if w.blocked(name) {
		return nil
	}
	if w.folders[name] {
		w.folders = map[string]bool{"": true}
	}
	return mounts.RemoveAll(w.at(name))
}

// remove makes name missing, also from the layers below.
func (w *writer) remove(name string) error {
	if !w.isLayer || w.blocked(name) {
		return w.erase(name)
	}
	return w.create(name, func(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) })
}

// removeIfEmpty removes a folder that has nothing in it.
func (w *writer) removeIfEmpty(name string) {
	if !w.blocked(name) && syscall.Rmdir(w.at(name)) == nil {
		delete(w.folders, name)
	}
}

// create replaces whatever is at name. put must fail with fs.ErrExist if anything is at its path.
func (w *writer) create(name string, put func(path string) error) error {
	if err := w.makeParents(name); err != nil {
		return err
	}
	err := put(w.at(name))
	if errors.Is(err, fs.ErrExist) {
		if err = w.erase(name); err == nil {
			err = put(w.at(name))
		}
	}
	return err
}

// file writes a file or, for the kind Link, a link to content. A file with no time of its own is new.
func (w *writer) file(name string, e listing.Entry, content io.Reader) error {
	if e.Kind == listing.Link {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return w.create(name, func(path string) error { return os.Symlink(string(target), path) })
	}
	return w.create(name, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, e.Perm)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err = errors.Join(err, file.Chmod(e.Perm), file.Close()); err != nil || e.Modified == 0 {
			return err
		}
		return os.Chtimes(path, time.Time{}, time.Unix(0, e.Modified)) // so that builds stay incremental
	})
}

// link makes name a hard link to a file, and reports whether it could.
func (w *writer) link(name, from string) bool {
	return w.create(name, func(path string) error { return os.Link(from, path) }) == nil
}
