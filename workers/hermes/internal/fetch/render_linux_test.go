//go:build e2e

package fetch

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/japanese"

	"oyakata/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func shows(t *testing.T, f *Fetcher, url, want string) Document {
	t.Helper()
	doc, err := f.Render(t.Context(), url)
	if err != nil || !strings.Contains(string(doc.Body), want) {
		t.Errorf("%s: %v; want %q in %s", url, err, want, doc.Body)
	}
	return doc
}

func TestBrowserReadsPagesAndLeavesNothing(t *testing.T) {
	sjis, _ := japanese.ShiftJIS.NewEncoder().String(`<meta charset="Shift_JIS"><p>日本語の表示`)
	s := serve(t, routes{
		"/": html(`<body><img src=/image><div id=d></div><script>alert(1);
			fetch("/data").then(r => r.text()).then(s => d.attachShadow({mode: "open"}).append(s))</script>`),
		"/data": typed("text/plain", "from a script"), "/sjis": html(sjis), "/robots.txt": typed("text/plain", "User-agent: *\nDisallow: /no"),
		"/moves": html(`<script>location = location.search.slice(1)</script>`),
	})
	f := open(t, Options{Cache: t.TempDir(), CacheFor: time.Hour}, s)
	mustGet(t, f, s.URL)
	shows(t, f, s.URL, "from a script")
	if !shows(t, f, s.URL, "from a script").cached || len(s.requests("/image")) > 0 {
		t.Error("the page was not cached, or its image was loaded")
	}
	if doc := shows(t, f, s.URL+"/moves?/sjis", "日本語の表示"); doc.URL != s.URL+"/sjis" || strings.Contains(string(doc.Body), "Shift_JIS") {
		t.Errorf("got %s: %s", doc.URL, doc.Body)
	}
	refused(t, f.Render, s.URL+"/moves?/gone", "404")
	refused(t, f.Render, s.URL+"/moves?/no", "does not allow")
	b := f.browser.current
	if b == nil || len(processesUsing(b.dir)) == 0 {
		t.Fatal("no browser is running")
	}
	f.Close()
	if _, err := os.Stat(b.dir); !os.IsNotExist(err) || len(processesUsing(b.dir)) > 0 {
		t.Errorf("left behind: %v, %v", err, processesUsing(b.dir))
	}
}

// The run with the guard off shows that the page's attempts are real.
func TestGuardHoldsInTheBrowser(t *testing.T) {
	// WebRTC ignores loopback, the only network here, unless it is told otherwise.
	chromium, err := findBrowser("", nil)
	wrapper := filepath.Join(t.TempDir(), "browser")
	if err != nil || os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\nexec %q --allow-loopback-in-peer-connection \"$@\"\n", chromium), 0o700) != nil {
		t.Fatal("cannot wrap the browser", err)
	}
	for _, allow := range []bool{false, true} {
		private := serve(t, nil)
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s := serve(t, routes{"/moves": html(fmt.Sprintf(`<script>location = %q</script>`, private.URL)), "/": html(fmt.Sprintf(`<body>
			<iframe src="%[1]s/iframe"></iframe><script src="%[1]s/script"></script><script>
			const p = %[1]q, rtc = new RTCPeerConnection({iceServers: [{urls: "stun:%[2]s"}]});
			rtc.createDataChannel("x"); rtc.setLocalDescription();
			const worker = new Worker(URL.createObjectURL(new Blob(["fetch('" + p + "/worker').finally(() => postMessage(1))"])));
			Promise.allSettled([fetch(p + "/fetch"), fetch("/go?to=" + p + "/redirect"), new Promise(r => worker.onmessage = r),
				new Promise(r => new WebSocket(p.replace("http", "ws") + "/socket").onclose = r)]).then(() => document.body.append("all tried"))
			</script>`, private.URL, udp.LocalAddr()))})
		f := open(t, Options{AllowPrivate: allow, BrowserPath: wrapper}, s)
		shows(t, f, s.URL, "all tried")
		if allow {
			for _, path := range []string{"/iframe", "/script", "/worker", "/fetch", "/redirect", "/socket"} {
				if len(private.requests(path)) == 0 {
					t.Errorf("%s did not arrive with the guard off", path)
				}
			}
		} else {
			refused(t, f.Render, s.URL+"/moves", "not a public")
			refused(t, f.Render, s.URL+"/go?to="+private.URL, "not a public")
			if n := private.conns.Load(); n > 0 {
				t.Errorf("%d connections reached the private server", n)
			}
		}
		f.Close()
		_ = udp.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
			t.Error("WebRTC sent a packet past the proxy")
		}
		_ = udp.Close()
	}
}

