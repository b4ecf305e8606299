// Package jsonschema leaves a library of that name out of the build: see the replace in go.mod.
//
// mcp-go imports it for validation that is opt-in, and that oyakata does not turn on: api.Decode checks
// a tool's arguments. The library compiles five metaschemas as the program starts, which doubled
// the time of every command. These are the names that mcp-go needs in order to compile.
package jsonschema

import (
	"io"

	"golang.org/x/text/message"
)

// It panics because mcp-go takes an error as a reason to skip validation silently.
const leftOut = "JSON Schema validation is left out of this build: remove the replace in go.mod to use it"

type (
	Compiler        struct{}
	Schema          struct{}
	ValidationError struct {
		error
		Causes           []*ValidationError
		InstanceLocation []string
		ErrorKind        interface{ LocalizedString(*message.Printer) string }
	}
)

func UnmarshalJSON(io.Reader) (any, error)        { panic(leftOut) }
func NewCompiler() *Compiler                      { panic(leftOut) }
func (*Compiler) AddResource(string, any) error   { panic(leftOut) }
func (*Compiler) Compile(string) (*Schema, error) { panic(leftOut) }
func (*Schema) Validate(any) error                { panic(leftOut) }
