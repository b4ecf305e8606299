package gemma

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers/gemma/internal/tools"
)

const (
	serverStartTimeout = 30 * time.Second
	serverCallTimeout  = 5 * time.Minute
)

var notInName = text.Regexp(`[^A-Za-z0-9_-]`)

// serverTools connects to the configured MCP servers. One that fails is left out, with a note.
func (a *agent) serverTools(ctx context.Context, job api.AgentJob, env []string) (found []tools.Tool, disconnect func()) {
	if (job.Offline || job.Output != "") && len(job.Servers) > 0 {
		a.note("The MCP servers are left out, since this task is local-only.")
		return nil, func() {}
	}
	var clients []*client.Client
	for _, name := range slices.Sorted(maps.Keys(job.Servers)) {
		c, listed, err := connectServer(ctx, job.Servers[name], job.WorkDir, env)
		if c != nil {
			clients = append(clients, c)
		}
		if err != nil {
			a.note("The MCP server %s is not available, so its tools are left out: %v", name, err)
		}
		for _, t := range listed {
			readOnly := t.Annotations.ReadOnlyHint != nil && *t.Annotations.ReadOnlyHint
			if readOnly || job.Access == "edit" || job.Access == "full" {
				found = append(found, serverTool(c, name, t, readOnly))
			}
		}
	}
	return found, func() {
		for _, c := range clients {
			_ = c.Close()
		}
	}
}

// connectServer returns a client and its tools. The caller closes a client that is not nil, even after an error.
func connectServer(ctx context.Context, s api.MCPServer, dir string, env []string) (_ *client.Client, _ []mcp.Tool, err error) {
	var link transport.Interface
	if len(s.Command) > 0 {
		link = transport.NewStdioWithOptions(s.Command[0], nil, nil, transport.WithCommandFunc(func(ctx context.Context, _ string, _, _ []string) (*exec.Cmd, error) {
			cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
			cmd.Dir, cmd.Env = dir, env
			return cmd, nil
		}))
	} else {
		headers := map[string]string{}
		if token, ok := environ.Lookup(env, s.TokenEnv); ok {
			headers["Authorization"] = "Bearer " + token
		}
		if link, err = transport.NewStreamableHTTP(s.URL, transport.WithHTTPHeaders(headers)); err != nil {
			return nil, nil, err
		}
	}
	c := client.NewClient(link)
	if err := c.Start(ctx); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, serverStartTimeout)
	defer cancel()
	hello := mcp.InitializeParams{ProtocolVersion: "2025-06-18", ClientInfo: mcp.Implementation{Name: "oyakata", Version: api.Version()}}
	if _, err := c.Initialize(ctx, mcp.InitializeRequest{Params: hello}); err != nil {
		return c, nil, err
	}
	list, err := c.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return c, nil, err
	}
	return c, list.Tools, nil
}

func serverTool(c *client.Client, server string, t mcp.Tool, readOnly bool) tools.Tool {
	schema := t.RawInputSchema
	if schema == nil {
		schema, _ = json.Marshal(t.InputSchema) // it was decoded from JSON
	}
	run := func(ctx context.Context, written string) (string, error) {
		var arguments map[string]any
		if err := json.Unmarshal([]byte(written), &arguments); err != nil {
			return "", phrase.Errorf("the arguments must be one JSON object, like this schema: %s", schema)
		}
		ctx, cancel := context.WithTimeout(ctx, serverCallTimeout)
		defer cancel()
		result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: t.Name, Arguments: arguments}})
		if err != nil {
			return "", err
		}
		var parts []string
		for _, content := range result.Content {
			part := "[content that is not text]"
			if words, ok := mcp.AsTextContent(content); ok {
				part = words.Text
			}
			parts = append(parts, part)
		}
		if parts == nil && result.StructuredContent != nil {
			structured, _ := json.Marshal(result.StructuredContent)
			parts = []string{string(structured)}
		}
		if result.IsError {
			return "", errors.New(strings.Join(parts, "\n"))
		}
		return strings.Join(parts, "\n"), nil
	}
	name := text.Head(notInName().ReplaceAllString(server+"__"+t.Name, "_"), 64)
	return tools.Tool{Name: name, Description: text.Line(t.Description, 400), Schema: schema, Changes: !readOnly, Run: run}
}
