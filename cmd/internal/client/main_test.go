package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/filelock"
	"oyakata/internal/statedir"
)

const credential = "the-operator's-credential"

// A client starts a hub by running its own program again, which here is this test.
func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == api.HubCommand {
		if err := runHubProcess(statedir.Dir(os.Args[3])); err != nil {
			_ = json.NewEncoder(os.Stdout).Encode(api.Started{Error: &api.Error{Code: api.Invalid, Message: err.Error()}})
		}
		return
	}
	os.Exit(m.Run())
}

// runHubProcess serves its pid, and the path of the configuration that it was given, until it is told to stop.
func runHubProcess(state statedir.Dir) error {
	var start api.Reload
	if err := json.NewDecoder(os.Stdin).Decode(&start); err != nil {
		return err
	}
	status := api.Status{PID: os.Getpid()}
	if start.Config != nil {
		status.Project = start.Config.Path
	}
	if status.Project == "mistaken.yaml" {
		return errors.New("the file has a mistake")
	}
	lock, err := filelock.Lock(state.HubLock())
	if err != nil {
		return err
	}
	defer lock.Close()
	stop := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/stop" {
			close(stop)
		}
		answer(w, status)
	}))
	defer server.Close()
	if err := state.WriteHubInfo(statedir.HubInfo{PID: status.PID, Addr: server.Listener.Addr().String()}); err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(api.Started{Changes: api.Changes{Changes: []string{status.Project}}}); err != nil {
		return err
	}
	<-stop
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newState returns a state folder that holds the operator's credential, and has no hub.
func newState(t *testing.T) statedir.Dir {
	state := statedir.Dir(t.TempDir())
	must(t, os.WriteFile(state.Credential(), []byte(credential+"\n"), 0o600))
	return state
}

func newClient(t *testing.T, opts client.Options) *client.Client {
	c := client.New(opts)
	t.Cleanup(c.Close)
	return c
}

// server is a loopback server that records its requests.
type server struct {
	*httptest.Server

	mu       sync.Mutex
	requests []string // each as "METHOD PATH AUTHORIZATION"
}

// serve listens on a free port. It answers pings itself.
func serve(t *testing.T, handle http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, fmt.Sprint(r.Method, " ", r.URL.Path, " ", r.Header.Get("Authorization")))
		s.mu.Unlock()
		if r.URL.Path == "/api/v1/ping" {
			answer(w, struct{}{})
			return
		}
		handle(w, r)
	}))
	// Go's transport repeats a GET by itself on a connection that it has reused.
	s.Config.SetKeepAlivesEnabled(false)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *server) addr() string { return s.Listener.Addr().String() }

func (s *server) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// holdLock takes a lock until the test ends, or the file is closed.
func holdLock(t *testing.T, path string) *os.File {
	lock, err := filelock.Lock(path)
	must(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	return lock
}

// publish records s as the project's hub. It may be called from a handler.
func publish(t *testing.T, state statedir.Dir, s *server) {
	if err := state.WriteHubInfo(statedir.HubInfo{PID: os.Getpid(), Addr: s.addr()}); err != nil {
		t.Error(err)
	}
}

// newHub serves as the hub of a new project, and returns a client that starts no other.
func newHub(t *testing.T, handle http.HandlerFunc) (*client.Client, *server) {
	state, hub := newState(t), serve(t, handle)
	holdLock(t, state.HubLock())
	publish(t, state, hub)
	return newClient(t, client.Options{State: state, NoStart: true}), hub
}

func answer(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v)
}

func refuse(w http.ResponseWriter, status int, code api.Code) {
	w.WriteHeader(status)
	answer(w, api.Error{Code: code, Message: "the hub says " + string(code)})
}

// answering returns a handler that always gives v.
func answering(v any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { answer(w, v) }
}

// hangUp drops the connection without an answer, as a hub that is killed does.
func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// inTurn gives each request to the next of the handlers, and all later ones to the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handle := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handle(w, r)
	}
}
