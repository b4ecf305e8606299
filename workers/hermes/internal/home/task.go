package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// MaxPrompt is the longest prompt of a task or of the command line, in bytes.
const MaxPrompt = 16 << 10

// Task is a prompt that waits to be run: task/task-<ID>.yaml. The file's name gives the id, so
// that a copy of the file is a task of its own.
type Task struct {
	ID        string         `json:"id"`
	Prompt    string         `json:"prompt"`
	CreatedAt time.Time      `json:"created_at"`
	Status    string         `json:"status"`
	Options   map[string]any `json:"options"` // each a string or an int
}

// Overrides returns the task's options in the form that Settings.Apply takes.
func (t Task) Overrides() map[string]string {
	options := map[string]string{}
	for key, value := range t.Options {
		options[key] = fmt.Sprint(value)
	}
	return options
}

// taskOptions gives options the keys and types with which a task file stores them.
func taskOptions(options map[string]string) map[string]any {
	typed := map[string]any{}
	for name, value := range options {
		key := optionKey(name)
		if key != "model" && key != "api" {
			value = yamlfile.Fold(value)
		}
		typed[key] = value
		if n, err := strconv.Atoi(strings.TrimSuffix(value, ".0")); err == nil && key != "model" {
			typed[key] = n
		}
	}
	return typed
}

// CheckPrompt refuses a prompt that is empty, too long or not text.
func CheckPrompt(prompt string) error {
	switch {
	case strings.TrimSpace(prompt) == "":
		return BadInput(phrase.HermesPromptEmpty)
	case len(prompt) > MaxPrompt:
		return BadInput(phrase.HermesPromptTooLong, MaxPrompt>>10)
	case !utf8.ValidString(prompt) || strings.Contains(prompt, "\x00"):
		return BadInput(phrase.HermesPromptNotUTF8)
	}
	return nil
}

func (h Home) taskPath(id string) string {
	path := h.path("task", "task-"+id+".yaml")
	if short := strings.TrimSuffix(path, "yaml") + "yml"; !exists(path) && exists(short) {
		return short
	}
	return path
}

// AddTask schedules a prompt, with options that Settings.Apply has accepted.
func (h Home) AddTask(prompt string, options map[string]string) (Task, error) {
	now := time.Now().Truncate(time.Second)
	id, err := h.newID(now)
	if err != nil {
		return Task{}, err
	}
	t := Task{ID: id, Prompt: prompt, CreatedAt: now, Status: scheduled, Options: taskOptions(options)}
	return t, writeYAML(h.taskPath(id), t)
}

// Task returns a task. A task whose process has died is reported as failed. If there is no such task, the
// error wraps fs.ErrNotExist.
func (h Home) Task(id string) (Task, error) {
	t, _, err := h.readTask(id)
	if err == nil && t.Status == Running {
		h.ifNotRunning(id, func() {
			// It may have ended properly since the first look.
			t, _, err = h.readTask(id)
			if t.Status != Running {
				return
			}
			if m, _ := h.readMeta(id); m.Status == Done {
				t.Status = Done
			} else {
				t.Status = failed
			}
		})
	}
	return t, err
}

func noSuchTask(id string) error {
	return BadInput(phrase.HermesNoSuchTask, id).withCause(fs.ErrNotExist)
}

func (h Home) readTask(id string) (t Task, raw []byte, err error) {
	if err := checkID(id); err != nil {
		return Task{}, nil, err
	}
	path := h.taskPath(id)
	if !exists(path) {
		return Task{}, nil, noSuchTask(id)
	}
	if raw, err = yamlfile.Read(path, maxFileSize); err == nil {
		t, err = parseTask(id, path, raw)
	}
	if err != nil {
		return Task{}, nil, fileError(path, err)
	}
	return t, raw, nil
}

func parseTask(id, path string, raw []byte) (Task, error) {
	file := yamlfile.Parse(filepath.Base(path), raw)
	if err := file.Err(); err != nil {
		return Task{}, err
	}
	m := file.Root().Mapping("id", "prompt", "created_at", "status", "options")
	prompt := m.Require("prompt", `"..."`)
	t := Task{
		ID: id, Prompt: strings.TrimSpace(prompt.Text()), CreatedAt: readTime(m.Get("created_at"), path),
		Status: m.Get("status").Enum(scheduled, scheduled, Running, Done, failed),
	}
	if err := CheckPrompt(t.Prompt); err != nil && file.Err() == nil {
		prompt.Errorf("%v", err)
	}
	options := map[string]string{}
	for _, e := range m.Get("options").Entries(optionKey) {
		if !e.Value.Present() {
			continue
		}
		options[e.Key] = e.Value.Text()
		// The range of loops depends on the strategy, so it is checked with the rest.
		if optionKey(e.Key) != "loops" {
			s := Defaults()
			if err := s.Apply(map[string]string{e.Key: options[e.Key]}); err != nil {
				file.Errorf(e.Line, "%v", err)
			}
		}
	}
	asWorkflow, asIterative := Defaults(), Defaults()
	asIterative.Strategy = Iterative
	if err := asWorkflow.Apply(options); err != nil && asIterative.Apply(options) != nil && file.Err() == nil {
		m.Get("options").Errorf("%v", err)
	}
	t.Options = taskOptions(options)
	return t, file.Err()
}

// setTaskStatus writes a status into a task's file, and does nothing if there is no such task. Where it can,
// it changes only one line, so that a hand-written file keeps its comments.
func (h Home) setTaskStatus(id, status string) error {
	t, raw, err := h.readTask(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	t.Status = status
	content, _ := yamlfile.Decode(raw)
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	line := "status: " + strconv.Quote(status)
	if at := slices.IndexFunc(lines, func(l string) bool { return foldKey(yamlfile.LineKey(l)) == "status" }); at < 0 {
		lines = append(lines, line)
	} else if _, comment, ok := strings.Cut(lines[at], " #"); ok {
		lines[at] = line + " #" + comment
	} else {
		lines[at] = line
	}
	path, edited := h.taskPath(id), []byte(strings.Join(lines, "\n")+"\n")
	if got, err := parseTask(id, path, edited); err == nil && got.Status == status && got.Prompt == t.Prompt {
		return WriteFile(path, edited, fileMode)
	}
	return writeYAML(path, t)
}

// Tasks returns every task, in the order of their ids, and an error for each file that cannot be read.
func (h Home) Tasks() (tasks []Task, problems []error) {
	names, err := namesIn(h.path("task"), "task-", "")
	if err != nil {
		return nil, []error{err}
	}
	var ids []string
	for _, name := range names {
		if ext := filepath.Ext(name); ext == ".yaml" || ext == ".yml" {
			ids = append(ids, strings.TrimSuffix(name, ext))
		}
	}
	return readEach(slices.Compact(ids), h.Task)
}

// DeleteTask removes a task's file, even a broken one, and keeps any report. It refuses one that
// is running.
func (h Home) DeleteTask(id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	if !exists(h.taskPath(id)) {
		return noSuchTask(id)
	}
	lock, err := h.lock(id)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	return os.Remove(h.taskPath(id))
}
