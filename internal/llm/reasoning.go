package llm

import "strings"

const blank = " \t\r\n"

var reasoningTags = [...]string{"think", "thinking", "thought"}

// answer separates streamed content from the reasoning that leads it.
type answer struct {
	emit      func(string) // may be nil
	hold      bool         // expect reasoning with no opening tag, and emit nothing until it is over
	separated bool         // reasoning has been told apart already, so a later closing tag is content

	shown    bool // emit has been called
	untagged bool // there was a closing tag without an opening one

	all     strings.Builder
	begun   bool   // what is at start is not an opening tag
	closing string // the tag that ends the reasoning now being read
	// Offsets in all: of the content, of what is not yet emitted, and of what is not yet searched.
	start, sent, scanned int
}

func (a *answer) add(s string) {
	a.all.WriteString(s)
	a.advance(false)
}

// finish returns the content. Reasoning that was never closed leaves none.
func (a *answer) finish() string {
	a.advance(true)
	if !a.begun {
		return ""
	}
	return a.all.String()[a.start:]
}

func (a *answer) advance(final bool) {
	all := a.all.String()
	for {
		if !a.begun && !a.skipTagged(all, final) {
			return
		}
		if a.separated {
			a.scanned = len(all)
			break
		}
		if !a.skipUntagged(all, final) {
			break
		}
	}
	if from := max(a.sent, a.start); a.emit != nil && a.scanned > from && (final || a.separated || !a.hold) {
		a.sent, a.shown = a.scanned, true
		a.emit(all[from:a.scanned])
	}
}

// skipTagged moves start past paired tags, and reports whether the content has begun.
func (a *answer) skipTagged(all string, final bool) bool {
	for {
		if a.closing != "" {
			i := strings.Index(all[a.scanned:], a.closing)
			if i < 0 {
				a.scanned = max(a.scanned, len(all)-len(a.closing))
				return false
			}
			a.start, a.closing, a.separated = a.scanned+i+len(a.closing), "", true
			a.scanned = a.start
		}
		rest := strings.TrimLeft(all[a.scanned:], blank)
		if a.scanned = len(all) - len(rest); rest == "" {
			return false
		}
		if a.separated {
			a.start = a.scanned
		}
		name, partial := tagAt(rest, "<")
		if partial && !final {
			return false
		}
		if name == "" {
			a.begun = true
			return true
		}
		a.closing = "</" + name + ">"
	}
}

// skipUntagged looks for a closing tag whose opening tag was in the chat template, and reports
// whether it moved start past one.
func (a *answer) skipUntagged(all string, final bool) bool {
	for {
		i := strings.IndexByte(all[a.scanned:], '<')
		if i < 0 {
			a.scanned = len(all)
			return false
		}
		a.scanned += i
		name, partial := tagAt(all[a.scanned:], "</")
		end := a.scanned + len("</>") + len(name)
		if !final && (partial || name != "" && end == len(all)) {
			return false
		}
		if name != "" {
			a.separated = true // only the first can be the end of reasoning
			if endsReasoning(all[:a.scanned], name, all[end:]) {
				a.start, a.scanned, a.begun, a.untagged = end, end, false, true
			}
			return true
		}
		a.scanned++
	}
}

// tagAt returns the name of the reasoning tag that s starts with, or whether more text could make one.
func tagAt(s, bracket string) (name string, partial bool) {
	for _, name := range reasoningTags {
		tag := bracket + name + ">"
		if strings.HasPrefix(s, tag) {
			return name, false
		}
		partial = partial || strings.HasPrefix(tag, s)
	}
	return "", partial
}

// endsReasoning tells a lone closing tag from one in JSON, code, a call written as text, or a sentence.
func endsReasoning(before, name, after string) bool {
	trimmed := strings.TrimLeft(before, blank)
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
