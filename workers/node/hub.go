package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/statedir"
	"oyakata/internal/workspace/parcel"
	"oyakata/workers"
)

// Config says where nodes meet the hub: Listen or URL. The zero value is one machine.
type Config struct {
	Listen, URL string
	Credentials string        // the file that holds those for URL
	Lease       time.Duration // how long a node may be silent before its runs are lost
}

func (c Config) takesNodes() bool { return c.Listen != "" || c.URL != "" }

// Owner is the orchestrator, as a Hub needs it.
type Owner interface {
	// SetNodes is told whenever a node comes, goes or changes its offer.
	SetNodes([]workers.Node)
	// Late is given the ending of a run that was taken for lost. It is called again until it returns nil.
	Late(task int64, attempt int, out workers.Outcome) error
	// Folders says what of a task's files may come back.
	Folders(task int64) (workers.Folders, error)
	// RunsOn reports whether a token is that of a worker on a node.
	RunsOn(token, node string) bool
}

// Hub is the hub's side of the cluster. It does nothing until it is configured and started.
type Hub struct {
	state statedir.Dir
	dir   string
	log   zerolog.Logger

	configured     chan struct{} // closed by the first Configure
	configuredOnce sync.Once
	configMu       sync.Mutex // held across Configure, and changes of the members
	announceMu     sync.Mutex // keeps the owner's list of nodes in order
	endingMu       sync.Mutex // settles whether a run has ended or is lost
	baseMu         sync.Mutex // held while a base is chosen and uploaded
	repo           func() (*parcel.Repo, error)

	mu        sync.Mutex
	config    Config
	roster    roster
	session   *session            // nil without a cluster, or if there is a problem
	problem   error               // why the last Configure failed
	watchers  map[string]*watcher // by the run's folder
	invitedAt time.Time
	watchedAt time.Time // when watchNodes last ran
	owner     Owner
	handler   http.Handler
}

// session is one configuration's connection, and what runs on it.
type session struct {
	*link
	server     *server.Server // nil when the hub uses an existing cluster
	ctx        context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup
	hangUps    sync.Map // the cancel function of each call under way, by its reply subject
}

// NewHub reads the nodes that the project has invited.
func NewHub(state statedir.Dir, log zerolog.Logger) (*Hub, error) {
	h := &Hub{state: state, dir: state.Cluster(), log: log, configured: make(chan struct{}), watchers: map[string]*watcher{}}
	h.repo = sync.OnceValues(func() (*parcel.Repo, error) { return parcel.Open(filepath.Join(h.dir, "files.git"), os.Environ()) })
	h.roster = roster{Project: strings.ToLower(rand.Text()[:10]), Members: map[string]*member{}}
	if err := load(h.rosterFile(), &h.roster); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, phrase.Errorf("%s is damaged: delete it, and invite the nodes again: %w", h.rosterFile(), err)
	}
	for name, m := range h.roster.Members {
		m.channel = newChannel(h.roster.Project, name, m.Secret)
		m.heardAt = time.Now()
	}
	return h, nil
}

// Start gives the hub its owner, and what serves the calls of workers on nodes. Call it before Configure.
func (h *Hub) Start(owner Owner, handler http.Handler) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owner, h.handler = owner, handler
}

// Configure opens, moves or closes the connection that nodes use. After an error the hub works without nodes.
func (h *Hub) Configure(c Config) error {
	defer h.configuredOnce.Do(func() { close(h.configured) })
	h.configMu.Lock()
	defer h.configMu.Unlock()
	h.mu.Lock()
	old := h.session
	same := h.problem == nil && c.Listen == h.config.Listen && c.URL == h.config.URL && c.Credentials == h.config.Credentials
	h.config = c
	if !same {
		h.session = nil
	}
	h.mu.Unlock()
	if same {
		return nil
	}
	old.close()
	h.mu.Lock()
	for _, m := range h.roster.Members { // only now can the old session no longer set these
		m.online, m.stopEndings, m.heardAt = false, nil, time.Now()
	}
	h.mu.Unlock()
	s, err := h.connect(c)
	h.mu.Lock()
	h.session, h.problem = s, err
	h.mu.Unlock()
	h.announceNodes()
	return err
}

