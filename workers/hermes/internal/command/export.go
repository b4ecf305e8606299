package command

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"oyakata/internal/phrase"
	"oyakata/workers/hermes/internal/home"
)

// exportPath returns the file that a typed path means. If that is a folder, the report keeps its name inside
// it.
func (a *app) exportPath(id, typed string) (string, error) {
	if typed == "" || typed == "-" {
		return "", home.BadInput(phrase.HermesExportNeedsFile)
	}
	path, err := home.Expand(typed, a.env)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(typed[len(typed)-1]) {
		path = filepath.Join(path, filepath.Base(a.home.ReportPath(id)))
	}
	return path, nil
}

// checkExport finds out now, rather than after a long run, whether a report could go to a path.
func (a *app) checkExport(typed string) error {
	path, err := a.exportPath("", typed)
	if err != nil || isStream(path) {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = f.Close()
		if f, err = os.CreateTemp(filepath.Dir(path), ".hermes-*.tmp"); err == nil {
			return errors.Join(f.Close(), os.Remove(f.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return home.BadInput(phrase.HermesExportFolderMissing, typed, filepath.Dir(path))
	}
	return home.BadInput(phrase.HermesExportPathUnusable, typed, errors.Unwrap(err))
}

// isStream reports whether path is a device or a pipe, which must be written to and never replaced.
// /dev/stdout counts even when it is redirected to a file.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (path == "/dev/stdout" || !info.Mode().IsRegular() && !info.IsDir())
}

// export copies a report, and returns where to.
func (a *app) export(id, typed string) (string, error) {
	report, err := a.home.Report(id)
	if err != nil {
		return "", err
	}
	path, err := a.exportPath(id, typed)
	if err != nil {
		return "", err
	}
	write := home.WriteFile
	if isStream(path) {
		write = os.WriteFile
	}
	if err := write(path, []byte(report), 0o644); err != nil {
		return "", phrase.Errorf("%s: %w", a.translate(phrase.HermesExportFailed), err)
	}
	return path, nil
}

func (a *app) exportRun(id, typed string) error {
	path, err := a.export(id, typed)
	if err != nil {
		return err
	}
	return a.printResult(map[string]string{"id": id, "exported": path}, a.translate(phrase.HermesExported, id, path))
}

func (a *app) exportLatest(typed string) error {
	m, ok := latest(a.runs(), func(m home.Meta) bool { return m.Status == home.Done })
	if !ok {
		return errors.New(a.translate(phrase.HermesNothingToExport))
	}
	return a.exportRun(m.ID, typed)
}
