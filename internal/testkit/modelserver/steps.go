package modelserver

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Step is one reply of the model. A tool call moves its script on; anything else ends the turn, or
// is repeated for as long as the CLI retries.
type Step struct {
	reply func(*Request) reply
}

// Args are the arguments of a tool call.
type Args = map[string]any

type reply struct {
	text   string
	call   *call
	status int
	header map[string]string // of a failure
	body   object            // of a failure, in place of the format's plain one
	drop   bool
}

type call struct {
	Tool
	args  Args
	input string // free text in place of args, for the Responses format's custom tools
}

func fixed(out reply) Step { return Step{func(*Request) reply { return out }} }

// Say answers with text.
func Say(text string) Step { return fixed(reply{text: text}) }

// Empty answers with nothing.
func Empty() Step { return fixed(reply{}) }

// Status fails the request with an HTTP status.
func Status(code int) Step { return fixed(reply{status: code}) }

// Drop closes the connection without answering.
func Drop() Step { return fixed(reply{drop: true}) }

// Hang accepts the request, and sends nothing until the client goes or the test ends.
func Hang() Step {
	return Func(func(r *Request) Step {
		<-r.Context().Done()
		return Drop()
	})
}

// Call calls a tool, found as Request.Tool finds it. One that was not offered is called anyway.
func Call(tool string, args Args) Step {
	if args == nil {
		args = Args{}
	}
	return Step{func(r *Request) reply { return r.invoke(call{Tool: Tool{Name: tool}, args: args}) }}
}

// Shell runs a command with the CLI's own shell tool.
func Shell(command string) Step {
	return Step{func(r *Request) reply {
		if _, offered := r.Tool("bash"); offered { // by OpenCode or Copilot CLI, in any format
			return Call("bash", Args{"command": command, "description": "Look around"}).reply(r)
		}
		return r.invoke(r.format.shell(command))
	}}
}

// SlowShell is Shell for a command that may take many seconds. Codex would answer after ten with what had been
// printed by then, so it is asked to wait.
func SlowShell(command string) Step {
	const waitMillis = 120_000
	return Step{func(r *Request) reply {
		if _, isCodex := r.format.(responses); !isCodex {
			return Shell(command).reply(r)
		}
		out := Call("exec_command", Args{"cmd": command, "yield_time_ms": waitMillis}).reply(r)
		if out.call.input != "" {
			out.call.input = fmt.Sprintf("// @exec: {\"yield_time_ms\": %d}\n%s", waitMillis, out.call.input)
		}
		return out
	}}
}

// Write creates a file with the CLI's own tool. The path should be absolute, and the text end in a
// newline, since Codex adds one otherwise.
func Write(path, text string) Step {
	return Step{func(r *Request) reply {
		if _, offered := r.Tool("write"); offered { // by OpenCode
			return Call("write", Args{"filePath": path, "content": text}).reply(r)
		}
		if _, offered := r.Tool("create"); offered { // by Copilot CLI
			return Call("create", Args{"path": path, "file_text": text}).reply(r)
		}
		return r.invoke(r.format.write(path, text))
	}}
}

// Func chooses a step from the request. It runs on the server's goroutine and may block.
func Func(choose func(*Request) Step) Step {
	return Step{func(r *Request) reply { return choose(r).reply(r) }}
}

// Once plays first the first time that it is reached, and its second step from then on: Once(Status(429), Say("ok")).
func Once(first, then Step) Step {
	var reached atomic.Bool
	return Func(func(*Request) Step {
		if reached.Swap(true) {
			return then
		}
		return first
	})
}

// stall is a tool that does not exist. Calling it gets the model another request, and no result.
const stall = "still_connecting"

// Await stalls until an MCP tool is offered, and then plays step. Claude Code as a master does not hold a quick first
// prompt for its MCP servers, so begin its script with this.
func Await(tool string, step Step) Step {
	const pause, maxStalls = 300 * time.Millisecond, 50
	return Func(func(r *Request) Step {
		if _, ok := r.Tool(tool); ok || r.stalls >= maxStalls {
			return step
		}
		time.Sleep(pause)
		return Call(stall, Args{"try": r.stalls})
	})
}

func (r *Request) invoke(c call) reply {
	if tool, ok := r.Tool(c.Name); ok {
		c.Tool = tool
	} else if exec, ok := r.Tool("exec"); ok {
		// Codex's current models reach most tools only from JavaScript.
		var args any = c.args
		if c.input != "" {
			args = c.input
		}
		c = call{Tool: exec, input: fmt.Sprintf(
			"const t = ALL_TOOLS.find(t => t.name == %s || t.name.endsWith(%s)); text(await tools[t.name](%s))",
			encode(c.Name), encode("__"+c.Name), encode(args))}
	} else if c.Name == "apply_patch" {
		// A model that Codex does not know patches through the shell.
		return r.invoke(r.format.shell("apply_patch <<'PATCH'\n" + c.input + "PATCH\n"))
	}
	return reply{call: &c}
}
