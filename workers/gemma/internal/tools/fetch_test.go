package tools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"oyakata/internal/sandbox"
)

func serve(t *testing.T, contentType, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchGivesText(t *testing.T) {
	k := newKit(t, Options{Access: "full", Limit: 500})
	url := serve(t, "text/html", "<meta charset=euc-jp><script>if(a<b)x()</script><h1>\xa4\xa2</h1><p>a &amp;\n <a href='/x'>b</a><pre>  c\n  d</pre>")
	k.gives("あ\na & b ("+url+"/x)\n  c\n  d", "fetch", "url", url)
	k.gives("額", "fetch", "url", serve(t, "text/plain; charset=shift_jis", "\x8a\x7a"))
	k.gives("é", "fetch", "url", serve(t, "text/plain; charset=iso-8859-1", "\xe9"))
	k.fails("not text", "fetch", "url", serve(t, "image/png", "\x00"))
	k.fails("http://", "fetch", "url", "file://"+k.path("f"))
	url = serve(t, "text/plain", strings.Repeat("a", 340)+"end")
	k.gives(strings.Repeat("a", 340)+"\n[340 of 343 bytes; for more, fetch with offset 340]", "fetch", "url", url)
	k.gives("end", "fetch", "url", url, "offset", "340")
}

func TestFetchRefusesPrivateAddressesBelowFull(t *testing.T) {
	private := serve(t, "text/plain", "private")
	k := newKit(t, Options{Access: "edit", Network: true})
	k.denies("fetch", "url", private)

	front := httptest.NewServer(http.RedirectHandler(private, http.StatusFound))
	defer front.Close()
	reached := false
	k.tools = []Tool{fetcher{limit: 500, allow: func(a netip.AddrPort) bool {
		isFront := a.String() == front.Listener.Addr().String()
		reached = reached || isFront
		return isFront || sandbox.PublicAddress(a.Addr())
	}}.tool()}
	k.denies("fetch", "url", front.URL)
	if !reached {
		t.Error("the redirect was never reached")
	}
}

func TestAddressesAreClassified(t *testing.T) {
	for address, want := range map[string]bool{"8.8.8.8": true, "2606:4700::1": true, "203.0.113.1": false, "2001::1": false,
		"10.0.0.1": false, "169.254.0.1": false,
		"100.64.0.1": false, "0.0.0.0": false, "::1": false, "::ffff:127.0.0.1": false, "fd00::1": false, "64:ff9b::a00:1": false} {
		if newFetcher(Options{Access: "edit"}).allow(netip.AddrPortFrom(netip.MustParseAddr(address), 80)) != want {
			t.Errorf("public(%s) is not %v", address, want)
		}
	}
}
