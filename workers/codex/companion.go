package codex

import (
	"bytes"
	"context"
	"os/exec"
	"strings"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// companion wakes Codex with `codex queue`.
type companion struct {
	*agentcli.ActivityTracker
	session agentcli.Session
}

func (c companion) Observe(osc string) string {
	c.ObserveStatus(osc)
	return ""
}

// Pending has no way in: Codex runs no hook that its user has not reviewed.
func (companion) Pending(string) {}

func (c companion) Wake(ctx context.Context, w agentcli.Wakeup) error {
	if err := c.AwaitStart(ctx); err != nil {
		return err
	}
	thread := shownThread(w.PID)
	program, err := environ.LookPath(c.session.Env, cli{}.Info().Program)
	if err != nil || thread == "" {
		return agentcli.ErrNoChannel
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "queue", "--thread="+thread, "--message="+w.Text)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.session.WorkDir, c.session.Env, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return phrase.Errorf("codex queue: %w: %.300s", err, bytes.TrimSpace(out))
	}
	return nil
}

var emptyPrompt = text.Regexp(`^› Ask Codex to do anything$`)

// vimCommandMode matches the footer's name for a vim mode in which typed text is not inserted.
// Version 0.169 writes "Vim: Normal".
var vimCommandMode = text.Regexp(`\b(NORMAL|REPLACE|VISUAL)\b|Vim:`)

// PromptIsEmpty also wants the footer's usual hint, since the placeholder stays up during a search.
func (companion) PromptIsEmpty(screen []string) bool {
	footer, ok := agentcli.BelowPrompt(screen, emptyPrompt(), 2)
	return ok && strings.Contains(footer, "? for shortcuts") && !vimCommandMode().MatchString(strings.ReplaceAll(footer, "Vim: Insert", ""))
}
