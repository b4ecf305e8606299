package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/wait"
)

const (
	// retention is how long orders, endings and bundles wait to be collected.
	retention = 14 * 24 * time.Hour
	consumer  = "reader"
	// objectHeader names the object that holds a message which was too long to send.
	objectHeader         = "Oyakata-Object"
	maxStoredMessageSize = 64 << 20
)

// link is a connection to NATS.
type link struct {
	*nats.Conn
	js          jetstream.JetStream
	largeUpload chan struct{} // held by the one large upload that is under way
}

// dial returns at once, and goes on trying for as long as the link is open. A request to JetStream
// whose context has no deadline is given requestTimeout.
func dial(urls string, options ...nats.Option) (*link, error) {
	conn, err := nats.Connect(urls, append([]nats.Option{
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond), nats.ReconnectJitter(0, 100*time.Millisecond),
		// A partition is noticed in seconds, and nothing waits in memory to be sent when it is stale.
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(5), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	return &link{conn, js, make(chan struct{}, 1)}, err
}

// authenticate reads the contents of a credentials file: a .creds file, an nkey seed, user:password or a token.
func authenticate(credentials string) (nats.Option, error) {
	credentials, err := text.Decode([]byte(credentials), text.UTF8)
	if err != nil {
		return nil, phrase.Errorf("cannot read the credentials: %w: save the file as UTF-8", err)
	}
	credentials = strings.TrimSpace(credentials)
	if strings.Contains(credentials, "NATS USER JWT") {
		return nats.UserCredentialBytes([]byte(credentials + "\n")), nil
	}
	if pair, err := nkeys.ParseDecoratedUserNKey([]byte(credentials + "\n")); err == nil {
		public, err := pair.PublicKey()
		return nats.Nkey(public, pair.Sign), err
	}
	if strings.ContainsAny(credentials, "\r\n") {
		return nil, phrase.Errorf("the credentials must be a NATS .creds file, an nkey seed, or one line with user:password or a token")
	}
	if user, password, ok := strings.Cut(credentials, ":"); ok {
		return nats.UserInfo(user, password), nil
	}
	return nats.Token(credentials), nil
}

// publish returns once JetStream has an order or an ending.
func (l *link) publish(ctx context.Context, c channel, topic, run string, v any) error {
	m := &nats.Msg{Subject: c.subject(topic + "." + run), Data: c.encrypt(topic, v)}
	if len(m.Data) > maxMessageSize {
		name := run + "-" + rand.Text()
		if err := l.put(ctx, c, name, bytes.NewReader(m.Data)); err != nil {
			return err
		}
		m.Header, m.Data = nats.Header{objectHeader: {name}}, nil
	}
	_, err := l.js.PublishMsg(ctx, m)
	return err
}

// consume gives take each order or ending, in order, until ctx ends. A message is delivered again
// unless take returns nil, which it must do only once the message is on disk.
func consume[T any](ctx context.Context, l *link, c channel, topic string, take func(T) error) {
	for ; ctx.Err() == nil; sleep(ctx, retryInterval) {
		reader, err := l.js.Consumer(ctx, c.stream(topic), consumer)
		if err != nil {
			continue
		}
		messages, err := reader.Messages(jetstream.PullMaxMessages(16), jetstream.PullExpiry(4*time.Second), jetstream.PullHeartbeat(time.Second))
		if err != nil {
			continue
		}
		for {
			m, err := messages.Next(jetstream.NextContext(ctx))
			if err != nil {
				break
			}
			deliver(ctx, l, c, topic, m, take)
		}
		messages.Stop()
	}
}

// deliver gives take one message, and acknowledges it if take succeeds. It discards one that can never be read.
func deliver[T any](ctx context.Context, l *link, c channel, topic string, m jetstream.Msg, take func(T) error) {
	encrypted := bytes.NewBuffer(m.Data())
	object := m.Headers().Get(objectHeader)
	if object != "" {
		err := l.get(ctx, c, object, encrypted, maxStoredMessageSize)
		if errors.Is(err, jetstream.ErrObjectNotFound) {
			_ = m.Term()
		}
		if err != nil {
			return
		}
	}
	var v T
	if c.decrypt(topic, encrypted.Bytes(), &v) != nil {
		_ = m.Term()
		return
	}
	if take(v) != nil || m.Ack() != nil {
		return
	}
	if object != "" && topic == endings {
		l.remove(ctx, c, object)
	}
}

// sleep waits for d or for ctx to end, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool { return wait.Sleep(ctx, d) == nil }
