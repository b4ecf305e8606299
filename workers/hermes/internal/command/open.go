package command

import (
	"errors"
	"io/fs"

	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/home"
)

// openRun starts or resumes the run that the flags name.
func (a *app) openRun(f *runFlags) (*home.Run, error) {
	s := a.settings
	if f.id == "" {
		if err := f.apply(&s); err != nil {
			return nil, err
		}
		return a.home.StartRun(f.prompt, s)
	}
	m, err := a.home.Meta(f.id)
	if err == nil {
		return a.resume(m, f)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t, err := a.home.Task(f.id)
	if err != nil {
		return nil, err
	}
	if t.Status == home.Done {
		return nil, home.BadInput(phrase.HermesReportDeleted, t.ID)
	}
	// What the task's loops means depends on the strategy, which a flag may choose.
	options := t.Overrides()
	if strategy, ok := f.options["--strategy"]; ok {
		options["strategy"] = strategy
	}
	if err := s.Apply(options); err != nil {
		return nil, err
	}
	if err := f.apply(&s); err != nil {
		return nil, err
	}
	return a.home.StartTask(t, s)
}

func (a *app) resume(m home.Meta, f *runFlags) (*home.Run, error) {
	switch m.Status {
	case home.Done:
		return nil, home.BadInput(phrase.HermesRunFinished, m.ID)
	case home.Running:
		return nil, home.BadInput(phrase.HermesAlreadyRunning, m.ID, a.commandLine("log --task-id "+m.ID))
	}
	if t, err := a.home.Task(m.ID); err == nil && t.Prompt != m.Prompt {
		return nil, home.BadInput(phrase.HermesPromptChanged, m.ID)
	}
	saved, err := a.home.SettingsToResume(m.ID, a.settings)
	if err != nil {
		return nil, err
	}
	s := saved
	if err := f.apply(&s); err != nil {
		return nil, err
	}
	if s.Strategy != saved.Strategy || s.Language != saved.Language {
		return nil, home.BadInput(phrase.HermesStrategyChanged, m.ID, saved.Strategy, saved.Language)
	}
	if (s.Documents == nil) != (saved.Documents == nil) {
		return nil, home.BadInput(phrase.HermesSourcesChanged)
	}
	return a.home.Resume(m.ID, s)
}
