package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// Options are a node's own settings.
type Options struct {
	Invitation Invitation
	Dir        string // its state folder, which only it uses
	Bin        string // holds the `oyakata` that its workers find
	File       string // the invitation's file, which confined workers must not read; may be empty
	Offer      Offer
	Env        []string
	Limits     workers.Limits
	Support    sandbox.Support
	Grants     workers.Grants
	Log        zerolog.Logger
}

// identity is what a node stores about itself, in node.json.
type identity struct {
	Instance string // random, so that it differs if the state folder is lost
	Address  string // where its workers reach the hub, also after a restart
}

type node struct {
	Options
	channel
	*link
	identity   identity
	runner     workers.Runner
	admitted   chan struct{} // closed when the hub first welcomes this process
	welcomed   atomic.Bool   // whether it welcomed the last greeting
	dialError  atomic.Pointer[error]
	goroutines sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*localRun // those whose endings it has yet to send
}

// Join takes work from the hub until ctx ends, or the hub refuses the node. In the first case its
// workers carry on, for the next Join to take over.
func Join(ctx context.Context, opts Options) error {
	if err := parcel.CheckGit(ctx); err != nil {
		return api.Errorf(api.MissingTool, "%v", err)
	}
	in := opts.Invitation
	n := &node{Options: opts, channel: newChannel(in.Project, in.Name, in.Secret), admitted: make(chan struct{}), runs: map[string]*localRun{}}
	if err := errors.Join(os.MkdirAll(n.path(runsFolder), 0o700), os.MkdirAll(n.path(basesFolder), 0o700)); err != nil {
		return err
	}
	lock, err := filelock.Lock(n.path("lock"))
	if errors.Is(err, filelock.ErrLocked) {
		return api.Errorf(api.Conflict, "node %s is already running on this machine", in.Name)
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := n.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if n.link, err = n.connect(); err != nil {
		return err
	}
	server := &http.Server{Handler: n, ReadHeaderTimeout: time.Minute}
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		_ = server.Close()
		n.Close()
		n.goroutines.Wait()
		n.runner.Close()
	}()
	n.runner.Warm()
	if err := n.recoverRuns(ctx); err != nil {
		return err
	}
	n.goroutines.Go(func() { _ = server.Serve(listener) })
	n.goroutines.Go(func() {
		for ; ctx.Err() == nil; sleep(ctx, 10*time.Minute) {
			n.prune()
		}
	})
	return n.greet(ctx)
}

func (n *node) path(names ...string) string { return filepath.Join(n.Dir, filepath.Join(names...)) }

// listen opens the loopback port on which workers reach the hub, and stores the node's identity.
func (n *node) listen() (net.Listener, error) {
	_ = load(n.path("node.json"), &n.identity)
	listener, err := net.Listen("tcp", cmp.Or(n.identity.Address, "127.0.0.1:0"))
	if err != nil {
		n.Log.Warn().Msg("its port is taken, so workers that are already running cannot reach the board")
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	n.identity = identity{cmp.Or(n.identity.Instance, rand.Text()), listener.Addr().String()}
	return listener, save(n.path("node.json"), n.identity)
}

func (n *node) connect() (*link, error) {
	in := n.Invitation
	credentials, err := authenticate(in.Credentials)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	options := []nats.Option{nats.Name("oyakata node " + in.Name), nats.CustomInboxPrefix(n.inbox()), credentials, nats.DontRandomize()}
	if in.CA != "" {
		trusted := x509.NewCertPool()
		if !trusted.AppendCertsFromPEM([]byte(in.CA)) {
			return nil, api.Errorf(api.Invalid, "the invitation's certificate is damaged: copy the file again")
		}
		options = append(options, nats.Secure(&tls.Config{RootCAs: trusted, ServerName: serverName, MinVersion: tls.VersionTLS13}))
	}
	// Without this, the library does not say why a first connection fails.
	options = append(options, nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { n.dialError.Store(&err) }))
	l, err := dial(strings.Join(in.URLs, ","), options...)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot use the invitation's address: %v", err)
	}
	return l, nil
}

