package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"oyakata/internal/sandbox"
)

type routes map[string]http.HandlerFunc

// server records the requests that reach it, by path.
type server struct {
	*httptest.Server
	conns atomic.Int32
	mu    sync.Mutex
	seen  map[string][]http.Header
}

func serve(t testing.TB, pages routes) *server {
	s := &server{seen: map[string][]http.Header{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen[r.URL.Path] = append(s.seen[r.URL.Path], r.Header)
		s.mu.Unlock()
		if page := pages[r.URL.Path]; page != nil {
			page(w, r)
		} else if r.URL.Path == "/go" {
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		} else {
			http.NotFound(w, r)
		}
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *server) requests(path string) []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[path]
}

func (s *server) as(host string) string { return strings.Replace(s.URL, "127.0.0.1", host, 1) }

func typed(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

func html(body string) http.HandlerFunc { return typed("text/html", body) }

// open returns a Fetcher for which every name is loopback, and the given servers are public.
func open(t testing.TB, o Options, public ...*server) *Fetcher {
	f := New(o)
	t.Cleanup(f.Close)
	f.limits.pace = 0
	f.network.lookup = func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	f.network.public = func(a netip.AddrPort) bool {
		for _, s := range public {
			if a.String() == s.Listener.Addr().String() {
				return true
			}
		}
		return false
	}
	return f
}

func mustGet(t testing.TB, f *Fetcher, url string) Document {
	t.Helper()
	doc, err := f.Get(t.Context(), url)
	if err != nil {
		t.Errorf("%s: %v", url, err)
	}
	return doc
}

func refused(t *testing.T, read func(context.Context, string) (Document, error), url, want string) {
	t.Helper()
	if _, err := read(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", url, err, want)
	}
}

func TestAddressesAreClassifiedInEverySpelling(t *testing.T) {
	for want, list := range map[bool]string{
		true: "8.8.8.8 134744072 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
		false: `127.0.0.1 2130706433 0177.0.0.1 0x7f.1 127.1. 0 10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1
			198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1
			2002:7f00:1:: 2001::1 fc00::1 fe80::1 fec0::1 ff02::1 2606:4700::1%eth0`,
	} {
		for s := range strings.FieldsSeq(list) {
			if a, ok := parseAddr(s); !ok || sandbox.PublicAddress(a) != want {
				t.Errorf("%s read as %v; want public = %t", s, a, want)
			}
		}
	}
}

func TestGuardHoldsForNamesRedirectsAndRebinding(t *testing.T) {
	private := serve(t, nil)
	public := serve(t, routes{"/": html("open")})
	lure := serve(t, routes{"/robots.txt": http.RedirectHandler(private.URL, http.StatusFound).ServeHTTP})
	f := open(t, Options{}, public, lure)
	mustGet(t, f, public.URL)
	for _, url := range []string{private.URL, private.as("2130706433"), private.as("[::ffff:127.0.0.1]"), private.as("inside.test"), public.URL + "/go?to=" + private.URL, lure.URL} {
		if _, err := f.Get(t.Context(), url); !errors.Is(err, errPrivate) {
			t.Errorf("%s: %v", url, err)
		}
	}
	plain := New(Options{})
	defer plain.Close()
	refused(t, plain.Get, private.URL, "search.allow_private_hosts")
	refused(t, f.Get, public.URL+"/go?to=ftp://files.test/", "http://")
	f.network.close()
	f.network.public = func(netip.AddrPort) bool { return false }
	refused(t, f.Get, public.URL, "not a public") // it was public when robots.txt was read
	if n := private.conns.Load(); n > 0 {
		t.Errorf("%d connections reached the private server", n)
	}
}

func TestProxyMayBePrivateButItsTargetMayNot(t *testing.T) {
	proxy, public, private := serve(t, routes{"/": html("by proxy")}), serve(t, routes{"/": html("direct")}), serve(t, nil)
	f := open(t, Options{Env: []string{"http_proxy=" + proxy.URL, "NO_PROXY=near.test"}}, public)
	if far, near := mustGet(t, f, public.as("far.test")), mustGet(t, f, public.as("near.test")); string(far.Body) != "by proxy" || string(near.Body) != "direct" {
		t.Errorf("got %q and %q", far.Body, near.Body)
	}
	refused(t, f.Get, private.as("inside.test"), "not a public")
	refused(t, f.Get, proxy.URL, "not a public")
}

func TestRobotsIsReadOnceAndObeyed(t *testing.T) {
	s := serve(t, routes{"/": html("ok"), "/robots.txt": typed("text/plain",
		"Disallow: /stray\nUser-agent: *\nDisallow: /\n\nUser-agent: Hermes\nCrawl-delay: soon\nDisallow: /no\nDisallow: /秘密\nDisallow: /*.zip$\n")})
	f := open(t, Options{}, s)
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() { mustGet(t, f, s.URL) })
	}
	all.Wait()
	for _, path := range []string{"/no", "/%6eo", "/go?to=/no", "/%e7%a7%98%e5%af%86", "/a.zip"} {
		refused(t, f.Get, s.URL+path, "does not allow")
	}
	if r := s.requests("/robots.txt"); len(r) != 1 || !strings.HasPrefix(r[0].Get("User-Agent"), "hermes/") {
		t.Errorf("requests for robots.txt: %v", r)
	}
	slow := serve(t, routes{"/robots.txt": typed("text/plain", "User-agent: *\nCrawl-delay: 1e30")})
	f = open(t, Options{}, slow)
	u, _ := parseURL(nil, slow.URL)
	if gap, err := f.checkRobots(t.Context(), u); err != nil || gap != f.limits.crawlDelay {
		t.Errorf("gap = %v, %v", gap, err)
	}
}

