// Package schema derives the JSON Schemas of the MCP tools and of openapi.json from Go types.
//
// A field is required unless its json tag has omitempty. Its jsonschema tag is its description, and
// its enum tag lists its values, with commas between them. State limits in the description, because
// some MCP clients strip them from a schema.
//
// The functions panic for a type that JSON cannot represent, which is a mistake in the program.
package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"oyakata/internal/api"
)

// Of returns the schema of a struct, with the schemas of its fields written in place.
func Of(t reflect.Type) *jsonschema.Schema { return infer(t, nil) }

// Components holds the schemas of an OpenAPI document, by the names of their types.
type Components map[string]*jsonschema.Schema

// Add records the named structs that t is made of, and returns a schema of t that refers to them.
func (c Components) Add(t reflect.Type) *jsonschema.Schema {
	named := namedStruct(t)
	if named == nil {
		return infer(t, nil)
	}
	references := map[reflect.Type]*jsonschema.Schema{}
	for _, field := range api.Fields(named) {
		if part := namedStruct(field.Type); part != nil {
			references[part] = c.Add(part)
		}
	}
	s := infer(named, references)
	for name, field := range api.Fields(named) {
		if field.Type.Kind() == reflect.Pointer && slices.Contains(s.Required, name) {
			s.Properties[name] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s.Properties[name], {Type: "null"}}}
		}
	}
	c[named.Name()] = s
	return infer(t, map[reflect.Type]*jsonschema.Schema{named: {Ref: "#/components/schemas/" + named.Name()}})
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

// infer returns the schema of t. Each type in references is described by its entry there.
func infer(t reflect.Type, references map[reflect.Type]*jsonschema.Schema) *jsonschema.Schema {
	// The JSON of these types is not what their Go form suggests.
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():     {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():        {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[api.State]():     {Type: "string", Enum: enum(api.States)},
		reflect.TypeFor[api.Recipient](): {Type: "string", Description: "all, master, or a task's id"},
	}
	maps.Copy(known, references)
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		panic(err)
	}
	simplify(s)
	if s.Properties == nil {
		return s
	}
	for name, field := range api.Fields(t) {
		if values, ok := field.Tag.Lookup("enum"); ok {
			s.Properties[name].Enum = enum(strings.Split(values, ","))
		}
	}
	return s
}

// simplify removes two things that the library adds: null as a second type of every slice and
// pointer, and the schema false for a struct's other members. Gemini CLI drops all of a server's
// tools for a boolean schema, and it adds an argument of its own to every call.
func simplify(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 {
		s.Type = s.Types[1] // the first is null
	}
	s.Types = nil
	if s.AdditionalProperties != nil && s.AdditionalProperties.Not != nil {
		s.AdditionalProperties = nil
	}
	simplify(s.Items)
	simplify(s.AdditionalProperties)
	for _, property := range s.Properties {
		simplify(property)
	}
}

func enum[S ~string](values []S) (all []any) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}
