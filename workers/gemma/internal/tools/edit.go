package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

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
		if err := cmp.Or(checkStillJSON(rel, doc.raw, data), w.checkOverwrite(rel, doc.text, content)); err != nil {
			return "", err
		}
	}
	if err := w.save(rel, data, info); err != nil {
		return "", err
	}
	w.remember(rel)
	lines := slices.Collect(strings.Lines(content))
	return fmt.Sprintf("%s %s (%s).", verb, rel, phrase.Count(len(lines), "line")), nil
}

// appendFile adds whole lines to a file that exists.
func (w *workspace) appendFile(ctx context.Context, args Args) (string, error) {
	rel, err := w.writable(args.String("path"))
	if err != nil {
		return "", err
	}
	doc, info, err := w.load(rel)
	if err != nil {
		return "", w.suggestFiles(ctx, rel, err)
	}
	added := strings.TrimSuffix(unixLines(args.String("content")), "\n") + "\n"
	if strings.TrimSpace(added) == "" {
		return "", errors.New("content is empty. Give the lines to add")
	}
	if strings.HasSuffix("\n"+strings.TrimSuffix(doc.text, "\n")+"\n", "\n"+added) {
		return rel + " already ends with this content.", nil
	}
	count := phrase.Count(strings.Count(added, "\n"), "line")
	if doc.text != "" && !strings.HasSuffix(doc.text, "\n") {
		added = "\n" + added
	}
	data, err := doc.apply(change{len(doc.text), len(doc.text), added})
	if err != nil {
		return "", err
	}
	if err := checkStillJSON(rel, doc.raw, data); err != nil {
		return "", err
	}
	if err := w.save(rel, data, info); err != nil {
		return "", err
	}
	return fmt.Sprintf("Added %s to %s.", count, rel), nil
}

func (w *workspace) editFile(ctx context.Context, args Args) (string, error) {
	rel, err := w.writable(args.String("path"))
	if err != nil {
		return "", err
	}
	old, with := unixLines(args.String("old")), unixLines(args.String("new"))
	if old == "" {
		return "", errors.New("old is empty. To add text, put a nearby line in old, and that line with the addition in new; or use append_file. To make a file, use write_file")
	}
	if err := checkNotAbbreviated(old, with); err != nil {
		return "", err
	}
	doc, info, err := w.load(rel)
	if err != nil {
		return "", w.suggestFiles(ctx, rel, err)
	}
	// Models end a copied line with a newline even where the file has none.
	body := doc.text
	if !strings.HasSuffix(body, "\n") && strings.TrimSpace(old) != "" && !strings.Contains(body, old) {
		body += "\n"
	}
	// An item of a list may be only a part of a line, and may be meant wherever it stands.
	_, listed := args["old"].(lineList)
	if listed && old != "\n" && !strings.Contains("\n"+body, "\n"+old) {
		old, with = strings.TrimSuffix(old, "\n"), strings.TrimSuffix(with, "\n")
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
		return "", fmt.Errorf("old is not in %s. %s", rel, text.Head(explainMismatch(doc.text, old, with), w.limit-noteRoom))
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
	if err := checkStillJSON(rel, doc.raw, data); err != nil {
		return "", err
	}
	if err := w.save(rel, data, info); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s: %s at line %s.", rel, phrase.Count(len(changes), "replacement"), where), nil
}

// keepFinalNewline makes the last change leave the text ending as it did.
func keepFinalNewline(body string, c *change) {
	if c.to < len(body) {
		return
	}
	result := body[:c.from] + c.with
	if !strings.HasSuffix(body, "\n") {
		c.with = strings.TrimSuffix(c.with, "\n")
	} else if result != "" && !strings.HasSuffix(result, "\n") {
		c.with += "\n"
	}
}
