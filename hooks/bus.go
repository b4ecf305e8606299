// Package hooks reacts to events. Bus tells subscribers what has happened on the board, Command runs the
// operator's commands on those events, and Watch reports changes to the project's files.
package hooks

import (
	"encoding/json"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// subjectPrefix begins every event's subject; its type follows, as in oyakata.events.task.done.
const subjectPrefix = "oyakata.events."

// Bus carries events over an embedded NATS server that opens no port. It keeps nothing: a
// subscriber takes an event as a prompt to read the board.
type Bus struct {
	server *server.Server
	conn   *nats.Conn
}

// StartBus starts the server and connects to it.
func StartBus() (*Bus, error) {
	s, err := server.NewServer(&server.Options{ServerName: "oyakata", DontListen: true, NoSigs: true, NoLog: true, NoSystemAccount: true})
	if err != nil {
		return nil, phrase.Errorf("start NATS: %w", err)
	}
	s.Start()
	if !s.ReadyForConnections(10 * time.Second) {
		s.Shutdown()
		return nil, phrase.Errorf("start NATS: it did not become ready")
	}
	conn, err := nats.Connect("", nats.InProcessServer(s), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	if err != nil {
		s.Shutdown()
		return nil, phrase.Errorf("connect to NATS: %w", err)
	}
	return &Bus{server: s, conn: conn}, nil
}

// Publish sends an event to the present subscribers, without waiting for them.
func (b *Bus) Publish(event api.Event) {
	if data, err := json.Marshal(event); err == nil {
		_ = b.conn.Publish(subjectPrefix+event.Type, data) // fails only once the bus is closed; the board keeps the event
	}
}

// Subscribe returns a channel that is ready after any later event that matches, and a function that
// ends the subscription. Events that come before the channel is read make one signal. A nil match
// matches every event.
func (b *Bus) Subscribe(match func(api.Event) bool) (<-chan struct{}, func(), error) {
	signal := make(chan struct{}, 1)
	sub, err := b.conn.Subscribe(subjectPrefix+">", func(m *nats.Msg) {
		var event api.Event
		if match == nil || json.Unmarshal(m.Data, &event) == nil && match(event) {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	})
	if err != nil {
		return nil, nil, phrase.Errorf("subscribe to events: %w", err)
	}
	return signal, func() { _ = sub.Unsubscribe() }, nil
}

// Close stops the server.
func (b *Bus) Close() {
	b.conn.Close()
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