func TestTypesSizesAndTimes(t *testing.T) {
	stall := func(kind string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			typed(kind, "x")(w, r)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}
	s := serve(t, routes{
		"/video": stall("video/mp4"), "/stall": stall("text/html"),
		"/big.pdf": typed("application/pdf", strings.Repeat("x", 9000)), "/pdf": typed("application/octet-stream", "%PDF-1.4"),
		"/loop": http.RedirectHandler("/loop", http.StatusFound).ServeHTTP,
		"/bomb": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = io.WriteString(z, strings.Repeat("語", 100000))
			_ = z.Close()
		},
	})
	f := open(t, Options{}, s)
	f.limits.pageSize, f.limits.pdfSize = 1000, 5000
	for path, want := range map[string]string{"/video": "video/mp4", "/big.pdf": "larger", "/loop": "redirects", "/gone": "404"} {
		refused(t, f.Get, s.URL+path, want)
	}
	if doc := mustGet(t, f, s.URL+"/bomb"); len(doc.Body) != 999 || !utf8.Valid(doc.Body) {
		t.Errorf("kept %d bytes", len(doc.Body))
	}
	if doc := mustGet(t, f, s.URL+"/pdf"); doc.ContentType != "application/pdf" {
		t.Errorf("type = %s", doc.ContentType)
	}
	f.limits.pageTimeout = 20 * time.Millisecond
	refused(t, f.Get, s.URL+"/stall", "did not arrive")
}

func TestBusyServerIsAskedOnceMore(t *testing.T) {
	for wait, want := range map[string]int{"0": 2, "Mon, 02 Jan 2006 15:04:05 GMT": 2, "3600": 1, "": 1} {
		s := serve(t, routes{"/": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		}})
		refused(t, open(t, Options{}, s).Get, s.URL, "429")
		if got := len(s.requests("/")); got != want {
			t.Errorf("Retry-After %q: %d requests, want %d", wait, got, want)
		}
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	s, public := serve(t, routes{"/": html("ok")}), serve(t, routes{"/": html("ok")})
	f := open(t, Options{AllowPrivate: true, Env: []string{"HERMES_AUTH_MY__WIKI_TEST=me:a b", "HERMES_COOKIE_MY__WIKI_TEST=id=1"}}, public)
	home, other := s.as("my-wiki.test"), s.as("my.wiki.test")
	for url, want := range map[string]bool{
		home: true, home + "/go?to=/": true, other: false, s.as("my__wiki.test"): false,
		home + "/go?to=" + other: false, other + "/go?to=" + home: false,
	} {
		mustGet(t, f, url)
		h := s.requests("/")[len(s.requests("/"))-1]
		if (h.Get("Authorization") == basicAuth("me:a b")) != want || (h.Get("Cookie") == "id=1") != want {
			t.Errorf("%s got %v", url, h)
		}
	}
	mustGet(t, f, public.as("my-wiki.test"))
	if h := public.requests("/")[0]; h.Get("Authorization")+h.Get("Cookie") != "" {
		t.Errorf("plain http to a public host carried %v", h)
	}
}

func TestCacheExpiresHealsAndKeepsPrivatePagesApart(t *testing.T) {
	s := serve(t, routes{"/": html("ok")})
	o := Options{AllowPrivate: true, Cache: t.TempDir(), CacheFor: time.Hour}
	mustGet(t, open(t, o), s.URL)
	f := open(t, o)
	if doc := mustGet(t, f, s.URL+"#part"); !doc.cached || string(doc.Body) != "ok" {
		t.Errorf("got %+v", doc)
	}
	u, _ := parseURL(nil, s.URL)
	path := f.cache.path(f.cacheKey("get", u))
	if data, err := os.ReadFile(path); err != nil || os.WriteFile(path, data[:len(data)-1], 0o600) != nil {
		t.Fatal("cannot damage the entry", err)
	}
	if mustGet(t, f, s.URL).cached || len(s.requests("/robots.txt")) != 1 {
		t.Error("a damaged entry was served, or robots.txt was not cached")
	}
	o.AllowPrivate = false
	refused(t, open(t, o).Get, s.URL, "not a public")
	f.cache.now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	if mustGet(t, f, s.URL).cached {
		t.Error("an expired entry was served")
	}
	f.cache.limit, f.cache.room = 8*diskBlock, 0
	for i := range 30 {
		mustGet(t, f, fmt.Sprint(s.URL, "?", i))
	}
	if files, _ := os.ReadDir(o.Cache); len(files) == 0 || len(files) > 8 {
		t.Errorf("%d entries are left", len(files))
	}
}

func TestMissingBrowserIsNamed(t *testing.T) {
	if _, err := open(t, Options{BrowserPath: "absent"}).Render(t.Context(), "http://a.test"); !errors.Is(err, ErrNoBrowser) {
		t.Error(err)
	}
}

func BenchmarkFortyHosts(b *testing.B) {
	const hosts, delay = 40, 200 * time.Millisecond
	slow := func(w http.ResponseWriter, r *http.Request) { time.Sleep(delay); html("ok")(w, r) }
	s := serve(b, routes{"/": slow, "/robots.txt": slow})
	for b.Loop() {
		f := open(b, Options{}, s)
		f.limits = defaultLimits()
		var all sync.WaitGroup
		for i := range hosts {
			all.Go(func() { mustGet(b, f, s.as(fmt.Sprintf("h%d.test", i))) })
		}
		all.Wait()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(hosts*delay), "of-serial")
}
