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

	"github.com/google/jsonschema-go/jsonschema"

	"oyakata/internal/api"
	"oyakata/internal/api/schema"
)

var update = flag.Bool("update", false, "write openapi.json")

type object = map[string]any

// components holds the schemas of an OpenAPI document, by the names of their types.
type components map[string]*jsonschema.Schema

// add records the named structs that t is made of, and returns a schema of t that refers to them.
func (c components) add(t reflect.Type) *jsonschema.Schema {
	named := namedStruct(t)
	if named == nil {
		return schema.Of(t, nil)
	}
	references := map[reflect.Type]*jsonschema.Schema{}
	for _, field := range api.Fields(named) {
		if part := namedStruct(field.Type); part != nil {
			references[part] = c.add(part)
		}
	}
	s := schema.Of(named, references)
	for name, field := range api.Fields(named) {
		if field.Type.Kind() == reflect.Pointer && slices.Contains(s.Required, name) {
			s.Properties[name] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s.Properties[name], {Type: "null"}}}
		}
	}
	c[named.Name()] = s
	return schema.Of(t, map[reflect.Type]*jsonschema.Schema{named: {Ref: "#/components/schemas/" + named.Name()}})
}

// namedStruct returns the named struct that t is, points to or holds, or nil if there is none.
func namedStruct(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.Name() == "" || t == reflect.TypeFor[time.Time]() {
		return nil
	}
	return t
}

func content(all components, t reflect.Type) object {
	return object{"application/json": object{"schema": all.add(t)}}
}

type noHub struct{ Hub }

// describe derives the document from the routes themselves: their types, and the parameters that they read.
func describe() object {
	all, paths := components{}, map[string]object{}
	byHand := []route{
		get("events", "A WebSocket: each frame is one event, in order and with no gap", func(r *request) func() (api.Event, error) { r.integer("after", -1); return nil }),
		server{}.signInRoute(),
		getByCaller("openapi.json", "This document", func(api.Caller) (none, error) { return none{}, nil }),
	}
	for _, r := range append(server{hub: noHub{}}.routes(), byHand...) {
		probe := &request{Request: httptest.NewRequest(r.method, "/", nil), parameters: map[string]string{}}
		r.parse(probe)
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
			status:    object{"description": "Success", "content": content(all, r.answer)},
			"default": object{"$ref": "#/components/responses/Failure"},
		}}
		if r.body != nil && r.body.NumField() > 0 {
			operation["requestBody"] = object{"content": content(all, r.body)}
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
		"openapi": "3.1.0", "paths": paths, "servers": []any{object{"url": strings.TrimSuffix(apiPrefix, "/")}}, "security": []any{object{"token": []any{}}},
		"info": object{"title": "oyakata", "version": "1", "description": "The hub's API. The dashboard's token is that of its session."},
		"components": object{
			"responses":       object{"Failure": object{"description": "What went wrong, and what to do", "content": content(all, reflect.TypeFor[api.Error]())}},
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}, "schemas": all,
		},
	}
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	want, err := json.MarshalIndent(describe(), "", " ")
	want = append(want, '\n')
	if err == nil && *update {
		openAPI = want
		err = os.WriteFile("openapi.json", want, 0o644)
	}
	if err != nil || !bytes.Equal(openAPI, want) {
		t.Errorf("openapi.json does not match the routes (%v): run `make ui`", err)
	}
}
