package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
)

// A worker on a node calls the hub as a local one does, by HTTP on loopback. The node passes each
// request on, and the answer comes back in frames, since an MCP call may stream.

const maxCallSize = 256 << 10

type call struct {
	Method, Target string
	Header         http.Header
	Body           []byte
}

// frame is part of an answer. One with nothing in it says that the hub is still there.
type frame struct {
	N      int // from 0, so that a gap shows
	Status int
	Header http.Header
	Data   []byte
	Last   bool
}

// handleCall serves a worker's request, and streams the answer back to its node.
func (h *Hub) handleCall(s *session, m member, msg *nats.Msg) {
	var c call
	// A call is encrypted for its reply subject, so it cannot be replayed to send the answer elsewhere.
	if m.decrypt(msg.Reply, msg.Data, &c) != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.hangUps.Store(msg.Reply, cancel)
	s.goroutines.Go(func() {
		defer s.hangUps.Delete(msg.Reply)
		defer cancel()
		w := &frameWriter{header: http.Header{}, send: func(f frame) error { return msg.Respond(m.encrypt(msg.Reply, f)) }}
		var keepAlive sync.WaitGroup
		keepAlive.Go(func() {
			for ; ctx.Err() == nil; sleep(ctx, heartbeat) {
				now, _ := h.member(m.node)
				if w.writeFrame(frame{}) != nil || time.Since(now.heardAt) > 3*offlineAfter {
					cancel()
				}
			}
		})
		request, err := http.NewRequestWithContext(ctx, c.Method, "http://127.0.0.1/"+strings.TrimPrefix(c.Target, "/"), bytes.NewReader(c.Body))
		// A node gets no further than the tasks that it runs, whatever other token it may have come by.
		token, _ := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
		if err != nil || !h.owner.RunsOn(token, m.node) {
			writeError(w, http.StatusUnauthorized, api.Unauthorized, "this token is not that of a task that is running on this node, or the task is withheld and the node no longer counts as local")
		} else {
			request.Header = c.Header
			h.handler.ServeHTTP(w, request)
		}
		w.WriteHeader(http.StatusOK)
		cancel()
		keepAlive.Wait()
		_ = w.writeFrame(frame{Last: true})
	})
}

// handleHangUp cancels a call whose worker has stopped waiting for the answer.
func (h *Hub) handleHangUp(s *session, m member, msg *nats.Msg) {
	if cancel, ok := s.hangUps.Load(string(msg.Data)); ok && strings.HasPrefix(string(msg.Data), m.inbox()+".") {
		cancel.(context.CancelFunc)()
	}
}

func writeError(w http.ResponseWriter, status int, code api.Code, words string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Error{Code: code, Message: words})
}

// frameWriter is an http.ResponseWriter that sends at once whatever it is given.
type frameWriter struct {
	header     http.Header
	send       func(frame) error
	headerOnce sync.Once
	mu         sync.Mutex
	sent       int
}

func (w *frameWriter) writeFrame(f frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	f.N = w.sent
	w.sent++
	return w.send(f)
}

func (w *frameWriter) Header() http.Header { return w.header }

func (w *frameWriter) WriteHeader(status int) {
	w.headerOnce.Do(func() { _ = w.writeFrame(frame{Status: status, Header: w.header}) }) // if this is lost, the node sees a gap
}

func (w *frameWriter) Flush() { w.WriteHeader(http.StatusOK) }

func (w *frameWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	for piece := range slices.Chunk(data, maxCallSize) {
		if err := w.writeFrame(frame{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// ServeHTTP passes a worker's request on to the hub.
func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallSize))
	if err != nil {
		writeError(w, http.StatusBadRequest, api.Invalid, "the request is too long to pass to the hub")
		return
	}
	unreachable := func() {
		writeError(w, http.StatusServiceUnavailable, api.Unavailable, "this node cannot reach the hub at present: try again")
	}
	inbox := n.NewInbox()
	frames, err := n.SubscribeSync(inbox)
	if err != nil {
		unreachable()
		return
	}
	defer func() {
		_ = frames.Unsubscribe()
		_ = n.Publish(n.subject(hangUps), []byte(inbox))
	}()
	request := n.encrypt(inbox, call{r.Method, r.URL.RequestURI(), r.Header, body})
	if !n.welcomed.Load() || n.PublishRequest(n.subject(calls), inbox, request) != nil {
		unreachable()
		return
	}
	for next := 0; ; next++ {
		ctx, cancel := context.WithTimeout(r.Context(), 2*offlineAfter)
		msg, err := frames.NextMsgWithContext(ctx)
		cancel()
		var f frame
		switch {
		case next == 0 && err != nil && !errors.Is(err, context.DeadlineExceeded):
			unreachable()
			return
		case err != nil || n.decrypt(inbox, msg.Data, &f) != nil || f.N != next:
			panic(http.ErrAbortHandler) // as when a hub dies: the call may or may not have been acted on
		case f.Last:
			return
		case f.Status != 0:
			maps.Copy(w.Header(), f.Header)
			w.WriteHeader(f.Status)
			_ = http.NewResponseController(w).Flush()
		case f.Data != nil:
			_, _ = w.Write(f.Data)
			_ = http.NewResponseController(w).Flush()
		}
	}
}
