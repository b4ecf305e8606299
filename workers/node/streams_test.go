package node

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// linkToStrictAccount connects to an account that requires max_bytes and has these other limits, on a
// server with 1 GiB of storage.
func linkToStrictAccount(t *testing.T, limits string) (*link, channel) {
	dir := t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	must(0, os.WriteFile(file, fmt.Appendf(nil, `jetstream {store_dir: %q, max_file: 1GB}
		accounts {A {users: [{user: hub, password: one}], jetstream {max_bytes_required: true, %s}}}`, dir, limits), 0o600))
	options := must(server.ProcessConfigFile(file))
	options.DontListen, options.NoSigs, options.NoLog = true, true, true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	l := must(dial("", nats.InProcessServer(s), nats.UserInfo("hub", "one")))
	t.Cleanup(l.Close)
	return l, newChannel("project", "a", "secret")
}

func TestABucketFitsAnAccountThatRequiresMaxBytes(t *testing.T) {
	for limits, want := range map[string]int64{
		"max_file: -1":                512 << 20, // what the server has room for
		"max_file: 400MB":             100 << 20,
		"disk_max_stream_bytes: 10MB": 10 << 20,
		"max_file: 12MB":              minStreamSize,
	} {
		t.Run(limits, func(t *testing.T) {
			l, c := linkToStrictAccount(t, limits)
			for range 2 { // as when the node joins again
				must(0, l.createStreams(t.Context(), c))
				if got := must(l.js.Stream(t.Context(), c.bucketStream())).CachedInfo().Config.MaxBytes; got != want {
					t.Errorf("the bucket holds %d bytes, want %d", got, want)
				}
			}
		})
	}
}

func TestLimitsThatAreTooSmallSayWhatANodeNeeds(t *testing.T) {
	for _, limits := range []string{"max_file: 10MB", "disk_max_stream_bytes: 1MB", "max_streams: 2"} {
		t.Run(limits, func(t *testing.T) {
			l, c := linkToStrictAccount(t, limits)
			if err := l.createStreams(t.Context(), c); err == nil || !strings.Contains(err.Error(), "raise the NATS account's JetStream limits") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestFilesThatDoNotFitFailUntilTheBucketIsEnlarged(t *testing.T) {
	l, c := linkToStrictAccount(t, "max_file: 24MB")
	must(0, l.createStreams(t.Context(), c))
	file := filepath.Join(t.TempDir(), "bundle")
	must(0, os.WriteFile(file, make([]byte, 4<<20), 0o600))
	must(0, l.upload(t.Context(), c, "first", file))
	if err := l.upload(t.Context(), c, "second", file); err == nil || isTransient(err) || !strings.Contains(err.Error(), "raise that stream's max_bytes") {
		t.Fatalf("got %v", err)
	}
	config := must(l.js.Stream(t.Context(), c.bucketStream())).CachedInfo().Config
	config.MaxBytes = 12 << 20
	must(l.js.UpdateStream(t.Context(), config))
	must(0, l.createStreams(t.Context(), c))
	must(0, l.upload(t.Context(), c, "second", file))
}

func TestAnEarlierVersionsStreamKeepsItsOrders(t *testing.T) {
	l, c := newLink(t)
	config := must(l.js.Stream(t.Context(), c.stream(orders))).CachedInfo().Config
	config.Discard = jetstream.DiscardOld
	must(0, l.js.DeleteStream(t.Context(), config.Name))
	stream := must(l.js.CreateStream(t.Context(), config))
	must(0, l.publish(t.Context(), c, orders, "run", "words"))
	must(0, l.createStreams(t.Context(), c))
	if info := must(stream.Info(t.Context())); info.State.Msgs != 1 || info.Config.MaxBytes > 0 {
		t.Errorf("got %+v", info)
	}
}

func TestAFullStreamDropsNoOrder(t *testing.T) {
	l, c := linkToStrictAccount(t, "max_file: 24MB")
	must(0, l.createStreams(t.Context(), c))
	var taken uint64
	for i := range 20 {
		if l.publish(t.Context(), c, orders, fmt.Sprint(i), strings.Repeat("x", maxMessageSize/2)) == nil {
			taken++
		}
	}
	if kept := must(l.js.Stream(t.Context(), c.stream(orders))).CachedInfo().State.Msgs; kept != taken || taken == 0 || taken == 20 {
		t.Errorf("of 20 orders, %d were taken and %d are kept", taken, kept)
	}
}
