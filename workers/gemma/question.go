package gemma

import (
	"slices"
	"strings"

	"oyakata/internal/text"
)

// A small model that is asked about a file tends to change it, and to give that as its answer. So the agent
// tells a question from a request, by its wording. In doubt it takes a task for a request, which forbids nothing.

// longestQuestion is the most bytes of a task that counts as a question. A longer one may ask for anything.
const longestQuestion = 1000

var (
	// quoted matches code and quotations, whose words are not the user's own.
	quoted = text.Regexp("`[^`\n]+`|\"[^\"\n]+\"|「[^」\n]+」|\\B'[^'\n]+'\\B")
	// sentenceEnd splits a text into sentences. A dot inside a file's name ends none.
	sentenceEnd = text.Regexp(`[.?!]+(?:\s+|$)|[。？！\n]+`)
	// asks matches a sentence that wants to be told something.
	asks = text.Regexp(`(?i)^(?:which|what|where|who|whose|when|why|how|is|are|was|were|does|explain|describe)\b|\btell me\b|` +
		`(?:教えて|説明して)(?:ください|下さい)?$|(?:何|どこ|どの|どれ|いつ|誰|なぜ|いくつ|いくら).*(?:か|は)$`)
	// pointsTheWay matches a sentence that only says where or how to look.
	pointsTheWay = text.Regexp(`(?i)^(?:look|see|read|run|search|it is|it's|they are)\b|(?:見て|読んで|調べて)(?:ください|下さい)?$|(?:あります|書いてあります)$`)
	// asksForChange matches a word with which a sentence of either kind could still ask for work.
	asksForChange = text.Regexp(`(?i)\b(?:fix|change|edit|add|remove|delete|create|write|rename|update|replace|move|make|set|put|save|implement|correct|` +
		`refactor|convert|generate|append|insert|mend|repair|apply|install|how about|what about)\b|直し|修正|変更|追加|削除|作成|作って|書いて[^あ]|書き|保存|実装|更新|置換`)
)

// isQuestion reports whether a task only asks to be told something.
func isQuestion(task string) bool {
	if len(task) > longestQuestion {
		return false
	}
	task = quoted().ReplaceAllString(task, "X")
	sentences := sentenceEnd().Split(task, -1)
	for i := range sentences {
		sentences[i] = strings.TrimSpace(sentences[i])
	}
	isOther := func(s string) bool { return s != "" && !asks().MatchString(s) && !pointsTheWay().MatchString(s) }
	return slices.ContainsFunc(sentences, asks().MatchString) && !slices.ContainsFunc(sentences, isOther) && !asksForChange().MatchString(task)
}

// quotations returns what a task has in quotation marks, without the marks.
func quotations(task string) []string {
	found := quoted().FindAllString(task, 20)
	for i, quotation := range found {
		letters := []rune(quotation)
		found[i] = string(letters[1 : len(letters)-1])
	}
	return found
}
