package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"oyakata/internal/text"
)

const (
	// keptFor is how long orders, endings and bundles wait to be collected.
	keptFor  = 14 * 24 * time.Hour
	consumer = "reader"
	// objectHeader names the object that holds a message which was too long to send.
	objectHeader = "Oyakata-Object"
)

// link is a connection to NATS.
type link struct {
	*nats.Conn
	js    jetstream.JetStream
	large chan struct{} // held by the one large upload that is under way
}

// dial returns at once, and goes on trying for as long as the link is open.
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
	js, err := jetstream.New(conn)
	return &link{conn, js, make(chan struct{}, 1)}, err
}

// authenticate reads the contents of a credentials file: a .creds file, an nkey seed, user:password or a token.
func authenticate(credentials string) (nats.Option, error) {
	credentials, err := text.Decode([]byte(credentials), text.UTF8)
	if err != nil {
		return nil, fmt.Errorf("cannot read the credentials: %w: save the file as UTF-8", err)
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
		return nil, errors.New("the credentials must be a NATS .creds file, an nkey seed, or one line with user:password or a token")
	}
	if user, password, ok := strings.Cut(credentials, ":"); ok {
		return nats.UserInfo(user, password), nil
	}
	return nats.Token(credentials), nil
}

// prepare makes a node's streams and its bucket, if they are missing.
func (l *link) prepare(ctx context.Context, c channel) error {
	for _, word := range []string{orders, endings} {
		stream, err := l.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: c.stream(word), Subjects: []string{c.subject(word + ".*")}, Retention: jetstream.WorkQueuePolicy, MaxAge: keptFor,
		})
		if err == nil {
			_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: consumer, AckWait: patience})
		}
		if err != nil {
			return fmt.Errorf("cannot make the stream %s (is JetStream enabled for this account?): %w", c.stream(word), err)
		}
	}
	_, err := l.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: c.bucket(), TTL: keptFor})
	return err
}

func (l *link) dismantle(ctx context.Context, c channel) {
	_, _, _ = l.js.DeleteStream(ctx, c.stream(orders)), l.js.DeleteStream(ctx, c.stream(endings)), l.js.DeleteObjectStore(ctx, c.bucket())
}

// publish returns once JetStream has an order or an ending.
func (l *link) publish(ctx context.Context, c channel, word, run string, v any) error {
	m := &nats.Msg{Subject: c.subject(word + "." + run), Data: c.seal(word, v)}
	if len(m.Data) > largestMessage {
		name := run + "-" + rand.Text()
		if err := l.put(ctx, c, name, bytes.NewReader(m.Data)); err != nil {
			return err
		}
		m.Header, m.Data = nats.Header{objectHeader: {name}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := l.js.PublishMsg(ctx, m)
	return err
}

// consume gives take each order or ending, in order, until ctx ends. One comes again unless take has
// returned nil, which it must do only when it has it on disk.
func consume[T any](ctx context.Context, l *link, c channel, word string, take func(T) error) {
	for ; ctx.Err() == nil; sleep(ctx, beat/2) {
		reader, err := l.js.Consumer(ctx, c.stream(word), consumer)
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
			var v T
			sealed, name := bytes.NewBuffer(m.Data()), m.Headers().Get(objectHeader)
			if name != "" {
				err = l.get(ctx, c, name, sealed, 64<<20)
			}
			switch {
			case errors.Is(err, jetstream.ErrObjectNotFound), err == nil && c.open(word, sealed.Bytes(), &v) != nil:
				_ = m.Term()
			case err == nil && take(v) == nil:
				if m.Ack() == nil && name != "" && word == endings {
					l.remove(ctx, c, name)
				}
			}
		}
		messages.Stop()
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
