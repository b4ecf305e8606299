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
	"oyakata/internal/text"
	"oyakata/workers"
)

const (
	mostNodes = 100
	// invitationWait keeps a background hub up for a node that has just been invited.
	invitationWait = 10 * time.Minute
	unknownNode    = "the hub does not know these credentials: they are wrong, or the node was removed. On the hub, run `oyakata node invite NAME > FILE` again"
)

// roster is nodes.json.
type roster struct {
	Project string             `json:"project"` // tells this project's subjects from another's
	Members map[string]*member `json:"members"`
}

type member struct {
	Secret     string          `json:"secret"`
	Listener   bool            `json:"listener,omitempty"` // it may only subscribe to events
	Instance   string          `json:"instance,omitempty"`
	Invitation fingerprint     `json:"invitation"`
	Version    string          `json:"version,omitempty"`
	Offer      json.RawMessage `json:"offer,omitempty"` // kept, so that tasks can wait for it while it is away
	Seen       time.Time       `json:"seen,omitzero"`

	channel
	heard     time.Time // or when the hub could first have heard it
	online    bool
	refusal   string
	runs      []string
	listening context.CancelFunc // to its endings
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
	h.changing.Lock()
	defer h.changing.Unlock()
	m, ok := h.member(strings.ToLower(name))
	if !ok {
		return api.Errorf(api.NotFound, "unknown node %s", text.Choose(name, slices.Sorted(maps.Keys(h.roster.Members))))
	}
	h.mu.Lock()
	delete(h.roster.Members, m.node)
	h.mu.Unlock()
	if m.listening != nil {
		m.listening()
	}
	err := h.saveRoster()
	if s := h.current(); s != nil {
		if s.server != nil {
			connections, _ := s.server.Connz(&server.ConnzOptions{Username: true, User: m.node})
			for _, c := range cmp.Or(connections, &server.Connz{}).Conns {
				_ = s.server.DisconnectClientByID(c.Cid)
			}
		}
		ctx, cancel := context.WithTimeout(s.ctx, patience)
		defer cancel()
		s.dismantle(ctx, m.channel)
	}
	h.tell()
	return err
}

// Nodes returns every node that has been invited, by name, or none if the project takes none.
func (h *Hub) Nodes(c Config) (nodes []workers.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.roster.Members)) {
		m := h.roster.Members[name]
		var offer Offer
		if _ = json.Unmarshal(m.Offer, &offer); c.Listen+c.URL != "" {
			nodes = append(nodes, workers.Node{
				Name: name, Online: m.online, Listener: m.Listener, Version: m.Version, Seen: m.Seen, Problem: m.refusal,
				Concurrency: offer.Concurrency, Sandbox: offer.Sandbox, Workers: offer.plausible(),
			})
		}
	}
	return nodes
}

func (h *Hub) tell() {
	h.telling.Lock()
	defer h.telling.Unlock()
	h.mu.Lock()
	owner, config := h.owner, h.config
	for _, w := range h.watchers {
		w.wake()
	}
	h.mu.Unlock()
	owner.SetNodes(h.Nodes(config))
}

// Busy reports whether a node is connected, or expected, which a hub must stay for.
func (h *Hub) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session != nil && slices.ContainsFunc(slices.Collect(maps.Values(h.roster.Members)), func(m *member) bool {
		return m.online || m.Instance == "" && time.Since(h.invited) < invitationWait
	})
}
