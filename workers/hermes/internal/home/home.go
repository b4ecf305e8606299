// Package home is what Hermes keeps on disk: config.yaml, tasks, reports and logs. Any number of
// processes may use one home at once.
package home

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"oyakata/internal/atomicfile"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
)

// Prompts, reports and .env are private, so only their owner may read them.
const (
	dirMode  = 0o700
	fileMode = 0o600
)

const defaultHome = "~/.hermes"

// Home is the absolute path of the data folder, which need not exist yet.
type Home string

// Locate returns the folder that flag names, or else .hermes in the user's own.
func Locate(flag string, env []string) (Home, error) {
	path, err := Expand(cmp.Or(flag, defaultHome), env)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return "", BadInput(phrase.HermesHomeNotFolder, path)
	}
	return Home(path), nil
}

// Expand makes a typed path absolute. It reads a leading ~, which PowerShell passes on as it is.
func Expand(path string, env []string) (string, error) {
	if rest, ok := cutDir(path, "~"); ok {
		name := "HOME"
		if runtime.GOOS == "windows" {
			name = "USERPROFILE"
		}
		user := environ.Get(env, name)
		if user == "" {
			return "", BadInput(phrase.HermesUserHomeUnset, name, path)
		}
		path = filepath.Join(user, rest)
	}
	return filepath.Abs(path)
}

// cutDir returns the part of path below parent, and whether path is parent or below it.
func cutDir(path, parent string) (rest string, ok bool) {
	return strings.CutPrefix(filepath.ToSlash(path)+"/", parent+"/")
}

func (h Home) path(parts ...string) string {
	return filepath.Join(string(h), filepath.Join(parts...))
}

// resolveDir makes a folder's name from config.yaml absolute. There ~/.hermes means this home, wherever it is,
// and a relative name is inside the home. An empty name means fallback.
func (h Home) resolveDir(dir, fallback string) string {
	if dir == "" {
		return h.path(fallback)
	}
	if rest, ok := cutDir(dir, defaultHome); ok {
		return h.path(rest)
	}
	if rest, ok := cutDir(dir, "~"); ok {
		if user, err := os.UserHomeDir(); err == nil {
			return filepath.Join(user, rest)
		}
	}
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return h.path(dir)
}

// LogDirs returns the folders of the ordinary log and of the debug log.
func (h Home) LogDirs(s Settings) (log, debug string) {
	return h.resolveDir(s.LogDir, "log"), h.resolveDir(s.DebugLogDir, "debug_log")
}

// Cache is the folder for what can be fetched again.
func (h Home) Cache() string { return h.path("cache") }

// Config is the path of config.yaml.
func (h Home) Config() string { return h.path(configName) }

// Init makes whatever is missing of the folders and config.yaml. Call Load first: it refuses
// another program's home.
func (h Home) Init(s Settings) error {
	log, debug := h.LogDirs(s)
	for _, dir := range []string{h.Cache(), h.path("task"), h.path("history"), log, debug} {
		if err := os.MkdirAll(dir, dirMode); err != nil {
			return err
		}
	}
	if _, err := os.Stat(h.Config()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return h.writeConfig(s.Language)
}

// WriteFile replaces a file atomically, and makes its folder if that is missing. Since users edit
// and link these files, it writes through a symbolic link, and an existing file keeps its permissions.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for try := 1; ; try++ {
		err := atomicfile.FillIn(dir, filepath.Base(path), fileMode, atomicfile.Synced, func(f *os.File) error {
			_ = f.Chmod(mode) // some file systems have no permissions
			_, err := f.Write(data)
			return err
		})
		if err == nil {
			return nil
		}
		// Windows cannot replace a file while another process, such as `hermes history`, reads it.
		if runtime.GOOS != "windows" || try == 20 {
			return phrase.Errorf("cannot write %s: %w", path, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
