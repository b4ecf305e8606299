package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const maxVersionLength = 60

// handleGreeting admits or refuses a node, and records what it offers. before is the node as it was
// when the greeting came.
func (h *Hub) handleGreeting(s *session, before member, msg *nats.Msg) {
	var g greeting
	if before.decrypt(greetings, msg.Data, &g) != nil {
		answer(msg, welcome{Refusal: unknownNode, Unknown: true})
		return
	}
	g.Version = text.Line(g.Version, maxVersionLength)
	var w welcome
	var refusal phrase.Phrase
	switch {
	case g.Protocol != protocol:
		refusal = protocolMismatch(before.node, g)
		w.Refusal = refusal.String()
	case before.Instance != "" && before.Instance != g.Instance && (before.online || time.Since(before.heardAt) < offlineAfter):
		// The first machine keeps its place while a hub restarts, or its tasks would be lost.
		answer(msg, welcome{Wait: fmt.Sprintf("another machine is connected as %s: invite this one under a name of its own", before.node)})
		return
	case !before.online:
		ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
		defer cancel()
		if err := s.createStreams(ctx, before.channel); err != nil {
			refusal, w.Wait = phrase.Of(err), err.Error()
		}
	}
	admitted := w == welcome{}
	h.mu.Lock()
	m := h.roster.Members[before.node]
	if m == nil || m.Secret != before.Secret { // it has been removed meanwhile
		h.mu.Unlock()
		return
	}
	m.online = admitted
	m.refusal = refusal
	m.Version, m.Protocol = g.Version, g.Protocol
	if admitted {
		m.heardAt, m.Seen = time.Now(), time.Now().UTC()
		m.Instance, m.Offer, m.runs = g.Instance, g.Offer, g.Runs
		h.takeEndingsLocked(s, m)
	}
	changed := m.online != before.online || m.Instance != before.Instance || !bytes.Equal(m.Offer, before.Offer) || m.refusal.String() != before.refusal.String()
	h.mu.Unlock()
	answer(msg, w)
	if changed {
		h.log.Info().Str("node", before.node).Str("version", g.Version).Msg(cmp.Or(w.Refusal, w.Wait, "a node has joined"))
		_ = h.saveRoster() // the next greeting says it all again
		h.announceNodes()
	}
	if admitted {
		h.stopOrphans(s, before, g.Runs)
	}
}

func protocolMismatch(node string, g greeting) phrase.Phrase {
	older := phrase.Fixed("node")
	if g.Protocol > protocol {
		older = "hub"
	}
	return phrase.Sprintf("node %s is oyakata %s, which speaks protocol %d, and the hub is %s, which speaks %d: install the same version on both (upgrade the %s), and join again",
		node, g.Version, g.Protocol, api.Version(), protocol, older)
}

func answer(msg *nats.Msg, w welcome) {
	data, _ := json.Marshal(w)
	_ = msg.Respond(data) // the node greets again in any case
}

// takeEndingsLocked starts consuming a node's endings, unless the session does so already.
func (h *Hub) takeEndingsLocked(s *session, m *member) {
	if m.stopEndings != nil {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	m.stopEndings = stop
	c := m.channel
	s.goroutines.Go(func() {
		consume(ctx, s.link, c, endings, func(e ending) error { return h.handleEnding(ctx, s, c, e) })
	})
}

// watchNodes marks nodes that fall silent as offline, until the session ends.
func (h *Hub) watchNodes(s *session) {
	for last := time.Now(); sleep(s.ctx, heartbeat/2); last = time.Now() {
		connected := s.IsConnected()
		// While the hub is disconnected or its process is suspended, silence says nothing about a node.
		listening := connected && time.Since(last) <= offlineAfter/2
		changed := false
		h.mu.Lock()
		h.watchedAt = time.Now()
		for name, m := range h.roster.Members {
			if m.online && (!connected || listening && time.Since(m.heardAt) > offlineAfter) {
				h.log.Warn().Str("node", name).Msg("a node has fallen silent")
				m.online = false
				changed = true
			}
			if !listening {
				m.heardAt = time.Now()
			}
			if m.Instance != "" { // its endings may be waiting even while it is away
				h.takeEndingsLocked(s, m)
			}
		}
		h.mu.Unlock()
		if changed {
			_ = h.saveRoster()
			h.announceNodes()
		}
	}
}
