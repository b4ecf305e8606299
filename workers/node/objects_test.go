package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newLink(t *testing.T) (*link, channel) {
	s := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, SyncAlways: true, StoreDir: t.TempDir()}))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	l, c := must(dial("", nats.InProcessServer(s))), newChannel("project", "a", "secret")
	t.Cleanup(l.Close)
	must(0, l.createStreams(t.Context(), c))
	return l, c
}

func TestADownloadThatHasStalledCanBeGivenUp(t *testing.T) {
	l, c := newLink(t)
	must(0, l.put(t.Context(), c, "x", strings.NewReader("words")))
	stream := must(l.js.Stream(t.Context(), "OBJ_"+c.bucket()))
	must(0, stream.Purge(t.Context(), jetstream.WithPurgeSubject("$O."+c.bucket()+".C.>")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- l.get(ctx, c, "x", io.Discard, maxBundleSize) }()
	for must(stream.Info(ctx)).State.Consumers == 0 {
		sleep(ctx, heartbeat/100)
	}
	sleep(ctx, heartbeat/10)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// spy is an endless file that notes how far the reading of it gets ahead of a stream.
type spy struct {
	stored      func() int
	read, ahead int
}

func (s *spy) Read(p []byte) (int, error) {
	s.read++
	if s.read == 8*batch-1 {
		s.ahead = s.read - s.stored()
	}
	return len(p), nil
}

func TestALargeUploadWaitsForTheServer(t *testing.T) {
	l, c := newLink(t)
	file := &spy{stored: func() int { return int(must(l.js.Stream(t.Context(), "OBJ_"+c.bucket())).CachedInfo().State.Msgs) }}
	const size = 8 * batch * 128 << 10
	must(0, l.put(t.Context(), c, "x", io.LimitReader(file, size)))
	var got bytes.Buffer
	must(0, l.get(t.Context(), c, "x", &got, maxBundleSize))
	if got.Len() != size || file.ahead > 2*batch {
		t.Errorf("%d bytes came back, and the upload was %d chunks ahead", got.Len(), file.ahead)
	}
}
