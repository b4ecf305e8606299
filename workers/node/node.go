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
	"oyakata/internal/statedir"
	"oyakata/internal/text"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

const mostWorkers = 100

var workerName = text.Regexp(`^[\pL\pN][\pL\pN_.-]{0,63}$`)

// NodeOptions are a node's own settings.
type NodeOptions struct {
	Invitation Invitation
	Dir        string // its state folder, which only it uses
	Bin        string // holds the `oyakata` that its workers find
	File       string // that the invitation came in, which confined workers must not read; may be empty
	Offer      Offer
	Env        []string
	Limits     workers.Limits
	Log        zerolog.Logger
}

// self is what a node remembers of itself.
type self struct {
	Instance string
	Address  string // where its workers reach the hub, also after a restart
}

type node struct {
	NodeOptions
	channel
	*link
	self      self
	runner    workers.Runner
	welcomed  atomic.Bool
	dialError atomic.Pointer[error]
	jobs      sync.WaitGroup

	mu    sync.Mutex
	runs  map[string]*job      // that it has not reported
	tasks map[string]*taskLock // that have such a run
}

// Join takes work from the hub until ctx ends, or the hub refuses the node. In the first case its
// workers carry on, for the next Join to take over.
func Join(ctx context.Context, opts NodeOptions) error {
	if err := parcel.CheckGit(ctx); err != nil {
		return api.Errorf(api.MissingTool, "%v", err)
	}
	in := opts.Invitation
	n := &node{NodeOptions: opts, channel: newChannel(in.Project, in.Name, in.Secret), runs: map[string]*job{}, tasks: map[string]*taskLock{}}
	if err := errors.Join(os.MkdirAll(n.path("runs"), 0o700), os.MkdirAll(n.path("bases"), 0o700)); err != nil {
		return err
	}
	lock, err := statedir.Lock(n.path("lock"))
	if errors.Is(err, statedir.ErrLocked) {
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
	defer func() { stop(); _ = server.Close(); n.Close(); n.jobs.Wait(); n.runner.Close() }()
	n.runner.Warm()
	n.takeOver(ctx)
	n.jobs.Go(func() { _ = server.Serve(listener) })
	n.jobs.Go(func() {
		for ; ctx.Err() == nil; sleep(ctx, 10*time.Minute) {
			n.prune()
		}
	})
	return n.greet(ctx)
}

func (n *node) path(names ...string) string { return filepath.Join(n.Dir, filepath.Join(names...)) }

func (n *node) listen() (net.Listener, error) {
	_ = load(n.path("node.json"), &n.self)
	listener, err := net.Listen("tcp", cmp.Or(n.self.Address, "127.0.0.1:0"))
	if err != nil {
		n.Log.Warn().Msg("its port is taken, so workers that are already running cannot reach the board")
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	n.self = self{cmp.Or(n.self.Instance, rand.Text()), listener.Addr().String()}
	return listener, save(n.path("node.json"), n.self)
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

// greet is the node's heartbeat. Orders are taken from a welcome until it is told to wait.
func (n *node) greet(ctx context.Context) error {
	offer, err := json.Marshal(n.Offer.public())
	if err != nil {
		return err
	}
	var stopTaking context.CancelFunc
	var pause time.Duration
	for said := ""; ctx.Err() == nil; sleep(ctx, pause) {
		n.mu.Lock()
		g := greeting{Protocol: protocol, Version: api.Version(), Instance: n.self.Instance, Offer: offer, Runs: slices.Collect(maps.Keys(n.runs))}
		n.mu.Unlock()
		var w welcome
		reply, err := n.ask(ctx, greetings, g)
		if err == nil {
			err = json.Unmarshal(reply, &w)
		}
		if n.IsClosed() && errors.Is(n.LastError(), nats.ErrAuthorization) {
			w = welcome{Refusal: unknownNode, Unknown: true}
		}
		if w.Unknown { // nobody will ever collect their work
			n.stopAll()
		}
		if w.Refusal != "" {
			return api.Errorf(api.Refused, "%s", w.Refusal)
		}
		if w.Wait != "" && stopTaking != nil { // the orders may now be another machine's
			stopTaking()
			stopTaking = nil
		}
		state := "joined, and taking work"
		switch n.welcomed.Store(err == nil && w.Wait == ""); {
		case n.IsClosed():
			return fmt.Errorf("the connection was closed for good: %w", cmp.Or(n.LastError(), nats.ErrConnectionClosed))
		case !n.IsConnected():
			why := cmp.Or(n.dialError.Load(), new(errors.New("no answer")))
			state = fmt.Sprintf("waiting for %s (%v); running work carries on", strings.Join(n.Invitation.URLs, ", "), *why)
		case err != nil || w.Wait != "":
			state = "waiting: " + cmp.Or(w.Wait, "the hub does not answer; any oyakata command there starts it")
		case stopTaking == nil:
			stopTaking = n.takeOrders(ctx)
		}
		if pause = beat; !n.welcomed.Load() {
			pause = beat / 4
		}
		if state != said && ctx.Err() == nil {
			said = state
			n.Log.Info().Msg(state)
		}
	}
	return nil
}

// takeOrders obeys until stop is called. The runs that it begins last as long as ctx.
func (n *node) takeOrders(ctx context.Context) (stop context.CancelFunc) {
	taking, stop := context.WithCancel(ctx)
	n.jobs.Go(func() { consume(taking, n.link, n.channel, orders, func(o order) error { return n.obey(ctx, o) }) })
	return stop
}

func (n *node) ask(ctx context.Context, word string, v any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := n.RequestWithContext(ctx, n.subject(word), n.seal(word, v))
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
		if w.Env, w.Servers, w.Research = nil, nil, (api.Research{}); w.Command != nil {
			w.Command = w.Command[:1]
		}
	}
	return o
}

// plausible returns the workers whose names AGENT.yaml could hold, since they reach briefs and tables.
func (o Offer) plausible() []workers.Worker {
	return slices.DeleteFunc(o.Workers[:min(len(o.Workers), mostWorkers)], func(w workers.Worker) bool { return !workerName().MatchString(w.Name) })
}
