package copilot

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"oyakata/internal/wait"
	"oyakata/workers/agentcli"
)

// readInterval is how often the conversation's file is looked at.
const readInterval = 100 * time.Millisecond

// companion has no way to start a turn. It adds what is unread to the operator's next prompt. A hook names the
// conversation, and that conversation's file tells the activity, since no hook runs after an interrupt.
type companion struct {
	*agentcli.ActivityTracker
	*agentcli.HookSocket
	conversations string // the folder that holds them
	started       sync.Once
}

func newCompanion(o agentcli.MasterOptions) *companion {
	return &companion{
		ActivityTracker: agentcli.NewActivityTracker(), HookSocket: agentcli.NewHookSocket(o),
		conversations: filepath.Join(userFolder(o.Env), "session-state"),
	}
}

// hooks are in the format of Claude Code's, which Copilot also takes.
func (c *companion) hooks() object {
	return object{"UserPromptSubmit": c.Hook(nil, agentcli.VerbPrompt)}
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
	var t transcript
	for wait.Sleep(ctx, readInterval) == nil {
		session := c.HookSession()
		if session == "" {
			continue
		}
		if file := filepath.Join(c.conversations, filepath.Base(session), "events.jsonl"); file != t.file {
			t = transcript{file: file}
		}
		if t.read() {
			c.started.Do(func() {})
			c.Set(t.activity())
		}
	}
}

// transcript is what a conversation's file has said so far.
type transcript struct {
	file   string
	offset int64

	busy     bool
	answered bool // the model's last message called no tool
	dialogs  map[string]bool
}

// read takes in the whole lines that have been added, and reports whether there were any.
func (t *transcript) read() (more bool) {
	file, err := os.Open(t.file)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < t.offset { // the conversation was rewound
		*t = transcript{file: t.file}
	}
	if _, err := file.Seek(t.offset, io.SeekStart); err != nil {
		return false
	}
	for lines := bufio.NewReader(file); ; more = true {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return more
		}
		t.offset += int64(len(line))
		t.take(line)
	}
}

func (t *transcript) take(line []byte) {
	var e struct {
		Type, AgentID string
		Data          struct {
			RequestID    string
			ToolRequests []struct{}
		}
	}
	agentcli.DecodeEvent(line, &e)
	switch {
	case e.Type == "permission.requested":
		if t.dialogs == nil {
			t.dialogs = map[string]bool{}
		}
		t.dialogs[e.Data.RequestID] = true
	case e.Type == "permission.completed":
		delete(t.dialogs, e.Data.RequestID)
	case e.AgentID != "": // a sub-agent's
	case e.Type == "user.message", e.Type == "assistant.turn_start":
		t.busy, t.answered = true, false
	case e.Type == "assistant.message":
		t.answered = len(e.Data.ToolRequests) == 0
	case e.Type == "assistant.turn_end" && t.answered:
		t.busy = false
	case e.Type == "abort", e.Type == "session.error", e.Type == "session.resume":
		t.busy, t.dialogs = false, nil
	}
}

func (t *transcript) activity() agentcli.Activity {
	switch {
	case len(t.dialogs) > 0:
		return agentcli.Dialog
	case t.busy:
		return agentcli.Busy
	}
	return agentcli.Idle
}

// Observe takes the first title as the sign that Copilot has started, and has had no turn yet.
func (c *companion) Observe(osc string) string {
	if _, ok := agentcli.WindowTitle(osc); ok {
		c.started.Do(func() { c.Set(agentcli.Idle) })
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
