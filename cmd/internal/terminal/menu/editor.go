package menu

import (
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"oyakata/internal/text"
)

// editor is one line of input. It shows the terminal's own cursor, where an input method puts the
// text that it is composing.
type editor struct {
	task   int64 // the task that the text is for
	prompt string
	send   func(ctx context.Context, words string) error
	text   []rune
	at     int
}

func (e *editor) insert(s string) {
	more := []rune(text.Plain(s))
	e.text, e.at = slices.Insert(e.text, e.at, more...), e.at+len(more)
}

func (e *editor) remove(from, to int) {
	from, to = max(from, 0), min(to, len(e.text))
	e.text, e.at = slices.Delete(e.text, from, to), from
}

func (e *editor) key(name, typed string) {
	switch name {
	case "left", "ctrl+b":
		e.at = max(e.at-1, 0)
	case "right", "ctrl+f":
		e.at = min(e.at+1, len(e.text))
	case "home", "ctrl+a":
		e.at = 0
	case "end", "ctrl+e":
		e.at = len(e.text)
	case "backspace", "ctrl+h":
		e.remove(e.at-1, e.at)
	case "delete", "ctrl+d":
		e.remove(e.at, e.at+1)
	case "ctrl+u":
		e.remove(0, e.at)
	case "ctrl+k":
		e.remove(e.at, len(e.text))
	case "ctrl+w":
		before := strings.TrimRight(string(e.text[:e.at]), " ")
		e.remove(len([]rune(before[:strings.LastIndex(before, " ")+1])), e.at)
	default:
		e.insert(typed)
	}
}

var oneLine = strings.NewReplacer("\n", "↵", "\t", " ")

// view returns the part of the text around the cursor, and the cursor's column.
func (e *editor) view(width int) (line string, column int) {
	before := e.text[max(0, e.at-width):e.at]
	for len(before) > 0 && ansi.StringWidth(oneLine.Replace(string(before))) > width-4 {
		before = before[1:]
	}
	line = "> " + oneLine.Replace(string(before))
	return line + oneLine.Replace(string(e.text[e.at:min(len(e.text), e.at+width)])), ansi.StringWidth(line)
}
