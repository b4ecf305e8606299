//go:build e2e

package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

// otherServer stands for an agent's development server. It records the headers that it is sent.
type otherServer struct {
	*httptest.Server
	mu       sync.Mutex
	received []http.Header
}

func newOtherServer(t *testing.T) *otherServer {
	s := &otherServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received = append(s.received, r.Header.Clone())
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<h1>Another server</h1>")
	}))
	t.Cleanup(s.Close)
	return s
}

// replay sends the hub each recorded request's headers, less those that tell where it came from.
func (s *otherServer) replay(t *testing.T, hub string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.received) < 3 {
		t.Fatalf("it received only %v", s.received)
	}
	for _, header := range s.received {
		for _, name := range []string{"Origin", "Sec-Fetch-Site", "Connection", "Upgrade"} {
			header.Del(name)
		}
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			request, _ := http.NewRequest(method, hub+"/api/v1/tasks", strings.NewReader(`{"worker": "shell", "prompt": "true"}`))
			request.Header = header
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s gave %s with %v", method, response.Status, header)
			}
		}
		socket, _, err := websocket.Dial(t.Context(), hub+"/api/v1/events", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
		if err == nil {
			_ = socket.CloseNow()
			t.Errorf("the WebSocket opened with %v", header)
		}
	}
}

func TestAnotherPortGetsNothingThatItCanReplay(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve() // a background hub would leave while the browser is away
	page := signedIn(t, p)
	hub, other := p.Status().URL, newOtherServer(t)
	secret := browser.Eval[string](page, "localStorage.session")
	browser.Eval[bool](page, fmt.Sprintf("location.assign(%q), true", other.URL+"/api/v1/tasks"))
	page.See("h1", "Another server")
	found := browser.Eval[string](page, fmt.Sprintf(`(async () => {
		await fetch("/", {method: "POST", credentials: "include"})
		await new Promise(done => new WebSocket("ws://" + location.host + "/api/v1/events").onclose = done)
		const tasks = await fetch(%q, {credentials: "include"}).then(r => r.text(), () => "")
		return tasks + document.cookie + document.referrer + name + Object.values({...localStorage, ...sessionStorage})
	})()`, hub+"/api/v1/tasks"))
	if found != "" {
		t.Errorf("its page found %q", found)
	}
	other.replay(t, hub)

	page.Open(hub)
	page.See("main", "No tasks yet")
	requests, _, _ := page.Traffic()
	if secret == "" || strings.Contains(strings.Join(requests, " "), secret) {
		t.Errorf("the secret is %q, and the addresses were %q", secret, requests)
	}
}

func TestTabsShareASessionAndItsEnd(t *testing.T) {
	p, page := open(t, "")
	page.Until(`location.pathname + location.search == "/"`)
	p.Shell("true", "--title", "Seen in both")
	tab := page.NewTab()
	tab.Open(p.Status().URL)
	tab.See("main", "Seen in both")
	tab.Click("Sign out")
	tab.See("dialog", "Sign out?")
	tab.Click("Sign out")
	tab.See("main", "Sign in from your terminal")
	page.See("main", "Sign in from your terminal")
}

func TestALinkSignsInOneBrowser(t *testing.T) {
	p, page := open(t, "")
	link := p.Run("dashboard")
	for range 2 { // the second time it is used up, and the browser is still signed in
		page.Open(link)
		page.See("header", "Live")
	}
	stranger := browser.New(t)
	stranger.Open(link)
	stranger.See("main", "Sign in from your terminal")
}
