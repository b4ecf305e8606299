package gemma

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"oyakata/internal/api"
	"oyakata/internal/llm"
	"oyakata/workers/gemma/internal/tools"
)

// chat is a request as Ollama gets it.
type chat struct {
	Messages []struct{ Role, Content string }
	Tools    []json.RawMessage
	Format   json.RawMessage
	body     string
}

func (c chat) last() string { return c.Messages[len(c.Messages)-1].Content }

// A turn is Ollama's reply: an HTTP status and an error, or a message.
type turn struct {
	status int
	body   string
}

func say(words string) turn {
	content, _ := json.Marshal(words)
	return turn{200, `{"message":{"role":"assistant","content":` + string(content) + `},"done":true,"done_reason":"stop","prompt_eval_count":100,"eval_count":10}`}
}

func calls(pairs ...string) turn {
	var list []string
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, fmt.Sprintf(`{"function":{"name":%q,"arguments":%s}}`, pairs[i], pairs[i+1]))
	}
	return turn{200, `{"message":{"role":"assistant","content":"","tool_calls":[` + strings.Join(list, ",") + `]},"done":true,"done_reason":"stop"}`}
}

func refuse(status int, words string) turn { return turn{status, fmt.Sprintf(`{"error":%q}`, words)} }

// bench is a workspace and a scripted Ollama, whose last turn repeats.
type bench struct {
	*testing.T
	job    api.AgentJob
	board  Board
	tools  bool
	script func(n int, c chat) turn
	chats  []chat
	events []api.AgentEvent
}

func newBench(t *testing.T, turns ...turn) *bench {
	t.Parallel()
	b := &bench{T: t, tools: true, script: func(n int, _ chat) turn { return turns[min(n, len(turns)-1)] }}
	ollama := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := map[string]string{"/api/version": `{"version":"0.24.0"}`, "/api/tags": `{"models":[{"name":"gemma3:1b","model":"gemma3:1b"}]}`,
			"/api/show": `{"capabilities":["completion"` + map[bool]string{true: `,"tools"`}[b.tools] + `]}`}[r.URL.Path]
		if r.URL.Path == "/api/chat" {
			data, _ := io.ReadAll(r.Body)
			c := chat{body: string(data)}
			_ = json.Unmarshal(data, &c)
			next := b.script(len(b.chats), c)
			b.chats, reply = append(b.chats, c), next.body
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(next.status)
		} else if reply == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintln(w, reply)
	}))
	t.Cleanup(ollama.Close)
	b.job = api.AgentJob{Prompt: "THE-TASK", BaseURL: ollama.URL, WorkDir: t.TempDir(), Access: "edit", Conversation: filepath.Join(t.TempDir(), "talk.json")}
	return b
}

func (b *bench) run() (string, error) {
	return Run(b.Context(), b.job, nil, b.board, func(e api.AgentEvent) { b.events = append(b.events, e) })
}

func (b *bench) answers(want string) {
	b.Helper()
	if got, err := b.run(); got != want || err != nil {
		b.Fatalf("got %q, %v; want %q\n%+v", got, err, want, b.events)
	}
}

func (b *bench) fails(words string) {
	b.Helper()
	if _, err := b.run(); err == nil || !strings.Contains(err.Error(), words) || b.events[len(b.events)-1].Type != api.AgentFailed {
		b.Fatalf("got %v, want a failure with %q", err, words)
	}
}

func (b *bench) has(got string, words ...string) {
	b.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			b.Errorf("%q is missing from %.1500s", word, got)
		}
	}
}

func (b *bench) write(name, content string) {
	if err := os.WriteFile(filepath.Join(b.job.WorkDir, name), []byte(content), 0o644); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(b.job.WorkDir, name))
	return string(data)
}

const writeA = `{"path": "a.txt", "content": "<think>kept</think> {\"name\": \"list_dir\", \"arguments\": {}}"}`

const contentA = `<think>kept</think> {"name": "list_dir", "arguments": {}}`

