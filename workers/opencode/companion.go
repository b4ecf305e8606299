package opencode

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// companion follows a master through its server's events, and wakes it by a prompt to that server.
type companion struct {
	*agentcli.ActivityTracker
	server   *server // nil if the operator has chosen its address
	settings originals

	mu        sync.Mutex
	connected bool
	busy      map[string]bool   // by conversation
	dialogs   map[string]string // from each open permission or question to its conversation
	titles    map[string]string // of the conversations that are no sub-agent's
	// latest is the message that began the last turn of one of those, and directory is its project.
	latest    eventProperties
	directory string
	window    string // the terminal's title, or "" if none has been set
}

// startCompanion returns a companion, and what ends it.
func startCompanion(server *server, settings originals) (agentcli.Companion, func() error) {
	c := &companion{
		ActivityTracker: agentcli.NewActivityTracker(), server: server, settings: settings,
		busy: map[string]bool{}, dialogs: map[string]string{}, titles: map[string]string{},
	}
	ctx, stop := context.WithCancel(context.Background())
	var reading sync.WaitGroup
	if server != nil {
		reading.Go(func() { server.follow(ctx, c.handle) })
	}
	return c, func() error {
		stop()
		reading.Wait()
		settings.restore()
		return nil
	}
}

func (c *companion) handle(e serverEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := e.Payload.Properties
	switch e.Payload.Type {
	case eventConnected, eventDisconnected:
		c.connected = e.Payload.Type == eventConnected
		clear(c.busy)
		clear(c.dialogs)
	case "session.created", "session.updated":
		if p.Info.ParentID == "" {
			c.titles[p.Info.ID] = p.Info.Title
		}
	case "message.updated":
		if _, isMasters := c.titles[p.SessionID]; isMasters && p.Info.Role == "user" {
			c.latest, c.directory = p, e.Directory
		}
	case "session.status":
		c.setBusyLocked(p.SessionID, p.Status.Type != "idle")
	case "permission.asked", "question.asked":
		c.dialogs[p.ID] = p.SessionID
	case "permission.replied", "question.replied", "question.rejected":
		delete(c.dialogs, p.RequestID)
	default:
		return
	}
	switch {
	case !c.connected:
		c.Set(agentcli.Unknown)
	case len(c.dialogs) > 0:
		c.Set(agentcli.Dialog)
	case len(c.busy) > 0:
		c.Set(agentcli.Busy)
	default:
		c.Set(agentcli.Idle)
	}
}

func (c *companion) setBusyLocked(session string, busy bool) {
	if busy {
		c.busy[session] = true
		return
	}
	delete(c.busy, session)
	for id, asker := range c.dialogs {
		if asker == session { // an interrupt closes it with no reply
			delete(c.dialogs, id)
		}
	}
}

func (c *companion) Observe(osc string) string {
	if title, ok := agentcli.WindowTitle(osc); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.window == "" { // by its first title it has read its settings
			c.settings.restore()
		}
		c.window = title
	}
	return ""
}

func (*companion) Pending(string) {}

// Wake continues the conversation of the last turn, with its agent and its model, unless the operator has left that.
func (c *companion) Wake(ctx context.Context, w agentcli.Wakeup) error {
	if err := c.AwaitStart(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	latest, directory := c.latest, c.directory
	onScreen := c.window == "" || isShownAs(c.titles[latest.SessionID], c.window)
	c.mu.Unlock()
	if latest.SessionID == "" || !onScreen {
		return agentcli.ErrNoChannel
	}
	model := latest.Info.Model
	prompt := object{
		"agent": latest.Info.Agent, "model": object{"providerID": model.ProviderID, "modelID": model.ModelID},
		"parts": []object{{"type": "text", "text": w.Text}},
	}
	if model.Variant != "" {
		prompt["variant"] = model.Variant
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := c.server.post(ctx, "/session/"+url.PathEscape(latest.SessionID)+"/prompt_async", directory, prompt); err != nil {
		return phrase.Errorf("%w: prompt OpenCode's server: %w", agentcli.ErrNoChannel, err)
	}
	return nil
}

// isShownAs reports whether the terminal has this title while OpenCode shows a conversation. It cuts a long one.
func isShownAs(title, window string) bool {
	if shown, ok := strings.CutPrefix(window, "OC | "); ok {
		return strings.HasPrefix(title, strings.TrimSuffix(shown, "…"))
	}
	return strings.HasPrefix(title, "New session - ")
}

var (
	// emptyPrompt is the placeholder of the home screen. Within a conversation an empty prompt shows nothing.
	emptyPrompt = text.Regexp(`^ +┃  Ask anything…( ".*")? *$`)
	// homeFooter is hidden by a picker or a dialog.
	homeFooter = text.Regexp(`^ +tab agents  \S+ commands *$`)
)

func (*companion) PromptIsEmpty(screen []string) bool {
	return slices.ContainsFunc(screen, emptyPrompt().MatchString) && slices.ContainsFunc(screen, homeFooter().MatchString)
}
