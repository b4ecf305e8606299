package hub_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"oyakata/internal/api"
	"oyakata/internal/rig/product"
)

type reply struct {
	status int
	header http.Header
	body   string
}

// browse asks for an address as a browser would, with headers given as name and value.
func browse(t *testing.T, method, address string, headers ...string) reply {
	t.Helper()
	request, _ := http.NewRequest(method, address, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body)}
}

func TestTheDashboardGivesDataOnlyToTheBrowserThatSignedIn(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Expect(p.Shell("echo private"), api.Done, "")
	link, base := p.Run("dashboard"), p.Status().URL
	set := browse(t, "GET", link).header.Get("Set-Cookie")
	cookie, _, _ := strings.Cut(set, ";")
	product.Contains(t, set, "HttpOnly", "SameSite=Strict")
	product.Contains(t, browse(t, "GET", base+"/tasks/1").header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
	if again := browse(t, "GET", link); again.status != 401 || again.header.Get("Set-Cookie") != "" {
		t.Errorf("the code worked twice: %+v", again)
	}
	p.Run("stop")
	p.Run("tasks")
	for name, c := range map[string]struct {
		headers []string
		status  int
	}{
		"signed in":        {[]string{"Cookie", cookie}, 200},
		"not signed in":    {nil, 401},
		"a longer session": {[]string{"Cookie", strings.Replace(cookie, "session-", "session-9", 1)}, 401},
		"another origin":   {[]string{"Cookie", cookie, "Origin", "http://127.0.0.1:1"}, 403},
		"another port":     {[]string{"Cookie", cookie, "Sec-Fetch-Site", "same-site"}, 403},
		"another host":     {[]string{"Cookie", cookie, "Host", "rebound.example"}, 403},
	} {
		got := browse(t, "GET", base+"/api/v1/tasks", c.headers...)
		header := http.Header{}
		for i := 0; i < len(c.headers); i += 2 {
			header.Set(c.headers[i], c.headers[i+1])
		}
		socket, _, err := websocket.Dial(context.Background(), base+"/api/v1/events?after=0", &websocket.DialOptions{HTTPHeader: header, Host: header.Get("Host")}) //nolint:bodyclose // Dial does
		if err == nil {
			_ = socket.CloseNow()
		}
		if allowed := c.status == 200; got.status != c.status || strings.Contains(got.body, "private") != allowed || (err == nil) != allowed {
			t.Errorf("%s: got %+v, and %v on the WebSocket", name, got, err)
		}
	}
	if got := browse(t, "POST", base+"/mcp", "Cookie", cookie); got.status != 401 {
		t.Errorf("MCP took a cookie: %+v", got)
	}
	token := p.Run("token", "--role", "master")
	p.With("OYAKATA_TOKEN="+token).Fails(4, "open the dashboard", "dashboard")
	if got := browse(t, "GET", base+"/api/v1/tasks?search=private", "Authorization", "Bearer "+token); got.status != 403 {
		t.Errorf("a cloud caller searched: %+v", got)
	}
}

func TestAClientThatStopsReadingHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Serve()
	header := http.Header{"Authorization": {"Bearer " + p.Run("token", "--role", "observer")}}
	stalled, _, err := websocket.Dial(context.Background(), p.Status().URL+"/api/v1/events?after=0", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stalled.CloseNow() }()
	master := p.MCP(api.Master)
	for range 1200 { // more than the sockets' buffers hold
		master.Call("post", product.Args{"text": strings.Repeat("x", 7900)})
	}
	p.Expect(p.Shell("echo alive"), api.Done, "alive")
}
