package command

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const maxCellWidth = 60 // characters

// translate returns an entry of the catalogue in the user's language.
func (a *app) translate(code phrase.Code, args ...any) string { return code.In(a.language, args...) }

func (a *app) warnOf(words phrase.Phrase) { a.warn(words.In(a.language)) }

func (a *app) warn(message string) {
	fmt.Fprintln(a.errOut, a.translate(phrase.HermesWarning, text.Plain(message)))
}

// errorMessage returns err in the user's language. A command that the message suggests is completed with the
// program's name and the --home flag.
func (a *app) errorMessage(err error) string {
	message := phrase.Of(err).In(a.language)
	for _, command := range []string{"run ", "task ", "history"} {
		message = strings.ReplaceAll(message, "`"+command, "`"+a.commandLine(command))
	}
	return strings.TrimSpace(text.Plain(message))
}

// commandLine returns what the user must type to run a command on the same home.
func (a *app) commandLine(command string) string {
	if a.homeFlag == "" {
		return a.name + " " + command
	}
	dir := string(a.home)
	if strings.ContainsAny(dir, " \t\"$&();<>|*?[]{}#!`'") {
		dir = text.ShellWord(dir)
	}
	return a.name + " --home " + dir + " " + command
}

func (a *app) examples(commands ...string) string {
	return "  " + a.name + " " + strings.Join(commands, "\n  "+a.name+" ")
}

// printResult prints data with --json, and otherwise the message.
func (a *app) printResult(data any, message string) error {
	if a.json {
		return a.printJSON(data)
	}
	_, err := fmt.Fprintln(a.out, text.Plain(message))
	return err
}

func (a *app) printJSON(data any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(data)
}

// table aligns rows by their width on a terminal, where a Japanese character takes two cells.
func table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = text.Line(row[i], maxCellWidth)
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return strings.Join(lines, "\n")
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// progress returns a function that prints a line with the time so far. It prints nothing unless standard error
// is a terminal.
func (a *app) progress() func(string) {
	if !isTerminal(a.errOut) {
		return func(string) {}
	}
	var mu sync.Mutex
	start := time.Now()
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		seconds := int(time.Since(start).Seconds())
		fmt.Fprintf(a.errOut, "[%02d:%02d] %s\n", seconds/60, seconds%60, text.Line(line, 300))
	}
}