// greet sends the node's heartbeat until ctx ends or the hub refuses it. The node takes orders from
// the first welcome until it is told to wait.
func (n *node) greet(ctx context.Context) error {
	offer, err := json.Marshal(n.Offer.public())
	if err != nil {
		return err
	}
	markAdmitted := sync.OnceFunc(func() { close(n.admitted) })
	var stopOrders context.CancelFunc
	loggedState := ""
	for ctx.Err() == nil {
		w, err := n.greetOnce(ctx, offer)
		if w.Unknown { // nobody will ever collect their work
			n.stopAll()
		}
		if w.Refusal == unknownNode {
			return api.Errorf(api.Refused, unknownNode)
		}
		if w.Refusal != "" {
			return api.Errorf(api.Refused, "%s", w.Refusal)
		}
		if w.Wait != "" && stopOrders != nil { // the orders may now be another machine's
			stopOrders()
			stopOrders = nil
		}
		welcomed := err == nil && w.Wait == ""
		n.welcomed.Store(welcomed)
		state := "joined, and taking work"
		switch {
		case n.IsClosed():
			return phrase.Errorf("the connection was closed for good: %w", cmp.Or(n.LastError(), nats.ErrConnectionClosed))
		case !n.IsConnected():
			why := cmp.Or(n.dialError.Load(), new(phrase.Errorf("no answer")))
			state = fmt.Sprintf("waiting for %s (%v); running work carries on", strings.Join(n.Invitation.URLs, ", "), *why)
		case !welcomed:
			state = "waiting: " + cmp.Or(w.Wait, "the hub does not answer; any oyakata command there starts it")
		case stopOrders == nil:
			markAdmitted()
			stopOrders = n.takeOrders(ctx)
		}
		if state != loggedState && ctx.Err() == nil {
			loggedState = state
			n.Log.Info().Msg(state)
		}
		if welcomed {
			sleep(ctx, heartbeat)
		} else {
			sleep(ctx, heartbeat/4)
		}
	}
	return nil
}

// greetOnce returns the hub's answer to one greeting. Credentials that NATS rejects count as a refusal.
func (n *node) greetOnce(ctx context.Context, offer json.RawMessage) (w welcome, err error) {
	n.mu.Lock()
	g := greeting{Protocol: protocol, Version: api.Version(), Instance: n.identity.Instance, Offer: offer, Runs: slices.Collect(maps.Keys(n.runs))}
	n.mu.Unlock()
	reply, err := n.request(ctx, greetings, g)
	if err == nil {
		err = json.Unmarshal(reply, &w)
	}
	if n.IsClosed() && errors.Is(n.LastError(), nats.ErrAuthorization) {
		w = welcome{Refusal: unknownNode, Unknown: true}
	}
	return w, err
}

// takeOrders handles orders until stop is called. The runs that it starts last as long as ctx.
func (n *node) takeOrders(ctx context.Context) (stop context.CancelFunc) {
	taking, stop := context.WithCancel(ctx)
	n.goroutines.Go(func() {
		consume(taking, n.link, n.channel, orders, func(o order) error { return n.handleOrder(ctx, o) })
	})
	return stop
}

// request sends the hub a message, and returns its answer.
func (n *node) request(ctx context.Context, topic string, v any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := n.RequestWithContext(ctx, n.subject(topic), n.encrypt(topic, v))
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// public leaves out what only the node need know, such as its workers' variables.
func (o Offer) public() Offer {
	o.Workers = slices.Clone(o.Workers)
	for i := range o.Workers {
		w := &o.Workers[i]
		w.Env = nil
		if w.Command != nil {
			w.Command = w.Command[:1]
		}
	}
	return o
}
