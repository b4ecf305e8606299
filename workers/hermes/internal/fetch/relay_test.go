package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestRelayTunnelsThroughTheUsersProxy(t *testing.T) {
	secure := httptest.NewTLSServer(html("over TLS"))
	defer secure.Close()
	site := &server{Server: secure}
	outer := open(t, Options{AllowPrivate: true})
	usersProxy, err := startRelay(outer.network, "", outer.log)
	if err != nil {
		t.Fatal(err)
	}
	defer usersProxy.close()
	f := open(t, Options{Env: []string{"HTTPS_PROXY=" + usersProxy.url}}, site)
	r, err := startRelay(f.network, "", f.log)
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()

	via, _ := url.Parse(r.url)
	transport := secure.Client().Transport.(*http.Transport)
	transport.Proxy, transport.TLSClientConfig.ServerName = http.ProxyURL(via), "example.com" // the name on httptest's certificate
	response, err := secure.Client().Get(site.as("far.test"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "over TLS" || usersProxy.received.Load() == 0 {
		t.Errorf("got %q, %d bytes by the user's proxy", body, usersProxy.received.Load())
	}
}
