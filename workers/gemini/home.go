package gemini

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// overlayHome is a stand-in for the user's home, given to Gemini as GEMINI_CLI_HOME. Its .gemini
// links to each entry of the user's, and has one extension more. Several launches may share it.
type overlayHome struct {
	user, overlay string
}

// loginFiles hold credentials. Gemini saves a refreshed login by renaming a new file over the
// old, which replaces the overlay's link, so the new file has to be handed back.
var loginFiles = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"}

// firstFiles are linked before they exist, so that a first login or setting is written
// through to the user's folder, where other launches see it at once.
var firstFiles = append([]string{"settings.json", "installation_id", "state.json"}, loginFiles...)

// privateEntries are not shared. Gemini rebuilds projects.json from the marks in tmp/, and
// a copy handed back would lose what other sessions had added.
var privateEntries = []string{"extensions", "projects.json*", "*.tmp", "*.lock"}

func userFolder(env []string) string {
	return filepath.Join(agentcli.Folder(workers.UndoOverrides(env), "GEMINI_CLI_HOME", ""), ".gemini")
}

func newOverlayHome(s agentcli.Session) overlayHome {
	return overlayHome{user: filepath.Dir(userFolder(s.Env)), overlay: filepath.Join(s.Dir, "gemini-home")}
}

func (h overlayHome) extension() string {
	return filepath.Join(h.overlay, ".gemini", "extensions", agentcli.ServerName)
}

// savedFiles pairs these files of the overlay's .gemini with their places in the user's.
func (h overlayHome) savedFiles(names []string) []agentcli.SavedFile {
	var files []agentcli.SavedFile
	for _, name := range names {
		files = append(files, agentcli.SavedFile{From: filepath.Join(h.overlay, ".gemini", name), To: filepath.Join(h.user, ".gemini", name)})
	}
	return files
}

// build makes the overlay, or brings it up to date.
func (h overlayHome) build() error {
	// Conversations are kept in these two, and must be the same with and without the overlay.
	for _, dir := range []string{filepath.Join(h.user, ".gemini", "tmp"), filepath.Join(h.user, ".gemini", "history"), h.extension()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return errors.Join(
		h.handBack(), // in case the last launch was killed
		h.link(".", []string{".agents", ".env"}),
		h.link(".gemini", append(agentcli.FolderNames(filepath.Join(h.user, ".gemini"), privateEntries), firstFiles...)),
		h.link(".gemini/extensions", agentcli.FolderNames(filepath.Join(h.user, ".gemini", "extensions"), []string{agentcli.ServerName})),
	)
}

func (h overlayHome) link(dir string, names []string) error {
	// A link goes stale when the user removes an extension or moves GEMINI_CLI_HOME.
	for _, name := range agentcli.FolderNames(filepath.Join(h.overlay, dir), nil) {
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
func (h overlayHome) watch() (finish func() error) {
	const settle = time.Second // lets a write end
	stop := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(settle):
			}
			for _, file := range h.savedFiles(firstFiles) {
				if info, err := os.Lstat(file.From); err == nil && time.Since(info.ModTime()) > settle {
					_ = agentcli.MoveAndLink(file.From, file.To) // handBack reports a failure
				}
			}
		}
	})
	return sync.OnceValue(func() error {
		close(stop)
		watcher.Wait()
		return h.handBack()
	})
}

// handBack moves to the user's folder what Gemini created in the overlay, or saved there by
// renaming over a link.
func (h overlayHome) handBack() error {
	var errs []error
	for dir, private := range map[string][]string{".gemini": privateEntries, ".gemini/extensions": {agentcli.ServerName}} {
		for _, name := range agentcli.FolderNames(filepath.Join(h.overlay, dir), private) {
			from, to := filepath.Join(h.overlay, dir, name), filepath.Join(h.user, dir, name)
			if err := agentcli.MoveAndLink(from, to); err != nil {
				errs = append(errs, phrase.Errorf("move what Gemini CLI saved as %s to %s, or move it by hand: %w", from, to, err))
			}
		}
	}
	return errors.Join(errs...)
}
