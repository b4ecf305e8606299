package llm

import (
	"slices"
	"strings"

	"oyakata/internal/text"
)

const whitespace = " \t\r\n"

// reasoningMarks are what a family of models puts around its reasoning.
type reasoningMarks struct {
	opening, closing string
	// isSpecial says that they are tokens of the chat template, which no sentence has.
	isSpecial bool
}

var allReasoningMarks = []reasoningMarks{
	{"<think>", "</think>", false}, {"<thinking>", "</thinking>", false}, {"<thought>", "</thought>", false}, {"<reasoning>", "</reasoning>", false},
	{"<|channel>", "<channel|>", true},                   // Gemma 4
	{"<unused94>", "<unused95>", true},                   // MedGemma
	{"<|channel|>analysis<|message|>", "<|end|>", true},  // gpt-oss
	{"[THINK]", "[/THINK]", true},                        // Mistral
	{"<seed:think>", "</seed:think>", true},              // Seed
	{"◁think▷", "◁/think▷", true},                        // Kimi
	{"<|START_THINKING|>", "<|END_THINKING|>", true},     // Command
	{"<|begin_of_thought|>", "<|end_of_thought|>", true}, // OpenThinker
}

var (
	// answerOpening and answerClosing match the tokens that a server has left around an answer.
	answerOpening = text.Regexp(`\A(?:\s*(?:<\|start\|>assistant|<\|channel\|>(?:final|commentary)\s*(?:<\|constrain\|>\w+)?<\|message\|>|<\|START_RESPONSE\|>|<\|begin_of_solution\|>))+`)
	answerClosing = text.Regexp(`(?:\s*(?:<\|(?:im_end|return|end|eot_id|eom_id|endoftext|END_RESPONSE|end_of_solution)\|>|<end_of_turn>|<turn\|>|<eos>|<｜end▁of▁sentence｜>))+\s*\z`)
	// bareChannels matches gpt-oss's reasoning from a server that drops the special tokens around its channels' names.
	bareChannels = text.Regexp(`(?s)\Aanalysis\S.*?assistant(?:final|commentary\s+)`)
)

// withoutReasoning removes a model's reasoning from its content, and the tokens around its answer. If the
// reasoning is never closed, nothing is left of it. separated says that the server has already sent the reasoning
// apart, so a closing tag with no opening one is ordinary content.
func withoutReasoning(content string, separated bool) string {
	content = withoutLeadingReasoning(bareChannels().ReplaceAllString(content, ""), separated)
	return answerClosing().ReplaceAllString(withoutLaterReasoning(content), "")
}

func withoutLeadingReasoning(content string, separated bool) string {
	for ; ; separated = true {
		content = answerOpening().ReplaceAllString(content, "")
		trimmed := strings.TrimLeft(content, whitespace)
		if i := slices.IndexFunc(allReasoningMarks, func(m reasoningMarks) bool { return strings.HasPrefix(trimmed, m.opening) }); i >= 0 {
			_, content, _ = strings.Cut(trimmed, allReasoningMarks[i].closing)
			continue
		}
		if separated || trimmed == "" {
			return trimmed
		}
		rest, found := afterUntagged(content)
		if !found {
			return content
		}
		content = rest
	}
}

// withoutLaterReasoning removes reasoning that follows some words, if special tokens mark it.
func withoutLaterReasoning(content string) string {
	for _, m := range allReasoningMarks {
		for m.isSpecial {
			before, reasoning, found := strings.Cut(content, m.opening)
			if !found || isInCallOrCode(before) || strings.HasSuffix(before, "`") {
				break
			}
			_, after, _ := strings.Cut(reasoning, m.closing)
			content = before + answerOpening().ReplaceAllString(after, "")
		}
	}
	return content
}

// afterUntagged returns what follows reasoning whose opening tag was in the chat template. Only the
// first closing tag can be the end of that.
func afterUntagged(content string) (rest string, found bool) {
	first, marks := len(content), reasoningMarks{}
	for _, m := range allReasoningMarks {
		// gpt-oss closes every message in that way, and not only its reasoning.
		if i := strings.Index(content, m.closing); i >= 0 && i < first && m.closing != "<|end|>" {
			first, marks = i, m
		}
	}
	if first == len(content) {
		return "", false
	}
	before, rest := content[:first], content[first+len(marks.closing):]
	return rest, !strings.Contains(before, marks.opening) && endsReasoning(before, rest)
}

var callOpening = text.Regexp(`<\|?tool_call|<｜tool|<function=|<invoke |<start_function_call>|\[TOOL_|to=functions\.`)

// isInCallOrCode reports whether what comes after this text stands in JSON, in code or in a call written as text.
func isInCallOrCode(before string) bool {
	trimmed := strings.TrimLeft(before, whitespace)
	return strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") || strings.Count(before, "```")%2 == 1 || callOpening().MatchString(before)
}

// endsReasoning reports whether a closing tag with no opening one ends the reasoning, as opposed to standing
// in JSON, code, a call written as text, or a sentence.
func endsReasoning(before, after string) bool {
	switch {
	case strings.TrimLeft(before, whitespace) == "":
		return true
	case isInCallOrCode(before):
		return false
	case strings.HasSuffix(before, "\n") || strings.HasPrefix(after, "\n"):
		return true
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(line, `"`)%2 == 0 && !strings.ContainsAny(line[len(line)-1:], " `'(") && !strings.HasSuffix(line, "「")
}
