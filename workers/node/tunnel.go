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

const largestCall = 256 << 10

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

func (h *Hub) called(s *session, m member, msg *nats.Msg) {
	var c call
	// Sealed with its reply subject, a call cannot be replayed for the answer to go elsewhere.
	if m.open(msg.Reply, msg.Data, &c) != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.hangUps.Store(msg.Reply, cancel)
	s.jobs.Go(func() {
		defer s.hangUps.Delete(msg.Reply)
		defer cancel()
		w := &frameWriter{header: http.Header{}, send: func(f frame) error { return msg.Respond(m.seal(msg.Reply, f)) }}
		var alive sync.WaitGroup
		alive.Go(func() {
			for ; ctx.Err() == nil; sleep(ctx, beat) {
				if now, _ := h.member(m.node); w.frame(frame{}) != nil || time.Since(now.heard) > 3*absence {
					cancel()
				}
			}
		})
		request, err := http.NewRequestWithContext(ctx, c.Method, "http://127.0.0.1/"+strings.TrimPrefix(c.Target, "/"), bytes.NewReader(c.Body))
		// A node gets no further than the tasks that it runs, whatever other token it may have come by.
		token, _ := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
		if err != nil || !h.owner.RunsOn(token, m.node) {
			refuse(w, http.StatusUnauthorized, api.Unauthorized, "this token is not that of a task that is running on this node, or the task is withheld and the node no longer counts as local")
		} else {
			request.Header = c.Header
			h.handler.ServeHTTP(w, request)
		}
		w.WriteHeader(http.StatusOK)
		cancel()
		alive.Wait()
		_ = w.frame(frame{Last: true})
	})
}

func (h *Hub) hungUp(s *session, m member, msg *nats.Msg) {
	if cancel, ok := s.hangUps.Load(string(msg.Data)); ok && strings.HasPrefix(string(msg.Data), m.inbox()+".") {
		cancel.(context.CancelFunc)()
	}
}

func refuse(w http.ResponseWriter, status int, code api.Code, words string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Error{Code: code, Message: words})
}

// frameWriter is an http.ResponseWriter that sends at once whatever it is given.
type frameWriter struct {
	header http.Header
	send   func(frame) error
	begun  sync.Once
	mu     sync.Mutex
	n      int
}

func (w *frameWriter) frame(f frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	f.N = w.n
	w.n++
	return w.send(f)
}

func (w *frameWriter) Header() http.Header { return w.header }

func (w *frameWriter) WriteHeader(status int) {
	w.begun.Do(func() { _ = w.frame(frame{Status: status, Header: w.header}) }) // the node notices the gap
}

func (w *frameWriter) Flush() { w.WriteHeader(http.StatusOK) }

func (w *frameWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	for piece := range slices.Chunk(data, largestCall) {
		if err := w.frame(frame{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// ServeHTTP passes a worker's request on to the hub.
func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestCall))
	if err != nil {
		refuse(w, http.StatusBadRequest, api.Invalid, "the request is too long to pass to the hub")
		return
	}
	inbox := n.NewInbox()
	frames, err := n.SubscribeSync(inbox)
	if err == nil {
		defer func() { _, _ = frames.Unsubscribe(), n.Publish(n.subject(hangUps), []byte(inbox)) }()
	}
	if err == nil && n.welcomed.Load() {
		err = n.PublishRequest(n.subject(calls), inbox, n.seal(inbox, call{r.Method, r.URL.RequestURI(), r.Header, body}))
	}
	for next := 0; ; next++ {
		var msg *nats.Msg
		var f frame
		if err == nil && (next > 0 || n.welcomed.Load()) {
			ctx, cancel := context.WithTimeout(r.Context(), 2*absence)
			msg, err = frames.NextMsgWithContext(ctx)
			cancel()
		}
		switch {
		case next == 0 && msg == nil && !errors.Is(err, context.DeadlineExceeded):
			refuse(w, http.StatusServiceUnavailable, api.Unavailable, "this node cannot reach the hub at present: try again")
			return
		case err != nil || n.open(inbox, msg.Data, &f) != nil || f.N != next:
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