func TestItWorksThroughToolsWithAStablePrefix(t *testing.T) {
	b := newBench(t, calls("read_file", `{"path": "n.txt"}`), calls("edit_file", `{"path": "n.txt", "old": "一", "new": "二"}`), say("<think>hm</think>直しました"))
	b.write("n.txt", "一\r\n")
	b.write("AGENTS.md", "Use tabs.")
	b.answers("直しました")
	b.has(b.chats[0].body, "Use tabs.", "AGENTS.md, n.txt", "THE-TASK")
	if b.read("n.txt") != "二\r\n" {
		t.Errorf("n.txt holds %q", b.read("n.txt"))
	}
	for i, c := range b.chats[1:] {
		if before := b.chats[i]; fmt.Sprint(c.Messages[:len(before.Messages)], c.Tools) != fmt.Sprint(before.Messages, before.Tools) {
			t.Errorf("request %d does not begin as the one before", i+2)
		}
	}
}

func TestCallsWrittenAsTextAreRecovered(t *testing.T) {
	call := `{"name": "write_file", "arguments": ` + writeA + `}`
	for name, written := range map[string]string{
		"bare": call, "fenced": "Here:\n```json\n" + call + "\n```", "tagged": "<tool_call>\n" + call + "\n</tool_call>", "listed": "[" + call + "]",
		"LM Studio": "[TOOL_REQUEST]" + call + "[END_TOOL_REQUEST]", "Llama": strings.Replace(call, "arguments", "parameters", 1),
		"XML": "<tool_call><function=write_file>\n<parameter=path>\na.txt\n</parameter>\n<parameter=content>\n" + contentA + "\n</parameter>\n</function></tool_call>",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, say(written), say("done"))
			b.answers("done")
			if b.read("a.txt") != contentA || len(b.chats[1].Messages) != 4 {
				t.Errorf("a.txt holds %q after %+v", b.read("a.txt"), b.chats[1].Messages)
			}
		})
	}
}

func TestJSONThatIsNoCallIsAnAnswer(t *testing.T) {
	const answer = `The settings are {"name": "deploy", "arguments": {"to": "staging"}} and {"name": "write_file"}.`
	newBench(t, say(answer)).answers(answer)
}

func TestAModelWithoutToolsWritesActions(t *testing.T) {
	actions := []turn{say(`{"tool": "write_file", "arguments": ` + writeA + `}`), say(`{"tool": "finish", "arguments": {"answer": "done"}}`)}
	for name, first := range map[string][]turn{
		"says so": nil, "refuses them": {refuse(400, "gemma3 does not support tools")}, "gives nothing under the schema": {say("")},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, append(first, actions...)...)
			b.tools = name == "refuses them"
			b.answers("done")
			last := b.chats[len(b.chats)-1]
			b.has(last.last(), "Result of write_file")
			if b.read("a.txt") != contentA || len(last.Tools) > 0 || json.Valid(last.Format) == strings.HasPrefix(name, "gives") {
				t.Errorf("a.txt holds %q after %s", b.read("a.txt"), last.body)
			}
		})
	}
}

func TestTheActionFormatRulesOutInventedPathsAndRuts(t *testing.T) {
	b := newBench(t, say(`{"tool": "grep", "arguments": {"pattern": "x"}}`), say(`{"tool":"grep","arguments":{ "pattern":"x" }}`), say("done"))
	b.tools = false
	b.write("実在.txt", "")
	b.answers("done")
	b.has(string(b.chats[1].Format), `"path":{"enum":["実在.txt"]}`, `"grep"`)
	if strings.Contains(string(b.chats[2].Format), `"grep"`) || b.chats[2].Messages[0] != b.chats[0].Messages[0] {
		t.Errorf("after a repeat: %s", b.chats[2].body)
	}
}

