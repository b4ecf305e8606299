// Package journal writes a set of changes into the operator's files, all or nothing. It writes down the
// old and new content of every file first, so that a failure or a crash can be undone. It holds no file
// in memory.
package journal

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
)

// EditedError means that a path is no longer as the changes expect.
type EditedError struct{ Path string }

func (e *EditedError) Error() string { return e.Words().String() }

// Words names the file.
func (e *EditedError) Words() phrase.Phrase { return phrase.Sprintf("%s changed meanwhile", e.Path) }

// step is one atomic change to the operator's files. Swapping Old and New undoes it.
type step struct {
	Path     string
	Old, New entry
}

// Journal is a set of changes, written down. Its exported fields are stored in gob, because JSON would
// mangle names that are not UTF-8.
type Journal struct {
	Result string // the caller's name for the state after the changes
	Temp   string // the name of a new file until it is renamed
	Steps  []step

	dir     string
	top     string
	content *os.File
	size    int64
}

func (j *Journal) stepsPath() string   { return filepath.Join(j.dir, "steps") }
func (j *Journal) contentPath() string { return filepath.Join(j.dir, "content") }

// begin makes the journal durable. Only after it may a step be taken.
func (j *Journal) begin() error {
	var steps bytes.Buffer
	if err := errors.Join(j.content.Sync(), gob.NewEncoder(&steps).Encode(j)); err != nil {
		return err
	}
	if err := atomicfile.Write(j.stepsPath(), steps.Bytes(), atomicfile.Synced); err != nil {
		return err
	}
	return atomicfile.SyncFolder(filepath.Dir(j.dir))
}

// Recover finishes with the journal in dir, if there is one. Unless its Result is current, it undoes the
// steps that were taken, except in files that have been edited since.
func Recover(dir, top, current string) error {
	j := &Journal{dir: dir, top: top}
	steps, err := os.ReadFile(j.stepsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(dir)
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(steps)).Decode(j)
	}
	if err == nil {
		j.content, err = os.Open(j.contentPath())
	}
	if err != nil {
		return phrase.Errorf("read the journal of an interrupted accept (check `git status`, then delete %s): %w", dir, err)
	}
	defer j.content.Close()
	if j.Result != current {
		if err := j.undo(); err != nil {
			return phrase.Errorf("undo an interrupted accept (the next accept or start tries again): %w", err)
		}
	}
	if err := os.Remove(j.stepsPath()); err != nil { // first, since the steps are useless without the content
		return err
	}
	return os.RemoveAll(dir)
}

// Apply takes the steps. Whatever it returns, the caller then calls Recover. before, if not nil, runs
// before each step and once after the last.
func (j *Journal) Apply(ctx context.Context, before func(done int) error) error {
	defer j.content.Close()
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
func (j *Journal) undo() error {
	for _, s := range j.Steps {
		if ok, _ := reachable(j.top, s.Path); ok {
			_ = os.Remove(j.tempFor(s.Path))
		}
	}
	var failed error
	for _, s := range slices.Backward(j.Steps) {
		err := j.move(s.Path, s.New, s.Old)
		if _, edited := errors.AsType[*EditedError](err); !edited && failed == nil {
			failed = err
		}
	}
	j.syncFolders()
	return failed
}

func (j *Journal) tempFor(name string) string {
	return filepath.Join(j.top, filepath.Dir(name), j.Temp)
}

// move replaces the entry from at name with the entry to. If something else is there, it returns an *EditedError.
func (j *Journal) move(name string, from, to entry) error {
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
		return j.remove(name, from)
	}
	temp := j.tempFor(name)
	err := to.create(temp, io.NewSectionReader(j.content, to.Offset, to.Size))
	if err == nil {
		err = j.expect(name, from) // again, as writing takes time
	}
	if err == nil {
		return j.putInPlace(name, from)
	}
	_ = os.Remove(temp)
	return err
}

// expect returns an *EditedError unless the file at name is want.
func (j *Journal) expect(name string, want entry) error {
	ok, err := reachable(j.top, name)
	if err != nil {
		return err
	}
	now, err := readEntry(j.top, name, io.Discard)
	if err != nil {
		return err
	}
	if !ok || !now.same(want) {
		return &EditedError{name}
	}
	return nil
}

// syncFolders makes the renames durable, as far as the file system allows.
func (j *Journal) syncFolders() {
	dirs := map[string]bool{}
	for _, s := range j.Steps {
		dirs[filepath.Dir(s.Path)] = true
	}
	for dir := range dirs {
		if e, _ := statEntry(j.top, dir); e.Kind == kindDir {
			_ = atomicfile.SyncFolder(filepath.Join(j.top, dir))
		}
	}
}
