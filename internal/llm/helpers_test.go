package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	usualAddresses = nil // no test may find this machine's own servers
	firstBackoff, answerTimeout = time.Millisecond, time.Minute
	os.Exit(m.Run())
}

// routes maps a path to a body or an http.HandlerFunc. /api/show is routed as "/api/show MODEL".
type routes map[string]any

type fake struct {
	*httptest.Server
	mu   sync.Mutex
	seen []seen
}

type seen struct{ route, body, authorization string }

func serve(t *testing.T, r routes) *fake {
	f := &fake{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		route := request.URL.RequestURI()
		if show := (struct{ Model string }{}); route == "/api/show" && json.Unmarshal(body, &show) == nil {
			route += " " + show.Model
		}
		f.mu.Lock()
		f.seen = append(f.seen, seen{route, string(body), request.Header.Get("Authorization")})
		f.mu.Unlock()
		switch answer := r[route].(type) {
		case string:
			fmt.Fprint(w, answer)
		case http.HandlerFunc:
			answer(w, request)
		default:
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) requests() []seen {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seen)
}

// status answers with a code, and with headers given as names and values in turn.
func status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// inTurn uses each handler once, and the last ever after.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handler(w, r)
	}
}

// hang sends body and then waits for the client to leave.
func hang(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, body)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

var hangUp http.HandlerFunc = func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// deaf is a server that answers nothing. A closed one's port might be someone else's by then.
func deaf(t *testing.T) *fake { return serve(t, routes{"/api/tags": hangUp}) }

// chatting returns a model whose server gives every chat request this answer.
func chatting(t *testing.T, o Options, answer any) (*Model, *fake) {
	f := serve(t, routes{"/api/chat": answer, "/v1/chat/completions": answer})
	a, _ := parseAddress(f.URL)
	if o.Provider == providerOpenAI {
		return compatibleModel(newServer(a, "", Options{}), modelInfo{id: "m"}, o), f
	}
	return ollamaModel(newServer(a, "", Options{}), modelInfo{id: "m"}, o), f
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func said(content string) string { return fmt.Sprintf(`{"message":{"content":%q}}`+"\n", content) }

const done = `{"done":true,"done_reason":"stop","prompt_eval_count":7,"eval_count":3}` + "\n"

func wantError(t *testing.T, err error, kind Kind, words ...string) {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) || e.Kind != kind {
		t.Fatalf("got %#v, want kind %d", err, kind)
	}
	for _, w := range words {
		if !strings.Contains(e.Error(), w) {
			t.Errorf("%q does not say %q", e.Message, w)
		}
	}
}

func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	var g, w any
	if err := errors.Join(json.Unmarshal([]byte(got), &g), json.Unmarshal([]byte(want), &w)); err != nil || !reflect.DeepEqual(g, w) {
		t.Errorf("got %s\nwant %s\n%v", got, want, err)
	}
}
