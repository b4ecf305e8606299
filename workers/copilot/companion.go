package copilot

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/wait"
	"oyakata/workers/agentcli"
)

const (
	// readInterval is how often the conversation's file is looked at.
	readInterval = 200 * time.Millisecond
	// saveTimeout is how long a prompt may take to reach that file. One that a hook of the user's blocks never does.
	saveTimeout = time.Minute
)

// companion has no way to start a turn. It adds what is unread to the operator's next prompt. A hook names the
// conversation, and that conversation's file tells the activity, since no hook runs after an interrupt.
type companion struct {
	*agentcli.ActivityTracker
	*agentcli.HookSocket
	conversations string // the folder that holds them

	mu         sync.Mutex
	transcript transcript
	known      agentcli.Activity // as last Set
}

func newCompanion(o agentcli.MasterOptions) *companion {
	return &companion{
		ActivityTracker: agentcli.NewActivityTracker(), HookSocket: agentcli.NewHookSocket(o),
		conversations: filepath.Join(userFolder(o.Env), "session-state"),
	}
}

// hooks are in the format of Claude Code's, which Copilot also takes.
func (c *companion) hooks() object {
	return object{"UserPromptSubmit": c.Hook(nil, agentcli.VerbNote)}
}

// start serves the hooks and follows the conversation, until finish is called.
func (c *companion) start() (finish func() error, err error) {
	stopListening, err := c.Listen()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { c.follow(ctx) })
	return func() error {
		stop()
		following.Wait()
		return stopListening()
	}, nil
}

func (c *companion) follow(ctx context.Context) {
	for wait.Sleep(ctx, readInterval) == nil {
		c.refresh()
	}
}

// Activity reads the file first, since a wake-up's Enter must never meet a dialog.
func (c *companion) Activity() agentcli.Activity {
	c.refresh()
	return c.ActivityTracker.Activity()
}

func (c *companion) refresh() {
	session, prompted := c.LastHook()
	if session == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if file := filepath.Join(c.conversations, filepath.Base(session), "events.jsonl"); file != c.transcript.file {
		c.transcript = transcript{file: file}
	}
	c.transcript.read()
	now := c.transcript.activity()
	// The hook runs before the prompt is saved. The file's times are cut to milliseconds.
	if now == agentcli.Idle && prompted.Truncate(time.Millisecond).After(c.transcript.prompted) && time.Since(prompted) < saveTimeout {
		now = agentcli.Busy
	}
	if now != c.known {
		c.known = now
		c.Set(now)
	}
}

// Observe takes the first title as the sign that Copilot has started, and has had no turn yet.
func (c *companion) Observe(osc string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := agentcli.WindowTitle(osc); ok && c.known == agentcli.Unknown {
		c.known = agentcli.Idle
		c.Set(c.known)
	}
	return ""
}

func (c *companion) Wake(ctx context.Context, _ agentcli.Wakeup) error {
	return cmp.Or(c.AwaitStart(ctx), agentcli.ErrNoChannel)
}

// PromptIsEmpty looks for the bare prompt between its two rules, above a footer that offers help. Any draft, picker
// or other mode changes one of those.
func (*companion) PromptIsEmpty(screen []string) bool {
	var lines []string
	for _, line := range screen {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	isRule := func(line string) bool { return strings.Trim(line, "─") == "" }
	for i, line := range slices.Backward(lines) {
		if isRule(line) {
			footer := lines[i+1:]
			return i >= 2 && lines[i-1] == "❯" && isRule(lines[i-2]) && len(footer) <= 4 && strings.Contains(strings.Join(footer, " "), "? help")
		}
	}
	return false
}
