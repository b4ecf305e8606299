package home

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const settingsName = "settings.json" // in the run's folder

// saved is a run's settings, beside those of config.yaml at the time.
type saved struct{ Run, Config Settings }

func (r *Run) saveSettings() error {
	s := r.Settings
	s.APIBase, s.SearchURL = withoutPassword(s.APIBase), withoutPassword(s.SearchURL)
	data, err := json.MarshalIndent(saved{Run: s, Config: r.config}, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(filepath.Join(r.Dir, settingsName), append(data, '\n'), fileMode)
}

func (h Home) readSaved(id string) (saved, error) {
	s := saved{Defaults(), Defaults()}
	raw, err := os.ReadFile(filepath.Join(h.Folder(id), settingsName))
	if err == nil {
		err = json.Unmarshal(raw, &s)
	}
	if err != nil {
		return s, fmt.Errorf("the saved settings of %[1]s cannot be read, so it cannot go on; remove it with `history --delete %[1]s` and run it again: %[2]w", id, err)
	}
	return s, nil
}

// Saved returns the settings to resume a run with: those that it had, except that the servers and
// tools which it took from config.yaml follow that file, given as now. So mending config.yaml
// mends the run.
func (h Home) Saved(id string, now Settings) (Settings, error) {
	saved, err := h.readSaved(id)
	s, then := saved.Run, saved.Config
	follow(&s.APIBase, then.APIBase, now.APIBase)
	follow(&s.Provider, then.Provider, now.Provider)
	follow(&s.Model, then.Model, now.Model)
	follow(&s.Context, then.Context, now.Context)
	follow(&s.Retry, then.Retry, now.Retry)
	follow(&s.Timeout, then.Timeout, now.Timeout)
	follow(&s.FirstToken, then.FirstToken, now.FirstToken)
	follow(&s.ToolCalling, then.ToolCalling, now.ToolCalling)
	follow(&s.AllowPrivate, then.AllowPrivate, now.AllowPrivate)
	follow(&s.CacheFor, then.CacheFor, now.CacheFor)
	follow(&s.Browser, then.Browser, now.Browser)
	follow(&s.BrowserPath, then.BrowserPath, now.BrowserPath)
	follow(&s.Container, then.Container, now.Container)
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

func follow[T comparable](value *T, then, now T) {
	if *value == then {
		*value = now
	}
}
