// Package vendorweb stands in for the vendors' servers under their real host names, for tests only. It is an
// HTTP proxy that ends every tunnel at a TLS server of its own, so that a test needs no name resolution, and
// nothing leaves the machine. A scripted model server answers the requests for a model.
package vendorweb

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Web is the proxy, and the servers behind it.
type Web struct {
	// ProxyURL is for HTTPS_PROXY.
	ProxyURL string
	// Authority is the PEM of the certificate that signs those of all hosts.
	Authority string

	modelURL string
	mu       sync.Mutex
	hosts    []string
}

// New starts a Web that lasts until the test ends, in front of the model server at modelURL.
func New(t testing.TB, modelURL string) *Web {
	t.Helper()
	authority, err := newAuthority()
	if err != nil {
		t.Fatal(err)
	}
	w := &Web{Authority: authority.pem(), modelURL: modelURL}
	servers := httptest.NewUnstartedServer(w.routes())
	servers.Config.ErrorLog = log.New(io.Discard, "", 0) // a CLI that exits leaves handshakes unfinished
	servers.TLS = &tls.Config{GetCertificate: authority.certify}
	servers.StartTLS()
	proxy := httptest.NewServer(w.tunnelTo(servers.Listener.Addr().String()))
	w.ProxyURL = proxy.URL
	t.Cleanup(func() {
		servers.CloseClientConnections()
		servers.Close()
		proxy.Close()
	})
	return w
}

// Hosts returns, in order of their names, the hosts that the proxy has been asked for.
func (w *Web) Hosts() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(w.hosts)))
}

// tunnelTo answers every CONNECT with a connection to address.
func (w *Web) tunnelTo(address string) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.hosts = append(w.hosts, r.URL.Hostname())
		w.mu.Unlock()
		if r.Method != http.MethodConnect {
			http.Error(out, "the vendors speak only HTTPS", http.StatusBadGateway)
			return
		}
		server, err := net.Dial("tcp", address)
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadGateway)
			return
		}
		client, buffered, err := http.NewResponseController(out).Hijack()
		if err != nil {
			_ = server.Close()
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		var sending sync.WaitGroup
		sending.Go(func() {
			_, _ = io.Copy(server, buffered)
			_ = server.Close()
		})
		_, _ = io.Copy(client, server)
		_ = client.Close()
		sending.Wait()
	}
}