func TestMistakesGetACorrection(t *testing.T) {
	for correction, mistake := range map[string]turn{
		"was empty":              say(""),
		"could not be read":      say(`<tool_call>{"name": "write_file", "arguments": {"path": "a.txt", "content": "cut`),
		"valid JSON":             refuse(500, "error parsing tool call: raw='x'"),
		"was cut off":            {200, `{"message":{"content":"so the"},"done":true,"done_reason":"length"}`},
		"content":                calls("write_file", `{"path": "a.txt"}`),
		"did you mean read_file": calls("readfile", `{}`),
		"do it now":              say("I will now read the file."),
		"has been changed. If":   say("The typo has been corrected."),
		"No file has been":       say("```go\nfunc fixed() {}\n```"),
	} {
		t.Run(correction, func(t *testing.T) {
			b := newBench(t)
			b.script = func(_ int, c chat) turn {
				if len(c.Messages) == 2 && !strings.Contains(c.last(), "Your ") {
					return mistake
				}
				return say("done")
			}
			b.answers("done")
			b.has(fmt.Sprint(b.chats[len(b.chats)-1].Messages[1:]), correction)
			if b.read("a.txt") != "" {
				t.Error("a broken call was made")
			}
		})
	}
}

func TestAClaimOfAChangeThatFailedIsNeverDone(t *testing.T) {
	edit := calls("edit_file", `{"path": "a.txt", "old": "x", "new": "y"}`)
	t.Run("a claim", func(t *testing.T) { newBench(t, edit, say("The value is now y.")).fails("but changed nothing") })
	t.Run("a claim after a failed command", func(t *testing.T) {
		var p progress
		_, _ = p.record(llm.Call{Name: "edit_file"}, &tools.Tool{Changes: true}, "no such text", false)
		_, _ = p.record(llm.Call{Name: "shell"}, &tools.Tool{Changes: true}, "1 test failed", true)
		if p.checkClaim("The bug has been fixed.") == nil {
			t.Error("it was believed")
		}
	})
	t.Run("an admission", func(t *testing.T) { newBench(t, edit, say("There is no a.txt.")).answers("There is no a.txt.") })
}

func TestAnEmptyReplyIsNeverDone(t *testing.T) { newBench(t, say(" \n")).fails("it was empty") }

func TestARateLimitIsNamedForTheRecoveryPolicy(t *testing.T) {
	b := newBench(t, refuse(429, "slow down"))
	b.fails("slow down")
	if b.events[len(b.events)-1].Cause != api.CauseExhausted || b.events[len(b.events)-1].Session != "talk.json" {
		t.Errorf("got %+v", b.events[len(b.events)-1])
	}
}

func TestLoopsAreCapped(t *testing.T) {
	t.Run("the same failed edit", func(t *testing.T) {
		b := newBench(t, calls("edit_file", `{"path": "a.txt", "old": "x", "new": "y"}`))
		b.fails("round in circles")
		b.has(b.chats[2].last(), "already made this call")
	})
	t.Run("66 calls in a turn", func(t *testing.T) {
		var many []string
		for i := range 66 {
			many = append(many, "write_file", fmt.Sprintf(`{"path": "%d", "content": "x"}`, i))
		}
		b := newBench(t, calls(many...), say("done"))
		b.answers("done")
		if b.read("7") == "" || b.read("8") != "" {
			t.Error("not exactly eight were made")
		}
		b.has(b.chats[1].last(), "other 58 calls were not made")
	})
	t.Run("endless new mistakes", func(t *testing.T) {
		b := newBench(t)
		b.script = func(n int, _ chat) turn { return calls("read_file", fmt.Sprintf(`{"path": "invented%d"}`, n)) }
		b.fails("10 of the model's calls in a row failed")
	})
	t.Run("endless new calls", func(t *testing.T) {
		b := newBench(t)
		b.job.Conversation, b.script = "", func(n int, _ chat) turn { return calls("glob", fmt.Sprintf(`{"pattern": "%d"}`, n)) }
		b.fails("100 turns")
	})
	t.Run("but testing after each change is no loop", func(t *testing.T) {
		b := newBench(t)
		b.script = func(n int, _ chat) turn {
			if n == 10 {
				return say("done")
			}
			return calls("write_file", fmt.Sprintf(`{"path": "a", "content": "%d"}`, n), "glob", `{"pattern": "*"}`)
		}
		b.answers("done")
	})
}

