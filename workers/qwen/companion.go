package qwen

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// companion wakes Qwen Code through the inbox that it offers to its own hooks. Its
// --input-file is no use: in shell mode, what arrives there is run as a command.
type companion struct {
	*agentcli.ActivityTracker
	*agentcli.HookSocket
}

// The variables in which Qwen tells its hooks of the inbox, where it takes messages from the processes
// that it started.
const (
	inboxSocketVariable = "QWEN_CODE_MESSAGING_SOCKET"
	inboxTokenVariable  = "QWEN_CODE_MESSAGING_TOKEN"
)

// hooks bring the inbox's address. The user can close the inbox, so a prompt also takes what is unread.
func (c companion) hooks() object {
	name := object{"name": agentcli.ServerName}
	return object{
		"SessionStart":     c.Hook(name, agentcli.VerbHello, inboxSocketVariable, inboxTokenVariable),
		"UserPromptSubmit": c.Hook(name, agentcli.VerbPrompt, inboxSocketVariable, inboxTokenVariable),
	}
}

func (c companion) Observe(osc string) string {
	switch title, ok := agentcli.WindowTitle(osc); {
	case !ok:
	case title == "":
		c.Set(agentcli.Unknown)
	case strings.HasPrefix(title, "◐"):
		c.Set(agentcli.Busy)
	case strings.HasPrefix(title, "✳"):
		c.Set(agentcli.Dialog)
	default:
		c.Set(agentcli.Idle)
	}
	return ""
}

// Activity waits for the first hook too, which Qwen runs once its MCP servers have connected.
func (c companion) Activity() agentcli.Activity {
	activity := c.ActivityTracker.Activity()
	select {
	case <-c.Heard():
	default:
		if activity == agentcli.Idle && c.MayBeStarting() {
			return agentcli.Unknown
		}
	}
	return activity
}

func (c companion) Wake(ctx context.Context, w agentcli.Wakeup) error {
	c.AwaitSign(ctx, c.Heard())
	if err := c.AwaitStart(ctx); err != nil {
		return err
	}
	env := c.HookEnv()
	socket := environ.Get(env, inboxSocketVariable)
	if socket == "" {
		return agentcli.ErrNoChannel
	}
	if err := sendToInbox(socket, environ.Get(env, inboxTokenVariable), w.Text); err != nil {
		return phrase.Errorf("%w: write to Qwen Code's inbox: %w", agentcli.ErrNoChannel, err)
	}
	return nil
}

// sendToInbox follows Qwen's cross-session protocol, version 1.
func sendToInbox(socket, token, text string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(agentcli.SocketTimeout))
	lines := json.NewEncoder(conn)
	if err := errors.Join(
		lines.Encode(object{"msgV": 1, "type": "auth", "token": token}),
		lines.Encode(object{
			"msgV": 1, "type": "user", "msgId": rand.Text(), "fromName": agentcli.ServerName, "priority": "next",
			"message": object{"role": "user", "content": text},
		}),
		conn.CloseWrite(),
	); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // Qwen hangs up once it has read
	return nil
}

var emptyPrompt = text.Regexp(`^[>*]   Type your message or @path/to/file$`)

func (companion) PromptIsEmpty(screen []string) bool {
	_, ok := agentcli.BelowPrompt(screen, emptyPrompt(), 4)
	return ok
}
