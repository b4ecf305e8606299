package written

import (
	"encoding/json"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// maxDepth bounds the nesting of a value.
const maxDepth = 20

// literals reads values as Gemma and Python write them. Each method reports whether it has read one.
type literals struct{ rest string }

// take passes over spaces, and then over word if that comes next.
func (l *literals) take(word string) (taken bool) {
	l.rest, taken = strings.CutPrefix(strings.TrimLeft(l.rest, " \t\r\n"), word)
	return taken
}

var bareWord = text.Regexp(`\A[\w.+-]+`)

func (l *literals) word() string {
	l.take("")
	word := bareWord().FindString(l.rest)
	l.rest = l.rest[len(word):]
	return word
}

func (l *literals) value(depth int) (any, bool) {
	if depth > maxDepth {
		return nil, false
	}
	if s, isString, ok := l.quoted(); isString {
		return s, ok
	}
	if l.take("{") {
		return l.pairs(":", "}", depth+1)
	}
	if l.take("[") {
		list := []any{}
		ok := l.items("]", func() bool {
			item, ok := l.value(depth + 1)
			list = append(list, item)
			return ok
		})
		return list, ok
	}
	word := strings.ToLower(l.word())
	if word == "none" {
		word = "null"
	}
	return json.RawMessage(word), json.Valid([]byte(word))
}

// items calls read for each of some items with commas between them, up to and including end.
func (l *literals) items(end string, read func() bool) bool {
	for !l.take(end) {
		if !read() {
			return false
		}
		if !l.take(",") {
			return l.take(end)
		}
	}
	return true
}

func (l *literals) pairs(between, end string, depth int) (map[string]any, bool) {
	values := map[string]any{}
	return values, l.items(end, func() (ok bool) {
		key, isString, _ := l.quoted()
		if !isString {
			key = l.word()
		}
		if key == "" || !l.take(between) {
			return false
		}
		values[key], ok = l.value(depth)
		return ok
	})
}

// quoted reads a string. Between Gemma's tokens nothing is escaped.
func (l *literals) quoted() (s string, isString, ok bool) {
	for _, token := range []string{`<|"|>`, "<escape>"} {
		if l.take(token) {
			s, l.rest, ok = strings.Cut(l.rest, token)
			return s, true, ok
		}
	}
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if l.take(quote) {
			s, ok = l.escaped(quote)
			return s, true, ok
		}
	}
	return "", false, false
}

// escaped reads up to a closing quote. As in Python, a backslash that begins no escape stands for itself.
func (l *literals) escaped(quote string) (string, bool) {
	var s strings.Builder
	for !strings.HasPrefix(l.rest, quote) {
		switch {
		case l.rest == "":
			return "", false
		case strings.HasPrefix(l.rest, `\"`), strings.HasPrefix(l.rest, `\'`):
			s.WriteByte(l.rest[1])
			l.rest = l.rest[2:]
			continue
		}
		if r, _, tail, err := strconv.UnquoteChar(l.rest, 0); l.rest[0] == '\\' && err == nil {
			s.WriteRune(r)
			l.rest = tail
		} else {
			s.WriteByte(l.rest[0])
			l.rest = l.rest[1:]
		}
	}
	l.rest = l.rest[len(quote):]
	return s.String(), true
}

// objectLiteral reads {key:value,…}.
func objectLiteral(s string) (string, int) {
	l := literals{s}
	if !l.take("{") {
		return "", 0
	}
	values, ok := l.pairs(":", "}", 0)
	encoded, err := json.Marshal(values)
	if !ok || err != nil {
		return "", 0
	}
	return string(encoded), len(s) - len(l.rest)
}

// pythonCalls reads name(key=value, …), or several of those in a list or on lines of their own.
func pythonCalls(s string) (calls []Call, n int) {
	l := literals{s}
	read := func() bool {
		isPrinted := l.take("print(")
		name := l.word()
		if name == "" || !l.take("(") {
			return false
		}
		values, ok := l.pairs("=", ")", 0)
		encoded, err := json.Marshal(values)
		if !ok || err != nil || isPrinted && !l.take(")") {
			return false
		}
		calls = append(calls, Call{strings.TrimPrefix(name, "default_api."), string(encoded)})
		n = len(s) - len(l.rest)
		return true
	}
	if !l.take("[") {
		for read() {
			l.take(";")
		}
		return calls, n
	}
	if !l.items("]", read) || calls == nil {
		return nil, 0
	}
	return calls, len(s) - len(l.rest)
}

// pythonReply reads a reply that is nothing but such calls, as Llama 3.2 and Llama 4 write them.
func pythonReply(content string, offered func(string) bool) ([]Call, bool) {
	calls, n := pythonCalls(content)
	return calls, strings.TrimSpace(content[n:]) == "" && allOffered(calls, offered)
}
