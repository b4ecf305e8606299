package modelserver

import (
	"net/http"
	"strings"
)

// responses is OpenAI's Responses API, as Codex speaks it.
type responses struct{}

func (responses) parse(r *Request, body object) {
	r.System = text(body["instructions"])
	r.schema, _ = field(body, "text", "format", "schema").(object)
	r.addTools("", body["tools"])
	for _, item := range list(body["input"]) {
		r.addTools("", field(item, "tools"))
		switch kind, role := text(field(item, "type")), field(item, "role"); {
		case strings.HasSuffix(kind, "_output"):
			r.add(toolResult, text(field(item, "output")))
		case strings.HasSuffix(kind, "_call"):
			r.add(modelCall, "")
		case role == "user":
			r.add(userText, text(field(item, "content")))
		case role == "assistant":
			r.add(modelText, "")
		default:
			r.System += "\n" + text(field(item, "content"))
		}
	}
}

func (r *Request) addTools(namespace string, tools any) {
	for _, tool := range list(tools) {
		switch kind, name := text(field(tool, "type")), text(field(tool, "name")); {
		case kind == "namespace":
			r.addTools(name, field(tool, "tools"))
		case name == "":
			r.Tools = append(r.Tools, Tool{Name: kind})
		default:
			r.Tools = append(r.Tools, Tool{Name: name, Namespace: namespace})
		}
	}
}

func (responses) shell(command string) call {
	return call{Tool: Tool{Name: "exec_command"}, args: Args{"cmd": command}}
}

func (responses) write(path, text string) call {
	added := "+" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n+")
	return call{Tool: Tool{Name: "apply_patch"}, input: "*** Begin Patch\n*** Add File: " + path + "\n" + added + "\n*** End Patch\n"}
}

func (responses) answer(w http.ResponseWriter, r *Request, out reply) {
	item := object{
		"type": "message", "id": "msg_" + r.id, "role": "assistant",
		"content": []any{object{"type": "output_text", "text": out.text}},
	}
	if c := out.call; c != nil {
		item = object{"id": "fc_" + r.id, "call_id": "call_" + r.id, "name": c.Name, "status": "completed"}
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
		if c.input != "" {
			item["type"], item["input"] = "custom_tool_call", c.input
		} else {
			item["type"], item["arguments"] = "function_call", encode(c.args)
		}
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	events := []any{object{"type": "response.created", "response": object{"id": "resp_" + r.id}}}
	if strings.Contains(r.Header.Get("User-Agent"), "opencode") { // which, unlike Codex, needs the item to be streamed
		events = append(events, object{"type": "response.output_item.added", "output_index": 0, "item": item})
		if out.call == nil {
			events = append(events, object{"type": "response.output_text.delta", "item_id": item["id"], "delta": out.text})
		}
	}
	sendEvents(w, append(events,
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": object{"id": "resp_" + r.id, "usage": usage}})...)
}

func (responses) failure(status int, message string) object { return chat{}.failure(status, message) }
