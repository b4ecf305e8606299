package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const maxErrorSize = 2000 // bytes of an error kept in the history

// Run is a piece of research in progress. It holds its id's lock until Finish or Fail.
type Run struct {
	ID, Prompt string
	Dir        string   // Home.RunDir(ID), which exists
	Settings   Settings // as they were saved when the run was opened
	Log        *slog.Logger

	home    Home
	created time.Time
	lock    *flock.Flock // nil once the run has ended
}

// Outcome is what a run produced.
type Outcome struct {
	Report, Model                       string
	Loops, Sources, Quotes, QuotesFound int
}

// StartRun starts a run under a new id.
func (h Home) StartRun(prompt string, s Settings) (*Run, error) {
	id, err := h.newID(time.Now())
	if err != nil {
		return nil, err
	}
	return h.StartTask(Task{ID: id, Prompt: prompt}, s)
}

// StartTask starts the first run of a task, under the task's id.
func (h Home) StartTask(t Task, s Settings) (*Run, error) {
	return h.open(t.ID, "started", s, func(r *Run) error {
		if exists(h.metaPath(t.ID)) || exists(h.ReportPath(t.ID)) {
			return BadInput(phrase.HermesAlreadyRun, t.ID)
		}
		r.Prompt = t.Prompt
		return nil
	})
}

// Resume reopens a failed or interrupted run with the prompt that it had, and with s as its settings from
// now on. It refuses a run whose saved settings are missing or damaged.
func (h Home) Resume(id string, s Settings) (*Run, error) {
	return h.open(id, "resumed", s, func(r *Run) error {
		m, err := h.readMeta(id)
		if err != nil {
			return err
		}
		if m.Status == Done {
			return BadInput(phrase.HermesFinishedMeanwhile, id)
		}
		r.Prompt, r.created = m.Prompt, m.CreatedAt
		_, err = h.readSaved(id)
		return err
	})
}

// open locks an id, calls fill to set the run's prompt, and records the start. Since fill runs under the
// lock, what it checks stays true.
func (h Home) open(id, event string, s Settings, fill func(*Run) error) (*Run, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	lock, err := h.lock(id)
	if err != nil {
		return nil, err
	}
	r := &Run{ID: id, Dir: h.RunDir(id), Settings: s, home: h, created: time.Now().Truncate(time.Second), lock: lock}
	err = fill(r)
	if err == nil {
		err = r.begin()
	}
	if err != nil {
		_ = lock.Unlock()
		return nil, err
	}
	r.updateTask(Running)
	r.Log.Info("", "status", event)
	return r, nil
}

// begin opens the run's log, and records its settings and that it is running, so that it can be resumed even
// if it is killed.
func (r *Run) begin() (err error) {
	if r.Log, err = r.home.logger(r.ID, r.Settings); err != nil {
		return err
	}
	if err := r.saveSettings(); err != nil {
		return err
	}
	return writeYAML(r.home.metaPath(r.ID), r.meta(Running))
}

func (r *Run) meta(status string) Meta {
	m := Meta{
		ID: r.ID, Prompt: strings.ReplaceAll(r.Prompt, "\x00", ""), CreatedAt: r.created, Status: status,
		Model: r.Settings.Model, Language: r.Settings.Language, Strategy: r.Settings.Strategy,
	}
	if status != Running {
		m.FinishedAt = time.Now().Truncate(time.Second)
	}
	return m
}

// updateTask sets the status of the run's task. It only logs a failure, so that a task file which was broken
// meanwhile does not lose the report.
func (r *Run) updateTask(status string) {
	if err := r.home.setTaskStatus(r.ID, status); err != nil {
		r.Log.Warn("the task's status was not updated", "reason", err)
	}
}

// Finish stores the report and ends the run, which must not have ended. If the report cannot be stored,
// the run fails, and can be resumed.
func (r *Run) Finish(o Outcome) error {
	path := r.home.ReportPath(r.ID)
	if err := WriteFile(path, []byte(o.Report), fileMode); err != nil {
		return errors.Join(err, r.Fail(err))
	}
	m := r.meta(Done)
	m.Model, m.ReportFile = cmp.Or(o.Model, m.Model), filepath.Base(path)
	m.Loops, m.Sources, m.Quotes, m.QuotesFound = o.Loops, o.Sources, o.Quotes, o.QuotesFound
	r.Log.Info("", "status", Done, "loops", o.Loops, "source_count", o.Sources, "report_file", m.ReportFile)
	return r.end(m, Done)
}

// Fail ends the run and records why: as interrupted if the cause is context.Canceled. It does
// nothing to a run that has ended.
func (r *Run) Fail(cause error) error {
	if r.lock == nil {
		return nil
	}
	m, level := r.meta(failed), slog.LevelError
	if errors.Is(cause, context.Canceled) {
		m.Status, level = interrupted, slog.LevelWarn
	}
	m.Error = text.Clip(text.Plain(fmt.Sprint(cause)), maxErrorSize)
	r.Log.Log(context.Background(), level, "", "status", m.Status, "reason", m.Error)
	return r.end(m, failed)
}

func (r *Run) end(m Meta, taskStatus string) error {
	err := writeYAML(r.home.metaPath(r.ID), m)
	r.updateTask(taskStatus)
	lock := r.lock
	r.lock = nil
	return errors.Join(err, lock.Unlock())
}
