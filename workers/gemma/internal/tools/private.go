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

// In a withheld task the output folder lies over the workspace, and takes all that is written,
// except under the writable paths. Those outside the workspace go by their absolute names.

// withhold sets up that view.
func (w *workspace) withhold(o Options) error {
	var err error
	if w.output, err = filepath.EvalSymlinks(o.Output); err != nil {
		return fmt.Errorf("find the output folder: %w", err)
	}
	w.aliases = append(w.aliases, w.output, o.Output)
	for _, path := range o.Writable {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("the writable path %q is not absolute", path)
		}
		if path, err := follow(path); err == nil {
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

// follow resolves the links in as much of an absolute path as exists.
func follow(path string) (string, error) {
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

// grant returns the outermost writable path that holds name, or "".
func (w *workspace) grant(name string) (outermost string) {
	for _, path := range w.inPlace {
		if _, ok := within(path, w.absolute(name)); ok && (outermost == "" || len(path) < len(outermost)) {
			outermost = path
		}
	}
	return outermost
}

// beyond returns the real name of a path that is writable and outside the workspace.
func (w *workspace) beyond(path string) (string, bool) {
	if len(w.inPlace) == 0 {
		return "", false
	}
	path, err := follow(w.absolute(path))
	_, inside := within(w.dir, path)
	return path, err == nil && !inside && w.grant(path) != ""
}

// spot is a path and the folder to which its use is confined.
type spot struct{ top, rel string }

func (w *workspace) inOutput(name string) bool {
	return w.output != "" && !filepath.IsAbs(name) && exists(filepath.Join(w.output, name))
}

// original is where name is, apart from the output.
func (w *workspace) original(name string) (spot, error) {
	if !filepath.IsAbs(name) {
		return spot{w.dir, name}, nil
	}
	top := w.grant(name)
	if top == "" {
		return spot{}, outside(name)
	}
	for info, err := os.Stat(top); (err != nil || !info.IsDir()) && top != "/"; info, err = os.Stat(top) {
		top = filepath.Dir(top)
	}
	rel, _ := within(top, name)
	return spot{top, rel}, nil
}

// source is where name is read.
func (w *workspace) source(name string) (spot, error) {
	if w.inOutput(name) {
		return spot{w.output, name}, nil
	}
	return w.original(name)
}

// destination is where name is written.
func (w *workspace) destination(name string) (spot, error) {
	if w.output != "" && !filepath.IsAbs(name) && w.grant(name) == "" {
		return spot{w.output, name}, nil
	}
	return w.source(name)
}

// beneath returns the entries of the workspace's folder that the output's folder, with over, leaves in view.
func (w *workspace) beneath(name string, over []fs.DirEntry) []fs.DirEntry {
	f, _, err := spot{w.dir, name}.open()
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

// overwrite is for a file that is writable in a folder that is not, where a temporary file
// would show its content under another name.
func overwrite(root *os.Root, rel string, data []byte) error {
	f, err := root.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

// hint mends the two mistakes that the shell invites, since it sees the workspace without the output over it.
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
