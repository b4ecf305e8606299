// Package outbox brings what a withheld task wrote into the project. The task's private
// folder, out, mirrors the layout of the project's folder, root. Nothing here changes out.
package outbox

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	maxFiles   = 1000
	maxFolders = 10000
	maxNamed   = 20 // files in one error
)

// item is one file that a task wrote, and what copying it would take.
type item struct {
	path     string // with slashes
	size     int64
	mode     fs.FileMode
	target   string       // its place in the project, with no links in it
	old      fs.FileInfo  // the file that is there, or nil
	replaces bool         // that file is different
	refusal  phrase.Fixed // why it cannot be copied, or ""
	sum      []byte       // the SHA-256 of its content, once that has been read
}

// outbox is a task's private folder, read and compared with the project.
type outbox struct {
	out, project *os.Root // nil if there is no such folder
	items        []*item
	changes      []*item // the items that the project does not already have as they are
}

// List names the files in out, sorted, including any that Copy would refuse. A missing
// out has none. More than 1,000 are an api.Conflict.
func List(out, root string) (paths []string, err error) {
	box, err := open(out, root)
	if err != nil {
		return nil, err
	}
	defer box.close()
	for _, it := range box.items {
		paths = append(paths, it.path)
	}
	return paths, nil
}

// Check returns the error with which Copy would refuse. It changes nothing.
func Check(out, root string, since time.Time) error {
	box, err := open(out, root)
	if err != nil {
		return err
	}
	defer box.close()
	return box.check(since)
}

func open(out, root string) (*outbox, error) {
	box := &outbox{}
	var err error
	if box.out, err = os.OpenRoot(out); errors.Is(err, fs.ErrNotExist) {
		return box, nil
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err == nil {
		box.project, err = os.OpenRoot(root)
	}
	if err == nil {
		err = box.read()
	}
	if err != nil {
		box.close()
		return nil, err
	}
	return box, nil
}

func (box *outbox) close() {
	for _, root := range []*os.Root{box.out, box.project} {
		if root != nil {
			_ = root.Close()
		}
	}
}

// read lists the files, and compares each with the project.
func (box *outbox) read() error {
	// Not fs.WalkDir, which refuses names that are not UTF-8.
	folders := []string{"."}
	for i := 0; i < len(folders); i++ {
		entries, err := box.entries(folders[i])
		if err != nil {
			return err
		}
		for _, info := range entries {
			path := filepath.Join(folders[i], info.Name())
			if info.IsDir() {
				folders = append(folders, path)
			} else {
				box.items = append(box.items, &item{path: path, size: info.Size(), mode: info.Mode()})
			}
		}
		if len(box.items) > maxFiles || len(folders) > maxFolders {
			return api.Errorf(api.Conflict, "the task wrote more than %d files or %d folders: delete those that you do not want from %s, or copy them by hand",
				maxFiles, maxFolders, box.out.Name())
		}
	}
	slices.SortFunc(box.items, func(a, b *item) int { return strings.Compare(a.path, b.path) })
	taken := map[string]bool{}
	for _, it := range box.items {
		if err := box.compare(it); err != nil {
			return phrase.Errorf("compare %s with the project: %w", text.Line(it.path, 200), err)
		}
		if it.refusal == "" && taken[it.target] {
			it.refusal = "a link in the project leads to the same place as another of the task's files"
		}
		taken[it.target] = true
		if it.old == nil || it.replaces {
			box.changes = append(box.changes, it)
		}
	}
	return nil
}

// entries lists a folder. It stops once it has more entries than the limits allow.
func (box *outbox) entries(folder string) ([]fs.FileInfo, error) {
	dir, err := box.out.OpenFile(folder, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(maxFiles + maxFolders + 1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return entries, err
}

func (box *outbox) compare(it *item) error {
	if !it.mode.IsRegular() {
		it.refusal = "not a regular file"
		return nil
	}
	if it.target, it.refusal = box.resolve(it.path); it.refusal != "" {
		return nil
	}
	old, err := box.project.Lstat(it.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		it.refusal = "the project has a file where this needs a folder"
		return nil
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		it.refusal = "the project has a folder or a special file there"
		return nil
	}
	it.old, it.replaces = old, true
	if old.Size() != it.size {
		return nil
	}
	same, err := sameContent(box.out, it.path, box.project, it.target)
	it.replaces = !same
	return err
}

// resolve returns where in the project a file would go, or why it may not. It follows the project's
// links, so that the rule on .git sees where the path really leads.
// The result is then used only through os.Root, which holds even if a link changes.
func (box *outbox) resolve(path string) (target string, refusal phrase.Fixed) {
	top := box.project.Name()
	known, rest := filepath.Join(top, path), ""
	for ; known != top; known, rest = filepath.Dir(known), filepath.Join(filepath.Base(known), rest) {
		if _, err := os.Lstat(known); err == nil {
			break
		}
	}
	known, err := filepath.EvalSymlinks(known)
	if err != nil {
		return "", "the path goes through a broken link"
	}
	target, err = filepath.Rel(top, filepath.Join(known, rest))
	switch {
	case err != nil || !filepath.IsLocal(target):
		return "", "a link leads out of the project"
	case strings.Contains(strings.ToLower("/"+path+"/"+target+"/"), "/.git/"):
		return "", "it would land in .git"
	}
	return target, ""
}

// check returns an error that names the files which cannot be copied, if there are any.
func (box *outbox) check(since time.Time) error {
	var refused []phrase.Phrase
	for _, it := range box.items {
		why := it.refusal
		if why == "" && it.replaces && it.old.ModTime().After(since) {
			why = "changed in the project since the task began"
		}
		if why != "" {
			refused = append(refused, phrase.Sprintf("%s (%s)", text.Line(it.path, 200), why))
		}
	}
	if len(refused) == 0 {
		return nil
	}
	if more := len(refused) - maxNamed; more > 0 {
		refused = append(refused[:maxNamed], phrase.Sprintf("and %d more", more))
	}
	return api.Errorf(api.Conflict, "cannot copy %s: move the project's file away, or delete the task's from %s, and release again",
		phrase.Join(", ", refused...), box.out.Name())
}

// openFile opens a regular file for reading. It refuses anything else, and does not block on a FIFO.
func openFile(root *os.Root, path string) (*os.File, error) {
	f, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, phrase.Errorf("%s is not a regular file", text.Line(path, 200))
	}
	return f, nil
}

func sameContent(a *os.Root, inA string, b *os.Root, inB string) (bool, error) {
	var files [2]*os.File
	var err error
	if files[0], err = openFile(a, inA); err != nil {
		return false, err
	}
	defer files[0].Close()
	if files[1], err = openFile(b, inB); err != nil {
		return false, err
	}
	defer files[1].Close()
	var parts [2]bytes.Buffer
	for {
		for i, f := range files {
			parts[i].Reset()
			if _, err := parts[i].ReadFrom(io.LimitReader(f, 1<<16)); err != nil {
				return false, err
			}
		}
		if same := bytes.Equal(parts[0].Bytes(), parts[1].Bytes()); !same || parts[0].Len() == 0 {
			return same, nil
		}
	}
}
