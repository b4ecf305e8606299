// Package local finds the documents among the files and folders that a user names, within bounds.
package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/text"
	"oyakata/workers/hermes/internal/extract"
	"oyakata/workers/hermes/internal/home"
)

// The limits on all the documents of one run.
const (
	maxDocuments = 500
	maxTotalSize = 256 << 20
	maxEntries   = 20_000 // files and folders that are looked at
)

// contentTypes has the kinds of file that are read from a folder, by their extensions.
var contentTypes = map[string]string{
	".txt": "text/plain", ".text": "text/plain", ".rst": "text/plain", ".adoc": "text/plain", ".csv": "text/plain", ".tsv": "text/plain",
	".md": "text/markdown", ".markdown": "text/markdown",
	".html": "text/html", ".htm": "text/html", ".xhtml": "text/html",
	".pdf": "application/pdf", ".docx": extract.DocxType,
}

// Bounds say what may be read. Their paths are absolute. The zero value allows whatever is named.
type Bounds struct {
	// Allowed, if it has any, are the only files and folders that may be named, or that a name may lead to.
	Allowed []string
	// Hidden are files and folders that are neither read nor named.
	Hidden []string
	// Own is Hermes's home, whose reports are no sources.
	Own string
}

// Document is a file to read.
type Document struct {
	Path        string // absolute, with no links
	Name        string // for people: from the file or folder that was named
	ContentType string
	info        fs.FileInfo
}

// Skipped is a file or a folder that is not read.
type Skipped struct {
	Name   string
	Reason phrase.Phrase
}

// Listing is what List found.
type Listing struct {
	Documents []Document
	Skipped   []Skipped
	LeftOut   int // how many hidden files and folders were passed over
}

// lister is one call of List.
type lister struct {
	Bounds
	Listing
	seen map[string]bool
	size int64
}

// List finds the documents at and under absolute paths, in order of name. It follows a link that is named, and
// none that it finds in a folder. A path that is missing or out of bounds, and too many documents, are a
// *home.InputError.
func List(paths []string, b Bounds) (Listing, error) {
	l := &lister{Bounds: Bounds{resolveAll(b.Allowed), resolveAll(b.Hidden), resolve(b.Own)}, seen: map[string]bool{}}
	for _, path := range paths {
		top := resolve(path)
		// This comes first, so that the error does not tell what exists out of bounds.
		if len(l.Allowed) > 0 && !sandbox.WithinAny(top, l.Allowed) {
			return Listing{}, home.BadInput(phrase.HermesSourceOutside, path)
		}
		if _, err := os.Stat(top); err != nil && !sandbox.WithinAny(top, l.Hidden) {
			return Listing{}, home.BadInput(phrase.HermesSourceUnusable, path, cause(err))
		}
		err := filepath.WalkDir(top, func(found string, entry fs.DirEntry, err error) error {
			name := filepath.ToSlash(filepath.Join(filepath.Base(path), strings.TrimPrefix(found, top)))
			return l.visit(found, name, entry, found == top, err)
		})
		if err != nil {
			return Listing{}, err
		}
	}
	return l.Listing, nil
}

// visit judges one file or folder, and returns what filepath.WalkDir expects. isNamed says that the user named it.
func (l *lister) visit(path, name string, entry fs.DirEntry, isNamed bool, readErr error) error {
	var passOver error
	if entry != nil && entry.IsDir() {
		passOver = fs.SkipDir
	}
	skip := func(reason phrase.Phrase) error {
		l.Skipped = append(l.Skipped, Skipped{name, reason})
		return passOver
	}
	if sandbox.WithinAny(path, l.Hidden) {
		l.LeftOut++
		return passOver
	}
	if readErr != nil {
		return skip(phrase.Of(cause(readErr)))
	}
	if l.seen[path] && !isNamed {
		return passOver
	}
	l.seen[path] = true
	if len(l.seen) > maxEntries {
		return home.BadInput(phrase.HermesTooManyFiles, maxEntries)
	}
	contentType, isDocument := contentTypes[strings.ToLower(filepath.Ext(path))]
	switch {
	case !isNamed && (strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") || entry.Name() == "node_modules" || path == l.Own):
		return skip(phrase.HermesSkippedToolFile.With())
	case entry.IsDir():
		return nil
	case entry.Type()&fs.ModeSymlink != 0:
		return skip(phrase.HermesSkippedLink.With())
	case !entry.Type().IsRegular(), !isDocument && !isNamed:
		return skip(phrase.HermesSkippedKind.With())
	case !isDocument:
		contentType = "text/plain"
	}
	info, err := entry.Info()
	switch {
	case err != nil:
		return skip(phrase.Of(cause(err)))
	case info.Size() > extract.MaxBody:
		return skip(phrase.HermesSkippedSize.With(text.Size(extract.MaxBody)))
	}
	return l.add(Document{Path: path, Name: name, ContentType: contentType, info: info})
}

func (l *lister) add(d Document) error {
	if slices.ContainsFunc(l.Documents, func(other Document) bool { return other.Path == d.Path }) {
		return nil
	}
	l.Documents = append(l.Documents, d)
	l.size += d.info.Size()
	if len(l.Documents) > maxDocuments || l.size > maxTotalSize {
		return home.BadInput(phrase.HermesTooManyDocuments, maxDocuments, text.Size(maxTotalSize))
	}
	return nil
}

// Read returns a document's bytes. It refuses a file that has been replaced since it was listed, since a link
// in its place could lead out of bounds.
func (d Document) Read() ([]byte, error) {
	file, err := os.OpenFile(d.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO in its place must not block
	if err != nil {
		return nil, cause(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !os.SameFile(info, d.info) {
		return nil, phrase.Errorf("it was replaced while it was being read")
	}
	return io.ReadAll(io.LimitReader(file, extract.MaxBody+1))
}

// URL returns the document's address. Only what would end a path is escaped, so that its name stays legible.
func (d Document) URL() string {
	escaped := strings.NewReplacer("%", "%25", "#", "%23", "?", "%3F", " ", "%20", "\n", "%0A").Replace(filepath.ToSlash(d.Path))
	return "file:///" + strings.TrimPrefix(text.Plain(escaped), "/")
}

// resolve returns path with its links followed, as far as it exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return target
	}
	if parent := filepath.Dir(path); filepath.IsAbs(path) && parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, resolve(path))
	}
	return resolved
}

// cause returns why a file could not be used, without its path.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
