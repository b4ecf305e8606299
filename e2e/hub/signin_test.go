package hub_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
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

// redeem takes a link's code to the hub as the dashboard's script does, and returns the secret or "".
func redeem(t *testing.T, link string) string {
	t.Helper()
	base, code, _ := strings.Cut(link, "/signin?code=")
	response, err := http.Post(base+"/api/v1/signin", "application/json", strings.NewReader(`{"code": "`+code+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var session api.Session
	if err := json.NewDecoder(response.Body).Decode(&session); err != nil || len(response.Cookies()) > 0 {
		t.Fatalf("got %v, and the cookies %v", err, response.Cookies())
	}
	return session.Token
}

// formerCookie is a session as the first release signed one, and the name of its cookie.
func formerCookie(p *product.Project) (name, value string) {
	state := p.Status().StateDir
	claims := fmt.Sprint("session-", time.Now().Add(time.Hour).Unix())
	mac := hmac.New(sha256.New, []byte(p.Sh("cat '"+state+"/operator.token'")))
	mac.Write([]byte(claims))
	folder := sha256.Sum256([]byte(state))
	return fmt.Sprintf("oyakata_%x", folder[:6]), fmt.Sprintf("%s-%x", claims, mac.Sum(nil)[:20])
}

func TestTheDashboardGivesDataOnlyToTheBrowserThatSignedIn(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	p.Expect(p.Shell("echo private"), api.Done, "")
	link, base := p.Run("dashboard"), p.Status().URL
	page := browse(t, "GET", link)
	if page.status != 200 || page.header.Get("Set-Cookie") != "" {
		t.Errorf("the link gave %+v", page)
	}
	product.Contains(t, browse(t, "GET", base+"/tasks/1").header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
	secret := redeem(t, link)
	if again := browse(t, "GET", link); again.status != 401 || redeem(t, link) != "" {
		t.Errorf("the code worked twice: %+v", again)
	}
	p.Run("stop")
	p.Run("tasks")
	bearer := "Bearer " + secret
	cookie, former := formerCookie(p)
	for name, c := range map[string]struct {
		headers []string
		status  int
	}{
		"signed in":           {[]string{"Authorization", bearer}, 200},
		"as a subprotocol":    {[]string{"Sec-WebSocket-Protocol", "oyakata, " + secret}, 200},
		"not signed in":       {nil, 401},
		"another secret":      {[]string{"Authorization", bearer + "9"}, 401},
		"as a cookie":         {[]string{"Cookie", cookie + "=" + secret}, 401},
		"a former cookie":     {[]string{"Cookie", cookie + "=" + former}, 401},
		"its value as bearer": {[]string{"Authorization", "Bearer " + former}, 401},
		"another origin":      {[]string{"Authorization", bearer, "Origin", "http://127.0.0.1:1"}, 403},
		"another port":        {[]string{"Authorization", bearer, "Sec-Fetch-Site", "same-site"}, 403},
		"another host":        {[]string{"Authorization", bearer, "Host", "rebound.example"}, 403},
	} {
		got := browse(t, "GET", base+"/api/v1/tasks", c.headers...)
		header := http.Header{}
		for i := 0; i < len(c.headers); i += 2 {
			header.Set(c.headers[i], c.headers[i+1])
		}
		subprotocols := strings.Fields(strings.ReplaceAll(header.Get("Sec-WebSocket-Protocol"), ",", ""))
		socket, _, err := websocket.Dial(context.Background(), base+"/api/v1/events?after=0", &websocket.DialOptions{HTTPHeader: header, Host: header.Get("Host"), Subprotocols: subprotocols}) //nolint:bodyclose // Dial does
		if err == nil {
			_ = socket.CloseNow()
		}
		if allowed := c.status == 200; got.status != c.status || strings.Contains(got.body, "private") != allowed || (err == nil) != allowed {
			t.Errorf("%s: got %+v, and %v on the WebSocket", name, got, err)
		}
	}
	if got := browse(t, "POST", base+"/mcp", "Authorization", bearer); got.status != 401 {
		t.Errorf("MCP took a browser's secret: %+v", got)
	}
	token := p.Run("token", "--role", "master")
	p.With("OYAKATA_TOKEN="+token).Fails(4, "open the dashboard", "dashboard")
	if got := browse(t, "GET", base+"/api/v1/tasks?search=private", "Authorization", "Bearer "+token); got.status != 403 {
		t.Errorf("a cloud caller searched: %+v", got)
	}
}

func TestASessionEndsBySigningOutOrWithTheOperatorsCredential(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	first, second := redeem(t, p.Run("dashboard")), redeem(t, p.Run("dashboard"))
	state := p.Status().StateDir
	restartAndExpect := func(script string, wantFirst, wantSecond int) {
		t.Helper()
		p.Run("stop")
		p.Sh("cd '" + state + "'; " + script)
		p.Run("tasks")
		for secret, want := range map[string]int{first: wantFirst, second: wantSecond} {
			if got := browse(t, "GET", p.Status().URL+"/api/v1/ping", "Authorization", "Bearer "+secret); got.status != want {
				t.Errorf("after %q: got %+v, want %d", script, got, want)
			}
		}
	}
	browse(t, "POST", p.Status().URL+"/api/v1/signout", "Authorization", "Bearer "+first)
	restartAndExpect("! grep -q "+second+" sessions.json", 401, 200)
	restartAndExpect("rm operator.token", 401, 401)
	second = redeem(t, p.Run("dashboard"))
	restartAndExpect("echo damaged > sessions.json", 401, 401)
	second = redeem(t, p.Run("dashboard"))
	restartAndExpect("true", 401, 200)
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
	board, token := p.Status().URL+"/api/v1/board", p.Run("token", "--role", "master")
	for range 1200 { // more than the sockets' buffers hold
		request, _ := http.NewRequest(http.MethodPost, board, strings.NewReader(`{"text":"`+strings.Repeat("x", 7900)+`"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", response.Status, answer)
		}
	}
	p.Expect(p.Shell("echo alive"), api.Done, "alive")
}
