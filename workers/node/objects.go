package node

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const idleTimeout = 20 * time.Second

// transfer calls move with a node's bucket. move's context ends if it does not call progress for idleTimeout.
func (l *link) transfer(ctx context.Context, c channel, move func(ctx context.Context, store jetstream.ObjectStore, progress func()) error) error {
	if !l.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	idle := time.AfterFunc(idleTimeout, cancel)
	defer idle.Stop()
	ctx = movingDeadline{ctx}
	store, err := l.js.ObjectStore(ctx, c.bucket())
	if err != nil {
		return err
	}
	return move(ctx, store, func() { idle.Reset(idleTimeout) })
}

// movingDeadline is a context whose deadline is always just ahead. The NATS library needs both: given
// no deadline, it allows a whole transfer only a few seconds, and a read that is waiting notices that
// its context has ended only at the deadline.
type movingDeadline struct{ context.Context }

func (movingDeadline) Deadline() (time.Time, bool) { return time.Now().Add(heartbeat / 2), true }

// watchedReader calls progress whenever it has read something.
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

// put encrypts an object and stores it. The object need not be authenticated: it is either a message,
// which is authenticated already, or a bundle, whose commit an authenticated message names.
func (l *link) put(ctx context.Context, c channel, name string, content io.Reader) error {
	return l.transfer(ctx, c, func(ctx context.Context, store jetstream.ObjectStore, progress func()) error {
		iv := make([]byte, aes.BlockSize)
		_, _ = rand.Read(iv)
		encrypted := io.MultiReader(bytes.NewReader(iv), cipher.StreamReader{S: cipher.NewCTR(c.block(), iv), R: content})
		paced := &pacedReader{Reader: watchedReader{encrypted, progress}, link: l, ctx: ctx, stream: c.bucketStream(), progress: progress}
		defer paced.close()
		_, err := store.Put(ctx, jetstream.ObjectMeta{Name: name}, paced)
		return err
	})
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
	r.chunks++
	if r.chunks%batch != 0 {
		return r.Reader.Read(p)
	}
	for !r.hasTurn && r.ctx.Err() == nil {
		select {
		case r.link.largeUpload <- struct{}{}:
			r.hasTurn = true
		case <-time.After(heartbeat):
		}
		r.progress()
	}
	for ; ; sleep(r.ctx, heartbeat/50) {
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
		<-r.link.largeUpload
	}
}

// get decrypts up to limit bytes of an object.
func (l *link) get(ctx context.Context, c channel, name string, into io.Writer, limit int64) error {
	return l.transfer(ctx, c, func(ctx context.Context, store jetstream.ObjectStore, progress func()) error {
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
	})
}

// age returns how old an object is, or retention if there is none.
func (l *link) age(ctx context.Context, c channel, name string) time.Duration {
	if store, err := l.js.ObjectStore(ctx, c.bucket()); err == nil {
		if info, err := store.GetInfo(ctx, name); err == nil {
			return time.Since(info.ModTime)
		}
	}
	return retention
}

// remove deletes an object. A failure is harmless, since objects expire.
func (l *link) remove(ctx context.Context, c channel, name string) {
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

// upload stores a file as an object. A failure of the network is transient.
func (l *link) upload(ctx context.Context, c channel, name, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxBundleSize {
		return failed(phrase.NodeFilesTooLarge, text.Size(info.Size()), text.Size(maxBundleSize))
	}
	if err := l.checkRoom(ctx, c, info.Size()); err != nil {
		return err
	}
	if err := l.put(ctx, c, name, f); err != nil {
		return transient{err}
	}
	return nil
}

// checkRoom fails if a node's bucket has a max_bytes that leaves no room for an object. The server would
// refuse the object only part of the way through, and at every try. A failure of the network is transient.
func (l *link) checkRoom(ctx context.Context, c channel, size int64) error {
	if !l.IsConnected() {
		return transient{nats.ErrDisconnected}
	}
	ctx, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, c.bucketStream())
	if err != nil {
		return transient{err}
	}
	info := stream.CachedInfo()
	limit := info.Config.MaxBytes
	free := max(limit-int64(info.State.Bytes), 0)
	overhead := size/500 + 1024 // the server also counts each chunk's subject, and the object's description
	if limit > 0 && size+overhead > free {
		return failed(phrase.NodeBucketFull, text.Size(size), c.bucketStream(), text.Size(free), text.Size(limit))
	}
	return nil
}

// download replaces a file with an object. A failure of the network is transient.
func (l *link) download(ctx context.Context, c channel, name, file string) error {
	return atomicfile.Fill(file, atomicfile.Synced, func(w io.Writer) error {
		err := l.get(ctx, c, name, w, maxBundleSize)
		_, onDisk := errors.AsType[*os.PathError](err)
		switch {
		case err == nil || onDisk:
			return err
		case errors.Is(err, jetstream.ErrObjectNotFound):
			return failed(phrase.NodeFilesGone)
		}
		return transient{err}
	})
}
