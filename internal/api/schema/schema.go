// Package schema derives the JSON Schemas of the MCP tools and of openapi.json from Go types.
//
// A field is required unless its json tag has omitempty. Its jsonschema tag is its description, and
// its enum tag lists its values, with commas between them. State limits in the description, because
// some MCP clients strip them from a schema.
//
// Of panics for a type that JSON cannot represent, which is a mistake in the program.
package schema

import (
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"oyakata/internal/api"
)

// Of returns the schema of t. A type in references is described by its entry there, and any other in place.
func Of(t reflect.Type, references map[reflect.Type]*jsonschema.Schema) *jsonschema.Schema {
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
