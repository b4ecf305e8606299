package node

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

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
	if w == (welcome{}) {
		h.stopOrphans(s, was, g.Runs)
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
