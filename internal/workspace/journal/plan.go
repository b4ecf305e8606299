package journal

import (
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/store"
)

// BlockedError means that files which no snapshot has are in the way of the changes.
type BlockedError struct{ Paths []string }

func (e *BlockedError) Error() string { return e.Words().String() }

// Words names the paths.
func (e *BlockedError) Words() phrase.Phrase {
	return phrase.Sprintf("%s is in the way", strings.Join(e.Paths, ", "))
}

// Plan says what to write.
type Plan struct {
	Top     string // the operator's files
	Project string // a folder under Top that stays even if it is emptied, or ""
	Changes []store.Change
	Objects *gitcmd.Objects // has the new content
	Result  string
}

// Write writes a plan down in dir, and changes none of the operator's files. It returns a *BlockedError
// or an *EditedError if those are not as the plan expects. After an error the caller calls Recover.
func Write(dir string, p Plan) (_ *Journal, err error) {
	l := newLayout(p.Top, p.Changes)
	if err := l.check(); err != nil {
		return nil, err
	}
	if len(l.blocked) > 0 {
		return nil, &BlockedError{l.blocked}
	}
	j := &Journal{dir: dir, top: p.Top, Result: p.Result, Temp: ".oyakata-" + rand.Text() + ".tmp"}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Created like this, its permissions are those that the umask leaves to a new program.
	if j.content, err = os.OpenFile(j.contentPath(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o777); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			j.content.Close()
		}
	}()
	var writes []step
	for _, c := range p.Changes {
		s, err := j.stepFor(c, p.Objects)
		switch {
		case err != nil:
			return nil, err
		case c.New.Exists():
			writes = append(writes, s)
		default:
			j.Steps = append(j.Steps, s)
		}
	}
	folders, err := l.folderSteps(p.Project)
	if err != nil {
		return nil, err
	}
	j.Steps = slices.Concat(j.Steps, folders, writes)
	return j, j.begin()
}

// stepFor stores both versions of a file in the journal, and returns the step between them.
func (j *Journal) stepFor(c store.Change, objects *gitcmd.Objects) (s step, err error) {
	s.Path = c.Path
	if c.Old.Exists() {
		if s.Old, err = readEntry(j.top, c.Path, j.content); err != nil {
			return s, err
		}
		j.place(&s.Old)
		if !s.Old.isLeaf() || j.blobID(s.Old, len(c.Old.ID)) != c.Old.ID {
			return s, &EditedError{c.Path}
		}
	}
	if !c.New.Exists() {
		return s, nil
	}
	err = objects.Read(c.New.ID, func(content io.Reader) error {
		s.New.Kind = kindLink
		return s.New.measure(j.content, content)
	})
	if err == nil && s.New.Kind == kindNone {
		err = phrase.Errorf("the store has lost the content of %s", c.Path)
	}
	j.place(&s.New)
	if err == nil && c.New.Mode != store.ModeLink {
		s.New.Kind = kindFile
		s.New.Perm, err = j.permissionsFor(c)
	}
	return s, err
}

// place records that e's content is the last that was added to the journal.
func (j *Journal) place(e *entry) {
	e.Offset = j.size
	j.size += e.Size
}

// blobID returns the id, of so many digits, that git gives to an entry's content.
func (j *Journal) blobID(e entry, digits int) string {
	sum := sha1.New()
	if digits == 2*sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", e.Size)
	_, _ = io.Copy(sum, io.NewSectionReader(j.content, e.Offset, e.Size)) // after an error the id is wrong
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// permissionsFor returns those of the file that a change replaces or renames, since git records only
// whether a file is executable.
func (j *Journal) permissionsFor(c store.Change) (fs.FileMode, error) {
	was := c
	if c.Renamed != nil {
		was = *c.Renamed
	}
	old, err := statEntry(j.top, was.Path)
	if err != nil {
		return 0, err
	}
	if old.Kind != kindFile {
		info, err := j.content.Stat()
		if err != nil {
			return 0, err
		}
		old.Perm, was.Old.Mode = info.Mode().Perm(), store.ModeExecutable
	}
	switch c.New.Mode {
	case was.Old.Mode:
		return old.Perm, nil
	case store.ModeExecutable:
		return old.Perm | old.Perm&0o444>>2, nil
	}
	return old.Perm &^ 0o111, nil
}
