package llm

import "strings"

const whitespace = " \t\r\n"

// withoutReasoning removes the reasoning at the start of content. If that is never closed, nothing is left.
// separated says that the server has already sent the reasoning apart, so a closing tag with no opening one is
// ordinary content.
func withoutReasoning(content string, separated bool) string {
	for ; ; separated = true {
		trimmed := strings.TrimLeft(content, whitespace)
		if name := tagAt(trimmed, "<"); name != "" {
			_, content, _ = strings.Cut(trimmed, "</"+name+">")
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

// afterUntagged returns what follows reasoning whose opening tag was in the chat template. Only the
// first closing tag can be the end of that.
func afterUntagged(content string) (rest string, found bool) {
	for i := range content {
		if name := tagAt(content[i:], "</"); name != "" {
			rest = content[i+len("</>")+len(name):]
			return rest, endsReasoning(content[:i], name, rest)
		}
	}
	return "", false
}

// tagAt returns the name of the reasoning tag that s starts with, or "".
func tagAt(s, bracket string) string {
	if s, ok := strings.CutPrefix(s, bracket); ok {
		for _, name := range []string{"think", "thinking", "thought"} {
			if strings.HasPrefix(s, name+">") {
				return name
			}
		}
	}
	return ""
}

// endsReasoning reports whether a closing tag with no opening one ends the reasoning, as opposed to standing
// in JSON, code, a call written as text, or a sentence.
func endsReasoning(before, name, after string) bool {
	trimmed := strings.TrimLeft(before, whitespace)
	if trimmed == "" {
		return true
	}
	if trimmed[0] == '{' || trimmed[0] == '[' || strings.Count(before, "```")%2 == 1 {
		return false
	}
	for _, mark := range []string{"<" + name + ">", "<tool_call>", "<function=", "[TOOL_REQUEST]"} {
		if strings.Contains(before, mark) {
			return false
		}
	}
	if last := before[len(before)-1]; last == '\n' || strings.HasPrefix(after, "\n") {
		return true
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(line, `"`)%2 == 0 && !strings.ContainsAny(line[len(line)-1:], " `'(") && !strings.HasSuffix(line, "「")
}
