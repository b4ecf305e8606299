package yamlfile

import (
	"strings"

	"oyakata/internal/text"
)

var (
	rule     = text.Regexp(`^(-{3,}|\.{3}|[－ー―—]{3,}|—)(` + blankClass + `+#.*|` + blankClass + `*)$`)
	startKey = text.Regexp(`^["']?([\w\-Ａ-Ｚａ-ｚ＿]+)["']?` + blankClass + `*[:：]`)
)

// Notes is the free text after a file's YAML.
type Notes struct {
	Text string // untrimmed
	Line int    // where Text starts
}

// ParseWithNotes is Parse for YAML that may be opened by a "---" line, and may be followed by
// another and then any text.
func ParseWithNotes(name string, raw []byte) (*File, Notes) {
	f, lines := open(name, raw)
	start := firstContent(lines, 0)
	if start < len(lines) && isRule(lines[start]) && opensYAML(lines, start) {
		lines[start] = "---"
		start++
	}
	for i := start; i < len(lines); i++ {
		if isRule(lines[i]) {
			f.parse(lines[:i])
			return f, Notes{strings.Join(lines[i+1:], "\n"), i + 2}
		}
	}
	f.parse(lines)
	return f, Notes{}
}

// OpensWithRule reports whether the first line of text that is not blank is "---".
func OpensWithRule(text string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(text, blanks+"\n"), "\n")
	return isRule(first)
}

// LineKey returns the key, as typed, of a line that looks like an unindented "key: value", or "".
func LineKey(line string) string {
	if m := startKey().FindStringSubmatch(line); m != nil {
		return m[1]
	}
	return ""
}

// isRule reports whether line is "---", or what an input method or a word processor makes of that.
func isRule(line string) bool { return rule().MatchString(line) }

// opensYAML reports whether the rule at lines[at], which has no YAML above it, opens the YAML. Below
// comments it may instead close settings that are all commented out, and then notes follow it.
func opensYAML(lines []string, at int) bool {
	if strings.TrimSpace(strings.Join(lines[:at], "")) == "" {
		return true
	}
	next := firstContent(lines, at+1)
	if next == len(lines) {
		return false
	}
	line := strings.TrimLeft(lines[next], blanks)
	return LineKey(line) != "" || isRule(line) || line[0] == '{'
}

// firstContent returns the index of the first line, starting at from, that is not blank, a comment or a directive.
func firstContent(lines []string, from int) int {
	for ; from < len(lines); from++ {
		line := strings.TrimLeft(lines[from], blanks)
		if line != "" && line[0] != '#' && !strings.HasPrefix(line, "＃") && !strings.HasPrefix(line, "%YAML") {
			break
		}
	}
	return from
}
