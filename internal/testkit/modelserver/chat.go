package modelserver

import "net/http"

// chat is OpenAI's chat completions API. Its built-in tools are Qwen Code's.
type chat struct{}

func (chat) parse(r *Request, body object) {
	for _, tool := range list(body["tools"]) {
		r.Tools = append(r.Tools, Tool{Name: text(field(tool, "function", "name"))})
	}
	for _, message := range list(body["messages"]) {
		switch role, content := field(message, "role"), text(field(message, "content")); {
		case role == "tool":
			r.add(toolResult, content)
		case role == "user":
			r.add(userText, content)
		case len(list(field(message, "tool_calls"))) > 0:
			r.add(modelCall, "")
		case role == "assistant":
			r.add(modelText, "")
		default:
			r.System += content + "\n"
		}
	}
}

func (chat) shell(command string) call { return gemini{}.shell(command) }

func (chat) write(path, text string) call { return gemini{}.write(path, text) }

func (chat) answer(w http.ResponseWriter, r *Request, out reply) {
	message, finish := object{"role": "assistant", "content": out.text}, "stop"
	if c := out.call; c != nil {
		function := object{"name": c.Name, "arguments": encode(c.args)}
		calls := []any{object{"index": 0, "id": "call_" + r.id, "type": "function", "function": function}}
		message, finish = object{"role": "assistant", "tool_calls": calls}, "tool_calls"
	}
	completion := func(choice object, usage any) object {
		choice["index"] = 0
		return object{"id": "chat_" + r.id, "model": r.Model, "created": 1, "choices": []any{choice}, "usage": usage}
	}
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	if !r.stream {
		sendJSON(w, http.StatusOK, completion(object{"message": message, "finish_reason": finish}, usage))
		return
	}
	sendEvents(w,
		completion(object{"delta": message}, nil),
		completion(object{"delta": object{}, "finish_reason": finish}, usage),
		"[DONE]")
}

func (chat) failure(status int, message string) object { return anthropic{}.failure(status, message) }
