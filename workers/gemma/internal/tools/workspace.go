package tools

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/atomicfile"
	"oyakata/internal/text"
)

const maxFile = 16 << 20

// Text files that the tools cannot load give one of these errors.
var (
	errTooLarge = errors.New("is too large for the file tools")
	errEncoding = errors.New("cannot be read or changed")
)

// workspace confines the file tools. Paths are resolved first, for the sake
// of clear errors and the rule on .git, and then used only through os.Root,
// which holds even if a link changes in between.
type workspace struct {
	dir      string   // absolute, with its links resolved
	aliases  []string // the paths by which the model may know dir
	hidden   []string // relative to dir, or absolute if outside it
	output   string   // the output folder of a withheld task, or ""
	inPlace  []string // the absolute paths that a withheld task writes in place
	full     bool
	limit    int
	encoding text.Encoding // of files that are not Unicode

	known       []string // the files that the model has read or written, the latest last
	createsOnly func() bool
	shortening  string // the last write that was refused for how much it would delete
}

func newWorkspace(o Options) (*workspace, error) {
	given, err := filepath.Abs(o.Root)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || o.Root == "" {
		return nil, fmt.Errorf("%q is not a folder", o.Root)
	}
	w := &workspace{createsOnly: o.CreatesOnly, dir: dir, aliases: []string{dir, given}, full: o.Access == "full", limit: o.Limit, encoding: o.Encoding}
	for _, hide := range o.Hide {
		if hide, err := filepath.EvalSymlinks(hide); err == nil && !w.full {
			if rel, ok := within(dir, hide); ok && rel != "." {
				w.hidden = append(w.hidden, rel)
			}
		}
	}
	if o.Output != "" {
		err = w.overlayOutput(o)
	}
	return w, err
}

// within returns path relative to dir, and whether it is dir or lies inside it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func (w *workspace) hides(rel string) bool {
	return slices.ContainsFunc(w.hidden, func(dir string) bool { _, ok := within(dir, rel); return ok })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func outsideError(path string) error {
	return fmt.Errorf("%w: %s is outside the workspace. Use a relative path inside it, such as %s",
		ErrDenied, text.Line(path, 200), text.Line(filepath.Base(path), 100))
}

// relative reads a path as the model meant it, without following links.
func (w *workspace) relative(path string) (string, error) {
	rel := filepath.Clean(strings.TrimSpace(path))
	if w.output != "" {
		rel = strings.NewReplacer("$"+outputVariable, w.output, "${"+outputVariable+"}", w.output).Replace(rel)
	}
	for _, dir := range slices.Backward(w.aliases) {
		if rel, ok := within(dir, rel); ok {
			return rel, nil
		}
	}
	if far, ok := w.writableOutside(rel); ok {
		return far, nil
	}
	if filepath.IsAbs(rel) {
		// A leading slash is a slip, unless it begins a real place elsewhere.
		rel = filepath.Clean("." + rel)
		if first, _, _ := strings.Cut(rel, "/"); exists("/"+first) && !exists(filepath.Join(w.dir, first)) {
			return "", outsideError(path)
		}
	}
	if !filepath.IsLocal(rel) || strings.HasPrefix(rel+"/", "~/") {
		return "", outsideError(path)
	}
	return rel, nil
}

// resolve returns where path really is, or would be: relative to the workspace, if it is in that.
func (w *workspace) resolve(path string) (string, error) {
	rel, err := w.relative(path)
	if err != nil {
		return "", err
	}
	target, err := followLinks(w.absolute(rel))
	if err != nil {
		return "", fmt.Errorf("%s goes through a broken link", rel)
	}
	rel, ok := within(w.dir, target)
	if !ok {
		rel, ok = w.writableOutside(target)
	}
	if !ok || w.hides(rel) {
		return "", outsideError(path)
	}
	return rel, nil
}

// writable is resolve for a file that is about to be written.
func (w *workspace) writable(path string) (string, error) {
	rel, err := w.resolve(path)
	if err != nil {
		return "", err
	}
	if rel == "." || strings.HasSuffix(path, "/") {
		return "", errors.New("path must name a file, not a folder")
	}
	// Hooks and configuration there would later run outside any sandbox.
	if !w.full && strings.Contains(strings.ToLower("/"+rel+"/"+path+"/"), "/.git/") {
		return "", fmt.Errorf("%w: .git is read-only", ErrDenied)
	}
	return rel, nil
}

func (w *workspace) open(rel string) (*os.File, fs.FileInfo, error) {
	at, err := w.source(rel)
	if err != nil {
		return nil, nil, err
	}
	return at.open()
}

// open opens a regular file or a folder. It refuses anything else, such as a pipe, which could block.
func (at rootedPath) open() (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(at.top)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(at.rel)
	if err != nil {
		return nil, nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is a pipe, socket or device, not a file", at.rel)
	}
	f, err := root.OpenFile(at.rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return f, info, err
}

// read returns the bytes of a file. For a folder, the error wraps syscall.EISDIR.
func (w *workspace) read(rel string) ([]byte, fs.FileInfo, error) {
	f, info, err := w.open(rel)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if info.IsDir() {
		return nil, nil, fmt.Errorf("%s %w", rel, syscall.EISDIR)
	}
	if info.Size() > maxFile {
		return nil, nil, fmt.Errorf("%s %w (%s; the most is %s)", rel, errTooLarge, text.Size(info.Size()), text.Size(maxFile))
	}
	raw, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	return raw, info, err
}

// load reads a text file.
func (w *workspace) load(rel string) (*document, fs.FileInfo, error) {
	raw, info, err := w.read(rel)
	if err != nil {
		return nil, nil, err
	}
	doc, err := newDocument(raw, w.encoding)
	if bad, ok := errors.AsType[*text.DecodeError](err); ok && bad.Binary {
		return nil, nil, fmt.Errorf("%s is a binary file (%s), not text", rel, text.Size(info.Size()))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s %w (%w). Tell the user to save it as UTF-8, or to set workers.gemma.encoding "+
			"in AGENT.yaml to its encoding, such as cp932 or windows-1252", rel, errEncoding, err)
	}
	return doc, info, nil
}

// entries returns a folder's entries by name.
func (w *workspace) entries(rel string) ([]fs.DirEntry, error) {
	f, _, err := w.open(rel)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	list, err := f.ReadDir(-1)
	if w.inOutput(rel) {
		list = append(list, w.entriesBeneath(rel, list)...)
	}
	list = slices.DeleteFunc(list, func(e fs.DirEntry) bool { return e.Name() == ".git" || w.hides(filepath.Join(rel, e.Name())) })
	slices.SortFunc(list, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return list, err
}

// save writes a file atomically. old describes the file that it replaces, whose mode and owner it
// keeps, and is nil for a new file.
func (w *workspace) save(rel string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		if mode = old.Mode().Perm(); mode&0o222 == 0 {
			return fmt.Errorf("%s is a read-only file", rel)
		}
	}
	at, err := w.destination(rel)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(at.top)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(at.rel), 0o777); err != nil {
		return err
	}
	if w.writableRoot(rel) == filepath.Join(at.top, at.rel) {
		return overwrite(root, at.rel, data)
	}
	return atomicfile.FillIn(root, at.rel, mode, atomicfile.Synced, func(f *os.File) error {
		if _, err := f.Write(data); err != nil || old == nil {
			return err
		}
		if stat, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
		}
		return f.Chmod(old.Mode())
	})
}
