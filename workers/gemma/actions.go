package gemma

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/llm"
	"oyakata/internal/text"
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
{"tool": "edit_file", "arguments": {"path": "app.conf", "old": ["timeout = 5"], "new": ["timeout = 9"]}}
{"tool": "finish", "arguments": {"answer": "The timeout in app.conf is now 9."}}
And to "Where is the timeout set?":
{"tool": "grep", "arguments": {"pattern": "timeout"}}
{"tool": "finish", "arguments": {"answer": "In app.conf, on line 2."}}
`

// actionDescriptions replace the descriptions of the tools that an action uses in a narrower way.
var actionDescriptions = map[string]string{
	"write_file": "Create a new file.",
	"edit_file":  "In a file that you have read, replace the lines old with the lines new. To delete them, new is [].",
}

const (
	// maxEditableFiles is how many of the files that the model has read last it may edit.
	maxEditableFiles = 8
	// maxListedLines is the most distinct lines that a file may have for the schema to list them.
	maxListedLines = 600
)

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
		list += fmt.Sprintf("- %s {%s}: %s\n", t.Name, strings.Join(names, ", "), cmp.Or(actionDescriptions[t.Name], t.Description))
	}
	return fmt.Sprintf(actionFormat, list)
}

// actionSchema returns the schema of the model's next action. It rules out mistakes that no prompt stops a small
// model from making, such as guessing a path, or editing text that a file lacks.
func (a *agent) actionSchema() json.RawMessage {
	const choice = `{"type":"object","properties":{"tool":{"enum":[%q]},"arguments":%s},"required":["tool","arguments"],"additionalProperties":false}`
	files, folders := existingPaths(a.places)
	files = a.mentioned(files)
	var choices []string
	for _, t := range a.tools {
		if a.withholds(t.Name, files) {
			continue
		}
		for _, arguments := range a.argumentSchemas(t, files, folders) {
			choices = append(choices, fmt.Sprintf(choice, t.Name, arguments))
		}
	}
	choices = append(choices, fmt.Sprintf(choice, finish, `{"type":"object","properties":{"answer":{"type":"string","minLength":1}},"required":["answer"]}`))
	return json.RawMessage(`{"anyOf":[` + strings.Join(choices, ",") + `]}`)
}

// withholds reports whether a tool is left out of the next action. files are those that the model may name.
func (a *agent) withholds(tool string, files []string) bool {
	isInTask := func(file string) bool { return strings.Contains(a.task, filepath.Base(file)) }
	switch {
	case slices.Contains(a.progress.repeatedTools, tool):
		return true
	case a.onlyAsked:
		return writesFiles(tool)
	}
	// Where the task names a file, a model that writes before it has looked writes what it imagines.
	return tool == "write_file" && a.progress.calls == 0 && slices.ContainsFunc(files, isInTask)
}

// argumentSchemas returns the forms that a tool's arguments may take, and none if it has nothing to act on.
// folders is nil if the workspace is too large for its paths to be listed.
func (a *agent) argumentSchemas(t tools.Tool, files, folders []string) (schemas []string) {
	if t.KnownFiles != nil {
		for _, file := range t.KnownFiles(maxEditableFiles) {
			schemas = append(schemas, editSchema(file, quotations(a.task)))
		}
		return schemas
	}
	paths, takesExisting := map[string][]string{"read_file": files, "append_file": files, "list_dir": folders, "grep": slices.Concat(folders, files)}[t.Name]
	switch {
	case !takesExisting || folders == nil:
		return []string{string(t.Schema)}
	case paths == nil:
		return nil
	}
	// The schema is edited as text, since the model must write the properties in their present order.
	named, _ := json.Marshal(paths)
	return []string{strings.Replace(string(t.Schema), `"path":`+string(properties(t)["path"]), `"path":{"enum":`+string(named)+`}`, 1)}
}

// mentioned returns those of files whose names the model has been shown. To name any other would be to guess.
func (a *agent) mentioned(files []string) (found []string) {
	for _, file := range files {
		name := filepath.Base(file)
		if strings.Contains(a.system, name) || slices.ContainsFunc(a.history.Entries, func(e entry) bool { return strings.Contains(e.Content, name) }) {
			found = append(found, file)
		}
	}
	return found
}

func writesFiles(tool string) bool {
	return tool == "write_file" || tool == "append_file" || tool == "edit_file"
}

// editSchema returns the schema of an edit of one file, in which old can hold only text that the file has: its lines, and
// those of the user's quotations that are in one.
func editSchema(file tools.KnownFile, quotations []string) string {
	path, _ := json.Marshal(file.Path)
	line := `{"type":"string"}`
	if len(file.Lines) <= maxListedLines {
		isElsewhere := func(quotation string) bool {
			return !slices.ContainsFunc(file.Lines, func(line string) bool { return strings.Contains(line, quotation) })
		}
		lines, _ := json.Marshal(append(slices.DeleteFunc(quotations, isElsewhere), file.Lines...))
		line = `{"enum":` + string(lines) + `}`
	}
	return fmt.Sprintf(`{"type":"object","properties":{"path":{"enum":[%s]},"old":{"type":"array","items":%s,"minItems":1},`+
		`"new":{"type":"array","items":{"type":"string"}},"all":{"type":"boolean"}},"required":["path","old","new"]}`, path, line)
}

var japanese = text.Regexp(`[\p{Hiragana}\p{Katakana}]`)

// taskReminder follows the latest result. A small model attends to what it has read last, and forgets its task.
func (a *agent) taskReminder() string {
	if a.onlyAsked && japanese().MatchString(a.task) { // such a model answers in the language that it has read last
		return "\n\n質問: " + text.Line(a.task, 300) + "\n答えが分かったら、finish で日本語で答えてください。"
	}
	if a.onlyAsked {
		return "\n\nThe question was: " + text.Line(a.task, 300) + "\nIf you now know the answer, give it with finish."
	}
	return "\n\nThe task was: " + text.Line(a.task, 300) + "\nIf all of it is done, finish. Otherwise take the next step."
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
