package agentcli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// geminiHome is a stand-in for the user's home, given to Gemini as GEMINI_CLI_HOME. Its .gemini
// links to each entry of the user's, and has one extension more. Several launches may share it.
type geminiHome struct {
	user, overlay string
}

// geminiLoginFiles hold credentials. Gemini saves a refreshed login by renaming a new file over the
// old, which replaces the overlay's link, so the new file has to be handed back.
var geminiLoginFiles = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"}

// geminiFirstFiles are linked before they exist, so that a first login or setting is written
// through to the user's folder, where other launches see it at once.
var geminiFirstFiles = append([]string{"settings.json", "installation_id", "state.json"}, geminiLoginFiles...)

// geminiPrivate entries are not shared. Gemini rebuilds projects.json from the marks in tmp/, and
// a copy handed back would lose what other sessions had added.
var geminiPrivate = []string{"extensions", "projects.json*", "*.tmp", "*.lock"}

func geminiFolder(env environment) string {
	return filepath.Join(env.restored().folder("GEMINI_CLI_HOME", ""), ".gemini")
}

func newGeminiHome(s Session) geminiHome {
	return geminiHome{user: filepath.Dir(geminiFolder(s.env())), overlay: filepath.Join(s.Dir, "gemini-home")}
}

func (h geminiHome) extension() string {
	return filepath.Join(h.overlay, ".gemini", "extensions", serverName)
}

func (h geminiHome) logins() []SavedFile {
	var files []SavedFile
	for _, name := range geminiLoginFiles {
		files = append(files, SavedFile{From: filepath.Join(h.overlay, ".gemini", name), To: filepath.Join(h.user, ".gemini", name)})
	}
	return files
}

// SavedFile is a file that a CLI may save in its launch folder, but that belongs in the user's home.
type SavedFile struct{ From, To string }

// HandBack moves each file that was saved to the user's home, unless the one there is newer. It is
// safe to call again.
func HandBack(files []SavedFile) error {
	var errs []error
	for _, file := range files {
		errs = append(errs, moveAndLink(file.From, file.To))
	}
	return errors.Join(errs...)
}

// build makes the overlay, or brings it up to date.
func (h geminiHome) build() error {
	// Conversations are kept in these two, and must be the same with and without the overlay.
	for _, dir := range []string{filepath.Join(h.user, ".gemini", "tmp"), filepath.Join(h.user, ".gemini", "history"), h.extension()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return errors.Join(
		h.handBack(), // in case the last launch was killed
		h.link(".", []string{".agents", ".env"}),
		h.link(".gemini", append(entries(filepath.Join(h.user, ".gemini"), geminiPrivate), geminiFirstFiles...)),
		h.link(".gemini/extensions", entries(filepath.Join(h.user, ".gemini", "extensions"), []string{serverName})),
	)
}

func (h geminiHome) link(dir string, names []string) error {
	// A link goes stale when the user removes an extension or moves GEMINI_CLI_HOME.
	for _, name := range entries(filepath.Join(h.overlay, dir), nil) {
		path := filepath.Join(h.overlay, dir, name)
		target, err := os.Readlink(path)
		if err == nil && (target != filepath.Join(h.user, dir, name) || !slices.Contains(names, name)) {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	for _, name := range names {
		err := os.Symlink(filepath.Join(h.user, dir, name), filepath.Join(h.overlay, dir, name))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// watch hands back logins while the master runs, since its workers need them, and returns the
// function that stops and hands back the rest. Choosing a login removes the link that it would have
// been written through.
func (h geminiHome) watch() (finish func() error) {
	const settle = time.Second // lets a write end
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(settle):
			}
			for _, name := range geminiFirstFiles {
				from := filepath.Join(h.overlay, ".gemini", name)
				if info, err := os.Lstat(from); err == nil && time.Since(info.ModTime()) > settle {
					_ = moveAndLink(from, filepath.Join(h.user, ".gemini", name)) // handBack reports a failure
				}
			}
		}
	}()
	return sync.OnceValue(func() error {
		close(stop)
		<-stopped
		return h.handBack()
	})
}

// handBack moves to the user's folder what Gemini created in the overlay, or saved there by
// renaming over a link.
func (h geminiHome) handBack() error {
	var errs []error
	for dir, private := range map[string][]string{".gemini": geminiPrivate, ".gemini/extensions": {serverName}} {
		for _, name := range entries(filepath.Join(h.overlay, dir), private) {
			from, to := filepath.Join(h.overlay, dir, name), filepath.Join(h.user, dir, name)
			if err := moveAndLink(from, to); err != nil {
				errs = append(errs, fmt.Errorf("move what Gemini CLI saved as %s to %s, or move it by hand: %w", from, to, err))
			}
		}
	}
	return errors.Join(errs...)
}

// moveAndLink leaves a link in place of from. Of two files the newer is kept; two folders are both
// left alone.
func moveAndLink(from, to string) error {
	saved, err := os.Lstat(from)
	if err != nil || !saved.IsDir() && !saved.Mode().IsRegular() {
		return nil //nolint:nilerr // still a link, or just moved by another launch
	}
	target := to
	if resolved, err := filepath.EvalSymlinks(to); err == nil {
		target = resolved // the user's own link, into a dotfiles repository say, stays a link
	}
	switch existing, statErr := os.Stat(target); {
	case statErr == nil && (existing.IsDir() || saved.IsDir()):
		return nil
	case statErr == nil && existing.ModTime().After(saved.ModTime()):
	case saved.IsDir():
		err = os.CopyFS(target, os.DirFS(from))
	default:
		err = copyWithTime(from, target, saved.ModTime())
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(from); err != nil {
		return err
	}
	if err := os.Symlink(to, from); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// copyWithTime keeps the time at which a file was saved. With the time of the copy, it would seem
// newer than what another launch has saved since and not yet handed back.
func copyWithTime(from, to string, saved time.Time) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := writeFile(to, string(data)); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, saved)
}

// entries lists a folder, which may be missing, without the names that match a pattern.
func entries(dir string, except []string) []string {
	found, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range found {
		if !matches(except, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}
