package gemini

import (
	"cmp"
	"context"
	"strings"

	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// companion has no way to start a turn. It adds what is unread to the operator's next prompt.
type companion struct {
	*agentcli.ActivityTracker
	*agentcli.HookSocket
}

func (c companion) hooks() object {
	return object{"BeforeAgent": c.Hook(object{"name": agentcli.ServerName}, agentcli.VerbPrompt)}
}

func (c companion) Observe(osc string) string {
	if title, ok := agentcli.WindowTitle(osc); ok {
		switch icon, _, _ := strings.Cut(title, " "); icon {
		case "◇":
			c.Set(agentcli.Idle)
		case "✦", "⏲":
			c.Set(agentcli.Busy)
		case "✋":
			c.Set(agentcli.Dialog)
		default:
			c.Set(agentcli.Unknown)
		}
	}
	return ""
}

func (c companion) Wake(ctx context.Context, _ agentcli.Wakeup) error {
	return cmp.Or(c.AwaitStart(ctx), agentcli.ErrNoChannel)
}

// emptyPrompt is the placeholder, which is indented further than a draft or a past prompt of the
// same words. The second text is that of vim's insert mode.
var emptyPrompt = text.Regexp(`^ [>*]   (Type your message or @path/to/file|Press 'Esc' for NORMAL mode\.)$`)

func (companion) PromptIsEmpty(screen []string) bool {
	_, ok := agentcli.BelowPrompt(screen, emptyPrompt(), 3)
	return ok
}
