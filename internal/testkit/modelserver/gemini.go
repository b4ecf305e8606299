package modelserver

import (
	"net/http"
	"path"
	"strings"
)

type gemini struct{}

func (gemini) parse(r *Request, body object) {
	r.Model, r.stream = strings.CutSuffix(path.Base(r.Path), ":streamGenerateContent")
	r.Model = strings.TrimSuffix(r.Model, ":generateContent")
	r.System = text(field(body, "systemInstruction", "parts"))
	r.schema, _ = field(body, "generationConfig", "responseJsonSchema").(object)
	for _, group := range list(body["tools"]) {
		for _, tool := range list(field(group, "functionDeclarations")) {
			r.Tools = append(r.Tools, Tool{Name: text(field(tool, "name"))})
		}
	}
	for _, content := range list(body["contents"]) {
		for _, part := range list(field(content, "parts")) {
			response := field(part, "functionResponse", "response")
			switch {
			case field(response, "output") != nil:
				r.add(toolResult, text(field(response, "output")))
			case response != nil:
				r.add(toolResult, text(response))
			case field(part, "functionCall") != nil:
				r.add(modelCall, "")
			case field(content, "role") == "user":
				r.add(userText, text(part))
			default:
				r.add(modelText, "")
			}
		}
	}
}

func (gemini) shell(command string) call {
	return call{Tool: Tool{Name: "run_shell_command"}, args: Args{"command": command}}
}

func (gemini) write(path, text string) call {
	return call{Tool: Tool{Name: "write_file"}, args: Args{"file_path": path, "content": text}}
}

func (gemini) answer(w http.ResponseWriter, r *Request, out reply) {
	part := object{"text": out.text}
	if out.call != nil {
		part = object{"functionCall": object{"name": out.call.Name, "args": out.call.args}}
	}
	response := object{
		"candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens,
		},
	}
	if r.stream {
		sendEvents(w, response)
	} else {
		sendJSON(w, http.StatusOK, response)
	}
}

func (gemini) failure(status int, message string) object {
	name := map[int]string{401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}[status]
	if name == "" {
		name = "INTERNAL"
	}
	return object{"error": object{"code": status, "message": message, "status": name}}
}
