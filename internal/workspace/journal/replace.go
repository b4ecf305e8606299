package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"oyakata/internal/phrase"
)

// The operator's files cannot be locked, so one may be saved just after it was compared. The functions here
// therefore move the old file aside rather than destroy it, and look at it once more where nobody saves to it.

// putInPlace gives the new file, which is at its temporary name, the place of the entry from. If something
// else is there, that stays, and the error is an *EditedError.
func (j *Journal) putInPlace(name string, from entry) error {
	path, temp := filepath.Join(j.top, name), j.tempFor(name)
	move := exchange
	if from.Kind == kindNone {
		move = renameNew
	}
	err := move(temp, path)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		err = os.Rename(temp, path)
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist):
		err = &EditedError{name}
	case err == nil && from.Kind != kindNone && !j.isSetAside(name, from):
		if err := exchange(temp, path); err != nil {
			return j.keepAside(name, err)
		}
		err = &EditedError{name}
	}
	_ = os.Remove(temp) // it is gone already after a rename
	return err
}

// remove deletes the entry from. If something else is there, that stays, and the error is an *EditedError.
func (j *Journal) remove(name string, from entry) error {
	path, temp := filepath.Join(j.top, name), j.tempFor(name)
	if err := os.Rename(path, temp); err != nil {
		return err
	}
	if j.isSetAside(name, from) {
		return os.Remove(temp)
	}
	err := renameNew(temp, path)
	if errors.Is(err, errors.ErrUnsupported) {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return j.keepAside(name, err)
	}
	return &EditedError{name}
}

// isSetAside reports whether want is what lies at name's temporary name.
func (j *Journal) isSetAside(name string, want entry) bool {
	found, err := readEntry(j.top, filepath.Join(filepath.Dir(name), j.Temp), io.Discard)
	return err == nil && found.same(want)
}

// keepAside gives an edited file that could not be put back a name that recovery does not remove.
func (j *Journal) keepAside(name string, cause error) error {
	kept := filepath.Join(j.top, name) + j.Temp
	if err := os.Rename(j.tempFor(name), kept); err != nil {
		return errors.Join(cause, err)
	}
	return phrase.Errorf("%s was being edited, and one version of it is now %s: %w", name, kept, cause)
}
