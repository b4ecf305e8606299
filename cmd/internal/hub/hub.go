// Package hub wires up the one process per project that owns the board: it locks, listens, and
// starts and stops the rest.
package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/statedir"
	"oyakata/mcpserver"
	"oyakata/orchestrator"
	"oyakata/web"
	"oyakata/workers/node"
)

// shutdownTimeout is how long requests may still take once the hub is stopping.
const shutdownTimeout = 2 * time.Second

// Options say how to run a hub.
type Options struct {
	Root      string
	State     statedir.Dir
	Start     api.Reload // the environment to run with, and any configuration to approve
	Listen    string     // empty: the project's remembered port
	UntilIdle bool       // stop when there is no client and no work
	OnDemand  bool       // a client started it, so `serve` may replace it
	Log       io.Writer  // gets a copy of the central log; may be nil
	Language  string     // of what Ready is told
	// Ready is called once requests are served, and again each time the project's folder has moved.
	Ready func(root, url string, changes api.Changes)
}

type hub struct {
	opts Options
	url  string
	log  zerolog.Logger
	o    *orchestrator.Orchestrator
	stop context.CancelFunc

	startLock *os.File // keeps clients from using the recorded address until it is this hub's

	folder  *statedir.Folder
	movedTo atomic.Pointer[string] // set when the hub stops in order to follow the folder
	env     [][]byte               // the environment that the operator last gave the hub

	sessions *web.Sessions

	cluster       *node.Hub
	clusterConfig node.Config // as last approved

	reloading sync.Mutex
	requests  atomic.Int64 // how many are under way
	served    atomic.Int64 // how many have begun since the start
}

// Run runs the project's hub until ctx ends, it is told to stop, or it is idle. If there is one
// already, the error is an api.Conflict. Workers outlive it. If the project's folder is moved or
// replaced, the hub starts again on the folder as it now is.
func Run(ctx context.Context, opts Options) error {
	if err := cmp.Or(CheckBuild(), opts.State.Create()); err != nil {
		return err
	}
	if owner := opts.State.Owner(opts.Root); owner != opts.Root {
		return NotServed(opts.State, owner, opts.Root)
	}
	startLock, err := takeLock(opts.State, opts.State.HubStartLock())
	if err != nil {
		return err
	}
	defer startLock.Close() // if the hub fails before it has an address
	lock, err := takeLock(opts.State, opts.State.HubLock())
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = mounts.RemoveAll(opts.State.Probes()) // the next hub tries again

	logger, flushLog := newLogger(opts.State.HubLog(), opts.Log)
	defer flushLog()
	for {
		h := &hub{opts: opts, log: logger, startLock: startLock}
		if err := h.run(ctx); err != nil {
			logger.Error().Err(err).Msg("hub failed")
			return err
		}
		root := h.movedTo.Load()
		if root == nil || ctx.Err() != nil || !opts.State.Admits(*root) {
			return nil
		}
		logger.Info().Str("was", opts.Root).Str("project", *root).Msg("the project's folder was moved or replaced")
		opts.Root, opts.Start = *root, api.Reload{Env: h.env}
	}
}

// takeLock takes one of the hub's locks. If another hub holds it, the error is an api.Conflict.
func takeLock(state statedir.Dir, path string) (*os.File, error) {
	lock, err := filelock.Lock(path)
	if errors.Is(err, filelock.ErrLocked) {
		return nil, api.Errorf(api.Conflict, "this project already has a hub (pid %d): use it, or run `oyakata stop` first", state.ReadHubInfo().PID)
	}
	if err != nil {
		return nil, phrase.Errorf("cannot use the state folder: %w", err)
	}
	return lock, nil
}

// announce calls Ready, which may write to a stream that nobody reads, and waits for it only as long
// as the hub is wanted.
func (h *hub) announce(ctx context.Context, changes api.Changes) {
	announced := make(chan struct{})
	go func() {
		defer close(announced)
		h.opts.Ready(h.opts.Root, h.url, changes)
	}()
	select {
	case <-announced:
	case <-ctx.Done():
	}
}

func (h *hub) run(ctx context.Context) (err error) {
	ctx, h.stop = context.WithCancel(ctx)
	defer h.stop()
	h.folder = statedir.OpenFolder(h.opts.Root)
	defer h.folder.Close()
	credential, err := prepareState(h.opts.State)
	if err != nil {
		return err
	}
	listener, err := h.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	_ = h.startLock.Close() // it is closed already if the hub is following a move
	settings, told, err := h.approve(h.opts.Start)
	if err != nil {
		return err
	}
	if err := h.opts.State.RecordProject(h.opts.Root); err != nil { // on a full disk, the old record will do
		h.log.Warn().Err(err).Msg("cannot record where the project is")
	}
	if h.cluster, err = node.NewHub(h.opts.State, h.log); err != nil {
		return err
	}
	settings.Cluster.Nodes = h.cluster.Nodes(h.clusterConfig)
	h.o, err = orchestrator.Open(orchestrator.Options{Root: h.opts.Root, State: h.opts.State, URL: h.url, Credential: credential, Log: h.log, Remote: h.cluster, Moved: h.moved}, settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.o.Close()) }()

	tools := mcpserver.New(h.o)
	h.sessions = web.OpenSessions(h.opts.State, h.url, credential)
	server := &http.Server{
		Handler:           h.trackRequests(web.New(h.o, h, h.sessions, tools)),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(h.log, "", 0),
	}
	h.cluster.Start(h.o, server.Handler)
	defer h.cluster.Close()
	told.warnings = append(told.warnings, h.openCluster()...)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	h.log.Info().Str("url", h.url).Int("pid", os.Getpid()).Str("version", api.Version()).Msg("hub started")
	h.announce(ctx, told.in(h.opts.Language))

	err = h.waitForStop(ctx, failed)
	h.o.Halt()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = server.Shutdown(closing)
	_ = server.Close() // ends the requests that outlasted the timeout
	_ = tools.Close(closing)
	h.log.Info().Msg("hub stopped")
	return err
}

func (h *hub) Stop(c api.Caller) error {
	err := h.o.Administer(c, "stop the hub")
	if err == nil {
		h.stop()
	}
	return err
}

func (h *hub) Status(c api.Caller) (api.Status, error) {
	s, err := h.o.Status(c)
	s.Running, s.PID, s.URL, s.MCPURL = true, os.Getpid(), h.url, h.url+"/mcp"
	s.StateDir, s.Project, s.Version, s.OnDemand = string(h.opts.State), h.opts.Root, api.Version(), h.opts.OnDemand
	if problem := h.cluster.Problem(); problem != nil {
		s.ClusterProblem = phrase.Of(problem).In(c.Language)
	}
	return s, err
}
