// Package prompt writes what the master and the workers are told.
package prompt

import (
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/statedir"
	"oyakata/policy"
)

// Project is what every prompt draws on.
type Project struct {
	Goal   string
	Notes  string
	Policy policy.Rules
	Board  bulletin.View

	// The rest is needed only for a worker's Context.
	Sanitize func(string) string // takes secrets out
	// Diff returns about size bytes of a task's changes, to be read, or "".
	Diff  func(t *bulletin.Task, size int) string
	State statedir.Dir
}

func (p Project) goalAndNotes() string {
	return section("Project goal", p.Goal) + section("Project notes", p.Notes)
}

// section returns a Markdown section, or "" if the body is empty.
func section(title, body string) string {
	body = strings.TrimSpace(body)
	if body == "" {
		return ""
	}
	return "# " + title + "\n\n" + body + "\n\n"
}

// fenced returns text as a block of code, which nothing in it can end.
func fenced(body string) string {
	fence := "```"
	for strings.Contains(body, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(body, "\n") + "\n" + fence + "\n\n"
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}
