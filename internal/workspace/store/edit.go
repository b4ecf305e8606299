package store

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace/listing"
)

// streamedSize is the size above which a file is not read into memory, and is left in a pack.
const streamedSize = 1 << 20

// errShrunk means that a file became shorter as it was read.
var errShrunk = phrase.Errorf("it keeps changing: stop whatever writes to it, or have git ignore it")

// Editor changes a tree, one path at a time. Its first error ends the edit.
type Editor struct {
	w   *bufio.Writer
	err error
}

// Edit returns the tree that results from editing another, or from editing an empty one if tree is "".
// Its cost depends only on what is edited.
func (s Store) Edit(ctx context.Context, tree string, edit func(*Editor)) (string, error) {
	script, w := io.Pipe()
	e := &Editor{w: bufio.NewWriterSize(w, 64<<10)}
	written := make(chan struct{})
	go func() {
		defer close(written)
		e.printf("commit refs/edit\nmark :1\ncommitter oyakata <oyakata@localhost> 0 +0000\ndata 0\n\n")
		if tree != "" {
			e.printf("M %s %s \"\"\n", ModeFolder, tree)
		}
		edit(e)
		// Without "done", git keeps nothing. The reset keeps it from writing the ref.
		e.printf("\nls :1 \"\"\nreset refs/edit\ndone\n")
		_ = e.w.Flush() // if git has ended, its own error says why
		_ = w.Close()
	}()
	s.Input = script
	out, err := s.Output(ctx, "fast-import", "--quiet", "--done", "--depth=0")
	_ = script.Close()
	<-written
	if e.err != nil && !errors.Is(e.err, io.ErrClosedPipe) {
		return "", e.err
	}
	if err != nil {
		return "", err
	}
	fields := strings.Fields(out) // "MODE tree ID"
	if len(fields) < 3 {
		return "", phrase.Errorf("git fast-import printed %q", out)
	}
	return fields[2], nil
}

func (e *Editor) printf(format string, args ...any) {
	if e.err == nil {
		_, e.err = fmt.Fprintf(e.w, format, args...)
	}
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quote(path string) string { return `"` + pathEscapes.Replace(path) + `"` }

// Set puts a stored item at a path. The zero Item deletes the file or folder there.
func (e *Editor) Set(path string, item Item) {
	if item.Exists() {
		e.printf("M %s %s %s\n", item.Mode, item.ID, quote(path))
	} else {
		e.printf("D %s\n", quote(path))
	}
}

// Write puts a file at a path.
func (e *Editor) Write(path, mode string, content []byte) {
	e.Stream(path, mode, int64(len(content)), bytes.NewReader(content))
}

// Stream is Write for content that may be large.
func (e *Editor) Stream(path, mode string, size int64, content io.Reader) {
	e.printf("M %s inline %s\ndata %d\n", mode, quote(path), size)
	if e.err == nil {
		_, e.err = io.CopyN(e.w, content, size)
	}
	if errors.Is(e.err, io.EOF) {
		e.err = phrase.Errorf("read %s: %w", path, errShrunk)
	}
	e.printf("\n")
}

// Folder is files on the disk that are to be stored.
type Folder struct {
	Dir string
	// Unlock makes unreadable files readable. Without it they are left out.
	Unlock bool
}

// Import returns a tree with the changes that a folder's listings show. It reads nothing outside the
// folder, whatever is done to that meanwhile.
func (s Store) Import(ctx context.Context, tree string, from Folder, changes []listing.Change) (string, error) {
	if len(changes) == 0 && tree != "" {
		return tree, nil
	}
	root, err := os.OpenRoot(from.Dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	if slices.ContainsFunc(changes, func(c listing.Change) bool { return c.New.Size > streamedSize }) {
		s.Config = append(slices.Clone(s.Config), "fastimport.unpackLimit=0")
	}
	edit := func(e *Editor) {
		for _, c := range changes {
			if removes(c) {
				e.Set(c.Path, Item{})
			}
		}
		for _, c := range changes {
			if c.New.Kind.IsLeaf() && e.err == nil {
				e.read(root, c.Path, c.New, from.Unlock)
			}
		}
	}
	for try := 1; ; try++ {
		result, err := s.Edit(ctx, tree, edit)
		if !errors.Is(err, errShrunk) || try == 3 {
			return result, err
		}
	}
}

// removes reports whether a change takes away what the tree has at its path.
func removes(c listing.Change) bool {
	switch c.New.Kind {
	case listing.None, listing.Whiteout:
		return true
	case listing.Opaque:
		return c.Old.Kind != listing.Opaque
	case listing.Folder:
		return c.Old.Kind.IsLeaf()
	}
	return false
}

// read stores a file or a link. One that has gone since it was listed is deleted.
func (e *Editor) read(root *os.Root, path string, listed listing.Entry, unlock bool) {
	var err error
	if listed.Kind == listing.Link {
		var target string
		if target, err = root.Readlink(path); err == nil {
			e.Write(path, ModeLink, []byte(target))
		}
	} else {
		if unlock && listed.Perm&0o400 == 0 {
			_ = root.Chmod(path, listed.Perm|0o400) // or else it fails to open
		}
		err = e.readFile(root, path)
	}
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EINVAL)
	if gone || errors.Is(err, fs.ErrPermission) && !unlock {
		e.Set(path, Item{})
	} else if err != nil {
		e.err = err
	}
}

func (e *Editor) readFile(root *os.Root, path string) error {
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fs.ErrNotExist
	}
	mode := ModeFile
	if info.Mode()&0o100 != 0 {
		mode = ModeExecutable
	}
	if info.Size() > streamedSize {
		e.Stream(path, mode, info.Size(), file)
		return nil
	}
	content := make([]byte, info.Size())
	n, err := io.ReadFull(file, content)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return err
	}
	e.Write(path, mode, content[:n])
	return nil
}
