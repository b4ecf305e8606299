package phrase

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var (
	verb          = regexp.MustCompile(`%[^%a-z]*[a-z]`)
	englishWords  = regexp.MustCompile(`[A-Za-z]{2,} [A-Za-z]{2,}`)
	japaneseWords = regexp.MustCompile(`[\p{Hiragana}\p{Katakana}\p{Han}]`)
)

func TestEveryEntryHasJapaneseWithTheSameArguments(t *testing.T) {
	for code, e := range catalogue {
		if e.english == "" || e.japanese == "" || englishWords.MatchString(verb.ReplaceAllString(e.english, "0")) && !japaneseWords.MatchString(e.japanese) {
			t.Errorf("%s lacks a language: %q, %q", code, e.english, e.japanese)
		}
		var args []any
		for len(args) < 12 && strings.Contains(code.In(English, args...), "%!") {
			args = append(args, fmt.Sprintf("<%d>", len(args)))
		}
		for _, language := range []string{English, Japanese} {
			words := code.In(language, args...)
			for _, arg := range args {
				if !strings.Contains(words, arg.(string)) {
					t.Errorf("%s in %s leaves out argument %s: %s", code, language, arg, words)
				}
			}
			if strings.Contains(words, "%!") {
				t.Errorf("%s in %s has a wrong verb: %s", code, language, words)
			}
		}
	}
}

func TestAStoredPhraseCanBeReadInEitherLanguage(t *testing.T) {
	stored, err := json.Marshal(Names(strings.Fields("100% b c d e f g h i j k l")))
	if err != nil {
		t.Fatal(err)
	}
	for data, want := range map[string][2]string{
		string(stored):                         {"100%, b, c, d, e, f, g, h, i, j, and 2 more", "100%、b、c、d、e、f、g、h、i、j、ほか 2 件"},
		`"plain prose"`:                        {"plain prose", "plain prose"},
		`{"code":"from_later","args":["why"]}`: {"from_later why", "from_later why"},
	} {
		var p Phrase
		if err := json.Unmarshal([]byte(data), &p); err != nil || p.String() != want[0] || p.In(Japanese) != want[1] {
			t.Errorf("%s: got %q and %q, %v", data, p, p.In(Japanese), err)
		}
	}
}
