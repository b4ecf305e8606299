package gemma

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/workers/gemma/internal/tools"
)

// A model that cannot make tool calls writes each one as an action: a JSON object that names the tool
// and its arguments. The server holds the model to a schema of the possible actions. The schema is not
// part of the prompt, so it can change with each turn without invalidating the server's cache.

const actionFormat = `
Reply with one JSON object and nothing else: {"tool": NAME, "arguments": {...}}. The tools:
%s- finish {"answer"}: give your final answer, once the task is complete.

For example, to "Set the timeout in app.conf to 9", your replies in turn would be:
{"tool": "read_file", "arguments": {"path": "app.conf"}}
{"tool": "edit_file", "arguments": {"path": "app.conf", "old": "timeout=5", "new": "timeout=9"}}
{"tool": "finish", "arguments": {"answer": "The timeout in app.conf is now 9."}}
`

// maxListedPaths is the most entries that a workspace may have for the schema to list its paths.
const maxListedPaths = 100

func properties(t tools.Tool) map[string]json.RawMessage {
	var schema struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(t.Schema, &schema) // a tool may have none
	return schema.Properties
}

func (a *agent) actionPrompt() string {
	list := ""
	for _, t := range a.tools {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(properties(t))) {
			names = append(names, fmt.Sprintf("%q", name))
		}
		list += fmt.Sprintf("- %s {%s}: %s\n", t.Name, strings.Join(names, ", "), t.Description)
	}
	return fmt.Sprintf(actionFormat, list)
}

// actionSchema returns the schema of the model's next action. It rules out two mistakes that no prompt
// stops a small model from making: naming a path that does not exist, and repeating a call yet again.
func (a *agent) actionSchema() json.RawMessage {
	const choice = `{"type":"object","properties":{"tool":{"enum":[%q]},"arguments":%s},"required":["tool","arguments"],"additionalProperties":false}`
	files, folders := existingPaths(a.places)
	existing := map[string][]string{"read_file": files, "edit_file": files, "list_dir": folders, "grep": slices.Concat(folders, files)}
	var choices []string
	for _, t := range a.tools {
		schema := string(t.Schema)
		paths, takesExisting := existing[t.Name]
		if slices.Contains(a.progress.repeatedTools, t.Name) || takesExisting && folders != nil && paths == nil {
			continue
		}
		if paths != nil {
			// The schema is edited as text, since the model must write the properties in their present order.
			named, _ := json.Marshal(paths)
			schema = strings.Replace(schema, `"path":`+string(properties(t)["path"]), `"path":{"enum":`+string(named)+`}`, 1)
		}
		choices = append(choices, fmt.Sprintf(choice, t.Name, schema))
	}
	choices = append(choices, fmt.Sprintf(choice, finish, `{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}`))
	return json.RawMessage(`{"anyOf":[` + strings.Join(choices, ",") + `]}`)
}

// asAction rewrites a message for a model that writes actions: calls become actions, and their results
// become messages from the user.
func asAction(m llm.Message) llm.Message {
	switch {
	case m.Role == llm.ToolRole:
		return llm.Message{Role: llm.User, Content: "Result of " + m.Name + ":\n" + m.Content}
	case m.Role != llm.Assistant:
		return m
	case len(m.Calls) == 0:
		answer, _ := json.Marshal(m.Content)
		m.Calls = []llm.Call{{Name: finish, Arguments: `{"answer": ` + string(answer) + `}`}}
	}
	var actions []string
	for _, call := range m.Calls {
		actions = append(actions, fmt.Sprintf(`{"tool": %q, "arguments": %s}`, call.Name, call.Arguments))
	}
	return llm.Message{Role: llm.Assistant, Content: strings.Join(actions, "\n")}
}
