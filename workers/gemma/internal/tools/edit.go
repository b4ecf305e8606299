package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

func unixLines(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func (w *workspace) writeFile(_ context.Context, args Args) (string, error) {
	rel, err := w.writable(args.String("path"))
	if err != nil {
		return "", err
	}
	content := args.String("content")
	data, verb := []byte(content), "Created"
	doc, info, err := w.load(rel)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case len(doc.raw) == 0:
		verb = "Wrote"
	default:
		verb = "Replaced"
		if data, err = doc.apply(change{0, len(doc.text), unixLines(strings.TrimPrefix(content, "\ufeff"))}); err != nil {
			return "", err
		}
		if bytes.Equal(data, doc.raw) {
			return rel + " already has this content.", nil
		}
	}
	if err := w.save(rel, data, info); err != nil {
		return "", err
	}
	lines := 0
	for range strings.Lines(content) {
		lines++
	}
	return fmt.Sprintf("%s %s (%s).", verb, rel, text.Count(lines, "line")), nil
}

func (w *workspace) editFile(ctx context.Context, args Args) (string, error) {
	rel, err := w.writable(args.String("path"))
	if err != nil {
		return "", err
	}
	old, with := unixLines(args.String("old")), unixLines(args.String("new"))
	if old == "" {
		return "", errors.New("old is empty. To add text, put a nearby line in old, and that line with the addition in new. To make a file, use write_file")
	}
	doc, info, err := w.load(rel)
	if err != nil {
		return "", w.explain(ctx, rel, err)
	}
	// Models end a copied line with a newline even where the file has none.
	ended := strings.HasSuffix(doc.text, "\n")
	body := doc.text
	if !ended && strings.TrimSpace(old) != "" && !strings.Contains(body, old) {
		body += "\n"
	}
	var changes []change
	for at := 0; ; {
		i := strings.Index(body[at:], old)
		if i < 0 {
			break
		}
		at += i + len(old)
		changes = append(changes, change{at - len(old), min(at, len(doc.text)), with})
	}
	if len(changes) == 0 {
		return "", fmt.Errorf("old is not in %s. %s", rel, text.Head(miss(doc.text, old, with), w.limit-noteRoom))
	}
	var places []string
	for _, c := range changes[:min(len(changes), 8)] {
		places = append(places, strconv.Itoa(1+strings.Count(doc.text[:c.from], "\n")))
	}
	where := strings.Join(places, ", ")
	if len(changes) > len(places) {
		where += ", …"
	}
	if len(changes) > 1 && !args.boolean("all") {
		return "", fmt.Errorf("old is in %s %d times (lines %s). Add nearby lines to old and new to pick one, or set all to true", rel, len(changes), where)
	}
	keepFinalNewline(doc.text, &changes[len(changes)-1])
	data, err := doc.apply(changes...)
	if err != nil {
		return "", err
	}
	if bytes.Equal(data, doc.raw) {
		return "", errors.New("this edit changes nothing: new must differ from old")
	}
	if err := w.save(rel, data, info); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s: %s at line %s.", rel, text.Count(len(changes), "replacement"), where), nil
}

// keepFinalNewline makes the last change leave the text ending as it did.
func keepFinalNewline(body string, c *change) {
	if c.to < len(body) {
		return
	}
	if result := body[:c.from] + c.with; !strings.HasSuffix(body, "\n") {
		c.with = strings.TrimSuffix(c.with, "\n")
	} else if result != "" && !strings.HasSuffix(result, "\n") {
		c.with += "\n"
	}
}

// miss shows the lines most like old, and says how they differ.
func miss(body, old, with string) string {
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
	best := 0
	for i, score := range scores {
		if score > scores[best] {
			best = i
		}
	}
	hint := ""
	if strings.Contains(old, `\n`) && strings.Contains(body, strings.ReplaceAll(old, `\n`, "\n")) {
		return "It has a backslash and an n where the file has line breaks. Send real line breaks in old and new."
	} else if len(strings.TrimSpace(with)) > 8 && strings.Contains(body, with) {
		hint = "The file already has the new text, so the edit may be done. "
	}
	if scores[best] < 0.3*float64(len(compared)) {
		return hint + "Nothing is close. Use read_file, and copy the text exactly."
	}
	found := lines[best:min(best+len(want), len(lines))]
	return fmt.Sprintf("%s%s Copy old exactly from the closest text, at line %d:\n%s", hint, difference(found, want, best), best+1, strings.Join(found, "\n"))
}

// likeness is the share of two lines that their common ends cover.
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
		return text.Count(len(lead), "space")
	case len(lead):
		return text.Count(tabs, "tab")
	}
	return text.Count(tabs, "tab") + " and " + text.Count(len(lead)-tabs, "space")
}
