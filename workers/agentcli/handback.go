package agentcli

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"oyakata/workers"
)

// loginsFile, in a run's folder, lists where its CLI may save a refreshed login. It holds only paths.
// It is a file because the hub that sees the run end may not be the one that started it.
const loginsFile = "logins.json"

// Finish gives the user a login that the CLI refreshed during a run that has ended. A failure does not
// change the run's outcome: the file stays where it is, and the task's next launch moves it or says
// why it cannot.
func (driver) Finish(runDir string) {
	data, err := os.ReadFile(filepath.Join(runDir, loginsFile))
	if err != nil {
		return // this CLI saves its logins in the user's home itself
	}
	var logins []SavedFile
	if json.Unmarshal(data, &logins) == nil {
		_ = HandBack(logins)
	}
}

// SavedFile is a file that a CLI may save in its launch folder, but that belongs in the user's home.
type SavedFile struct{ From, To string }

// HandBack moves each file that was saved to the user's home, unless the one there is newer. It is
// safe to call again.
func HandBack(files []SavedFile) error {
	var errs []error
	for _, file := range files {
		errs = append(errs, MoveAndLink(file.From, file.To))
	}
	return errors.Join(errs...)
}

// MoveAndLink moves a file or a folder, and leaves a link in its place. If to exists, the newer of two
// files is kept, and two folders are both left alone.
func MoveAndLink(from, to string) error {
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
	if err := WriteFile(to, string(data)); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, saved)
}

// FolderNames lists a folder, which may be missing, without the names that match a pattern.
func FolderNames(dir string, except []string) []string {
	found, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range found {
		if !workers.MatchesAny(except, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}
