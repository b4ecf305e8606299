package worktree

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

type kind uint8

const (
	kindNone kind = iota
	kindFile
	kindLink
	kindDir
	kindOther
)

// entry describes what is at a path.
type entry struct {
	Kind kind
	Perm fs.FileMode       // of a file, or of a folder that exists already
	Sum  [sha256.Size]byte // of a file's content or a link's target

	Offset, Size int64 // where the journal keeps that content
}

func (e entry) isLeaf() bool { return e.Kind == kindFile || e.Kind == kindLink }

// same compares kind and content. It ignores permissions, which some file systems do not keep.
func (e entry) same(other entry) bool { return e.Kind == other.Kind && e.Sum == other.Sum }

// file is an entry with its content.
type file struct {
	entry
	data []byte
}

// parents lists the folders that lead to a relative path, outermost first.
func parents(name string) []string {
	var dirs []string
	for i := range len(name) {
		if name[i] == '/' {
			dirs = append(dirs, name[:i])
		}
	}
	return dirs
}

// reachable reports whether real folders, and no links, lead from top to name.
func reachable(top, name string) (bool, error) {
	for _, dir := range parents(name) {
		info, err := os.Lstat(filepath.Join(top, dir))
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		if err != nil || !info.IsDir() {
			return false, err
		}
	}
	return true, nil
}

// statEntry returns the kind and permissions of name. Like git, it sees nothing
// beyond a link.
func statEntry(top, name string) (entry, error) {
	if ok, err := reachable(top, name); !ok {
		return entry{}, err
	}
	info, err := os.Lstat(filepath.Join(top, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return entry{}, nil
	case err != nil:
		return entry{}, err
	case info.Mode().IsRegular():
		return entry{Kind: kindFile, Perm: info.Mode().Perm()}, nil
	case info.IsDir():
		return entry{Kind: kindDir, Perm: info.Mode().Perm()}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		return entry{Kind: kindLink}, nil
	}
	return entry{Kind: kindOther}, nil
}

// isFile reports whether a file or a link is at name.
func isFile(top, name string) bool {
	e, err := statEntry(top, name)
	return err == nil && e.isLeaf()
}

func readFile(top, name string) (file, error) {
	e, err := statEntry(top, name)
	f := file{entry: e}
	if err != nil || !e.isLeaf() {
		return f, err
	}
	if e.Kind == kindFile {
		f.data, err = os.ReadFile(filepath.Join(top, name))
	} else {
		var target string
		target, err = os.Readlink(filepath.Join(top, name))
		f.data = []byte(target)
	}
	f.Sum = sha256.Sum256(f.data)
	return f, err
}

// create writes f at a path where nothing is.
func (f file) create(path string) error {
	if f.Kind == kindLink {
		return os.Symlink(string(f.data), path)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Perm)
	if err != nil {
		return err
	}
	_ = out.Chmod(f.Perm) // past the umask, on file systems that have permissions
	_, err = out.Write(f.data)
	return errors.Join(err, out.Sync(), out.Close())
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
