package web

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the reader's zone need not be installed on the hub's machine
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// request parses the path, the query and the body of an HTTP request. Its methods return no error:
// the first one is kept in err.
type request struct {
	*http.Request
	caller api.Caller
	id     int64 // in the path
	err    error
	// parameters, if not nil, collects the type of each query parameter that is read.
	parameters map[string]string
}

// fail keeps err, unless there is an earlier error.
func (r *request) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *request) parseInt(name, value string) int64 {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		r.fail(api.Errorf(api.Invalid, "%s takes an integer, not %.40q", name, value))
	}
	return n
}

func (r *request) parameter(name, kind string) string {
	if r.parameters != nil {
		r.parameters[name] = kind
	}
	return r.URL.Query().Get(name)
}

func (r *request) text(name string) string { return r.parameter(name, "string") }

// texts returns every value of a parameter that may be repeated.
func (r *request) texts(name string) []string {
	if r.text(name) == "" {
		return nil
	}
	return r.URL.Query()[name]
}

func (r *request) integer(name string, fallback int64) int64 {
	if value := r.parameter(name, "integer"); value != "" {
		return r.parseInt(name, value)
	}
	return fallback
}

func (r *request) flag(name string) bool {
	value := r.parameter(name, "boolean")
	return value == "true" || value == "1"
}

func (r *request) seconds(name string, fallback time.Duration) time.Duration {
	value := r.parameter(name, "number")
	if value == "" {
		return fallback
	}
	d, err := time.ParseDuration(value + "s")
	if err != nil || d < 0 || strings.ContainsFunc(value, unicode.IsLetter) { // with the added s, 5m would parse as 5ms
		r.fail(api.Errorf(api.Invalid, "%s takes a number of seconds", name))
	}
	return d
}

func (r *request) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, r.text(name))
	if err != nil && r.text(name) != "" {
		r.fail(api.Errorf(api.Invalid, "%s takes a time such as 2026-01-31T09:00:00Z", name))
	}
	return t
}

func (r *request) zone(name string) *time.Location {
	if r.text(name) == "" {
		return nil
	}
	zone, err := time.LoadLocation(r.text(name))
	if err != nil {
		r.fail(api.Errorf(api.Invalid, "%s takes a time zone such as Asia/Tokyo", name))
	}
	return zone
}

func (r *request) ids() []int64 {
	var ids []int64
	for word := range strings.FieldsFuncSeq(r.text("ids"), func(c rune) bool { return c == ',' }) {
		ids = append(ids, r.parseInt("ids", word))
	}
	return ids
}

func (r *request) pageQuery() api.LogQuery {
	return api.LogQuery{Cursor: r.text("cursor"), Tail: int(r.integer("tail", 0)), Raw: r.flag("raw"), Size: int(r.integer("size", 0))}
}

func body[T any](r *request) (v T) {
	data, err := io.ReadAll(r.Body)
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		err = api.Errorf(api.Invalid, "the request is over %d MiB, and a prompt is limited to 1 MiB: put the material in a file", api.MaxBody>>20)
	}
	if err == nil {
		err = api.Decode(data, &v)
	}
	r.fail(err)
	return v
}

var statuses = map[api.Code]int{
	api.Invalid:      http.StatusBadRequest,
	api.NotFound:     http.StatusNotFound,
	api.Conflict:     http.StatusConflict,
	api.Refused:      http.StatusForbidden,
	api.Unauthorized: http.StatusUnauthorized,
	api.MissingTool:  http.StatusFailedDependency,
	api.Unavailable:  http.StatusServiceUnavailable,
	api.Internal:     http.StatusInternalServerError,
}

// languageOf returns the language in which a request wants prose: Japanese if Accept-Language puts that first.
func languageOf(r *http.Request) string {
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Accept-Language")), phrase.Japanese) {
		return phrase.Japanese
	}
	return phrase.English
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	answer := api.ErrorIn(languageOf(r), err)
	if answer.Code == api.Unauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="oyakata"`)
	}
	writeJSON(w, statuses[answer.Code], answer)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if list, ok := v.(api.TaskList); ok && len(list.Tasks) > 1 {
		streamTasks(w, list)
		return
	}
	// A result may be megabytes long. This makes one copy of it, where encoding/json's Encoder takes the room of four.
	_ = jsonv2.MarshalWrite(w, v, jsonv1.DefaultOptionsV1()) // it fails only if the client has gone
	_, _ = io.WriteString(w, "\n")
}

// streamTasks lets the client decode a long list while the rest is encoded.
func streamTasks(w io.Writer, list api.TaskList) {
	tasks, out := list.Tasks, bufio.NewWriterSize(w, 32<<10)
	list.Tasks = []api.Task{}
	frame, _ := json.Marshal(list)
	head, tail, _ := bytes.Cut(frame, []byte("[]"))
	_, _ = out.Write(head)
	encoder, separator := json.NewEncoder(out), "["
	for i := range tasks {
		_, _ = out.WriteString(separator)
		_ = encoder.Encode(&tasks[i])
		separator = ","
	}
	_, _ = fmt.Fprintf(out, "]%s\n", tail)
	_ = out.Flush() // it fails only if the client has gone
}
