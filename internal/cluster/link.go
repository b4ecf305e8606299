package cluster

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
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
	js jetstream.JetStream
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
	return &link{conn, js}, err
}

// authenticate reads the contents of a credentials file: a .creds file, an nkey seed, user:password or a token.
func authenticate(credentials string) (nats.Option, error) {
	credentials = strings.TrimSpace(strings.TrimPrefix(credentials, "\uFEFF"))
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

// steady returns a context that ends when a transfer has made no progress for a while.
func steady(ctx context.Context) (_ context.Context, progress, stop func()) {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Hour) // without a deadline, the library sets a short one
	timer := time.AfterFunc(4*patience, cancel)
	return ctx, func() { timer.Reset(4 * patience) }, func() { timer.Stop(); cancel() }
}

type watchedReader struct {
	io.Reader
	progress func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.progress()
	return r.Reader.Read(p)
}

// put encrypts an object. It need not authenticate it: a bundle's commit is named in a sealed
// message, and a message is sealed already.
func (l *link) put(ctx context.Context, c channel, name string, content io.Reader) error {
	if !l.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, progress, stop := steady(ctx)
	defer stop()
	store, err := l.js.ObjectStore(ctx, c.bucket())
	if err != nil {
		return err
	}
	iv := make([]byte, aes.BlockSize)
	_, _ = rand.Read(iv)
	encrypted := io.MultiReader(bytes.NewReader(iv), cipher.StreamReader{S: cipher.NewCTR(c.block(), iv), R: content})
	_, err = store.Put(ctx, jetstream.ObjectMeta{Name: name}, watchedReader{encrypted, progress})
	return err
}

func (l *link) get(ctx context.Context, c channel, name string, into io.Writer, limit int64) error {
	if !l.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, progress, stop := steady(ctx)
	defer stop()
	store, err := l.js.ObjectStore(ctx, c.bucket())
	if err != nil {
		return err
	}
	object, err := store.Get(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }()
	defer context.AfterFunc(ctx, func() { _ = object.Close() })()
	iv := make([]byte, aes.BlockSize)
	if _, err := io.ReadFull(object, iv); err != nil {
		return err
	}
	_, err = io.Copy(into, cipher.StreamReader{S: cipher.NewCTR(c.block(), iv), R: watchedReader{io.LimitReader(object, limit), progress}})
	return err
}

// age returns how old an object is, or keptFor if there is none.
func (l *link) age(ctx context.Context, c channel, name string) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if store, err := l.js.ObjectStore(ctx, c.bucket()); err == nil {
		if info, err := store.GetInfo(ctx, name); err == nil {
			return time.Since(info.ModTime)
		}
	}
	return keptFor
}

// remove is only to free the disk sooner.
func (l *link) remove(ctx context.Context, c channel, name string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if store, err := l.js.ObjectStore(ctx, c.bucket()); err == nil {
		_ = store.Delete(ctx, name)
	}
}

// transient marks a failure of the network, after which the same thing is tried again.
type transient struct{ error }

func isTransient(err error) bool {
	_, ok := errors.AsType[transient](err)
	return ok
}

func (l *link) upload(ctx context.Context, c channel, name, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > largestBundle {
		return fmt.Errorf("the files come to %s, and the limit is %s: add what is large to .gitignore", text.Size(info.Size()), text.Size(largestBundle))
	}
	if err := l.put(ctx, c, name, f); err != nil {
		return transient{err}
	}
	return nil
}

func (l *link) download(ctx context.Context, c channel, name, file string) error {
	f, err := os.Create(file + "." + rand.Text())
	if err != nil {
		return err
	}
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
	switch err := l.get(ctx, c, name, f, largestBundle); {
	case errors.Is(err, jetstream.ErrObjectNotFound):
		return errors.New("the files are no longer in the object store")
	case err != nil:
		if _, local := errors.AsType[*os.PathError](err); local {
			return err
		}
		return transient{err}
	}
	return errors.Join(f.Sync(), os.Rename(f.Name(), file))
}
