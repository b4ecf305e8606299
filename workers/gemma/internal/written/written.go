// Package written finds the tool calls that a model has written as text, in the markup that it was trained on.
// That happens when its server has no parser for the markup, or when the model gets it slightly wrong.
package written

import (
	"strings"

	"oyakata/internal/text"
)

// Call is a tool's name, and its arguments as JSON.
type Call struct{ Name, Arguments string }

// Recover returns the whole calls to an offered tool, and what is left of the text without them and their markup.
// What stands between backticks within a line is prose about a call.
func Recover(content string, offered func(name string) bool) (rest string, calls []Call) {
	if calls, ok := pythonReply(content, offered); ok {
		return "", calls
	}
	var kept strings.Builder
	// It reads from left to right, so that what looks like a call inside a call's arguments is left alone.
	for at := 0; at < len(content); {
		found, n := callsAt(content[at:])
		if n > 0 && allOffered(found, offered) {
			calls = append(calls, found...)
		} else {
			n = max(n, inlineCodeLength(content[at:]), 1)
			kept.WriteString(content[at : at+n])
		}
		at += n
	}
	if calls == nil {
		return content, nil
	}
	return strings.Trim(wrapping().ReplaceAllString(kept.String(), ""), " \t\r\n[],"), calls
}

func allOffered(calls []Call, offered func(string) bool) bool {
	for _, call := range calls {
		if !offered(call.Name) {
			return false
		}
	}
	return len(calls) > 0
}

// inlineCodeLength returns the length of the code span, or of the fence, with which s begins, or 0.
func inlineCodeLength(s string) int {
	if s[0] != '`' {
		return 0
	}
	ticks := len(s) - len(strings.TrimLeft(s, "`"))
	if end := strings.IndexAny(s[ticks:], "`\n"); ticks < 3 && end >= 0 && s[ticks+end] == '`' {
		return min(len(s), 2*ticks+end)
	}
	return ticks
}

// specialToken is the pattern of a token that belongs to a chat template, and never to an answer.
const specialToken = `<[|｜][^<>\s]{1,40}>|<[^<>\s]{1,40}[|｜]>|</?s>|<(?:eos|bos|pad|unk|escape|unused\d+|(?:start|end)_\w+)>|` +
	`\[/?(?:INST|TOOL_\w+|END_TOOL_\w+|ARGS|CALL_ID|THINK)\]|</?(?:\w+:)?(?:tool_calls?|function_calls?|tool_use)>`

var (
	// wrapping matches what remains of the markup once calls have been taken out of a reply.
	wrapping   = text.Regexp(`<\|start\|>assistant|` + specialToken + "|```\\w*[\\s\\[\\],]*```")
	onlyTokens = text.Regexp(`^(?:\s|(?:` + specialToken + `)(?:assistant|model|user|final)?)+$`)
	inlineCode = text.Regexp("(?m)(^|[^`])`[^`\n]+`")
	// callMarkup matches the beginning of a call in any family's markup, whichever tool it names.
	callMarkup = text.Regexp(`(?im)<[|｜][^<>\s]*(?:tool|function|action|python_tag|call)[^<>\s]*>|<[^<>\s]*tool[^<>\s]*[|｜]>|\[(?:TOOL_\w+|ARGS)\]|\bto=functions\.|` +
		"^\\s*(?:<(?:\\w+:)?(?:tool_calls?|tool_use|tool_code|function_calls?|start_function_call)>|<function[= ]|<invoke |```tool_\\w+|call:[\\w.-]+\\s*\\{)|" +
		"\\A(?:```\\w*\\s*)?\\[?\\s*\\{\\s*[\"'](?:name|tool|tool_name|function|action|type)[\"']\\s*:[^{}]*[\"'](?:arguments|parameters|args|action_input|input|function)[\"']")
	// namedCall matches what may be the name of a tool that is being called, in a form of the model's own.
	namedCall = text.Regexp("(?im)^\\s*(?:\\[|print\\(|<)?(?:functions\\.|default_api\\.)?(?:([\\w.-]+)(?:\\(|\\s*\\{|>|\\s+\\w+=[\"'])|(?:action|tool|function)\\s*:\\s*([\\w.-]+)\\s*$)|" +
		"\\A(?:```\\w*\\s*)?\\{\\s*\"(?:(?:name|tool|action|command)\"\\s*:\\s*\"([\\w.-]+)\"\\s*,|([\\w.-]+)\"\\s*:\\s*\\{)")
)

// OnlyTokens reports whether a reply has nothing but a chat template's special tokens.
func OnlyTokens(reply string) bool { return onlyTokens().MatchString(reply) }

// LooksLikeCall reports whether a reply in which Recover has found no call was meant as one.
func LooksLikeCall(reply string, offered func(name string) bool) bool {
	prose := inlineCode().ReplaceAllString(reply, "$1")
	if callMarkup().MatchString(prose) {
		return true
	}
	for _, match := range namedCall().FindAllStringSubmatchIndex(prose, -1) {
		name := string(namedCall().ExpandString(nil, "$1$2$3$4", prose, match))
		// In an answer's own code, fetch( or glob( is a function of that code's.
		inFence := strings.Count(prose[:match[1]], "```")%2 == 1
		if offered(name) && (!inFence || strings.Contains(name, "_") || match[0] == 0) {
			return true
		}
	}
	return false
}