func TestBrowserSendsCredentialsOnlyToTheirHost(t *testing.T) {
	other := serve(t, nil)
	away := other.as("other.test")
	s := serve(t, routes{"/": html(`<body><script>Promise.allSettled([fetch("/api"), fetch("/go?to=` + away + `/moved", {mode: "no-cors"}),
		fetch("` + away + `/direct")]).then(() => document.body.append("done"))</script>`)})
	f := open(t, Options{AllowPrivate: true, Env: []string{"HERMES_AUTH_WIKI_TEST=Bearer k", "HERMES_COOKIE_WIKI_TEST=id=1"}})
	shows(t, f, s.as("wiki.test"), "done")
	for want, requests := range map[string][]http.Header{"Bearer k|id=1": s.requests("/api"), "|": append(other.requests("/moved"), other.requests("/direct")...)} {
		if len(requests) == 0 {
			t.Errorf("no request to compare with %q", want)
		}
		for _, h := range requests {
			if got := h.Get("Authorization") + "|" + h.Get("Cookie"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestBrowserReadsNoFilesAndIsReplacedWhenItDies(t *testing.T) {
	file := filepath.Join(t.TempDir(), "local.js")
	if err := os.WriteFile(file, []byte(`document.body.append("leaked")`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := serve(t, routes{"/": html(fmt.Sprintf(`<body>stayed<script src=%[1]q></script><script>location = %[1]q</script>`, "file://"+file))})
	f := open(t, Options{}, s)
	if doc := shows(t, f, s.URL, "stayed"); strings.Contains(string(doc.Body), "leaked") {
		t.Fatalf("a local file was read: %s", doc.Body)
	}
	if err := f.browser.current.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	<-f.browser.current.ctx.Done()
	var all sync.WaitGroup
	for range maxTabs + 2 {
		all.Go(func() { shows(t, f, s.URL, "stayed") })
	}
	all.Wait()
}

func TestBrowserHasNoKeysAndDiesWithItsParent(t *testing.T) {
	if os.Getenv("FETCH_TEST_KEY") != "" {
		b, err := open(t, Options{Env: os.Environ()}).browser.get(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(b.dir, strings.Contains(strings.Join(b.cmd.Env, " "), "FETCH_TEST_KEY") || b.cmd.Env == nil)
		time.Sleep(time.Minute)
		return
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "FETCH_TEST_KEY=1")
	out, err := parent.StdoutPipe()
	if err != nil || parent.Start() != nil {
		t.Fatal("cannot start the parent", err)
	}
	var dir string
	var hasKey bool
	_, err = fmt.Fscan(out, &dir, &hasKey)
	running := len(processesUsing(dir))
	_, _ = parent.Process.Kill(), parent.Wait()
	if err != nil || running == 0 || !strings.Contains(dir, profilePrefix) {
		t.Fatalf("no browser ran in %q: %v", dir, err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if hasKey {
		t.Error("the browser was given its parent's environment")
	}
	for i := 0; len(processesUsing(dir)) > 0; i++ {
		if i == 300 {
			t.Fatalf("still running: %v", processesUsing(dir))
		}
		time.Sleep(100 * time.Millisecond)
	}
}