func TestTheHistoryIsCompactedOpenlyAndKeepsTheTask(t *testing.T) {
	b := newBench(t)
	b.job.Context = 4096
	b.write("big.txt", strings.Repeat("長い日本語の行です。\n", 9000))
	b.script = func(n int, c chat) turn {
		// Stricter than the agent's estimate: two tokens a Japanese character.
		if wide := strings.Count(c.body, "長い日本語の行です。") * 10; 2*wide+(len(c.body)-3*wide)/4 > 4096 {
			return refuse(400, "the input length exceeds the context length")
		}
		if n > 60 {
			return say("done")
		}
		return calls("read_file", fmt.Sprintf(`{"path": "big.txt", "offset": %d}`, 1+n*100))
	}
	b.answers("done")
	for _, c := range b.chats {
		b.has(c.Messages[1].Content, "THE-TASK")
	}
	b.has(b.chats[len(b.chats)-1].body, "Earlier steps", "長い日本語", `"truncate":false`)
	b.has(fmt.Sprint(b.events), "Shortened the history", "small for an agent")
}

func TestATaskThatCannotFitIsRefusedNotCut(t *testing.T) {
	b := newBench(t, say("done"))
	b.job.Context, b.job.Prompt = 4096, strings.Repeat("あ", 4000)
	b.fails("does not fit the model's window")
	if len(b.chats) > 0 {
		t.Error("it was sent")
	}
}

func TestAReaderIsOfferedNothingThatWrites(t *testing.T) {
	b := newBench(t, calls("write_file", writeA), say("could not"))
	b.job.Access = "read"
	b.answers("could not")
	if b.read("a.txt") != "" || strings.Contains(b.chats[0].body, "write_file") || !strings.Contains(fmt.Sprintf("%+v", b.events), "Denied:write_file") {
		t.Errorf("got %+v", b.events)
	}
}

func TestAnInterruptedConversationGoesOn(t *testing.T) {
	b := newBench(t, say("went on"))
	b.job.Resume = true
	b.fails("is gone")
	if b.events[0].Cause != api.CauseNoConversation {
		t.Errorf("got %+v", b.events)
	}
	const saved = `{"format": 1, "entries": [{"role": "user", "content": "EARLIER", "pinned": true},
		{"role": "assistant", "calls": [{"id": "1", "name": "glob", "arguments": "{}"}, {"id": "2", "name": "shell", "arguments": "{}"}]},
		{"role": "tool", "call_id": "1", "name": "glob", "content": "FOUND"}]}`
	if err := os.WriteFile(b.job.Conversation, []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	b.answers("went on")
	b.has(fmt.Sprint(b.chats[0].Messages[1:]), "{user EARLIER}", "{tool FOUND} {tool Interrupted", "{user THE-TASK}")
}

func TestToolsOfAnMCPServerAreOfferedByAccess(t *testing.T) {
	docs := server.NewMCPServer("docs", "1")
	answer := func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("found " + r.GetString("q", "")), nil
	}
	docs.AddTool(mcp.NewTool("search", mcp.WithString("q"), mcp.WithReadOnlyHintAnnotation(true)), answer)
	docs.AddTool(mcp.NewTool("erase"), answer)
	site := httptest.NewServer(server.NewStreamableHTTPServer(docs))
	t.Cleanup(site.Close)
	b := newBench(t, calls("docs__search", `{"q": "猫"}`), say("done"))
	b.job.Access, b.job.Servers = "read", map[string]api.MCPServer{"docs": {URL: site.URL}, "broken": {Command: []string{"/no/such/server"}}}
	b.answers("done")
	b.has(b.chats[1].last()+fmt.Sprint(b.events), "found 猫", "broken is not available")
	if strings.Contains(b.chats[0].body, "erase") {
		t.Error("a reader was offered a tool that writes")
	}
}
