// Package prompt writes what the master and the workers are told.
package prompt

import (
	"strings"

	"oyakata/bulletin"
	"oyakata/policy"
)

// Project is what every prompt draws on.
type Project struct {
	Goal   string
	Notes  string
	Policy policy.Rules
	Board  bulletin.View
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

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}
