package agentcli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"oyakata/internal/text"
)

// qwenCompanion wakes Qwen Code through the inbox that it offers to its own hooks. Its
// --input-file is no use: in shell mode, what arrives there is run as a command.
type qwenCompanion struct {
	*tracker
	*hookLine
}

// qwenInbox is where Qwen takes messages from the processes that it started.
type qwenInbox struct{ Socket, Token string }

func inheritedQwenInbox() qwenInbox {
	return qwenInbox{os.Getenv("QWEN_CODE_MESSAGING_SOCKET"), os.Getenv("QWEN_CODE_MESSAGING_TOKEN")}
}

// hooks bring the inbox's address. The user can close the inbox, so a prompt also takes what is unread.
func (c qwenCompanion) hooks() object {
	name := object{"name": serverName}
	return object{"SessionStart": c.hook(name, verbHello), "UserPromptSubmit": c.hook(name, verbPrompt)}
}

func (c qwenCompanion) Observe(osc string) string {
	switch title, ok := windowTitle(osc); {
	case !ok:
	case title == "":
		c.set(Unknown)
	case strings.HasPrefix(title, "◐"):
		c.set(Busy)
	case strings.HasPrefix(title, "✳"):
		c.set(Dialog)
	default:
		c.set(Idle)
	}
	return ""
}

// Activity waits for the first hook too, which Qwen runs once its MCP servers have connected.
func (c qwenCompanion) Activity() Activity {
	activity := c.tracker.Activity()
	select {
	case <-c.heard:
	default:
		if activity == Idle && time.Since(c.launched) < startTime {
			return Unknown
		}
	}
	return activity
}

func (c qwenCompanion) Wake(ctx context.Context, w Wakeup) error {
	c.await(ctx, c.heard)
	if err := c.awaitStart(ctx); err != nil {
		return err
	}
	inbox := c.latestInbox()
	if inbox.Socket == "" {
		return ErrNoChannel
	}
	if err := inbox.send(w.Text); err != nil {
		return fmt.Errorf("%w: write to Qwen Code's inbox: %w", ErrNoChannel, err)
	}
	return nil
}

// send follows Qwen's cross-session protocol, version 1.
func (i qwenInbox) send(text string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: i.Socket, Net: "unix"})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(lineTimeout))
	lines := json.NewEncoder(conn)
	if err := errors.Join(
		lines.Encode(object{"msgV": 1, "type": "auth", "token": i.Token}),
		lines.Encode(object{
			"msgV": 1, "type": "user", "msgId": rand.Text(), "fromName": serverName, "priority": "next",
			"message": object{"role": "user", "content": text},
		}),
		conn.CloseWrite(),
	); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // Qwen hangs up once it has read
	return nil
}

var qwenPrompt = text.Regexp(`^[>*]   Type your message or @path/to/file$`)

func (qwenCompanion) PromptIsEmpty(screen []string) bool {
	_, ok := belowPrompt(screen, qwenPrompt(), 4)
	return ok
}
