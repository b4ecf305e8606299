package modelserver

import "net/http"

type anthropic struct{}

func (anthropic) parse(r *Request, body object) {
	r.System = text(body["system"])
	r.schema, _ = field(body, "output_config", "format", "schema").(object)
	for _, tool := range list(body["tools"]) {
		r.Tools = append(r.Tools, Tool{Name: text(field(tool, "name"))})
	}
	for _, message := range list(body["messages"]) {
		blocks := list(field(message, "content"))
		if blocks == nil {
			blocks = []any{field(message, "content")}
		}
		for _, block := range blocks {
			switch kind, role := field(block, "type"), field(message, "role"); {
			case kind == "tool_result":
				r.add(toolResult, text(field(block, "content")))
			case kind == "tool_use":
				r.add(modelCall, "")
			case role == "user":
				r.add(userText, text(block))
			case role == "assistant":
				r.add(modelText, "")
			default:
				r.System += "\n" + text(block)
			}
		}
	}
}

func (anthropic) shell(command string) call {
	return call{Tool: Tool{Name: "Bash"}, args: Args{"command": command}}
}

func (anthropic) write(path, text string) call {
	return call{Tool: Tool{Name: "Write"}, args: Args{"file_path": path, "content": text}}
}

func (anthropic) answer(w http.ResponseWriter, r *Request, out reply) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": out.text}, "end_turn"
	if out.call != nil {
		block = object{"type": "tool_use", "id": "toolu_" + r.id, "name": out.call.Name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(out.call.args)}, "tool_use"
	}
	message := object{
		"id": "msg_" + r.id, "type": "message", "role": "assistant", "model": r.Model, "content": []any{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
	if !r.stream {
		if out.call != nil {
			block["input"] = out.call.args
		} else {
			block["text"] = out.text
		}
		message["content"], message["stop_reason"] = []any{block}, stop
		sendJSON(w, http.StatusOK, message)
		return
	}
	sendEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"})
}

func (anthropic) failure(status int, message string) object {
	kind := map[int]string{401: "authentication_error", 429: "rate_limit_error"}[status]
	if kind == "" {
		kind = "api_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}
