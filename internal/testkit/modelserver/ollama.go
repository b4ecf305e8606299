package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// LocalModel is the one model that the server lists. It takes tools, and has a window of localWindow.
const (
	LocalModel  = "gemma:scripted"
	localWindow = 131072
)

// ollama is Ollama's native chat API. Its built-in tools are those of oyakata's own agent.
type ollama struct{}

func (ollama) parse(r *Request, body object) {
	chat{}.parse(r, body)
	r.stream = body["stream"] != false
	r.schema, _ = body["format"].(object)
}

func (ollama) shell(command string) call {
	return call{Tool: Tool{Name: "shell"}, args: Args{"command": command}}
}

func (ollama) write(path, text string) call {
	return call{Tool: Tool{Name: "write_file"}, args: Args{"path": path, "content": text}}
}

func (ollama) answer(w http.ResponseWriter, r *Request, out reply) {
	message := object{"role": "assistant", "content": out.text}
	if c := out.call; c != nil {
		message["tool_calls"] = []any{object{"id": "call_" + r.id, "function": object{"index": 0, "name": c.Name, "arguments": c.args}}}
	}
	last := object{
		"model": r.Model, "message": message, "done": true, "done_reason": "stop",
		"prompt_eval_count": InputTokens, "eval_count": OutputTokens,
	}
	if !r.stream {
		sendJSON(w, http.StatusOK, last)
		return
	}
	last["message"] = object{"role": "assistant", "content": ""}
	w.Header().Set("Content-Type", "application/x-ndjson")
	_, _ = fmt.Fprintf(w, "%s\n%s\n", encode(object{"model": r.Model, "message": message, "done": false}), encode(last))
}

func (ollama) failure(_ int, message string) object { return object{"error": message} }

// describe answers a question about the server's models, and reports whether the request was one.
func describe(w http.ResponseWriter, r *http.Request, raw []byte) bool {
	switch r.Method + " " + r.URL.Path {
	case "GET /api/version":
		sendJSON(w, http.StatusOK, object{"version": "0.24.0"})
	case "GET /api/tags":
		sendJSON(w, http.StatusOK, object{"models": []any{object{"name": LocalModel, "model": LocalModel}}})
	case "GET /v1/models":
		if r.Header.Get("Anthropic-Version") != "" {
			return false // Anthropic's list has another shape
		}
		sendJSON(w, http.StatusOK, object{"object": "list", "data": []any{object{"id": LocalModel, "object": "model"}}})
	case "POST /api/show":
		var body struct{ Model string }
		if json.Unmarshal(raw, &body) != nil || body.Model != LocalModel {
			sendJSON(w, http.StatusNotFound, object{"error": fmt.Sprintf("model '%s' not found", body.Model)})
			break
		}
		sendJSON(w, http.StatusOK, object{
			"capabilities": []string{"completion", "tools"},
			"model_info":   object{"general.architecture": "gemma", "gemma.context_length": localWindow},
		})
	default:
		return false
	}
	return true
}
