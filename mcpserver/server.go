// Package mcpserver serves the orchestrator's operations as MCP tools.
package mcpserver

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/orchestrator"
)

// Server is the MCP endpoint. It must be served behind something that puts the caller in the
// request's context.
type Server struct {
	o    *orchestrator.Orchestrator
	http *server.StreamableHTTPServer
}

// call is one use of a tool.
type call struct {
	ctx     context.Context
	caller  api.Caller
	request mcp.CallToolRequest
	unheard bool // the client may have abandoned the call, so its result does not count as read
}

// noBriefKey marks the context of a client that connected with brief=off.
type noBriefKey struct{}

// sessionIDs issues MCP session ids and accepts any, so that a client's session survives a restart of
// the hub. The ids only keep one client's cancellation from reaching another's request of the same number.
type sessionIDs struct{}

func (sessionIDs) Generate() string               { return rand.Text() }
func (sessionIDs) Validate(string) (bool, error)  { return false, nil }
func (sessionIDs) Terminate(string) (bool, error) { return false, nil }

// New returns the endpoint.
func New(o *orchestrator.Orchestrator) *Server {
	s := &Server{o: o}
	tools := s.tools()
	hooks := &server.Hooks{}
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, r *mcp.InitializeResult) {
		r.Instructions = s.instructions(ctx)
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, r *mcp.DiscoverResult) {
		r.Instructions = s.instructions(ctx)
	})
	core := server.NewMCPServer("oyakata", api.Version(),
		server.WithToolCapabilities(false), server.WithRecovery(), server.WithHooks(hooks),
		server.WithToolFilter(func(ctx context.Context, all []mcp.Tool) []mcp.Tool {
			return slices.DeleteFunc(slices.Clone(all), func(listed mcp.Tool) bool {
				return !slices.ContainsFunc(tools, func(t tool) bool {
					return t.Name == listed.Name && slices.Contains(t.roles, api.CallerOf(ctx).Role)
				})
			})
		}))
	for _, t := range tools {
		core.AddTool(t.Tool, s.handler(t))
	}
	s.http = server.NewStreamableHTTPServer(core,
		server.WithSessionIdManager(sessionIDs{}),
		server.WithSessionIdleTTL(10*time.Minute),
		server.WithDisableStreaming(true), // nothing is pushed outside a call
		server.WithMaxRequestBodyBytes(api.MaxBody),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
		server.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context {
			return context.WithValue(ctx, noBriefKey{}, r.URL.Query().Get("brief") == "off")
		}))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.http.ServeHTTP(w, r) }

// Close releases the endpoint's background work.
func (s *Server) Close(ctx context.Context) error { return s.http.Shutdown(ctx) }

// instructions is the brief, for a master that has not been given it some other way.
func (s *Server) instructions(ctx context.Context) string {
	if off, _ := ctx.Value(noBriefKey{}).(bool); off {
		return ""
	}
	brief, _ := s.o.Brief(api.CallerOf(ctx)) // a worker or an observer is refused, and gets none
	return brief
}

// handler reports failures as results, which the model reads, rather than as protocol errors.
func (s *Server) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := call{ctx: ctx, caller: api.CallerOf(ctx), request: request}
		r, err := t.run(c)
		if err != nil {
			r = result{"error": text.Clip(err.Error(), maxResult/8), "code": api.CodeOf(err)}
		}
		s.o.RecordCall(c.caller, t.Name+" "+encode(request.GetRawArguments()), err)
		if unread, counted := s.o.Unread(c.caller); counted {
			r["unread"] = unread
		}
		answer := mcp.NewToolResultText(encode(r))
		answer.IsError = err != nil
		return answer, nil
	}
}
