// Package web serves the orchestrator's operations as REST, its events over a WebSocket, and the
// dashboard.
package web

import (
	"context"
	_ "embed"
	"net/http"
	"reflect"
	"strings"

	"oyakata/internal/api"
	"oyakata/orchestrator"
)

const apiPrefix = "/api/v1/"

//go:embed openapi.json
var openAPI []byte

// Hub is the process around the orchestrator. Each method checks its caller's role itself.
type Hub interface {
	// Status describes the hub, the master and today's spend.
	Status(api.Caller) (api.Status, error)
	// Reload puts a configuration and an environment in force, and returns what changed.
	Reload(api.Caller, api.Reload) (api.Changes, error)
	// Stop asks the hub to exit. Workers carry on.
	Stop(api.Caller) error
	// Invite adds a node, and returns the file that it joins with.
	Invite(api.Caller, api.Invite) (api.Text, error)
	// RemoveNode revokes a node's credentials.
	RemoveNode(c api.Caller, name string) error
	// Projects lists the user's projects. It starts no hub.
	Projects(api.Caller) ([]api.Project, error)
	// OpenProject returns a link to the dashboard of one of those, and starts its hub if need be.
	OpenProject(ctx context.Context, c api.Caller, path string) (api.SignIn, error)
}

type server struct {
	o        *orchestrator.Orchestrator
	hub      Hub
	sessions *Sessions
}

// New returns all that a hub serves, with tools at /mcp. Only the dashboard's own files, which hold
// no data, and signing in are served without a token or a session.
func New(o *orchestrator.Orchestrator, hub Hub, sessions *Sessions, tools http.Handler) http.Handler {
	s := server{o, hub, sessions}
	rest := http.NewServeMux()
	for _, r := range s.routes() {
		rest.Handle(r.method+" "+apiPrefix+r.path, s.handler(r))
	}
	rest.HandleFunc("GET "+apiPrefix+"events", s.events)
	rest.HandleFunc("GET "+apiPrefix+"openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(openAPI)
	})
	rest.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, r, api.Errorf(api.NotFound, "this hub (version %s) has no %s %.80s", api.Version(), r.Method, r.URL.Path))
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", s.authenticated(tools, false))
	mux.Handle("/api/", s.authenticated(rest, true))
	mux.Handle("POST "+apiPrefix+"signin", s.handler(s.signInRoute()))
	mux.HandleFunc("GET /signin", s.openLink)
	mux.HandleFunc("/", serveDashboard)
	return guard(mux)
}

// route is one operation, with what openapi.json says of it.
type route struct {
	method, path, summary string
	body, answer          reflect.Type
	// parse reads a request and returns the function that carries it out, which is called only if the
	// request parsed. The two steps are apart so that openapi.json can be made from the first alone.
	parse func(*request) func() (any, error)
}

// handler serves a route. The master's POSTs appear in the master's log.
func (s server) handler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		raw.Body = http.MaxBytesReader(w, raw.Body, api.MaxBody)
		r := &request{Request: raw, caller: api.CallerOf(raw.Context())}
		r.caller.Language = languageOf(raw)
		if strings.Contains(route.path, "{id}") {
			r.id = r.parseInt("id", r.PathValue("id"))
		}
		do := route.parse(r)
		if r.err != nil {
			writeError(w, raw, r.err)
			return
		}
		answer, err := do()
		if route.method == http.MethodPost {
			s.o.RecordCall(r.caller, "POST "+r.URL.Path, err)
		}
		if err != nil {
			writeError(w, raw, err)
			return
		}
		writeJSON(w, http.StatusOK, answer)
	}
}

// get returns a GET route. read parses the query and returns the function that answers.
func get[Out any](path, summary string, read func(*request) func() (Out, error)) route {
	return route{http.MethodGet, path, summary, nil, reflect.TypeFor[Out](), func(r *request) func() (any, error) {
		do := read(r)
		return func() (any, error) { return do() }
	}}
}

// getByCaller returns a GET route that has no parameters.
func getByCaller[Out any](path, summary string, do func(api.Caller) (Out, error)) route {
	return get(path, summary, func(r *request) func() (Out, error) { return func() (Out, error) { return do(r.caller) } })
}

// post returns a POST route whose body is an In.
func post[In, Out any](path, summary string, do func(*request, In) (Out, error)) route {
	return route{http.MethodPost, path, summary, reflect.TypeFor[In](), reflect.TypeFor[Out](), func(r *request) func() (any, error) {
		in := body[In](r)
		return func() (any, error) { return do(r, in) }
	}}
}
