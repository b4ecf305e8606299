package home

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// The states of tasks and runs. Only a task is scheduled, and only a run is interrupted: its task
// is then failed.
const (
	scheduled   = "scheduled"
	Running     = "running"
	Done        = "done"
	failed      = "failed"
	interrupted = "interrupted"
)

// Meta is the record of a run: history/report-<ID>.meta.yaml.
type Meta struct {
	ID          string    `json:"id"`
	Prompt      string    `json:"prompt"`
	CreatedAt   time.Time `json:"created_at"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	Model       string    `json:"model"`
	Language    string    `json:"language"`
	Loops       int       `json:"validation_loops"`
	Sources     int       `json:"source_count"`
	ReportFile  string    `json:"report_file"` // its name in history/; empty until done
	Status      string    `json:"status"`
	Error       string    `json:"error,omitempty"`
	Strategy    string    `json:"strategy"`
	Quotes      int       `json:"quote_count"`
	QuotesFound int       `json:"quotes_found"`
}

// historyPath returns the path of one of a run's files. An invalid id is replaced by the empty one, which no
// run has, so that the path cannot lead out of history/.
func (h Home) historyPath(id, suffix string) string {
	if checkID(id) != nil {
		id = ""
	}
	return h.path("history", "report-"+id+suffix)
}

func (h Home) metaPath(id string) string { return h.historyPath(id, ".meta.yaml") }

// ReportPath is where a finished run's report is.
func (h Home) ReportPath(id string) string { return h.historyPath(id, ".md") }

// RunDir returns the folder of a run's saved steps and stored pages. It is deleted with the report.
func (h Home) RunDir(id string) string { return h.historyPath(id, ".d") }

// Report returns a finished run's report.
func (h Home) Report(id string) (string, error) {
	raw, err := os.ReadFile(h.ReportPath(id))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(raw), err
	}
	m, err := h.Meta(id)
	switch {
	case err != nil:
		return "", err
	case m.Status == Done:
		return "", phrase.Errorf("the report %s has been moved or removed", h.ReportPath(id))
	case m.Status == Running:
		return "", BadInput(phrase.HermesNoReportYet, id)
	}
	return "", BadInput(phrase.HermesNoReport, id, m.Status, m.Error)
}

// Meta returns the record of a run. A run whose process has died is reported as interrupted. If there is no
// such run, the error wraps fs.ErrNotExist.
func (h Home) Meta(id string) (Meta, error) {
	m, err := h.readMeta(id)
	if err == nil && m.Status == Running {
		h.ifNotRunning(id, func() {
			// It may have ended properly since the first look.
			m, err = h.readMeta(id)
			if m.Status == Running {
				m.Status, m.Error = interrupted, "its process ended before the run did"
			}
		})
	}
	return m, err
}

func (h Home) readMeta(id string) (Meta, error) {
	if err := checkID(id); err != nil {
		return Meta{}, err
	}
	path := h.metaPath(id)
	if !exists(path) {
		return Meta{}, BadInput(phrase.HermesNoSuchRun, id).withCause(fs.ErrNotExist)
	}
	raw, err := yamlfile.Read(path, maxFileSize)
	if err != nil {
		return Meta{}, fileError(path, err)
	}
	file := yamlfile.Parse(filepath.Base(path), raw)
	f := new(keyReader).section(file.Root(), "prompt", "created_at", "finished_at", "model", "language", "validation_loops",
		"source_count", "report_file", "status", "error", "strategy", "quote_count", "quotes_found")
	count := func(key string) int { return f.get(key).Int(0, 0, 1<<30) }
	m := Meta{
		ID: id, Prompt: f.get("prompt").Text(),
		CreatedAt: readTime(f.get("created_at"), path), Model: f.get("model").Text(), Language: f.get("language").Text(),
		Loops: count("validation_loops"), Sources: count("source_count"), ReportFile: f.get("report_file").Text(),
		Status: f.get("status").Enum(Done, Running, Done, failed, interrupted), Error: f.get("error").Text(),
		Strategy: f.get("strategy").Text(), Quotes: count("quote_count"), QuotesFound: count("quotes_found"),
	}
	if n := f.get("finished_at"); n.Text() != "" {
		m.FinishedAt = readTime(n, path)
	}
	if m.Prompt == "" && file.Err() == nil {
		file.Errorf(1, "prompt is missing")
	}
	if err := file.Err(); err != nil {
		return Meta{}, fileError(path, err)
	}
	return m, nil
}

// History returns every run, oldest first, and an error for each record that cannot be read.
func (h Home) History() (runs []Meta, problems []error) {
	ids, err := namesIn(h.path("history"), "report-", ".meta.yaml")
	if err != nil {
		return nil, []error{err}
	}
	runs, problems = readEach(ids, h.Meta)
	slices.SortStableFunc(runs, func(a, b Meta) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(len(a.ID), len(b.ID)))
	})
	return runs, problems
}

// DeleteRun removes a run's report, record and folder. It refuses one that is running.
func (h Home) DeleteRun(id string) error {
	if !slices.ContainsFunc([]string{h.metaPath(id), h.ReportPath(id), h.RunDir(id)}, exists) {
		_, err := h.readMeta(id)
		return err
	}
	if err := checkID(id); err != nil {
		return err
	}
	lock, err := h.lock(id)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	// The record goes last, so that whatever is left over is still listed.
	for _, path := range []string{h.RunDir(id), h.ReportPath(id), h.metaPath(id)} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
