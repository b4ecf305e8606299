package opencode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/wait"
	"oyakata/workers/agentcli"
)

const (
	passwordVariable = "OPENCODE_SERVER_PASSWORD"
	userVariable     = "OPENCODE_SERVER_USERNAME"

	// answerTimeout bounds the wait for an answer to begin, where the request can be made again or by another way.
	// A request that comes as the server starts never gets one.
	answerTimeout = 3 * time.Second
	// maxEvent bounds the events that are read. Longer ones carry a tool's output, which is not wanted.
	maxEvent = 1 << 20
)

// server is the HTTP server inside one OpenCode. It tells what ACP and the terminal do not, and takes prompts.
// Without a password, it would run any command for any user of the machine.
type server struct {
	port, user, password string
}

// newServer chooses a free port and a password, for an OpenCode that is about to start in env.
func newServer(env []string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, phrase.Errorf("find a port for OpenCode's server: %w", err)
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return &server{port, cmp.Or(environ.Get(env, userVariable), "opencode"), cmp.Or(environ.Get(env, passwordVariable), rand.Text())}, err
}

func (s *server) args() []string { return []string{"--hostname=127.0.0.1", "--port=" + s.port} }
func (s *server) env() []string  { return []string{passwordVariable + "=" + s.password} }

// These clients go through no proxy, and make a new connection for each request. The second is for the stream of
// events, which has no end and is asked for as the server starts.
var (
	requestClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	streamClient  = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: answerTimeout}}
)

func (s *server) request(ctx context.Context, client *http.Client, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1:"+s.port+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(s.user, s.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		_ = response.Body.Close()
		return nil, phrase.Errorf("OpenCode's server answered %s", response.Status)
	}
	return response.Body, nil
}

// post sends a request about the project in directory.
func (s *server) post(ctx context.Context, path, directory string, body object) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	answer, err := s.request(ctx, requestClient, http.MethodPost, path+"?directory="+url.QueryEscape(directory), data)
	if err != nil {
		return err
	}
	return answer.Close()
}

// pendingPermission is a request for permission that has no reply yet.
type pendingPermission struct {
	ID, SessionID string
	Tool          struct{ CallID string }
	Metadata      any // which ACP gives as the call's input
}

func (s *server) pendingPermissions(ctx context.Context, directory string) (pending []pendingPermission, err error) {
	answer, err := s.request(ctx, requestClient, http.MethodGet, "/permission?directory="+url.QueryEscape(directory), nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&pending)
	return pending, err
}

// replyToPermission allows one call, or refuses it.
func (s *server) replyToPermission(ctx context.Context, directory, id string, allowed bool) error {
	reply := "reject"
	if allowed {
		reply = "once"
	}
	return s.post(ctx, "/permission/"+url.PathEscape(id)+"/reply", directory, object{"reply": reply})
}

// serverEvent has the fields of the events that are used. Each has only some.
type serverEvent struct {
	Directory string
	Payload   struct {
		Type       string
		Properties eventProperties
	}
}

type eventProperties struct {
	SessionID     string
	ID, RequestID string // of a permission or a question
	// Info is a conversation, or a message.
	Info struct {
		ID, ParentID, Title  string
		Role, Agent, ModelID string
		Model                struct{ ProviderID, ModelID, Variant string }
	}
	Status struct {
		Type, Message string
		Next          int64 // when it will retry, in Unix milliseconds
		Action        struct{ Reason string }
	}
	Error struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
	Part struct {
		Type   string
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
}

// The first event of a connection, and one of our own for its end.
const (
	eventConnected    = "server.connected"
	eventDisconnected = "disconnected"
)

// follow passes on the server's events until ctx ends. It waits for a server that is not there.
func (s *server) follow(ctx context.Context, handle func(serverEvent)) {
	for {
		if stream, err := s.request(ctx, streamClient, http.MethodGet, "/global/event", nil); err == nil {
			readEvents(stream, handle)
			_ = stream.Close()
			var end serverEvent
			end.Payload.Type = eventDisconnected
			handle(end)
		}
		if wait.Sleep(ctx, 200*time.Millisecond) != nil {
			return
		}
	}
}

func readEvents(stream io.Reader, handle func(serverEvent)) {
	lines := bufio.NewReaderSize(stream, maxEvent)
	for {
		line, _, err := lines.ReadLine() // the parts of a longer line are no JSON
		if err != nil {
			return
		}
		var e serverEvent
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && agentcli.DecodeEvent(data, &e) {
			handle(e)
		}
	}
}
