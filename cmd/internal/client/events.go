package client

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"oyakata/internal/api"
	"oyakata/internal/wait"
)

// Events calls each for every event after seq, with no gap or repeat, until ctx ends. It keeps the
// hub running, and restarts it if it dies. connected, if not nil, is called on every connection.
func (c *Client) Events(ctx context.Context, seq int64, connected func(), each func(api.Event)) error {
	return c.retry(ctx, true, func(hub endpoint) error {
		conn, response, err := websocket.Dial(ctx, hub.url+"/api/v1/events?after="+strconv.FormatInt(seq, 10), &websocket.DialOptions{
			HTTPClient: c.http, HTTPHeader: http.Header{"Authorization": {"Bearer " + hub.token}, "Accept-Language": {c.opts.Language}},
		})
		if response != nil && response.Body != nil {
			defer response.Body.Close()
		}
		if err != nil && response != nil {
			return responseError(response)
		}
		if err != nil {
			return err
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(api.MaxBody)
		c.markReached()
		if connected != nil {
			connected()
		}
		for {
			var event api.Event
			if err := wsjson.Read(ctx, conn, &event); err != nil {
				return err
			}
			seq = event.Seq
			each(event)
		}
	})
}

// Follow is Events for a client that must outlast any failure: it returns only when ctx ends.
func (c *Client) Follow(ctx context.Context, seq int64, connected func(), each func(api.Event)) {
	for ctx.Err() == nil {
		_ = c.Events(ctx, seq, connected, func(event api.Event) {
			seq = event.Seq
			each(event)
		})
		_ = wait.Sleep(ctx, 2*time.Second)
	}
}
