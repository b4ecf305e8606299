// Package client finds or starts a project's hub, calls it, and reconnects when it restarts.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/wait"
)

const (
	// hubTimeout is how long a hub may be silent or absent before a call fails.
	hubTimeout = 30 * time.Second
	// longPoll is the longest that one request waits in the hub.
	longPoll = time.Minute
)

// Options say which hub to call, and as whom.
type Options struct {
	// URL, if set, is the only place to look: no hub is ever started.
	URL string
	// Token, if set, is used instead of the operator's credential.
	Token string
	Root  string
	State statedir.Dir
	// Config gives the AGENT.yaml to approve in a hub that this command starts. If it is nil or gives
	// nil, and for any later restart, the hub uses the copy last approved.
	Config func() (*api.ConfigFile, error)
	// Env is the environment of a hub that this client starts. Nil means this process's.
	Env []string
	// Approved is told what such a start changed.
	Approved func(api.Changes)
	// NoStart makes a call fail with ErrNoHub instead of starting one.
	NoStart bool
	// Language is that in which the hub is asked to write its prose.
	Language string
}

// ErrNoHub means that the project has no hub at present.
var ErrNoHub = phrase.Errorf("no hub is running")

// Client calls one project's hub. It is safe for concurrent use.
type Client struct {
	opts Options
	http *http.Client

	mu      sync.Mutex
	reached bool // a hub has answered before
}

type endpoint struct{ url, token string }

// New returns a client. It looks for the hub at each call, and not before.
func New(opts Options) *Client {
	// No proxy: the hub is on this machine, and the token must stay there.
	return &Client{opts: opts, http: &http.Client{Transport: &http.Transport{DisableCompression: true}}}
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// errUnanswered wraps a failure after which the hub may or may not have acted.
var errUnanswered = phrase.Errorf("the hub went away before it answered, so this may or may not have happened; look at the tasks before you repeat it")

// retry calls try until the hub answers. A request that may have arrived is sent again only if it
// is repeatable.
func (c *Client) retry(ctx context.Context, repeatable bool, try func(endpoint) error) error {
	var outageBegan time.Time
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		began := time.Now()
		hub, err := c.locate(ctx)
		if err != nil {
			return err
		}
		err = try(hub)
		answer, answered := errors.AsType[*api.Error](err)
		network, _ := errors.AsType[*net.OpError](err)
		switch {
		case err == nil || answered && answer.Code != api.Unavailable:
			c.markReached()
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			return phrase.Errorf("the hub at %s does not answer: if it is hung, kill it (`oyakata status` gives its pid); workers carry on, and `oyakata cancel --all` works without it", hub.url)
		case !repeatable && !answered && (network == nil || network.Op != "dial"):
			return errUnanswered
		}
		// A request that lasted a while had reached a hub, so its failure begins a new outage.
		if outageBegan.IsZero() || time.Since(began) > time.Second {
			outageBegan = time.Now()
		}
		if time.Since(outageBegan) > hubTimeout || c.opts.NoStart && c.opts.URL != "" {
			return phrase.Errorf("%w at %s: the operator starts it with any oyakata command (%w)", ErrNoHub, hub.url, err)
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// call is one REST operation.
type call struct {
	path       string
	body       any           // nil for GET
	repeatable bool          // sending it twice has the effect of sending it once
	blocks     time.Duration // how long the hub may hold the request, beyond hubTimeout
	capacity   int           // how many tasks to allocate room for
}

func do[T any](ctx context.Context, c *Client, call call) (out T, err error) {
	method, payload := http.MethodGet, []byte(nil)
	if call.body != nil {
		method = http.MethodPost
		if payload, err = json.Marshal(call.body); err != nil {
			return out, err
		}
	}
	repeatable := call.repeatable || call.body == nil
	if !repeatable {
		// The ping keeps an idle hub from exiting just as the request arrives.
		if _, err := get[struct{}](ctx, c, "ping"); err != nil {
			return out, err
		}
	}
	err = c.retry(ctx, repeatable, func(hub endpoint) error {
		ctx, cancel := context.WithTimeout(ctx, hubTimeout+call.blocks)
		defer cancel()
		response, err := c.send(ctx, hub, method, "/api/v1/"+call.path, nil, payload)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return responseError(response)
		}
		// A list of tasks can be long, and version 2 decodes it in a third of the time.
		if list, isList := any(&out).(*api.TaskList); isList {
			*list = api.TaskList{Tasks: make([]api.Task, 0, call.capacity)}
			return jsonv2.UnmarshalRead(response.Body, list)
		}
		return json.NewDecoder(response.Body).Decode(&out)
	})
	return out, err
}

func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return do[T](ctx, c, call{path: path})
}

func (c *Client) send(ctx context.Context, hub endpoint, method, path string, header map[string]string, payload []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, hub.url+path, bytes.NewReader(payload))
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%s is not the address of a hub: %v", hub.url, err)
	}
	request.Header.Set("Authorization", "Bearer "+hub.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept-Language", c.opts.Language)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	return c.http.Do(request)
}

// responseError returns the error in a response that is not a success.
func responseError(response *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	var answer api.Error
	if json.Unmarshal(data, &answer) != nil || answer.Code == "" {
		return api.Errorf(api.Internal, "the answer was %s, which is not a hub's", response.Status)
	}
	return &answer
}
