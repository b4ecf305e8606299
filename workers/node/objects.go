package node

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
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"oyakata/internal/text"
)

// steady returns a context that ends when a transfer has made no progress for a while.
func steady(ctx context.Context) (_ context.Context, progress, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(4*patience, cancel)
	return receding{ctx}, func() { timer.Reset(4 * patience) }, func() { timer.Stop(); cancel() }
}

// receding has a deadline that is always just ahead. Without one, the library gives a whole transfer
// a few seconds; and a read that is waiting notices that its context has ended only at the deadline.
type receding struct{ context.Context }

func (receding) Deadline() (time.Time, bool) { return time.Now().Add(beat / 2), true }

type watchedReader struct {
	io.Reader
	progress func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.progress()
	}
	return n, err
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
	paced := &pacedReader{Reader: watchedReader{encrypted, progress}, link: l, ctx: ctx, stream: "OBJ_" + c.bucket(), progress: progress}
	defer paced.close()
	_, err = store.Put(ctx, jetstream.ObjectMeta{Name: name}, paced)
	return err
}

// batch is how many of an object's chunks, of 128 KiB, are sent before the server has to catch up.
const batch = 32

// pacedReader holds an upload to the speed at which it is stored. The library sends without waiting, and
// the server drops what it has no room to queue. Large uploads take turns, so that each can tell how
// far it has come from the stream's count.
type pacedReader struct {
	io.Reader
	link     *link
	ctx      context.Context
	stream   string
	progress func()

	chunks  int
	hasTurn bool
	due     uint64 // the stream's count once the latest batch is stored
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if r.chunks++; r.chunks%batch != 0 {
		return r.Reader.Read(p)
	}
	for !r.hasTurn && r.ctx.Err() == nil {
		select {
		case r.link.large <- struct{}{}:
			r.hasTurn = true
		case <-time.After(beat):
		}
		r.progress()
	}
	for ; ; sleep(r.ctx, beat/50) {
		stream, err := r.link.js.Stream(r.ctx, r.stream)
		if err != nil {
			return 0, err
		}
		if stored := stream.CachedInfo().State.LastSeq; stored >= r.due {
			r.due = stored + batch
			return r.Reader.Read(p)
		}
	}
}

func (r *pacedReader) close() {
	if r.hasTurn {
		<-r.link.large
	}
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
