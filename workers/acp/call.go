package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"oyakata/internal/permission"
	"oyakata/internal/text"
	"oyakata/workers/agentcli"
)

// callNews is what one message says of a call. It may leave out anything but the id.
type callNews struct {
	ToolCallID string
	Name       string
	Title      string
	Kind       sdk.ToolKind
	Status     sdk.ToolCallStatus
	Locations  []struct{ Path string }
	Content    []struct {
		Path    string // of a diff
		Content struct{ Text string }
	}
	RawInput  any
	RawOutput json.RawMessage
	Meta      struct {
		ToolName string // Qwen Code's
		Gemini   struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			}
		} `json:"gemini-cli"`
	} `json:"_meta"`
}

// toolName returns the tool's own name, or "".
func (n callNews) toolName() string {
	if mcp := n.Meta.Gemini.MCP; mcp.Server != "" {
		return "mcp__" + mcp.Server + "__" + mcp.Tool
	}
	return cmp.Or(n.Name, n.Meta.ToolName)
}

// rawOutput has the fields in which the agents say how a command ended, or why a call failed.
type rawOutput struct {
	Message  string
	ExitCode int
	Metadata struct{ Exit int }
	Contents []struct{ ExitCode int }
}

func (n callNews) raw() (out rawOutput) {
	agentcli.DecodeEvent(n.RawOutput, &out)
	return out
}

// failed reports whether the call failed. Agents say that a command was completed whatever its exit status.
func (n callNews) failed() bool {
	out := n.raw()
	exitedBadly := out.ExitCode != 0 || out.Metadata.Exit != 0 || len(out.Contents) > 0 && out.Contents[0].ExitCode != 0
	return n.Status == sdk.ToolCallStatusFailed || exitedBadly
}

func (n callNews) output() string {
	var texts []string
	for _, block := range n.Content {
		texts = append(texts, block.Content.Text)
	}
	return cmp.Or(strings.TrimSpace(strings.Join(texts, "\n")), n.raw().Message)
}

// call is all that is known of one use of a tool.
type call struct {
	id string
	// These are as first announced. A later message may be about one aspect of the call, such as a folder.
	name, firstTitle string
	kind             sdk.ToolKind

	title string
	input map[string]any
	paths []string
	// gotInput is closed once hasInput holds.
	gotInput chan struct{}

	logged   bool
	approved []permission.Request
}

func newCall(id string) *call {
	return &call{id: id, input: map[string]any{}, gotInput: make(chan struct{})}
}

func (c *call) add(news callNews) {
	hadInput := c.hasInput()
	c.name = cmp.Or(c.name, news.toolName())
	c.firstTitle, c.title = cmp.Or(c.firstTitle, news.Title), cmp.Or(news.Title, c.title)
	c.kind = cmp.Or(c.kind, news.Kind)
	switch input := news.RawInput.(type) {
	case nil:
	case map[string]any:
		maps.Copy(c.input, input)
	default:
		c.input["input"] = input
	}
	for _, location := range news.Locations {
		c.addPaths(location.Path, true)
	}
	for _, block := range news.Content {
		c.addPaths(block.Path, true)
	}
	c.addPaths(news.RawInput, false)
	if c.hasInput() && !hadInput {
		close(c.gotInput)
	}
}

// pathKey matches the keys of an input that name files or folders. Locations may lack some, such as where a file is moved.
var pathKey = text.Regexp(`(?i)^((file|move|dir|new|old|absolute)_?)?paths?$|^(filename|destination|cwd|workdir|directory|directories|parentdir)$`)

// addPaths adds the paths at any depth of value. isPath says that a string there is one.
func (c *call) addPaths(value any, isPath bool) {
	switch value := value.(type) {
	case string:
		if isPath && value != "" && !slices.Contains(c.paths, value) {
			c.paths = append(c.paths, value)
		}
	case []any:
		for _, item := range value {
			c.addPaths(item, isPath)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			c.addPaths(value[key], pathKey().MatchString(key))
		}
	}
}

// hasInput reports whether the call's arguments are known. OpenCode begins with only the folder.
func (c *call) hasInput() bool {
	_, hasFolder := c.input["cwd"]
	return len(c.input) > 1 || len(c.input) == 1 && !hasFolder
}

func (c *call) edits() bool {
	return c.kind == sdk.ToolKindEdit || c.kind == sdk.ToolKindDelete || c.kind == sdk.ToolKindMove
}

// command returns the command line that the call runs, or "". Another tool's argument may have that name too.
func (c *call) command() string {
	if c.kind != sdk.ToolKindExecute {
		return ""
	}
	words, isList := c.input["command"].([]any)
	if !isList {
		line, _ := c.input["command"].(string)
		return line
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		plain, _ := word.(string)
		quoted[i] = quote(plain)
	}
	return strings.Join(quoted, " ")
}

var plainWord = text.Regexp(`^[\w@%+=:,./-]+$`)

func quote(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return text.ShellWord(word)
}

// isHubTool goes by the name alone, since a title may be the model's own words.
func (c *call) isHubTool() bool { return strings.HasPrefix(c.name, "mcp__"+agentcli.ServerName+"__") }

// event describes the call for the log. A title may be the model's own words, so it stands in only for what is unknown.
func (c *call) event() event {
	e := event{Type: eventCall, ID: c.id, Name: cmp.Or(c.name, string(c.kind))}
	var shown any
	switch {
	case c.command() != "":
		shown = map[string]string{"command": c.command()}
	case (c.edits() || c.kind == sdk.ToolKindRead) && len(c.paths) > 0:
		shown = map[string]string{"path": strings.Join(c.paths, ", ")}
	case !c.hasInput():
		e.Name = cmp.Or(c.title, e.Name)
	case c.kind == sdk.ToolKindOther || c.kind == "":
		e.Name, shown = cmp.Or(c.name, c.firstTitle), c.input
	default:
		shown = c.input
	}
	if shown != nil {
		e.Input = compactJSON(shown)
	}
	return e
}

func compactJSON(value any) []byte {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return []byte(strings.TrimSpace(encoded.String()))
}

// request says what the call would do, for the operator. workDir is where the task works.
func (c *call) request(workDir string) permission.Request {
	switch command := c.command(); {
	case command != "":
		for _, key := range []string{"workdir", "dir_path", "directory", "cwd"} {
			if folder, _ := c.input[key].(string); folder != "" && folder != workDir {
				return permission.Request{Kind: permission.Command, Subject: "cd " + quote(folder) + " && " + command}
			}
		}
		return permission.Request{Kind: permission.Command, Subject: command}
	case c.edits() && len(c.paths) > 0:
		return permission.Request{Kind: permission.Edit, Subject: strings.Join(c.paths, "\n")}
	}
	e := c.event()
	return permission.Request{Kind: permission.Tool, Subject: strings.TrimSpace(e.Name + " " + string(e.Input))}
}
