// Package modelserver is a scripted stand-in for the models behind the agent CLIs, for tests only.
// It speaks the Gemini, Anthropic Messages, OpenAI Responses, OpenAI chat and Ollama formats, and a
// script reads the same whichever is spoken:
//
//	srv := modelserver.New(t)
//	turn := srv.On("fix the bug", modelserver.Write(path, "x"), modelserver.Say("fixed"))
//
// The server holds no conversations. It finds its place in a script by counting the tool results
// that follow the marker in the request, so any number of agents can use it at once.
package modelserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Every reply reports this usage.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// unscripted is the answer to a turn that matches no script.
const unscripted = "No script matches this turn."

// Server is a model server on loopback.
type Server struct {
	// URL is the root, without /v1.
	URL string

	t          testing.TB
	mu         sync.Mutex
	scripts    []*Script
	requests   []*Request
	researcher *Researcher
}

// New starts a server that lasts until the test ends. A failed test logs what it was asked.
func New(t testing.TB) *Server {
	s := &Server{t: t}
	ctx, cancel := context.WithCancel(context.Background())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, done := context.WithCancel(ctx)
		defer done()
		defer context.AfterFunc(r.Context(), done)()
		s.serve(w, r.WithContext(ctx))
	}))
	s.URL = server.URL
	t.Cleanup(func() {
		cancel()
		server.CloseClientConnections()
		server.Close()
		if t.Failed() {
			for _, r := range s.Requests() {
				t.Logf("model request: %v", r)
			}
		}
	})
	return s
}

// On scripts every turn whose user text contains marker. Each request of the turn is answered by
// the step after the last tool result; past the last step the model says "Done.". Where several
// markers match, the script added last wins.
func (s *Server) On(marker string, steps ...Step) *Script {
	script := &Script{server: s, marker: marker, steps: steps}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, script)
	return script
}

// Requests returns every request for a model reply so far, side calls included, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Script is the model's part in the turns that carry one marker.
type Script struct {
	server *Server
	marker string
	steps  []Step
}

// Requests returns the requests that the script has been asked to answer, oldest first.
func (s *Script) Requests() []*Request {
	return slices.DeleteFunc(s.server.Requests(), func(r *Request) bool { return r.script != s })
}

// Last returns the newest of Requests, or an empty request if there is none.
func (s *Script) Last() *Request {
	requests := s.Requests()
	if len(requests) == 0 {
		return &Request{}
	}
	return requests[len(requests)-1]
}

// Turns counts the times that the script was started. A retry of its first request counts again.
func (s *Script) Turns() int {
	return len(slices.DeleteFunc(s.Requests(), func(r *Request) bool { return len(r.Results)+r.stalls > 0 }))
}

// format is one vendor's way of asking and answering.
type format interface {
	// parse fills in what the request's body says.
	parse(r *Request, body object)
	// shell and write name the vendor's built-in tools.
	shell(command string) call
	write(path, text string) call
	// answer sends a text or a call.
	answer(w http.ResponseWriter, r *Request, out reply)
	// failure is the body of an error response.
	failure(status int, message string) object
}

var formats = []struct {
	name, path string
	format
}{
	{"gemini", "generatecontent", gemini{}},
	{"anthropic", "/v1/messages", anthropic{}},
	{"responses", "/v1/responses", responses{}},
	{"chat", "/v1/chat/completions", chat{}},
	{"ollama", "/api/chat", ollama{}},
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	raw, err := io.ReadAll(hr.Body)
	if err != nil {
		return // the client has gone
	}
	if describe(w, hr, raw) {
		return
	}
	path := strings.ToLower(hr.URL.Path)
	if strings.HasSuffix(path, "counttokens") || strings.HasSuffix(path, "count_tokens") {
		sendJSON(w, http.StatusOK, object{"totalTokens": len(raw) / 4, "input_tokens": len(raw) / 4})
		return
	}
	for _, f := range formats {
		if hr.Method != http.MethodPost || !strings.HasSuffix(path, f.path) {
			continue
		}
		var body object
		if err := json.Unmarshal(raw, &body); err != nil {
			s.t.Errorf("the model server got a request to %s that is not JSON: %v", path, err)
			sendJSON(w, http.StatusBadRequest, f.failure(http.StatusBadRequest, err.Error()))
			return
		}
		r := &Request{
			Format: f.name, Path: hr.URL.Path, Header: hr.Header, Body: string(raw),
			Model: text(body["model"]), ctx: hr.Context(), format: f.format, stream: body["stream"] == true,
		}
		f.parse(r, body)
		s.record(r)
		respond(w, r, s.researcher)
		return
	}
	sendJSON(w, http.StatusNotFound, object{})
}

func (s *Server) record(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.findTurn()
	if !r.Side {
		for _, script := range s.scripts {
			if strings.Contains(r.Prompt, script.marker) {
				r.script = script
			}
		}
	}
	s.requests = append(s.requests, r)
	r.id = fmt.Sprint(len(s.requests))
}

func respond(w http.ResponseWriter, r *Request, researcher *Researcher) {
	var out reply
	switch {
	case researcher != nil && r.Asks() != "":
		out = researcher.answer(r).reply(r)
	case r.schema != nil:
		out.text = encode(example(r.schema))
	case r.Side:
		out.text = "Nothing to add."
	case r.script == nil:
		out.text = unscripted
	case len(r.Results) < len(r.script.steps):
		out = r.script.steps[len(r.Results)].reply(r)
	default:
		out.text = "Done."
	}
	switch {
	case out.drop:
		panic(http.ErrAbortHandler)
	case out.body != nil:
		for name, value := range out.header {
			w.Header().Set(name, value)
		}
		sendJSON(w, out.status, out.body)
	case out.status != 0:
		sendJSON(w, out.status, r.format.failure(out.status, fmt.Sprintf("scripted failure %d", out.status)))
	default:
		r.format.answer(w, r, out)
	}
}
