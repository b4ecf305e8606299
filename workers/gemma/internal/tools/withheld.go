package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

// outputVariable names Options.Output in the shell.
const outputVariable = "OYAKATA_OUTPUT_DIR"

// A withheld task must not change the workspace. Its output folder overlays the workspace: writes go to
// the output folder, and reads look there first. Only the writable paths are written in place. The
// tools name a writable path that is outside the workspace by its absolute path.

// overlayOutput sets up that overlay.
func (w *workspace) overlayOutput(o Options) error {
	var err error
	if w.output, err = filepath.EvalSymlinks(o.Output); err != nil {
		return fmt.Errorf("find the output folder: %w", err)
	}
	w.aliases = append(w.aliases, w.output, o.Output)
	for _, path := range o.Writable {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("the writable path %q is not absolute", path)
		}
		if path, err := followLinks(path); err == nil {
			w.inPlace = append(w.inPlace, path)
		}
	}
	for _, hide := range o.Hide {
		hide, err := filepath.EvalSymlinks(hide)
		if err == nil && slices.ContainsFunc(w.inPlace, func(path string) bool { _, ok := within(path, hide); return ok }) {
			w.hidden = append(w.hidden, hide)
		}
	}
	return nil
}

// followLinks resolves the links in as much of an absolute path as exists.
func followLinks(path string) (string, error) {
	known, rest := filepath.Clean(path), ""
	for !exists(known) {
		known, rest = filepath.Dir(known), filepath.Join(filepath.Base(known), rest)
	}
	known, err := filepath.EvalSymlinks(known)
	return filepath.Join(known, rest), err
}

func (w *workspace) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

// writableRoot returns the outermost writable path that holds name, or "".
func (w *workspace) writableRoot(name string) (outermost string) {
	for _, path := range w.inPlace {
		if _, ok := within(path, w.absolute(name)); ok && (outermost == "" || len(path) < len(outermost)) {
			outermost = path
		}
	}
	return outermost
}

// writableOutside resolves the links in path, and reports whether it is writable and outside the workspace.
func (w *workspace) writableOutside(path string) (string, bool) {
	if len(w.inPlace) == 0 {
		return "", false
	}
	path, err := followLinks(w.absolute(path))
	_, inside := within(w.dir, path)
	return path, err == nil && !inside && w.writableRoot(path) != ""
}

// rootedPath is a path rel inside the folder top. It is used only through an os.Root on top.
type rootedPath struct{ top, rel string }

func (w *workspace) inOutput(name string) bool {
	return w.output != "" && !filepath.IsAbs(name) && exists(filepath.Join(w.output, name))
}

// source returns where name is read.
func (w *workspace) source(name string) (rootedPath, error) {
	if w.inOutput(name) {
		return rootedPath{w.output, name}, nil
	}
	if !filepath.IsAbs(name) {
		return rootedPath{w.dir, name}, nil
	}
	top := w.writableRoot(name)
	if top == "" {
		return rootedPath{}, outsideError(name)
	}
	for info, err := os.Stat(top); (err != nil || !info.IsDir()) && top != "/"; info, err = os.Stat(top) {
		top = filepath.Dir(top)
	}
	rel, _ := within(top, name)
	return rootedPath{top, rel}, nil
}

// destination returns where name is written.
func (w *workspace) destination(name string) (rootedPath, error) {
	if w.output != "" && !filepath.IsAbs(name) && w.writableRoot(name) == "" {
		return rootedPath{w.output, name}, nil
	}
	return w.source(name)
}

// entriesBeneath returns the entries of the workspace's folder name, less those that the entries over,
// of the same folder in the output, cover.
func (w *workspace) entriesBeneath(name string, over []fs.DirEntry) []fs.DirEntry {
	f, _, err := rootedPath{w.dir, name}.open()
	if err != nil {
		return nil // only the output has it
	}
	defer f.Close()
	covered := map[string]bool{}
	for _, e := range over {
		covered[e.Name()] = true
	}
	list, _ := f.ReadDir(-1)
	return slices.DeleteFunc(list, func(e fs.DirEntry) bool { return covered[e.Name()] })
}

// overwrite writes a file in place. It is for a writable file in a folder that is not writable, where
// a temporary file would expose the content under a name that is not withheld.
func overwrite(root *os.Root, rel string, data []byte) error {
	f, err := root.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

// hint returns advice for a command that wrote to the workspace, or named a file that is in the output
// folder. The model makes these mistakes because the shell, unlike the file tools, sees no overlay.
func (s *shell) hint(command, printed string) string {
	if s.Output == "" {
		return ""
	}
	if strings.Contains(printed, "Read-only file system") {
		return "\n[the workspace is read-only; write to $" + outputVariable + "/PATH]"
	}
	breaks := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'<>|;&()=,`, r) }
	for _, word := range strings.FieldsFunc(command, breaks) {
		if info, err := os.Lstat(filepath.Join(s.Output, word)); err == nil && filepath.IsLocal(word) && !info.IsDir() {
			return fmt.Sprintf("\n[the file that you wrote is $%s/%s; use that path in commands]", outputVariable, filepath.Clean(word))
		}
	}
	return ""
}
