package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
)

// restartDelay lets systemd, or `serve`, put a hub back before a client does.
const restartDelay = 400 * time.Millisecond

func (c *Client) remember(hub endpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found, c.reached = hub, true
}

func (c *Client) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found = endpoint{}
}

// locate returns where the hub should be, starting one if need be. The address is trusted only while
// the hub's lock is held, so that the credential never goes to a stranger on its old port.
func (c *Client) locate(ctx context.Context) (endpoint, error) {
	if c.opts.URL != "" {
		hub := endpoint{strings.TrimSuffix(strings.TrimSuffix(c.opts.URL, "/"), "/mcp"), c.opts.Token}
		if hub.token == "" { // the operator's credential goes only to the project's own hub
			if own := c.published(); own.url == hub.url {
				return own, nil
			}
		}
		return hub, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for began := time.Now(); time.Since(began) < hubTimeout; {
		running, err := statedir.Locked(c.opts.State.HubLock())
		if err != nil {
			return endpoint{}, fmt.Errorf("cannot use the state folder: %w", err)
		}
		switch {
		case running && c.found.url != "":
			return c.found, nil
		case running:
			if hub := c.published(); hub.url != "" {
				return hub, nil
			}
		case c.opts.NoStart:
			return endpoint{}, ErrNoHub
		case !c.reached || time.Since(began) > restartDelay:
			c.found = endpoint{}
			if err := c.startLocked(ctx); err != nil {
				return endpoint{}, err
			}
			continue
		}
		if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return endpoint{}, err
		}
	}
	return endpoint{}, fmt.Errorf("the hub does not come up: see %s", c.opts.State.HubLog())
}

// published returns the endpoint that the state folder records. It is zero until a hub has written one.
func (c *Client) published() endpoint {
	info := c.opts.State.ReadHubInfo()
	credential, _ := os.ReadFile(c.opts.State.Credential())
	token := cmp.Or(c.opts.Token, strings.TrimSpace(string(credential)))
	if info.Addr == "" || token == "" {
		return endpoint{}
	}
	return endpoint{"http://" + info.Addr, token}
}

// startLocked runs a hub in the background, and returns when it is ready or another has come first.
func (c *Client) startLocked(ctx context.Context) (err error) {
	start := api.Reload{Env: api.Environ()}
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
		Path: self, Args: []string{"oyakata", api.HubCommand, c.opts.State.Owner(c.opts.Root), string(c.opts.State)},
		Dir: "/", Stdin: bytes.NewReader(request), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	report, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the hub: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	var started api.Started
	err = json.NewDecoder(report).Decode(&started)
	go func() { _ = cmd.Wait() }() // reaps the hub if it exits before this process does
	switch {
	case err != nil: // killed while starting; locate bounds the tries
		return sleep(ctx, 100*time.Millisecond)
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
		if running, err := statedir.Locked(c.opts.State.HubLock()); !running || c.opts.State.ReadHubInfo() != before {
			return err
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the hub (pid %d) has not stopped: it is safe to kill", before.PID)
}
