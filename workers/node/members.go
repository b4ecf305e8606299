package node

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

const (
	maxNodes = 100
	// invitationWait keeps a background hub up for a node that has just been invited.
	invitationWait = 10 * time.Minute
	unknownNode    = "the hub does not know these credentials: they are wrong, or the node was removed. On the hub, run `oyakata node invite NAME > FILE` again"
)

// roster is nodes.json.
type roster struct {
	Project string             `json:"project"` // tells this project's subjects from another's
	Members map[string]*member `json:"members"`
}

// member is a node or a listener that has been invited. Its exported fields are stored.
type member struct {
	Secret     string          `json:"secret"`
	Listener   bool            `json:"listener,omitempty"` // it may only subscribe to events
	Instance   string          `json:"instance,omitempty"`
	Invitation fingerprint     `json:"invitation"`
	Version    string          `json:"version,omitempty"`
	Protocol   int             `json:"protocol,omitempty"` // of its last greeting
	Offer      json.RawMessage `json:"offer,omitempty"`    // kept, so that tasks can wait for it while it is away
	Seen       time.Time       `json:"seen,omitzero"`

	channel
	heardAt     time.Time // its last greeting, or when the hub could first have heard one
	online      bool
	refusal     phrase.Phrase      // why its last greeting was not admitted
	runs        []string           // from its last greeting
	stopEndings context.CancelFunc // set while the hub consumes its endings
}

func (h *Hub) rosterFile() string { return filepath.Join(h.dir, "nodes.json") }

func (h *Hub) saveRoster() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(os.MkdirAll(h.dir, 0o700), save(h.rosterFile(), h.roster))
}

func (h *Hub) member(name string) (member, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.roster.Members[name]; m != nil {
		return *m, true
	}
	return member{}, false
}

// Remove revokes a node's credentials and disconnects it. What it is running is lost.
func (h *Hub) Remove(name string) error {
	h.configMu.Lock()
	defer h.configMu.Unlock()
	h.mu.Lock()
	m := h.roster.Members[strings.ToLower(name)]
	delete(h.roster.Members, strings.ToLower(name)) // after this, no greeting can set m.stopEndings
	h.mu.Unlock()
	if m == nil {
		return api.Errorf(api.NotFound, "unknown node %s", text.Choose(name, slices.Sorted(maps.Keys(h.roster.Members))))
	}
	if m.stopEndings != nil {
		m.stopEndings()
	}
	err := h.saveRoster()
	if s := h.currentSession(); s != nil {
		if s.server != nil {
			connections, _ := s.server.Connz(&server.ConnzOptions{Username: true, User: m.node})
			for _, c := range cmp.Or(connections, &server.Connz{}).Conns {
				_ = s.server.DisconnectClientByID(c.Cid)
			}
		}
		ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
		defer cancel()
		s.deleteStreams(ctx, m.channel)
	}
	h.announceNodes()
	return err
}

// Nodes returns every node that has been invited, by name, or none if the project takes none.
func (h *Hub) Nodes(c Config) (nodes []workers.Node) {
	if !c.takesNodes() {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.roster.Members)) {
		m := h.roster.Members[name]
		var offer Offer
		_ = json.Unmarshal(m.Offer, &offer) // one that has never joined offers nothing
		nodes = append(nodes, workers.Node{
			Name: name, Online: m.online, Listener: m.Listener, Version: m.Version, Seen: m.Seen, Problem: m.refusal,
			Concurrency: offer.Concurrency, Sandbox: offer.Sandbox, Workers: offer.validWorkers(),
		})
	}
	return nodes
}

// announceNodes tells the owner, and every run that is being followed, that the nodes have changed.
func (h *Hub) announceNodes() {
	h.announceMu.Lock()
	defer h.announceMu.Unlock()
	h.mu.Lock()
	owner, config := h.owner, h.config
	for _, w := range h.watchers {
		w.wake()
	}
	h.mu.Unlock()
	owner.SetNodes(h.Nodes(config))
}

// Busy reports whether a node is connected, or expected, so that the hub must keep running.
func (h *Hub) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session != nil && slices.ContainsFunc(slices.Collect(maps.Values(h.roster.Members)), func(m *member) bool {
		return m.online || m.Instance == "" && time.Since(h.invitedAt) < invitationWait
	})
}
