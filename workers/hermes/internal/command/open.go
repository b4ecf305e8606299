package command

import (
	"errors"
	"io/fs"

	"oyakata/workers/hermes/internal/home"
)

// open begins or resumes the run that the flags name.
func (a *app) open(f *runFlags) (*home.Run, error) {
	s := a.settings
	if f.id == "" {
		if err := f.apply(&s); err != nil {
			return nil, err
		}
		return a.home.Begin(f.prompt, s)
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
		return nil, home.Refuse("%s is done, and its report has been deleted: to run it again, set status to scheduled in its file",
			"%s は完了済みで、レポートは削除されています。もう一度実行するには、タスクファイルの status を scheduled にしてください", t.ID)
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
	return a.home.Start(t, s)
}

func (a *app) resume(m home.Meta, f *runFlags) (*home.Run, error) {
	switch m.Status {
	case home.Done:
		return nil, home.Refuse("%[1]s is finished: `history %[1]s` shows its report, `history --export %[1]s PATH` copies it, and `run --prompt …` starts a new run",
			"%[1]s は完了しています。`history %[1]s` で表示、`history --export %[1]s PATH` でコピー、`run --prompt …` で新しく調査できます", m.ID)
	case home.Running:
		return nil, home.Refuse("%s is running: `%s` follows it", "%s は実行中です。`%s` でログを追えます", m.ID, a.hint("log --task-id "+m.ID))
	}
	afresh := func(en, ja string) error {
		return home.Refuse(en+": `history --delete %[1]s` discards its saved steps, so that you can start afresh",
			ja+"。最初からやり直すには `history --delete %[1]s` で途中経過を削除してください", m.ID)
	}
	if t, err := a.home.Task(m.ID); err == nil && t.Prompt != m.Prompt {
		return nil, afresh("the prompt of %[1]s has changed since it began", "%[1]s のプロンプトが開始時から変わっています")
	}
	saved, err := a.home.Saved(m.ID, a.settings)
	if err != nil {
		return nil, err
	}
	s := saved
	if err := f.apply(&s); err != nil {
		return nil, err
	}
	if s.Strategy != saved.Strategy || s.Language != saved.Language {
		began := saved.Strategy + ", " + saved.Language
		return nil, afresh("the strategy and language of %[1]s ("+began+") cannot change mid-run", "%[1]s の戦略と言語 ("+began+") は途中で変更できません")
	}
	run, err := a.home.Reopen(m.ID)
	if err != nil {
		return nil, err
	}
	run.Settings = s
	if err := run.Save(); err != nil {
		return nil, errors.Join(err, run.Fail(err))
	}
	return run, nil
}
