package agentcli

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"oyakata/internal/text"
)

// codexCompanion wakes Codex with `codex queue`.
type codexCompanion struct {
	*tracker
	session Session
}

func (c codexCompanion) Observe(osc string) string {
	c.observeStatus(osc)
	return ""
}

// Pending has no way in: Codex runs no hook that its user has not reviewed.
func (codexCompanion) Pending(string) {}

func (c codexCompanion) Wake(ctx context.Context, w Wakeup) error {
	if err := c.awaitStart(ctx); err != nil {
		return err
	}
	program, thread := c.session.env().lookPath(codex{}.Info().Program), codexThread(w.PID)
	if program == "" || thread == "" {
		return ErrNoChannel
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "queue", "--thread="+thread, "--message="+w.Text)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.session.WorkDir, c.session.Env, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("codex queue: %w: %.300s", err, bytes.TrimSpace(out))
	}
	return nil
}

var codexPrompt = text.Regexp(`^› Ask Codex to do anything$`)

// codexVimCommandMode matches the footer's name for a vim mode in which typed text is not inserted.
// Version 0.169 writes "Vim: Normal".
var codexVimCommandMode = text.Regexp(`\b(NORMAL|REPLACE|VISUAL)\b|Vim:`)

// PromptIsEmpty also wants the footer's usual hint, since the placeholder stays up during a search.
func (codexCompanion) PromptIsEmpty(screen []string) bool {
	footer, ok := belowPrompt(screen, codexPrompt(), 2)
	return ok && strings.Contains(footer, "? for shortcuts") && !codexVimCommandMode().MatchString(strings.ReplaceAll(footer, "Vim: Insert", ""))
}
