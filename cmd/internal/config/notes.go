package config

import (
	"strings"

	"oyakata/internal/yamlfile"
)

// readNotes refuses settings that have slipped below the closing "---".
func readNotes(f *yamlfile.File, notes yamlfile.Notes) string {
	if key, offset := leadingSetting(notes.Text); key != "" {
		f.Errorf(notes.Line+offset, "%s is below the closing ---, where it is only a note: "+
			`move it above that line, or start the line with "- " if it is a note`, key)
	}
	return strings.TrimRight(strings.TrimLeft(notes.Text, "\n"), " \t\n")
}

// leadingSetting returns the top-level key that Markdown text starts with, if any, and the number
// of lines before it. A line with # may be a comment or a heading; below one, a capitalised
// word ("Language: Go") is taken for prose.
func leadingSetting(text string) (key string, offset int) {
	heading := false
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch {
		case line == "", line == "---":
		case line[0] == '#':
			heading = true
		default:
			word := yamlfile.LineKey(line)
			if heading && word != strings.ToLower(word) && !strings.Contains(word, "_") {
				return "", 0
			}
			return topKeyLike(word), i
		}
	}
	return "", 0
}

// topKeyLike returns the top-level key that word is or misspells, or "". A word that is only a part
// of a key, such as "goal", does not count.
func topKeyLike(word string) string {
	key := yamlfile.Suggest(word, topKeys)
	if extra := len(key) - len(yamlfile.Fold(word)); extra < -1 || extra > 2 {
		return ""
	}
	return key
}
