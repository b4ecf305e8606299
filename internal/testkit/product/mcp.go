package product

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
)

// Args are a tool's arguments.
type Args = map[string]any

// MCP is a connected MCP client.
type MCP struct {
	*client.Client
	Hello *mcp.InitializeResult
	p     *Project
}

// Answer holds the fields of any tool's result.
type Answer struct {
	api.Task
	Tasks    []api.Task    `json:"tasks"`
	Cursor   string        `json:"cursor"`
	Log      string        `json:"log"`
	More     bool          `json:"more"`
	Diff     string        `json:"diff"`
	Messages []api.Message `json:"messages"`
	TimedOut bool          `json:"timed_out"`
	Text     string        `json:"-"` // the whole of it
	IsError  bool          `json:"-"`
}

// Serve runs a hub in the foreground until the test ends.
func (p *Project) Serve() {
	p.T.Helper()
	serve := p.Command("serve")
	p.Run("reload") // reports a mistake in AGENT.yaml
	if err := serve.Start(); err != nil {
		p.T.Fatal(err)
	}
	go func() { _ = serve.Wait() }()
	Eventually(p.T, "the hub", func() bool { return p.Status().PID == serve.Process.Pid })
}

// MCP connects over HTTP in a role.
func (p *Project) MCP(role api.Role) *MCP {
	p.T.Helper()
	return p.MCPWith(p.Run("token", "--role", string(role)), mcp.LATEST_PROTOCOL_VERSION)
}

// MCPWith connects over HTTP with a token, in a version of the protocol.
func (p *Project) MCPWith(token, version string) *MCP {
	p.T.Helper()
	t, err := transport.NewStreamableHTTP(p.Status().MCPURL, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	if err != nil {
		p.T.Fatal(err)
	}
	return p.Connect(t, version)
}

// Connect begins MCP on any transport.
func (p *Project) Connect(t transport.Interface, version string) *MCP {
	p.T.Helper()
	m := &MCP{Client: client.NewClient(t), p: p}
	err := m.Start(context.Background())
	if err == nil {
		p.T.Cleanup(func() { _ = m.Close() })
		m.Hello, err = m.Initialize(context.Background(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: version}})
	}
	if err != nil {
		p.T.Fatal(err)
	}
	return m
}

// Try calls a tool. It fails if the result is not one JSON object within the bound.
func (m *MCP) Try(ctx context.Context, tool string, args Args) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	result, err := m.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Text: mcp.GetTextFromContent(result.Content[0]), IsError: result.IsError}
	if n := utf8.RuneCountInString(answer.Text); n > 12000 || len(result.Content) != 1 || result.StructuredContent != nil {
		return answer, fmt.Errorf("%s gave %d parts, the first of %d characters", tool, len(result.Content), n)
	}
	err = json.Unmarshal([]byte(answer.Text), &answer)
	return answer, err
}

// Call calls a tool, which must succeed.
func (m *MCP) Call(tool string, args Args) Answer {
	m.p.T.Helper()
	answer, err := m.Try(context.Background(), tool, args)
	if err != nil || answer.IsError {
		m.p.T.Fatalf("%s: %v %s", tool, err, answer.Text)
	}
	return answer
}

// Fails calls a tool, which must give an error that has these words.
func (m *MCP) Fails(words, tool string, args Args) {
	m.p.T.Helper()
	answer, err := m.Try(context.Background(), tool, args)
	if err != nil || !answer.IsError {
		m.p.T.Errorf("%s: want an error result, got %v %.300s", tool, err, answer.Text)
	}
	Contains(m.p.T, answer.Error, words)
}
