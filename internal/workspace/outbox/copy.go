package outbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// Copy puts the files in out into the project. It refuses with an api.Conflict, changing nothing, if a
// different file in the project was modified after since, if an entry is neither a regular file nor a
// folder, or if a path leads into .git or out of the project.
// If seen is not empty it is a hash from Diff, and anything but what that showed is refused too.
//
// Each replaced file is kept at its path under backup, which is made on demand; a different one
// that is there already becomes PATH.~1~, and so on. After an error the project is as it was. After
// a crash each file is old or new, and a second call finishes the job. Calls must not overlap.
func Copy(out, root, backup string, since time.Time, seen string) error {
	box, err := open(out, root)
	if err != nil {
		return err
	}
	defer box.close()
	if err := box.check(since); err != nil {
		return err
	}
	c := &copier{outbox: box}
	defer c.close()
	err = c.prepare(backup)
	if err == nil && seen != "" {
		err = c.verify(seen)
	}
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return errors.Join(err, c.undo())
	}
	return nil
}

// copier is one call of Copy. All that is likely to fail happens before the first file is replaced.
type copier struct {
	*outbox
	done    int      // how many of the changes are in place
	folders []string // that it made, outermost first
	backup  *os.Root
}

func (c *copier) close() {
	if c.backup != nil {
		_ = c.backup.Close()
	}
}

// tempFor names the temporary file for a path. The name is always the same, so that a second Copy
// clears away what a crash left.
func tempFor(path string) string {
	sum := sha256.Sum256([]byte(filepath.Base(path)))
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".oyakata-%x.tmp", sum[:8]))
}

// prepare makes the backups, and writes each new file beside its target.
func (c *copier) prepare(backup string) error {
	for _, it := range c.changes {
		if it.replaces {
			if err := c.backUp(backup, it); err != nil {
				return phrase.Errorf("back up %s: %w", text.Line(it.path, 200), err)
			}
		}
	}
	for _, it := range c.changes {
		err := c.makeFolder(filepath.Dir(it.target))
		if err == nil {
			it.sum, err = stage(c.out, it.path, c.project, it.target, it.newPerm(), it.old)
		}
		if err != nil {
			return phrase.Errorf("copy %s: %w", text.Line(it.path, 200), err)
		}
	}
	return nil
}

// verify compares the staged files, which are what commit puts in place, with a hash from Diff.
func (c *copier) verify(seen string) error {
	staged, err := c.hash()
	if err == nil && staged != seen {
		return api.Stalef("the task's files changed as they were being copied, so none was: read its diff again, then release it")
	}
	return err
}

// newPerm returns the permissions, before the umask, for a file that the project does not have yet.
func (it *item) newPerm() fs.FileMode {
	if it.mode&0o100 != 0 {
		return 0o777
	}
	return 0o666
}

// backUp copies the project's file that an item will replace into the backup folder.
func (c *copier) backUp(backup string, it *item) (err error) {
	if c.backup == nil {
		if err := os.MkdirAll(backup, 0o700); err != nil {
			return err
		}
		if c.backup, err = os.OpenRoot(backup); err != nil {
			return err
		}
	}
	if err := c.backup.MkdirAll(filepath.Dir(it.path), 0o700); err != nil {
		return err
	}
	if same, _ := sameContent(c.backup, it.path, c.project, it.target); same { // there is usually no backup yet
		return nil
	}
	if err := c.setAside(it.path); err != nil {
		return err
	}
	if _, err := stage(c.project, it.target, c.backup, it.path, 0o600, it.old); err != nil {
		return err
	}
	if err := c.backup.Rename(tempFor(it.path), it.path); err != nil {
		return err
	}
	syncFolders(c.backup, []string{it.path})
	return nil
}

// setAside moves an earlier backup to the first free numbered name.
func (c *copier) setAside(path string) error {
	free := path
	for n := 1; ; n++ {
		if _, err := c.backup.Lstat(free); err != nil {
			break
		}
		free = fmt.Sprintf("%s.~%d~", path, n)
	}
	if free == path {
		return nil
	}
	return c.backup.Rename(path, free)
}

func (c *copier) makeFolder(dir string) error {
	if _, err := c.project.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == "." {
		return err
	}
	if err := c.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := c.project.Mkdir(dir, 0o777); err != nil {
		return err
	}
	c.folders = append(c.folders, dir)
	return nil
}

// stage copies a file to tempFor(target), and returns the SHA-256 of what it wrote. The copy gets
// the permissions and owner of like, or else perm.
func stage(from *os.Root, path string, to *os.Root, target string, perm fs.FileMode, like fs.FileInfo) ([]byte, error) {
	source, err := openFile(from, path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if like != nil {
		perm = like.Mode().Perm()
	}
	_ = to.Remove(tempFor(target))
	f, err := to.OpenFile(tempFor(target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	if like != nil {
		if stat, ok := like.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
		}
		_ = f.Chmod(perm) // past the umask, on file systems that have permissions
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(f, sum), source)
	return sum.Sum(nil), errors.Join(err, f.Sync(), f.Close())
}

func (c *copier) commit() error {
	var targets []string
	for _, it := range c.changes {
		if !c.untouched(it) {
			return api.Errorf(api.Conflict, "%s changed in the project during the copy: release again", text.Line(it.path, 200))
		}
		if err := c.project.Rename(tempFor(it.target), it.target); err != nil {
			return err
		}
		c.done++
		targets = append(targets, it.target)
	}
	syncFolders(c.project, targets)
	return nil
}

// untouched reports whether the project's file is still as it was when it was compared.
func (c *copier) untouched(it *item) bool {
	now, err := c.project.Lstat(it.target)
	if it.old == nil || err != nil {
		return it.old == nil && errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(now, it.old) && now.Size() == it.old.Size() && now.ModTime().Equal(it.old.ModTime())
}

func (c *copier) undo() error {
	var failed error
	for i, it := range c.changes {
		if i < c.done {
			if err := c.restore(it); err != nil {
				failed = errors.Join(failed, phrase.Errorf("undo the copy of %s: %w", text.Line(it.path, 200), err))
			}
		}
		_ = c.project.Remove(tempFor(it.target))
	}
	for _, dir := range slices.Backward(c.folders) {
		_ = c.project.Remove(dir) // it stays if anything else is in it
	}
	return failed
}

func (c *copier) restore(it *item) error {
	if it.old == nil {
		return c.project.Remove(it.target)
	}
	if _, err := stage(c.backup, it.path, c.project, it.target, 0, it.old); err != nil {
		return err
	}
	// With a new time, the next Copy would take it for the operator's edit.
	_ = c.project.Chtimes(tempFor(it.target), time.Time{}, it.old.ModTime())
	return c.project.Rename(tempFor(it.target), it.target)
}

// syncFolders makes the names of these files durable, as far as the file system allows.
func syncFolders(root *os.Root, files []string) {
	synced := map[string]bool{}
	for _, file := range files {
		for dir := filepath.Dir(file); !synced[dir]; dir = filepath.Dir(dir) {
			synced[dir] = true
			if f, err := root.Open(dir); err == nil {
				_ = f.Sync()
				f.Close()
			}
		}
	}
}
