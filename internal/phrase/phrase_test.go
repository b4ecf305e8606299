package phrase

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"syscall"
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

func TestAFormatReadsAsFmtWritesItAndSurvivesBeingStored(t *testing.T) {
	cause := &fs.PathError{Op: "open", Path: "100%d", Err: syscall.ENOENT}
	wrapped := Errorf("cannot read %s: %v", "a%s", errors.Join(cause, errors.New("git says no")))
	for _, c := range []struct {
		p                 Phrase
		english, japanese string
	}{
		{Sprintf("task %d is %s", 1234, Fixed("done")), "task 1234 is done", "タスク 1234 は「完了」です"},
		{Sprintf("since reworded: %.3q, %.3[1]q", "abcdefg"), `since reworded: "abc", "abc"`, `since reworded: "abc", "abc"`},
		{Sprintf("unknown command %q for %q", "done", "x"), `unknown command "done" for "x"`, `"x" に "done" というコマンドはありません`},
		{Fixed("100% of %s").Words(), "100% of %s", "100% of %s"},
		{Join(", ", Count(1, "task"), Phrase{}, Count(2, "file")), "1 task, 2 files", "タスク 1 件, 2 ファイル"},
		{Of(wrapped), wrapped.Error(), "a%s を読めません: open 100%d: ファイルまたはフォルダーがありません\ngit says no"},
		{Of(fmt.Errorf("outer: %w", wrapped)), "outer: " + wrapped.Error(), "outer: " + wrapped.Error()},
		{Sprintf("task %d: %s", 1, "key").Cleaned(func(s string) string { return strings.ReplaceAll(s, "key", "*") }), "task 1: *", "task 1: *"},
	} {
		stored, _ := json.Marshal(c.p)
		var p Phrase
		if err := json.Unmarshal(stored, &p); err != nil || p.String() != c.english || p.In(Japanese) != c.japanese {
			t.Errorf("%s: got %q and %q, %v", stored, p, p.In(Japanese), err)
		}
	}
	if !errors.Is(Errorf("cannot read %s: %w", "a", cause), fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
}

func TestAnErrorSaysAnEntrysWordsAndNotItsCode(t *testing.T) {
	err := Errorf("%s", AgentSignInEnded)
	if err.Error() != "this sign-in no longer works" || Of(err).In(Japanese) != AgentSignInEnded.In(Japanese) {
		t.Errorf("got %q and %q", err, Of(err).In(Japanese))
	}
}
