package tools

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// A small model that is to change a few lines may write the whole file anew, and abbreviate the rest, or write
// over a file that it was only asked about. These guards refuse such a loss, and say what to do instead.

// placeholder matches a line that stands for text which has been left out.
var placeholder = text.Regexp(`(?i)^\s*(?:(?:#|//|/\*|\{/\*|\*|<!--|--|;|%|\[|\()+\s*(?:\.\.\.|…)?|\.\.\.|…)[\s(\[]*(?:` +
	`.{0,40}\b(?:rest|remainder) of (?:the |your )?\w+.{0,50}|` +
	`.{0,40}\b(?:unchanged|omitted|truncated|same as before|as before|remains? the same|stays? the same)\b.{0,30}|` +
	`(?:keep |all |the )*(?:existing|previous|original|other|remaining) (?:\w+ )?(?:code|content|lines|functions|methods|imports|tests)\b.{0,30}|` +
	`.{0,20}(?:省略|中略|以下略|以下同|変更なし|そのまま|既存の\S{1,10}).{0,20}|` +
	`(?:\.\.\.|…)?\s*(?:\*/\}?|-->|\]|\))?` +
	`)\s*$`)

// newPlaceholder returns a line of after that stands for text left out, and that before lacks, or "".
func newPlaceholder(before, after string) string {
	had := lineSet(before)
	for line := range strings.Lines(after) {
		line = strings.TrimSpace(line)
		hasWordsOrDots := strings.Trim(line, "#/*<!->;%[](){} ") != ""
		if hasWordsOrDots && !had[line] && placeholder().MatchString(line) {
			return line
		}
	}
	return ""
}

func lineSet(s string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(s) {
		lines[strings.TrimSpace(line)] = true
	}
	return lines
}

// lostLines counts the lines of before, other than blank ones, and those of them that after lacks.
func lostLines(before, after string) (all, lost int) {
	kept := lineSet(after)
	for line := range strings.Lines(before) {
		if line = strings.TrimSpace(line); line != "" {
			all++
			if !kept[line] {
				lost++
			}
		}
	}
	return all, lost
}

// checkNotAbbreviated refuses new text that has a placeholder where the old had lines.
func checkNotAbbreviated(before, after string) error {
	line := newPlaceholder(before, after)
	if _, lost := lostLines(before, after); line == "" || lost < 2 {
		return nil
	}
	return fmt.Errorf("nothing was changed: the line %q would be written as it is, in place of the text that it stands for. "+
		"Use edit_file, with only the lines that change in old and new", text.Line(line, 100))
}

// leastGuarded is the fewest lines of a file that write_file shortens by half only when it is asked twice.
const leastGuarded = 20

// checkOverwrite refuses to replace a file's text where that looks like an accident.
func (w *workspace) checkOverwrite(rel, before, after string) error {
	if err := checkNotAbbreviated(before, after); err != nil {
		return err
	}
	all, lost := lostLines(before, after)
	written, _ := lostLines(after, "")
	mayBeUnread := len(before) > w.limit-noteRoom && written < all // one read shows only a part of such a file
	switch {
	case lost > 0 && w.createsOnly != nil && w.createsOnly():
		return fmt.Errorf("nothing was changed: %s exists, and write_file only creates files. If it needs a change, use read_file and then edit_file", rel)
	case lost > 0 && !slices.Contains(w.known, rel):
		return fmt.Errorf("nothing was changed: %s exists, and you have not read it. Read it first. Change it only if the task asks for that", rel)
	case all >= leastGuarded && (2*written < all || mayBeUnread) && w.shortening != rel+"\x00"+after:
		w.shortening = rel + "\x00" + after
		return fmt.Errorf("nothing was changed: %s has %d lines, and this would delete %d of them. To change a part, use edit_file. "+
			"Only if the task is to delete them, make this call again", rel, all, lost)
	}
	return nil
}

// checkStillJSON refuses a change that would break a valid JSON file, as a lost comma does.
func checkStillJSON(rel string, before, after []byte) error {
	if filepath.Ext(rel) != ".json" || !json.Valid(before) {
		return nil
	}
	if err := json.Unmarshal(after, new(json.RawMessage)); err != nil {
		return fmt.Errorf("nothing was changed: %s would no longer be valid JSON (%w). Make the edit again, keeping every comma, quote and bracket", rel, err)
	}
	return nil
}
