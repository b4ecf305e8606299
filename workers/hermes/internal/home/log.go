package home

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	logPrefix, logSuffix = "hermes-", ".log"
	logDay               = "20060102"
	logTime              = "2006-01-02T15:04:05-07:00"
	maxLogValue          = 8 << 10
	maxLogLine           = 64 << 10
)

// logHandler writes "<time> [LEVEL] [COMPONENT] <message> task_id=ID key=value…". Each line is one
// append to the file of its own day, so processes can share the files and a run can pass midnight.
type logHandler struct {
	id, dir, debugDir string
	level             slog.Level // the least that is written to dir; debugDir gets everything
	component         string
	pairs             []byte
}

func (h Home) logger(id string, s Settings) (*slog.Logger, error) {
	dir, debugDir := h.LogDirs(s)
	if err := errors.Join(os.MkdirAll(dir, dirMode), os.MkdirAll(debugDir, dirMode)); err != nil {
		return nil, phrase.Errorf("cannot make the log folders: check logging.log_dir and debug_log_dir in %s: %w", h.Config(), err)
	}
	return slog.New(logHandler{id: id, dir: dir, debugDir: debugDir, level: levels[s.LogLevel], component: "RUN"}), nil
}

// levels are the names of logging.level, and of the levels in a log. Any other name reads as INFO.
var levels = map[string]slog.Level{"DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo, "WARNING": slog.LevelWarn, "ERROR": slog.LevelError}

func levelName(level slog.Level) string {
	if level == slog.LevelWarn {
		return "WARNING"
	}
	return level.String()
}

func (logHandler) Enabled(context.Context, slog.Level) bool { return true }

func (l logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	l.pairs = slices.Clip(l.pairs)
	for _, a := range attrs {
		l.add(a)
	}
	return l
}

// WithGroup ignores the group, since Hermes logs none.
func (l logHandler) WithGroup(string) slog.Handler { return l }

func (l *logHandler) add(a slog.Attr) {
	switch {
	case a.Key == "component":
		l.component = strings.ToUpper(logWord(a.Value.String()))
	case a.Key != "" && a.Key != "task_id" && len(l.pairs) < maxLogLine:
		l.pairs = fmt.Appendf(l.pairs, " %s=%s", logWord(a.Key), logText(a.Value.String(), true))
	}
}

func (l logHandler) Handle(_ context.Context, r slog.Record) error {
	l.pairs = slices.Clip(l.pairs)
	r.Attrs(func(a slog.Attr) bool {
		l.add(a)
		return true
	})
	line := fmt.Appendf(nil, "%s [%s] [%s] ", r.Time.Format(logTime), levelName(r.Level), l.component)
	if r.Message != "" {
		// Without an = of its own, a message cannot pass for the task_id that follows it.
		line = append(line, strings.ReplaceAll(logText(r.Message, false), "=", `\x3d`)+" "...)
	}
	line = fmt.Appendf(line, "task_id=%s%s\n", l.id, l.pairs)
	name := logPrefix + r.Time.Format(logDay) + logSuffix
	err := appendLine(l.debugDir, name, line)
	if r.Level >= l.level && l.dir != l.debugDir {
		err = errors.Join(err, appendLine(l.dir, name, line))
	}
	return err
}

func appendLine(dir, name string, line []byte) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(line)
	return errors.Join(err, f.Close())
}

// logWord makes s safe as a key or as the name of a component.
func logWord(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || strings.ContainsRune(idCharacters, r) {
			return r
		}
		return '_'
	}, text.Head(s, 64))
}

// logText quotes s if a reader of the log could take it for several lines or for a key=value pair. If s is a
// value, spaces and quotation marks need quoting too.
func logText(s string, value bool) string {
	s = text.Clip(s, maxLogValue)
	if s == "" || !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsPrint(r) || r == '=' || value && (r == ' ' || r == '"')
	}) {
		return strconv.Quote(s)
	}
	return s
}

// Line is one line of a log.
type Line struct {
	Time      time.Time  `json:"time"`
	Level     slog.Level `json:"-"`
	LevelName string     `json:"level"`
	Component string     `json:"component"`
	TaskID    string     `json:"task_id"`
	Text      string     `json:"line"` // the whole line
}

func parseLine(s string) Line {
	line := Line{Text: s}
	if parts := strings.SplitN(s, " ", 4); len(parts) == 4 {
		line.Time, _ = time.Parse(time.RFC3339, parts[0])
		line.LevelName, line.Component = strings.Trim(parts[1], "[]"), strings.Trim(parts[2], "[]")
		line.Level = levels[line.LevelName]
		_, rest, _ := strings.Cut(parts[3], "task_id=")
		line.TaskID, _, _ = strings.Cut(rest, " ")
	}
	return line
}
