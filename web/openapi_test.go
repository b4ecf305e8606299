package web

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"oyakata/internal/api"
)

var update = flag.Bool("update", false, "write openapi.json")

type object = map[string]any

// special are the types whose JSON is not what their Go form suggests.
var special = map[reflect.Type]object{
	reflect.TypeFor[time.Time]():     {"type": "string", "format": "date-time"},
	reflect.TypeFor[[]byte]():        {"type": "string", "contentEncoding": "base64"},
	reflect.TypeFor[api.State]():     {"type": "string", "enum": api.States},
	reflect.TypeFor[api.Recipient](): {"type": "string", "description": "all, master, or a task's id"},
}

// schemas collects the named types, as the routes lead to them.
type schemas object

func (all schemas) of(t reflect.Type) object {
	if s, ok := special[t]; ok {
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return all.of(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": all.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": all.of(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.String:
		return object{"type": "string"}
	}
	if t.NumField() == 0 {
		return object{"type": "object"}
	}
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if properties[name] = all.of(field.Type); options == "" {
			if required = append(required, name); field.Type.Kind() == reflect.Pointer {
				properties[name] = object{"anyOf": []any{properties[name], object{"type": "null"}}}
			}
		}
	}
	all[t.Name()] = object{"type": "object", "properties": properties, "required": required}
	return object{"$ref": "#/components/schemas/" + t.Name()}
}

func (all schemas) content(t reflect.Type) object {
	return object{"application/json": object{"schema": all.of(t)}}
}

type noHub struct{ Hub }

// describe derives the document from the routes themselves: their types, and the parameters that they read.
func describe() object {
	all, paths := schemas{}, map[string]object{}
	byHand := []route{
		get("events", "A WebSocket: each frame is one event, in order and with no gap", func(r *request) func() (api.Event, error) { r.number("after", -1); return nil }),
		server{}.signInRoute(),
		plain("openapi.json", "This document", func(api.Caller) (none, error) { return none{}, nil }),
	}
	for _, r := range append(server{hub: noHub{}}.routes(), byHand...) {
		probe := &request{Request: httptest.NewRequest(r.method, "/", nil), parameters: map[string]string{}}
		r.operation(probe)
		parameters := []any{}
		if strings.Contains(r.path, "{id}") {
			parameters = append(parameters, object{"name": "id", "in": "path", "required": true, "schema": object{"type": "integer"}})
		}
		for _, name := range slices.Sorted(maps.Keys(probe.parameters)) {
			parameters = append(parameters, object{"name": name, "in": "query", "schema": object{"type": probe.parameters[name]}})
		}
		status := "200"
		if r.path == "events" {
			status = "101"
		}
		operation := object{"summary": r.summary, "parameters": parameters, "responses": object{
			status:    object{"description": "Success", "content": all.content(r.answer)},
			"default": object{"$ref": "#/components/responses/Failure"},
		}}
		if r.body != nil && r.body.NumField() > 0 {
			operation["requestBody"] = object{"content": all.content(r.body)}
		}
		if r.path == "signin" {
			operation["security"] = []any{}
		}
		if paths["/"+r.path] == nil {
			paths["/"+r.path] = object{}
		}
		paths["/"+r.path][strings.ToLower(r.method)] = operation
	}
	return object{
		"openapi": "3.1.0", "paths": paths, "servers": []any{object{"url": strings.TrimSuffix(prefix, "/")}}, "security": []any{object{"token": []any{}}},
		"info": object{"title": "oyakata", "version": "1", "description": "The hub's API. The dashboard's token is that of its session."},
		"components": object{
			"responses":       object{"Failure": object{"description": "What went wrong, and what to do", "content": all.content(reflect.TypeFor[api.Error]())}},
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}, "schemas": all,
		},
	}
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	want, err := json.MarshalIndent(describe(), "", " ")
	if want = append(want, '\n'); err == nil && *update {
		openAPI, err = want, os.WriteFile("openapi.json", want, 0o644)
	}
	if err != nil || !bytes.Equal(openAPI, want) {
		t.Errorf("openapi.json does not match the routes (%v): run `make ui`", err)
	}
}
