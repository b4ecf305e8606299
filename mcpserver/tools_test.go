package mcpserver

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
)

// objectSchema cannot be decoded from a schema that has a boolean for a property, or a list for a type.
type objectSchema struct {
	Required   []string
	Properties map[string]struct {
		Type, Description string
		Enum              []string
	}
}

func schemaOf(t *testing.T, name string) (s objectSchema) {
	t.Helper()
	tools := new(Server).tools()
	i := slices.IndexFunc(tools, func(tool tool) bool { return tool.Name == name })
	if err := json.Unmarshal(tools[i].RawInputSchema, &s); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return s
}

func TestEveryFieldOfADelegationIsInBothSchemas(t *testing.T) {
	var openAPI struct {
		Components struct {
			Schemas struct{ Delegation, Step objectSchema }
		}
	}
	data, err := os.ReadFile("../web/openapi.json")
	if err == nil {
		err = json.Unmarshal(data, &openAPI)
	}
	if err != nil {
		t.Fatal(err)
	}
	inTool, inREST := schemaOf(t, "delegate"), openAPI.Components.Schemas
	for field := range reflect.TypeFor[api.Delegation]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		want := inTool.Properties[name]
		if want.Type == "" || want.Description != field.Tag.Get("jsonschema") || strings.Join(want.Enum, ",") != field.Tag.Get("enum") {
			t.Errorf("the tool describes %s as %+v", field.Name, want)
		}
		if !reflect.DeepEqual(inREST.Delegation.Properties[name], want) || !reflect.DeepEqual(inREST.Step.Properties[name], want) {
			t.Errorf("openapi.json does not describe %s as the tool does: run `make ui`", field.Name)
		}
	}
}

func TestToolsAreFewAndSmallAndSuitEveryCLI(t *testing.T) {
	required := map[string]string{
		"delegate": "worker prompt", "get_log": "task_id", "get_diff": "task_id", "post": "text", "ask_master": "text",
		"reply": "task_id text", "cancel": "task_id", "retry": "task_id", "accept": "task_id", "undo": "task_id",
	}
	var listed []mcp.Tool
	for _, tool := range new(Server).tools() {
		listed = append(listed, tool.Tool)
		if got := strings.Join(schemaOf(t, tool.Name).Required, " "); got != required[tool.Name] {
			t.Errorf("%s requires %q, want %q", tool.Name, got, required[tool.Name])
		}
		for _, unwanted := range []string{":true", ":false", `"null"`} {
			if strings.Contains(string(tool.RawInputSchema), unwanted) {
				t.Errorf("the schema of %s has %s: %s", tool.Name, unwanted, tool.RawInputSchema)
			}
		}
	}
	if size := len(encode(listed)); len(listed) > 14 || size > 10_000 {
		t.Errorf("%d tools take %d bytes of every model's context", len(listed), size)
	}
	if got := schemaOf(t, "post").Properties["kind"].Enum; !slices.Equal(got, api.PostableKinds) {
		t.Errorf("post offers the kinds %q, want %q", got, api.PostableKinds)
	}
}

func TestOnlyGeminisExtraArgumentIsIgnored(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"task_id": "7", "worker": "w", "wait_for_previous": true}`: "",
		`{"task_id": 7, "wroker": "w", "wait_for_previous": true}`:   "did you mean worker",
		`{"worker": "\udcff", "wait_for_previous": false}`:           "not valid UTF-8",
	} {
		var got retryArguments
		err := decodeArguments(mcp.CallToolRequest{Params: mcp.CallToolParams{Arguments: json.RawMessage(arguments)}}, &got)
		if err == nil && (want != "" || got.TaskID != 7 || got.Worker != "w") || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %+v, %v; want %q", arguments, got, err, want)
		}
	}
}
