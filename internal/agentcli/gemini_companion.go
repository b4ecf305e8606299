package agentcli

import (
	"cmp"
	"context"
	"strings"

	"oyakata/internal/text"
)

// geminiCompanion has no way to start a turn. It adds what is unread to the operator's next prompt.
type geminiCompanion struct {
	*tracker
	*hookLine
}

func (c geminiCompanion) hooks() object {
	return object{"BeforeAgent": c.hook(object{"name": serverName}, verbPrompt)}
}

func (c geminiCompanion) Observe(osc string) string {
	if title, ok := windowTitle(osc); ok {
		switch icon, _, _ := strings.Cut(title, " "); icon {
		case "◇":
			c.set(Idle)
		case "✦", "⏲":
			c.set(Busy)
		case "✋":
			c.set(Dialog)
		default:
			c.set(Unknown)
		}
	}
	return ""
}

func (c geminiCompanion) Wake(ctx context.Context, _ Wakeup) error {
	return cmp.Or(c.awaitStart(ctx), ErrNoChannel)
}

// geminiPrompt is the placeholder, which is indented further than a draft or a past prompt of the
// same words. The second text is that of vim's insert mode.
var geminiPrompt = text.Regexp(`^ [>*]   (Type your message or @path/to/file|Press 'Esc' for NORMAL mode\.)$`)

func (geminiCompanion) PromptIsEmpty(screen []string) bool {
	_, ok := belowPrompt(screen, geminiPrompt(), 3)
	return ok
}
