package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/wait"
)

// restartDelay lets systemd, or `serve`, put a hub back before a client does.
const restartDelay = 400 * time.Millisecond

// markReached records that a hub has answered.
func (c *Client) markReached() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reached = true
}

// locate returns where to send one request, starting a hub if need be. It looks afresh each time,
// because another program may have taken the port of a hub that has gone.
func (c *Client) locate(ctx context.Context) (endpoint, error) {
	given := endpoint{strings.TrimSuffix(strings.TrimSuffix(c.opts.URL, "/"), "/mcp"), c.opts.Token}
	if c.opts.URL != "" && given.token != "" {
		return given, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for began := time.Now(); time.Since(began) < hubTimeout; {
		own, running, err := c.ownHub()
		switch {
		case err != nil:
			return endpoint{}, phrase.Errorf("cannot use the state folder: %w", err)
		case running && own.url == "": // it is starting
		case c.opts.URL != "" && (!running || given.url != own.url):
			return given, nil // without the operator's credential
		case running:
			return own, nil
		case c.opts.NoStart:
			return endpoint{}, ErrNoHub
		case !c.reached || time.Since(began) > restartDelay:
			if err := c.startLocked(ctx); err != nil {
				return endpoint{}, err
			}
			continue
		}
		if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
			return endpoint{}, err
		}
	}
	return endpoint{}, phrase.Errorf("the hub does not come up: see %s", c.opts.State.HubLog())
}

// ownHub reports whether the project's hub is running, and where. The endpoint is zero until that hub
// has recorded its address, so that the credential never goes to a stranger on an earlier hub's port.
func (c *Client) ownHub() (hub endpoint, running bool, err error) {
	state := c.opts.State
	if running, err = filelock.Locked(state.HubLock()); !running || err != nil {
		return endpoint{}, false, err
	}
	if starting, err := filelock.Locked(state.HubStartLock()); starting || err != nil {
		return endpoint{}, true, err
	}
	info := state.ReadHubInfo()
	credential, _ := os.ReadFile(state.Credential())
	token := cmp.Or(c.opts.Token, strings.TrimSpace(string(credential)))
	if info.Addr == "" || token == "" {
		return endpoint{}, true, nil
	}
	return endpoint{"http://" + info.Addr, token}, true, nil
}

// startLocked runs a hub in the background, and returns when it is ready or another has come first.
func (c *Client) startLocked(ctx context.Context) (err error) {
	env := c.opts.Env
	if env == nil {
		env = os.Environ()
	}
	start := api.Reload{Env: api.Environ(env)}
	if c.opts.Config != nil && !c.reached {
		if start.Config, err = c.opts.Config(); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	request, err := json.Marshal(start)
	if err != nil {
		return err
	}
	keepDescriptorsPrivate()
	cmd := &exec.Cmd{
		Path: self, Args: []string{"oyakata", api.HubCommand, c.opts.State.Owner(c.opts.Root), string(c.opts.State), c.opts.Language},
		Dir: "/", Env: env, Stdin: bytes.NewReader(request), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	report, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return phrase.Errorf("cannot start the hub: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	var started api.Started
	err = json.NewDecoder(report).Decode(&started)
	go func() { _ = cmd.Wait() }() // reaps the hub if it exits before this process does
	switch {
	case err != nil: // killed while starting; locate bounds the tries
		return wait.Sleep(ctx, 100*time.Millisecond)
	case started.Error != nil && started.Error.Code != api.Conflict:
		return started.Error
	case started.Error == nil && start.Config != nil && c.opts.Approved != nil:
		c.opts.Approved(started.Changes)
	}
	return nil
}

// keepDescriptorsPrivate stops the hub from getting the descriptors that this process inherited. The
// reader of such a pipe would otherwise wait for the hub to exit.
func keepDescriptorsPrivate() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// Stop stops the hub, and returns once it has gone.
func (c *Client) Stop(ctx context.Context) error {
	before := c.opts.State.ReadHubInfo()
	if _, err := do[struct{}](ctx, c, call{path: "stop", body: struct{}{}}); err != nil && !errors.Is(err, errUnanswered) {
		return err
	}
	for began := time.Now(); time.Since(began) < hubTimeout; {
		if running, err := filelock.Locked(c.opts.State.HubLock()); !running || c.opts.State.ReadHubInfo() != before {
			return err
		}
		if err := wait.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return phrase.Errorf("the hub (pid %d) has not stopped: it is safe to kill", before.PID)
}
