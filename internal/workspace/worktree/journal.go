package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"oyakata/internal/atomicfile"
)

// step is one atomic change to the operator's tree. Swapping Old and New undoes it.
type step struct {
	Path     string
	Old, New entry
}

// journal is an accept written down before it is carried out. Its folder holds
// the old and new content of every file, and then the steps. Those are in gob,
// because JSON would mangle names that are not UTF-8.
type journal struct {
	Result string // the chain's commit once the accept has happened
	Temp   string // the name of a new file until it is renamed
	Steps  []step

	dir     string
	top     string
	content *os.File
	size    int64
}

func (p *Project) newJournal(top, result string) *journal {
	return &journal{dir: filepath.Join(p.scratch, "accept"), top: top, Result: result}
}

func (j *journal) stepsPath() string   { return filepath.Join(j.dir, "steps") }
func (j *journal) contentPath() string { return filepath.Join(j.dir, "content") }

func (j *journal) create() (err error) {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	j.Temp = ".oyakata-" + rand.Text() + ".tmp"
	j.content, err = os.Create(j.contentPath())
	return err
}

// step stores both versions of a file in the journal, and returns the step between them.
func (j *journal) step(path string, old, next file) (step, error) {
	for _, f := range []*file{&old, &next} {
		if !f.isLeaf() {
			continue
		}
		if _, err := j.content.Write(f.data); err != nil {
			return step{}, err
		}
		f.Sum, f.Offset, f.Size = sha256.Sum256(f.data), j.size, int64(len(f.data))
		j.size += f.Size
	}
	return step{Path: path, Old: old.entry, New: next.entry}, nil
}

// begin makes the journal durable. Only after it may a step be taken.
func (j *journal) begin() error {
	var steps bytes.Buffer
	if err := errors.Join(j.content.Sync(), gob.NewEncoder(&steps).Encode(j)); err != nil {
		return err
	}
	if err := atomicfile.Write(j.stepsPath(), steps.Bytes(), atomicfile.Synced); err != nil {
		return err
	}
	return syncDir(filepath.Dir(j.dir))
}

// load reads the journal that is on the disk, if it got as far as begin.
func (j *journal) load() (begun bool, err error) {
	steps, err := os.ReadFile(j.stepsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(steps)).Decode(j)
	}
	if err == nil {
		j.content, err = os.Open(j.contentPath())
	}
	if err != nil {
		return false, fmt.Errorf("read the journal of an interrupted accept (check `git status`, then delete %s): %w", j.dir, err)
	}
	return true, nil
}

func (j *journal) close() {
	if j.content != nil {
		j.content.Close()
	}
}

func (j *journal) discard() error {
	if err := os.Remove(j.stepsPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(j.dir)
}

func (j *journal) files() []string {
	var files []string
	for _, s := range j.Steps {
		if s.Old.isLeaf() || s.New.isLeaf() {
			files = append(files, s.Path)
		}
	}
	return sorted(files)
}

func (j *journal) apply(ctx context.Context, before func(done int) error) error {
	if before == nil {
		before = func(int) error { return nil }
	}
	for i, s := range j.Steps {
		if err := errors.Join(ctx.Err(), before(i)); err != nil {
			return err
		}
		if err := j.move(s.Path, s.Old, s.New); err != nil {
			return err
		}
	}
	j.syncFolders()
	return before(len(j.Steps))
}

// undo reverses each step whose result is still on the disk. So it skips the steps that were never
// taken, and the files that have been edited since.
func (j *journal) undo() error {
	for _, s := range j.Steps {
		if ok, _ := reachable(j.top, s.Path); ok {
			_ = os.Remove(j.tempFor(s.Path))
		}
	}
	var failed error
	for _, s := range slices.Backward(j.Steps) {
		err := j.move(s.Path, s.New, s.Old)
		if _, edited := errors.AsType[*editedError](err); !edited && failed == nil {
			failed = err
		}
	}
	j.syncFolders()
	return failed
}

func (j *journal) tempFor(name string) string {
	return filepath.Join(j.top, filepath.Dir(name), j.Temp)
}

// move replaces the entry from at name with the entry to. If something else is there, it returns an *editedError.
func (j *journal) move(name string, from, to entry) error {
	path := filepath.Join(j.top, name)
	if err := j.expect(name, from); err != nil {
		return err
	}
	switch {
	case to.Kind == kindDir && to.Perm == 0:
		return os.Mkdir(path, 0o777)
	case to.Kind == kindDir:
		if err := os.Mkdir(path, to.Perm); err != nil {
			return err
		}
		_ = os.Chmod(path, to.Perm)
		return nil
	case from.Kind == kindDir:
		_ = syscall.Rmdir(path) // it stays if anything else is in it
		return nil
	case to.Kind == kindNone:
		return os.Remove(path)
	}
	f := file{entry: to, data: make([]byte, to.Size)}
	if _, err := j.content.ReadAt(f.data, to.Offset); err != nil {
		return err
	}
	temp := j.tempFor(name)
	err := f.create(temp)
	if err == nil {
		err = j.expect(name, from) // again, as writing takes time
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// expect returns an *editedError unless the file at name is want.
func (j *journal) expect(name string, want entry) error {
	ok, err := reachable(j.top, name)
	if err != nil {
		return err
	}
	now, err := readFile(j.top, name)
	if err != nil {
		return err
	}
	if !ok || !now.same(want) {
		return &editedError{name}
	}
	return nil
}

// syncFolders makes the renames durable, as far as the file system allows.
func (j *journal) syncFolders() {
	var dirs []string
	for _, s := range j.Steps {
		dirs = append(dirs, filepath.Dir(s.Path))
	}
	for _, dir := range sorted(dirs) {
		if e, _ := statEntry(j.top, dir); e.Kind == kindDir {
			_ = syncDir(filepath.Join(j.top, dir))
		}
	}
}
