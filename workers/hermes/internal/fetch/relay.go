package fetch

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"

	"oyakata/internal/phrase"
)

const (
	maxTabTraffic  = 64 << 20
	maxTabRequests = 128 // at once
)

// relay is a proxy on loopback, and the browser's only way out.
type relay struct {
	url      string
	network  *network // nil refuses everything
	trusted  string   // the origin to which the tab may send credentials
	log      *slog.Logger
	server   *http.Server
	cancel   context.CancelFunc
	slots    semaphore
	received atomic.Int64

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func startRelay(n *network, trusted string, log *slog.Logger) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{url: "http://" + listener.Addr().String(), network: n, trusted: trusted, log: log, cancel: cancel, slots: make(semaphore, maxTabRequests)}
	r.server = &http.Server{
		Handler: r, ReadHeaderTimeout: dialTimeout, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	r.running.Go(func() { _ = r.server.Serve(listener) })
	return r, nil
}

func (r *relay) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.cancel()
	_ = r.server.Close()
	r.running.Wait()
}

func (r *relay) beginCall() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.running.Add(1)
	}
	return !r.closed
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if r.network == nil || !r.beginCall() {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	defer r.running.Done()
	if r.slots.acquire(request.Context()) != nil {
		return
	}
	defer r.slots.release()
	switch {
	case request.Method == http.MethodConnect:
		r.tunnel(w, request)
	case request.URL.Scheme == "http":
		forward := httputil.ReverseProxy{
			Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
			Transport: r, ErrorHandler: r.refuse, ErrorLog: r.server.ErrorLog,
		}
		forward.ServeHTTP(w, request)
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func (r *relay) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.network.send(request, origin(request.URL) == r.trusted)
	if err == nil {
		response.Body = meteredBody{response.Body, &r.received}
	}
	return response, err
}

// refuse answers a request that failed. It gives no reason, since the page would learn from it which names are
// private.
func (r *relay) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	if errors.Is(err, errPrivate) {
		r.log.Info("refused a request that a page made", "error", err)
	}
	w.WriteHeader(http.StatusBadGateway)
}

func (r *relay) tunnel(w http.ResponseWriter, request *http.Request) {
	server, err := r.network.tunnel(request.Context(), request.Host)
	if err != nil {
		r.refuse(w, request, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	hangUp := func() {
		_ = client.Close()
		_ = server.Close()
	}
	defer context.AfterFunc(request.Context(), hangUp)()
	_ = client.SetDeadline(time.Time{})
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	var upward sync.WaitGroup
	upward.Go(func() {
		_, _ = io.Copy(server, buffered.Reader)
		hangUp()
	})
	_, _ = io.Copy(client, meteredBody{server, &r.received})
	hangUp()
	upward.Wait()
}

// meteredBody counts the bytes that a tab receives, and fails once they exceed maxTabTraffic.
type meteredBody struct {
	io.ReadCloser
	total *atomic.Int64
}

func (m meteredBody) Read(p []byte) (int, error) {
	if m.total.Load() > maxTabTraffic {
		return 0, phrase.Errorf("the page loads too much")
	}
	n, err := m.ReadCloser.Read(p)
	m.total.Add(int64(n))
	return n, err
}
