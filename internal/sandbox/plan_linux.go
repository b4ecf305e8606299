package sandbox

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/gob"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/sandbox/proxy"
)

const (
	// planVariable carries a plan to the supervisor, and no further. An argument would show the password
	// of the operator's proxy to every user of the machine.
	planVariable = "OYAKATA_SANDBOX_PLAN"
	// loginInterval is how often the two sides of a login are compared.
	loginInterval = 250 * time.Millisecond
)

// plan is what a supervisor does besides running bubblewrap.
type plan struct {
	// Servers has, for each port that init opens, the host:port that it leads to, or "" for the proxy.
	Servers        []string
	Proxy          proxy.Rules
	ProxyVariables []string
	MountPoints    []mountPoint
	Copies         []placedCopy
	Records        string
}

// mountPoint is a place in a folder of the task's, at which bubblewrap is to put something. Bubblewrap
// would follow a link that an earlier run has left on the way there.
type mountPoint struct {
	Folder, Path string
	Shape        mounts.Shape
}

// variable returns the plan as NAME=value. It is gob, because JSON would change a path that is not UTF-8.
func (p plan) variable() (string, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(p)
	return planVariable + "=" + base64.StdEncoding.EncodeToString(data.Bytes()), err
}

// takePlan reads the plan, and removes it from this process's environment.
func takePlan() (p plan, err error) {
	encoded := strings.NewReader(os.Getenv(planVariable))
	if err := gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, encoded)).Decode(&p); err != nil {
		return p, phrase.Errorf("read %s: %w", planVariable, err)
	}
	return p, os.Unsetenv(planVariable)
}

// prepareFolders gets the task's folders ready for bubblewrap.
func (p plan) prepareFolders() (*placedCopies, error) {
	for _, point := range p.MountPoints {
		if err := mounts.ClearWay(point.Folder, point.Path, point.Shape); err != nil {
			return nil, err
		}
	}
	return placeCopies(p.Records, p.Copies)
}

// serveProxyOnMachine starts the proxy of a sandbox that shares the machine's network, if it has one, and
// names it in the environment that the command inherits. It serves until this process ends.
func (p plan) serveProxyOnMachine() error {
	if len(p.ProxyVariables) == 0 {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return phrase.Errorf("start its proxy: %w", err)
	}
	go proxy.New(p.Proxy, "").Serve(context.Background(), listener)
	for _, name := range p.ProxyVariables {
		if err := os.Setenv(name, p.Proxy.URL(listener.Addr())); err != nil {
			return err
		}
	}
	return nil
}

// listenerHandler returns the function that serves the listener of the server of a number, until ctx ends.
func (p plan) listenerHandler() func(ctx context.Context, listener net.Listener, number int) {
	hosts := proxy.New(p.Proxy, p.Records)
	return func(ctx context.Context, listener net.Listener, number int) {
		switch {
		case number >= len(p.Servers):
		case p.Servers[number] == "":
			hosts.Serve(ctx, listener)
		default:
			forward(ctx, listener, p.Servers[number])
		}
	}
}

// keepLoginsSame runs until ctx ends.
func (c *placedCopies) keepLoginsSame(ctx context.Context) {
	if !slices.ContainsFunc(c.list, func(copied placedCopy) bool { return copied.Login }) {
		return
	}
	tick := time.NewTicker(loginInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			c.syncLogins()
		case <-ctx.Done():
			c.syncLogins() // there may be no hub to call Finish for a long time
			return
		}
	}
}
