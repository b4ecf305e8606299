package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"oyakata/internal/api"
)

// writeTimeout is how long a client may leave an event unread before it is dropped. It can then
// reconnect, and catch up from its last seq.
const writeTimeout = time.Minute

// events sends one JSON event a frame, from after=SEQ or else from now.
func (s server) events(w http.ResponseWriter, raw *http.Request) {
	r := &request{Request: raw, caller: api.CallerOf(raw.Context())}
	r.caller.Language = languageOf(raw)
	after := r.integer("after", -1)
	stream, err := s.o.Events(r.caller, after)
	r.fail(err)
	if r.err != nil {
		writeError(w, raw, r.err)
		return
	}
	conn, err := websocket.Accept(w, raw, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	ctx := conn.CloseRead(raw.Context())
	_ = stream(ctx, func(event api.Event) error {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		return wsjson.Write(ctx, conn, event)
	})
}
