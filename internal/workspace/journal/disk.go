package journal

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/workspace/listing"
)

// kind and entry are stored in the journal.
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

// reachable reports whether real folders, and no links, lead from top to name.
func reachable(top, name string) (bool, error) {
	for _, dir := range listing.Parents(name) {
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

// statEntry returns the kind and permissions of name. Like git, it sees nothing beyond a link.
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

// readEntry is statEntry with the Sum and Size of a file or a link, whose content it also writes to w.
func readEntry(top, name string, w io.Writer) (entry, error) {
	e, err := statEntry(top, name)
	if err != nil || !e.isLeaf() {
		return e, err
	}
	if e.Kind == kindLink {
		target, err := os.Readlink(filepath.Join(top, name))
		if err != nil {
			return e, err
		}
		err = e.measure(w, strings.NewReader(target))
		return e, err
	}
	file, err := os.Open(filepath.Join(top, name))
	if err != nil {
		return e, err
	}
	defer file.Close()
	err = e.measure(w, file)
	return e, err
}

// measure copies content to w, and sets e's Sum and Size.
func (e *entry) measure(w io.Writer, content io.Reader) (err error) {
	sum := sha256.New()
	e.Size, err = io.Copy(io.MultiWriter(w, sum), content)
	sum.Sum(e.Sum[:0])
	return err
}

// create writes a file or a link at a path where nothing is.
func (e entry) create(path string, content io.Reader) error {
	if e.Kind == kindLink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Perm)
	if err != nil {
		return err
	}
	_ = out.Chmod(e.Perm) // past the umask, on file systems that have permissions
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Sync(), out.Close())
}
