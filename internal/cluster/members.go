package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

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

// Invitation is the file that a node joins with.
type Invitation struct {
	Project string   `json:"project"`
	Name    string   `json:"name"`
	URLs    []string `json:"urls"`
	Secret  string   `json:"secret,omitempty"` // seals its messages
	// Credentials get it into NATS, and CA is the hub's own certificate.
	Credentials string `json:"credentials,omitempty"`
	CA          string `json:"ca,omitempty"`
	// Subjects are where a listener subscribes, or what a node must be allowed on another's cluster.
	Subjects *server.Permissions `json:"permissions"`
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

// Invite adds a node, or a listener, and returns its Invitation as JSON.
func (h *Hub) Invite(r api.Invite) (string, error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	name := strings.ToLower(r.Name)
	_, taken := h.member(name)
	switch {
	case h.config.Listen == "" && h.config.URL == "":
		return "", api.Errorf(api.Invalid, "this project takes no nodes: add `cluster: {listen: \"0.0.0.0:4222\"}` to AGENT.yaml, and run `oyakata reload`")
	case h.problem != nil:
		return "", api.Errorf(api.Conflict, "no node could join: %v", h.problem)
	case name == "" || len(name) > 32 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || name == api.HubNode:
		return "", api.Errorf(api.Invalid, "a node's name is up to 32 of a-z, 0-9 and -, and is not %s", api.HubNode)
	case taken:
		return "", api.Errorf(api.Conflict, "there is already a node %s: choose another name, or first run `oyakata node remove %[1]s`", name)
	case len(h.roster.Members) >= mostNodes:
		return "", api.Errorf(api.Conflict, "a project has at most %d nodes: remove one", mostNodes)
	case r.URL != "" && !usable(r.URL):
		return "", api.Errorf(api.Invalid, "--url must be an address such as tls://hub.example.com:4222")
	case h.config.Listen != "" && r.Credentials != "":
		return "", api.Errorf(api.Invalid, "--credentials is for cluster.url; with cluster.listen the hub makes them itself")
	case h.config.Credentials != "" && r.Credentials == "":
		return "", api.Errorf(api.Invalid, "the node needs credentials for %s: give its own with --credentials FILE", h.config.URL)
	}
	m := &member{Secret: rand.Text() + rand.Text(), Listener: r.Events, heard: time.Now()}
	m.channel = newChannel(h.roster.Project, name, m.Secret)
	in := Invitation{Project: h.roster.Project, Name: name, URLs: []string{h.config.URL}, Credentials: r.Credentials, Subjects: permissions(m.channel, m.Listener)}
	_, err := authenticate(r.Credentials)
	if h.config.Listen != "" {
		in.URLs, in.Credentials = urlsOf(h.config.Listen), name+":"+password(m.Secret)
		_, in.CA, err = identity(h.dir)
	}
	if err != nil {
		return "", api.Errorf(api.Invalid, "%v", err)
	}
	if !m.Listener {
		in.Secret = m.Secret
	}
	if r.URL != "" {
		in.URLs = []string{r.URL}
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(in); err != nil {
		return "", err
	}
	m.Invitation = fingerprintOf(file.Bytes())
	h.mu.Lock()
	h.roster.Members[name], h.invited = m, time.Now()
	h.mu.Unlock()
	err = h.saveRoster()
	h.tell()
	return file.String(), err
}

// usable reports whether NATS could dial each of a list of addresses.
func usable(urls string) bool {
	return !slices.ContainsFunc(strings.Split(urls, ","), func(address string) bool {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "tls://" + address
		}
		u, err := url.Parse(address)
		return err != nil || u.Hostname() == "" || !slices.Contains([]string{"tls", "nats", "ws", "wss"}, u.Scheme)
	})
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

func (h *Hub) greeted(s *session, was member, msg *nats.Msg) {
	var g greeting
	if was.open(greetings, msg.Data, &g) != nil {
		answer(msg, welcome{Refusal: unknownNode, Unknown: true})
		return
	}
	var w welcome
	if g.Protocol != protocol {
		w.Refusal = fmt.Sprintf("node %s is oyakata %s, which speaks protocol %d, and the hub is %s, which speaks %d: install the same version on both",
			was.node, text.Line(g.Version, 60), g.Protocol, api.Version(), protocol)
	} else if was.Instance != "" && was.Instance != g.Instance && (was.online || time.Since(was.heard) < absence) {
		// The first keeps its place while a hub restarts, or its tasks would be lost.
		answer(msg, welcome{Wait: fmt.Sprintf("another machine is connected as %s: invite this one under a name of its own", was.node)})
		return
	} else if !was.online {
		ctx, cancel := context.WithTimeout(s.ctx, patience)
		defer cancel()
		if err := s.prepare(ctx, was.channel); err != nil {
			w.Wait = err.Error()
		}
	}
	h.mu.Lock()
	m := h.roster.Members[was.node]
	if m == nil || m.Secret != was.Secret {
		h.mu.Unlock()
		return
	}
	m.refusal, m.online, m.Version = w.Refusal+w.Wait, w == welcome{}, text.Line(g.Version, 60)
	if m.online {
		m.heard, m.Seen, m.Instance, m.Offer, m.runs = time.Now(), time.Now().UTC(), g.Instance, g.Offer, g.Runs
		h.listenLocked(s, m)
	}
	changed := m.online != was.online || m.Instance != was.Instance || !bytes.Equal(m.Offer, was.Offer) || m.refusal != was.refusal
	h.mu.Unlock()
	if answer(msg, w); changed {
		h.log.Info().Str("node", was.node).Str("version", g.Version).Msg(cmp.Or(w.Refusal, w.Wait, "a node has joined"))
		_ = h.saveRoster() // the next greeting says it all again
		h.tell()
	}
}

func (h *Hub) listenLocked(s *session, m *member) {
	if m.listening != nil {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	c := m.channel
	m.listening = stop
	s.jobs.Go(func() { consume(ctx, s.link, c, endings, func(e ending) error { return h.ended(ctx, s, c, e) }) })
}

// watchNodes notices those that fall silent.
func (h *Hub) watchNodes(s *session) {
	for last := time.Now(); s.ctx.Err() == nil; last = time.Now() {
		sleep(s.ctx, beat/2)
		// While the hub itself is deaf, or stopped, a node's silence says nothing of the node.
		deaf, changed := !s.IsConnected() || time.Since(last) > absence/2, false
		h.mu.Lock()
		h.looked = time.Now()
		for name, m := range h.roster.Members {
			if m.online && (!s.IsConnected() || !deaf && time.Since(m.heard) > absence) {
				h.log.Warn().Str("node", name).Msg("a node has fallen silent")
				m.online, changed = false, true
			}
			if deaf {
				m.heard = time.Now()
			}
			if m.Instance != "" { // its endings may be waiting, though it is not here
				h.listenLocked(s, m)
			}
		}
		h.mu.Unlock()
		if changed {
			_ = h.saveRoster()
			h.tell()
		}
	}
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
