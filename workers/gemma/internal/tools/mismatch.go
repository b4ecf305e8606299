package tools

import (
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/phrase"
)

// explainMismatch tells the model why old is not in body: it shows the lines most like old, and says
// how they differ. with is the text that was to replace old.
func explainMismatch(body, old, with string) string {
	lines, want := strings.Split(body, "\n"), strings.Split(strings.Trim(old, "\n"), "\n")
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		trimmed[i] = strings.TrimSpace(line)
	}
	scores := make([]float64, len(lines))
	compared := want[:min(len(want), 20)]
	for j, line := range compared {
		line = strings.TrimSpace(line)
		for i := j; i < len(lines); i++ {
			scores[i-j] += likeness(trimmed[i], line)
		}
	}
	best := slices.Index(scores, slices.Max(scores))
	if strings.Contains(old, `\n`) && strings.Contains(body, strings.ReplaceAll(old, `\n`, "\n")) {
		return "It has a backslash and an n where the file has line breaks. Send real line breaks in old and new."
	}
	hint := ""
	if len(strings.TrimSpace(with)) > 8 && strings.Contains(body, with) {
		hint = "The file already has the new text, so the edit may be done. "
	}
	if scores[best] < 0.3*float64(len(compared)) {
		return hint + "Nothing is close. Use read_file, and copy the text exactly."
	}
	found := lines[best:min(best+len(want), len(lines))]
	return fmt.Sprintf("%s%s Copy old exactly from the closest text, at line %d:\n%s", hint, difference(found, want, best), best+1, strings.Join(found, "\n"))
}

// likeness returns the share of two lines, from 0 to 1, that their common prefix and suffix cover.
func likeness(a, b string) float64 {
	if a == b {
		return 1
	}
	short, head, tail := min(len(a), len(b)), 0, 0
	for head < short && a[head] == b[head] {
		head++
	}
	for head+tail < short && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return 2 * float64(head+tail) / float64(len(a)+len(b))
}

// difference describes the first line of found that differs from want. before is the number of lines
// above found.
func difference(found, want []string, before int) string {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for i, have := range found {
		sent, line := want[i], before+i+1
		switch {
		case have == sent, i == 0 && len(want) > 1 && strings.HasSuffix(have, sent):
		case strings.TrimLeft(have, " \t") == strings.TrimLeft(sent, " \t"):
			return fmt.Sprintf("The indentation differs: line %d has %s, old has %s.", line, indentation(have), indentation(sent))
		case squeeze(have) == squeeze(sent):
			return fmt.Sprintf("The spaces differ on line %d.", line)
		case strings.EqualFold(have, sent):
			return fmt.Sprintf("Upper and lower case differ on line %d.", line)
		default:
			return fmt.Sprintf("The text differs on line %d.", line)
		}
	}
	return "The lines at the start or end differ."
}

func indentation(line string) string {
	lead := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	tabs := strings.Count(lead, "\t")
	switch tabs {
	case 0:
		return phrase.Count(len(lead), "space").String()
	case len(lead):
		return phrase.Count(tabs, "tab").String()
	}
	return fmt.Sprintf("%s and %s", phrase.Count(tabs, "tab"), phrase.Count(len(lead)-tabs, "space"))
}
