package client_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
)

const result = `{"jsonrpc":"2.0","id":1,"result":{}}`

// session is an MCP client's end of a bridge.
type session struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

// newSession runs a bridge until the test ends, to a hub whose /mcp is handle.
func newSession(t *testing.T, handle http.HandlerFunc) session {
	routes := http.NewServeMux()
	routes.Handle("POST /mcp", handle)
	c := newClient(t, client.Options{URL: serve(t, routes.ServeHTTP).URL, Token: "unused"})
	bridgeIn, in := io.Pipe()
	out, bridgeOut := io.Pipe()
	ended := make(chan error)
	go func() { ended <- c.Bridge(t.Context(), "master", bridgeIn, bridgeOut) }()
	t.Cleanup(func() {
		must(t, in.Close())
		must(t, out.Close())
		must(t, <-ended)
	})
	return session{t, in, bufio.NewReader(out)}
}

func (s session) send(line string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.in, line)
	must(s.t, err)
}

// expect reads the next line, which must hold these words.
func (s session) expect(words string) {
	s.t.Helper()
	if line, err := s.out.ReadString('\n'); err != nil || !strings.Contains(line, words) {
		s.t.Fatalf("got %.300q, %v; want %q", line, err, words)
	}
}

func toolCall(id int, name string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, name)
}

func writing(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func TestTheBridgeSendsItsTokenAndTheNegotiatedVersion(t *testing.T) {
	s := newSession(t, inTurn(
		writing("application/json", `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18"}}`),
		func(w http.ResponseWriter, r *http.Request) {
			answer(w, map[string]any{"id": 2, "sent": r.Header.Get("Authorization") + ", " + r.Header.Get(mcp.HeaderProtocolVersion)})
		}))
	s.send(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`)
	s.expect(`"protocolVersion":"2025-06-18"`)
	s.send(toolCall(2, "get_tasks"))
	s.expect("Bearer master, 2025-06-18")
}

func TestTheBridgeRelaysEachMessageOfAStream(t *testing.T) {
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress"}`
	s := newSession(t, writing("text/event-stream", "event: message\ndata: "+progress+"\n\n: a comment\ndata: "+result+"\n\n"))
	s.send(toolCall(1, "wait"))
	s.expect(progress + "\n")
	s.expect(result + "\n")
}

func TestTheBridgeRepeatsOnlyWhatIsSafe(t *testing.T) {
	stopping := writing("application/json", fmt.Sprintf(`{"id":1,"result":{"isError":true,"content":[{"text":%q}]}}`, `{"code":"`+api.Unavailable+`"}`))
	for name, c := range map[string]struct {
		tool  string
		first http.HandlerFunc
		want  string
	}{
		"an unanswered read":             {"get_tasks", hangUp, result},
		"a stream that is cut short":     {"wait", writing("text/event-stream", ": waiting\n\n"), result},
		"an unanswered delegation":       {"delegate", hangUp, "may or may not have happened"},
		"a delegation to a stopping hub": {"delegate", stopping, result},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, inTurn(c.first, writing("application/json", result)))
			s.send(toolCall(1, c.tool))
			s.expect(c.want)
		})
	}
}

func TestTheBridgeRunsCallsSideBySideAndPassesOnACancellation(t *testing.T) {
	waiting, abandoned := make(chan struct{}), make(chan struct{})
	s := newSession(t, inTurn(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the server watches the connection only once the body is read
		close(waiting)
		<-r.Context().Done()
		close(abandoned)
	}, writing("application/json", result)))
	s.send(toolCall(9, "wait"))
	<-waiting
	s.send(toolCall(1, "get_tasks"))
	s.expect(result)

	s.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}`)
	<-abandoned
	s.send(toolCall(1, "get_tasks"))
	s.expect(result) // and no answer to the cancelled call
}

func TestTheBridgeAnswersBadLinesAndGoesOn(t *testing.T) {
	s := newSession(t, writing("application/json", result))
	s.send("{not JSON")
	s.expect("not valid JSON")
	s.send(`"` + strings.Repeat("x", api.MaxBody) + `"`)
	s.expect("over 8 MiB")
	s.send("  ")
	s.send(toolCall(1, "get_tasks"))
	s.expect(result)
}

func TestTheBridgeEndsWithItsContextAndDropsAHalfReadLine(t *testing.T) {
	c := newClient(t, client.Options{URL: serve(t, http.NotFound).URL, Token: "unused"})
	bridgeIn, in := io.Pipe()
	defer func() { must(t, in.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var out strings.Builder
	ended := make(chan error)
	go func() { ended <- c.Bridge(ctx, "master", bridgeIn, &out) }()
	for _, piece := range []string{`{"id":`, `1,`} { // the second write returns only once the bridge has read the first
		_, err := io.WriteString(in, piece)
		must(t, err)
	}
	cancel()
	must(t, <-ended)
	if out.Len() > 0 {
		t.Errorf("the bridge answered %q", out.String())
	}
}