// Close disconnects. Runs on nodes carry on.
func (h *Hub) Close() {
	h.configMu.Lock()
	defer h.configMu.Unlock()
	h.mu.Lock()
	s := h.session
	h.session = nil
	h.mu.Unlock()
	s.close()
}

func (s *session) close() {
	if s == nil {
		return
	}
	s.stop()
	if s.link != nil {
		s.Close()
	}
	s.goroutines.Wait()
	if s.server != nil {
		s.server.Shutdown()
		s.server.WaitForShutdown()
	}
}

func (h *Hub) connect(c Config) (_ *session, err error) {
	if !c.takesNodes() {
		return nil, nil
	}
	s := &session{}
	s.ctx, s.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := h.saveRoster(); err != nil {
		return nil, err
	}
	options := []nats.Option{nats.Name("oyakata hub")}
	if c.Listen != "" {
		auth := authenticator{h, rand.Text()}
		if s.server, err = serve(c.Listen, h.dir, auth); err != nil {
			return nil, err
		}
		options = append(options, nats.InProcessServer(s.server), nats.Token(auth.token))
	} else if c.Credentials != "" {
		data, err := os.ReadFile(c.Credentials)
		if err != nil {
			return nil, phrase.Errorf("cannot read cluster.credentials: %w", err)
		}
		option, err := authenticate(string(data))
		if err != nil {
			return nil, err
		}
		options = append(options, option, nats.IgnoreAuthErrorAbort())
	}
	if s.link, err = dial(c.URL, options...); err != nil {
		return nil, err
	}
	anyone := channel{project: h.roster.Project, node: "*"}
	for topic, handle := range map[string]func(*session, member, *nats.Msg){greetings: h.handleGreeting, logs: h.handleLog, calls: h.handleCall, hangUps: h.handleHangUp} {
		messages := make(chan *nats.Msg, 1024) // beyond that they are dropped, and sent again
		if _, err := s.ChanSubscribe(anyone.subject(topic), messages); err != nil {
			return nil, err
		}
		s.goroutines.Go(func() { h.dispatch(s, topic, messages, handle) })
	}
	s.goroutines.Go(func() { h.watchNodes(s) })
	s.goroutines.Go(func() { h.pruneRepo(s.ctx) })
	return s, nil
}

// dispatch passes each message of one topic to handle, with the node that it came from.
func (h *Hub) dispatch(s *session, topic string, messages <-chan *nats.Msg, handle func(*session, member, *nats.Msg)) {
	for {
		select {
		case <-s.ctx.Done():
			return
		case msg := <-messages:
			name := strings.Split(msg.Subject, ".")[3]
			// The hub may publish anywhere, so it must not answer wherever it is told to.
			if msg.Reply != "" && !strings.HasPrefix(msg.Reply, channel{project: h.roster.Project, node: name}.inbox()+".") {
				continue
			}
			if m, ok := h.member(name); ok && !m.Listener {
				handle(s, m, msg)
			} else if topic == greetings {
				answer(msg, welcome{Refusal: unknownNode, Unknown: true})
			}
		}
	}
}

func (h *Hub) currentSession() *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session
}

// Problem says why no node can reach the hub, or is nil.
func (h *Hub) Problem() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.session; s != nil && !s.IsConnected() {
		return phrase.Errorf("the hub is not connected to %s (%w): check cluster.url and cluster.credentials", h.config.URL, cmp.Or(s.LastError(), nats.ErrNoServers))
	}
	return h.problem
}

// Publish offers an event to those who listen on NATS. Nothing keeps it for them.
func (h *Hub) Publish(e api.Event) {
	if s := h.currentSession(); s != nil {
		data, _ := json.Marshal(e)
		_ = s.Publish(eventSubject(h.roster.Project, e.Type), data)
	}
}
