package client_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/statedir"
)

func TestTheHubIsFoundThroughTheStateFolder(t *testing.T) {
	state, hub, other := newState(t), serve(t, answering(api.Status{PID: 7})), serve(t, answering(api.Status{PID: 7}))
	holdLock(t, state.HubLock())
	publish(t, state, hub)
	for name, c := range map[string]struct {
		opts  client.Options
		at    *server
		token string
	}{
		"the operator":                 {client.Options{}, hub, " " + credential},
		"an agent":                     {client.Options{Token: "agent"}, hub, " agent"},
		"the hub's own URL":            {client.Options{URL: hub.URL + "/mcp/"}, hub, " " + credential},
		"another URL":                  {client.Options{URL: other.URL}, other, ""},
		"another URL, with some token": {client.Options{URL: other.URL, Token: "agent"}, other, " agent"},
	} {
		c.opts.State = state
		before := len(c.at.received())
		status, err := newClient(t, c.opts).Status(t.Context())
		got, want := c.at.received()[before:], []string{"GET /api/v1/status Bearer" + c.token}
		if err != nil || status.PID != 7 || !slices.Equal(got, want) {
			t.Errorf("%s: sent %q, want %q; %v", name, got, want, err)
		}
	}
}

func TestNoStartFailsWhereThereIsNoHub(t *testing.T) {
	state, gone := newState(t), serve(t, hangUp)
	gone.Close()
	for _, opts := range []client.Options{{}, {URL: gone.URL, Token: "agent"}} {
		opts.State, opts.NoStart = state, true
		c := newClient(t, opts)
		if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrNoHub) {
			t.Errorf("status with %+v: %v", opts, err)
		}
		if _, err := c.Wait(t.Context(), []int64{1}, -1); !errors.Is(err, client.ErrNoHub) {
			t.Errorf("wait with %+v: %v", opts, err)
		}
	}
	if info := state.ReadHubInfo(); info != (statedir.HubInfo{}) {
		t.Errorf("a hub was started: %+v", info)
	}
}

func TestTheCredentialNeverGoesToAStrangerOnTheOldPort(t *testing.T) {
	for name, next := range map[string]func(*testing.T, statedir.Dir, *client.Client){
		"no hub runs": func(t *testing.T, _ statedir.Dir, c *client.Client) {
			if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrNoHub) {
				t.Errorf("got %v", err)
			}
		},
		"the old URL is given": func(t *testing.T, state statedir.Dir, _ *client.Client) {
			c := newClient(t, client.Options{State: state, URL: "http://" + state.ReadHubInfo().Addr})
			_, err := c.Status(t.Context())
			must(t, err)
		},
		"the next hub has yet to record its address": func(t *testing.T, state statedir.Dir, c *client.Client) {
			holdLock(t, state.HubStartLock())
			holdLock(t, state.HubLock())
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := c.Status(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the call did not wait for the address: %v", err)
			}
		},
		"the next hub is on another port": func(t *testing.T, state statedir.Dir, c *client.Client) {
			holdLock(t, state.HubLock())
			publish(t, state, serve(t, answering(api.Status{PID: 2})))
			if status, err := c.Status(t.Context()); err != nil || status.PID != 2 {
				t.Errorf("got pid %d, %v", status.PID, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The server is the hub while the lock is held, and plays the stranger after that.
			state, port := newState(t), serve(t, answering(api.Status{PID: 1}))
			lock := holdLock(t, state.HubLock())
			publish(t, state, port)
			c := newClient(t, client.Options{State: state, NoStart: true})
			_, err := c.Status(t.Context())
			must(t, err)
			must(t, lock.Close())

			next(t, state, c)
			if toStranger := strings.Join(port.received()[1:], "\n"); strings.Contains(toStranger, credential) {
				t.Errorf("the stranger got %s", toStranger)
			}
		})
	}
}

func TestAHubIsStartedOnceAndOnlyTheFirstIsGivenTheConfiguration(t *testing.T) {
	state := newState(t)
	var approved []string
	c := newClient(t, client.Options{
		State: state, Root: t.TempDir(),
		Config:   func() (*api.ConfigFile, error) { return &api.ConfigFile{Path: "AGENT.yaml"}, nil },
		Approved: func(changes api.Changes) { approved = append(approved, changes.Changes...) },
	})
	t.Cleanup(func() { _ = newClient(t, client.Options{State: state, NoStart: true}).Stop(context.Background()) })
	first, err := c.Status(t.Context())
	must(t, err)
	again, err := c.Status(t.Context())
	if err != nil || again.PID != first.PID || first.Project != "AGENT.yaml" {
		t.Fatalf("got %+v, then %+v, %v", first, again, err)
	}

	must(t, c.Stop(t.Context()))
	if running, err := filelock.Locked(state.HubLock()); running || err != nil {
		t.Fatalf("Stop returned before the hub had gone: %v", err)
	}
	restarted, err := c.Status(t.Context())
	if err != nil || restarted.PID == first.PID || restarted.Project != "" || !slices.Equal(approved, []string{"AGENT.yaml"}) {
		t.Errorf("after a restart got %+v, %v, with %q approved", restarted, err, approved)
	}
}

func TestAHubThatCannotStartSaysWhy(t *testing.T) {
	c := newClient(t, client.Options{
		State: newState(t), Root: t.TempDir(),
		Config: func() (*api.ConfigFile, error) { return &api.ConfigFile{Path: "mistaken.yaml"}, nil },
	})
	if _, err := c.Status(t.Context()); api.CodeOf(err) != api.Invalid || !strings.Contains(err.Error(), "has a mistake") {
		t.Errorf("got %v", err)
	}
}
