package agentcli

import (
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// notAFooter matches a line of a dialog, a list of choices or another prompt.
var notAFooter = text.Regexp(`^\s*([│╭>*!›❯●]|\(r:\))`)

// BelowPrompt finds a line that matches prompt with only a footer below it, of at most maxLines, and
// returns that footer. What the conversation quotes is further up, above the real prompt or dialog.
func BelowPrompt(screen []string, prompt *regexp.Regexp, maxLines int) (footer string, ok bool) {
	for _, line := range slices.Backward(screen) {
		line = strings.TrimRight(strings.ReplaceAll(line, "\u00a0", " "), " \u200b")
		switch {
		case line == "":
		case prompt.MatchString(line):
			return footer, true
		case strings.Count(footer, "\n") == maxLines || notAFooter().MatchString(line):
			return "", false
		default:
			footer = line + "\n" + footer
		}
	}
	return "", false
}
