package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"oyakata/internal/phrase"
)

var separators = strings.NewReplacer("-", "_", " ", "_")

func foldKey(s string) string { return separators.Replace(strings.ToLower(s)) }

// Suggest returns the choice that word is most likely a misspelling of, or "" if none is close. Of equally
// close choices, the first wins.
func Suggest(word string, choices []string) string {
	word = foldKey(word)
	length := utf8.RuneCountInString(word)
	if length == 0 || length > 60 {
		return ""
	}
	best, limit := "", min(max(length/3, 1), 3)
	for _, choice := range choices {
		if d := distance(word, foldKey(choice)); d <= limit && d < length {
			best, limit = choice, d-1
		}
	}
	if best != "" || length < 3 {
		return best
	}
	// Otherwise the word may be a part of a choice (goal, mem), or a choice and more (timeout_sec).
	for _, choice := range choices {
		c := foldKey(choice)
		if strings.HasPrefix(c, word) || strings.HasSuffix(c, "_"+word) || len(c) > 2 && strings.HasPrefix(word, c) {
			return choice
		}
	}
	return ""
}

// distance is the edit distance, with one swap of neighbours counted as one edit.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d != 2 {
		return d
	}
	r := []rune(a)
	for i := 1; i < len(r); i++ {
		if string(r[:i-1])+string(r[i])+string(r[i-1])+string(r[i+1:]) == b {
			return 1
		}
	}
	return d
}

// Choose returns the end of an "unknown …" message: the word, a suggestion if there is one, and the choices.
func Choose(word string, choices []string) phrase.Phrase {
	quoted := fmt.Sprintf("%q", Head(word, 60))
	if choices = slices.DeleteFunc(slices.Clone(choices), func(c string) bool { return c == "" }); len(choices) == 0 {
		return phrase.Sprintf("%s: there are none to choose from", quoted)
	}
	if near := Suggest(word, choices); near != "" {
		return phrase.Sprintf("%s: did you mean %s? Choose from: %s", quoted, near, strings.Join(choices, ", "))
	}
	return phrase.Sprintf("%s: choose from: %s", quoted, strings.Join(choices, ", "))
}
