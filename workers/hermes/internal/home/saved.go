package home

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/phrase"
)

const settingsName = "settings.json" // in the run's folder

// saved is a run's settings, beside those of config.yaml at the time.
type saved struct{ Run, Config Settings }

func (r *Run) saveSettings() error {
	s := r.Settings
	s.APIBase, s.SearchURL = withoutPassword(s.APIBase), withoutPassword(s.SearchURL)
	data, err := json.MarshalIndent(saved{Run: s, Config: r.home.settingsOrDefaults()}, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(filepath.Join(r.Dir, settingsName), append(data, '\n'), fileMode)
}

func (h Home) readSaved(id string) (saved, error) {
	s := saved{Defaults(), Defaults()}
	raw, err := os.ReadFile(filepath.Join(h.RunDir(id), settingsName))
	if err == nil {
		err = json.Unmarshal(raw, &s)
	}
	if err != nil {
		return s, phrase.Errorf("the saved settings of %[1]s cannot be read, so it cannot go on; remove it with `history --delete %[1]s` and run it again: %[2]w", id, err)
	}
	return s, nil
}

// SettingsToResume returns the settings that a run had, with one change: a setting for a server or tool that
// the run took from config.yaml gets its value from now, which is that file's present content. So a user can
// fix a failed run by fixing config.yaml.
func (h Home) SettingsToResume(id string, now Settings) (Settings, error) {
	saved, err := h.readSaved(id)
	s, then := saved.Run, saved.Config
	updateIfUnchanged(&s.APIBase, then.APIBase, now.APIBase)
	updateIfUnchanged(&s.Provider, then.Provider, now.Provider)
	updateIfUnchanged(&s.Model, then.Model, now.Model)
	updateIfUnchanged(&s.Context, then.Context, now.Context)
	updateIfUnchanged(&s.Retry, then.Retry, now.Retry)
	updateIfUnchanged(&s.Timeout, then.Timeout, now.Timeout)
	updateIfUnchanged(&s.FirstToken, then.FirstToken, now.FirstToken)
	updateIfUnchanged(&s.ToolCalling, then.ToolCalling, now.ToolCalling)
	updateIfUnchanged(&s.AllowPrivate, then.AllowPrivate, now.AllowPrivate)
	updateIfUnchanged(&s.CacheFor, then.CacheFor, now.CacheFor)
	updateIfUnchanged(&s.Browser, then.Browser, now.Browser)
	updateIfUnchanged(&s.BrowserPath, then.BrowserPath, now.BrowserPath)
	updateIfUnchanged(&s.Container, then.Container, now.Container)
	addressed := s
	if s.SearchURL == then.searchURLFor(s.Backends) {
		addressed = now
	}
	if slices.Equal(s.Backends, then.Backends) {
		s.Backends = now.Backends
	}
	s.SearchURL = addressed.searchURLFor(s.Backends)
	return s, err
}

// updateIfUnchanged sets value to now, unless the run had overridden config.yaml's value at the time, then.
func updateIfUnchanged[T comparable](value *T, then, now T) {
	if *value == then {
		*value = now
	}
}
