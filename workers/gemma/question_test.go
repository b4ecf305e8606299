package gemma

import (
	"strings"
	"testing"
)

func TestAQuestionIsToldFromARequest(t *testing.T) {
	for task, want := range map[string]bool{
		"Which file mentions the word heron?":              true,
		"What does `make clean` do? Look in the Makefile.": true,
		"Run ./status and tell me what it prints.":         true,
		"Explain main.go":            true,
		"Where is 'fix me' written?": true,
		"議事録.txt を読んで、担当者を教えてください。":                               true,
		"この関数はどこで使われていますか？":                                       true,
		"Why is it slow? Use a map instead.":                      false,
		"Can you sort the imports?":                               false,
		"Why does the build fail? Sort it out.":                   false,
		"Find out what is slow, and fix it.":                      false,
		"Explain the design, and write that to docs/design.md.":   false,
		"What about a dark theme?":                                false,
		"Run the formatter.":                                      false,
		"Wo steht der Port?":                                      false,
		"原因を教えて、修正してください。":                                        false,
		"テストを通るようにしてもらえますか？":                                      false,
		"Why? " + strings.Repeat("Look at it. ", longestQuestion): false,
		"": false,
	} {
		if got := isQuestion(task); got != want {
			t.Errorf("%.80q: got %v", task, got)
		}
	}
}

func TestAQuestionChangesNoFileUnlessTheModelInsists(t *testing.T) {
	read, write := calls("read_file", `{"path": "a.txt"}`), calls("write_file", `{"path": "a.txt", "content": "heron"}`)
	for name, c := range map[string]struct {
		turns []turn
		want  string
	}{
		"one write":          {[]turn{read, write}, "crows"},
		"different changes":  {[]turn{read, write, calls("edit_file", `{"path": "a.txt", "old": "crows", "new": "heron"}`)}, "crows"},
		"the same write too": {[]turn{read, write, write}, "heron"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, append(c.turns, say("None."))...)
			b.job.Prompt = "Which file mentions the word heron?"
			b.write("a.txt", "crows")
			b.answers("None.")
			b.has(b.chats[2].last(), "the task is a question")
			if b.read("a.txt") != c.want || len(b.chats) != len(c.turns)+1 {
				t.Errorf("a.txt holds %q after %d requests", b.read("a.txt"), len(b.chats))
			}
		})
	}
}
