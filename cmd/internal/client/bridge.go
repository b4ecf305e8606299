package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
)

const (
	maxCalls = 256
	// drainTimeout is how long requests may still take after the end of input.
	drainTimeout = 5 * time.Second
)

// repeatableTools only read, or change nothing when called again.
var repeatableTools = []string{"get_tasks", "get_log", "get_diff", "wait", "cancel", "accept", "ask_master"}

// message is what the bridge needs to know of a JSON-RPC message.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method mcp.MCPMethod   `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      map[string]any  `json:"_meta"`
	} `json:"params"`
	Result struct {
		ProtocolVersion string `json:"protocolVersion"`
		IsError         bool   `json:"isError"`
		Content         []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

// unavailable reports whether m is a tool's answer that the hub did nothing, because it is stopping.
func (m message) unavailable() bool {
	var failure api.Error
	return m.Result.IsError && len(m.Result.Content) == 1 &&
		json.Unmarshal([]byte(m.Result.Content[0].Text), &failure) == nil && failure.Code == api.Unavailable
}

type bridge struct {
	client *Client
	token  string

	mu      sync.Mutex
	out     io.Writer
	version string // as negotiated by initialize
	cancels map[string]context.CancelFunc
}

// Bridge serves MCP on in and out, a message a line, by passing each to the hub with token. Calls
// run side by side. It returns at the end of in, or of ctx.
func (c *Client) Bridge(ctx context.Context, token string, in io.Reader, out io.Writer) error {
	b := &bridge{client: c, token: token, out: out, cancels: map[string]context.CancelFunc{}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var calls sync.WaitGroup
	slots := make(chan struct{}, maxCalls)
	if status, err := c.Status(ctx); err == nil && c.opts.URL == "" {
		var keepAlive sync.WaitGroup
		defer keepAlive.Wait()
		defer stop()
		// An open event stream keeps the hub running for as long as the bridge does.
		keepAlive.Go(func() { c.Follow(ctx, status.Seq, nil, func(api.Event) {}) })
	}
	for line := range readLines(ctx, in) {
		var m message
		switch {
		case len(line) > api.MaxBody:
			b.fail(nil, mcp.INVALID_REQUEST, "the message is over 8 MiB, and a prompt is limited to 1 MiB: put the material in a file")
		case len(bytes.TrimSpace(line)) == 0:
		case !json.Valid(line):
			b.fail(nil, mcp.PARSE_ERROR, "the line is not valid JSON")
		case json.Unmarshal(line, &m) == nil && m.Method == mcp.MethodNotificationCancelled:
			b.cancel(m.Params.RequestID)
		default:
			slots <- struct{}{}
			callCtx, done := b.begin(ctx, m.ID)
			calls.Go(func() {
				defer func() { <-slots }()
				defer done()
				b.forward(callCtx, m, line)
			})
		}
	}
	defer time.AfterFunc(drainTimeout, stop).Stop()
	calls.Wait()
	return nil
}

// readLines yields lines until in or ctx ends. A line that is longer than api.MaxBody is cut, but stays longer.
func readLines(ctx context.Context, in io.Reader) iter.Seq[[]byte] {
	// A read of stdin cannot be interrupted, but that of a pipe can. The copy may last as long as the process.
	pipe, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, in)
		_ = feed.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { _ = pipe.Close() })
	return func(yield func([]byte) bool) {
		var line []byte
		for r := bufio.NewReaderSize(pipe, 64<<10); ; {
			piece, err := r.ReadSlice('\n')
			if len(line) <= api.MaxBody {
				line = append(line, piece...)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if ctx.Err() != nil || !yield(line) || err != nil {
				return
			}
			line = nil
		}
	}
}

// begin returns the context of a call, which a cancellation of its id ends.
func (b *bridge) begin(ctx context.Context, id json.RawMessage) (context.Context, func()) {
	if id == nil {
		return ctx, func() {}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, b.cancels[string(id)] = context.WithCancel(ctx)
	return ctx, func() { b.cancel(id) }
}

// cancel ends the call with this id, if it is under way.
func (b *bridge) cancel(id json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cancel := b.cancels[string(id)]; cancel != nil {
		cancel()
		delete(b.cancels, string(id))
	}
}

// forward sends one message to the hub, and writes out the answer or an error.
func (b *bridge) forward(ctx context.Context, m message, line []byte) {
	var params struct {
		Params json.RawMessage `json:"params"`
	}
	_ = json.Unmarshal(line, &params) // the hub reports a message of the wrong shape
	stated, _ := m.Params.Meta[mcp.MetaKeyProtocolVersion].(string)
	b.mu.Lock()
	version := cmp.Or(stated, b.version)
	b.mu.Unlock()
	header := map[string]string{"Accept": "application/json, text/event-stream"}
	if version != "" {
		header[mcp.HeaderProtocolVersion] = version
		maps.Copy(header, mcp.StandardHeaders(version, m.Method, params.Params))
	}
	repeatable := m.Method != mcp.MethodToolsCall || slices.Contains(repeatableTools, m.Params.Name)
	err := b.client.retry(ctx, repeatable, func(hub endpoint) error {
		response, err := b.client.send(ctx, endpoint{hub.url, b.token}, http.MethodPost, "/mcp", header, line)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return b.relay(m, response)
	})
	if err != nil && ctx.Err() == nil && m.ID != nil {
		b.fail(m.ID, mcp.INTERNAL_ERROR, err.Error())
	}
}

// relay writes out the messages in a response. It fails if the request's answer was not among them.
func (b *bridge) relay(request message, response *http.Response) error {
	streamed := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		var m message
		var refused api.Error
		switch {
		case streamed && !isData:
		case json.Unmarshal(data, &refused) == nil && refused.Code != "":
			return &refused
		case json.Unmarshal(data, &m) != nil:
		case m.unavailable():
			return api.Errorf(api.Unavailable, "the hub is stopping")
		default:
			b.write(bytes.TrimSpace(data), m.Result.ProtocolVersion)
			if m.Method == "" {
				return nil
			}
		}
		switch {
		case err != nil && request.ID == nil:
			return nil
		case err != nil && response.StatusCode != http.StatusOK:
			return api.Errorf(api.Invalid, "the hub answered %s", response.Status)
		case err != nil:
			return err
		}
	}
}

func (b *bridge) write(line []byte, negotiated string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.version = cmp.Or(negotiated, b.version)
	_, _ = b.out.Write(append(line, '\n')) // a client that has gone also closes our input
}

func (b *bridge) fail(id json.RawMessage, code int, text string) {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "error": map[string]any{"code": code, "message": text}})
	b.write(line, "")
}
