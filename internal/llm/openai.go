package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// openAI is OpenAI's chat completions protocol.
type openAI struct {
	*server
	model string
}

func (o openAI) request(r Request) (string, any) {
	messages := make([]object, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = object{"role": m.Role, "content": m.Content}
		var calls []object
		for _, c := range m.Calls {
			calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": wireArguments(c)}})
		}
		if calls != nil {
			messages[i]["tool_calls"] = calls
		}
		if m.Role == ToolRole {
			messages[i]["tool_call_id"] = m.CallID
		}
	}
	body := object{"model": o.model, "messages": messages, "stream": true, "stream_options": object{"include_usage": true}}
	if r.MaxTokens > 0 {
		body["max_tokens"] = r.MaxTokens
	}
	if r.Temperature != nil {
		body["temperature"] = *r.Temperature
	}
	if len(r.Tools) > 0 {
		body["tools"] = wireTools(r.Tools)
	}
	if len(r.Schema) > 0 {
		// Not json_object, which LM Studio refuses and llama-server does not enforce.
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "reply", "schema": r.Schema}}
	}
	return o.base + "/chat/completions", body
}

type openAIMessage struct {
	Content, Reasoning string
	ReasoningContent   string     `json:"reasoning_content"`
	Calls              []wireCall `json:"tool_calls"`
}

func (o openAI) read(line []byte, r *reply) *Error {
	if body, ok := bytes.CutPrefix(line, []byte("error:")); ok { // older llama-servers
		return o.classify(200, body)
	}
	data, event := bytes.CutPrefix(line, []byte("data:"))
	// A line of bare JSON is from a server that does not stream.
	data = bytes.TrimSpace(data)
	if len(data) == 0 || !event && data[0] != '{' {
		return nil
	}
	if string(data) == "[DONE]" {
		r.complete, r.end = true, true
		return nil
	}
	var chunk struct {
		Error   json.RawMessage
		Choices []struct {
			Delta, Message *openAIMessage
			Finish         string `json:"finish_reason"`
		}
		Usage *struct {
			Input  int64 `json:"prompt_tokens"`
			Output int64 `json:"completion_tokens"`
		}
	}
	if err := json.Unmarshal(data, &chunk); err != nil {
		return o.outage("sent a garbled reply: %v", err)
	}
	if hasValue(chunk.Error) {
		return o.classify(200, data)
	}
	if chunk.Usage != nil {
		r.input, r.output = chunk.Usage.Input, chunk.Usage.Output
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	m := cmp.Or(choice.Delta, choice.Message, &openAIMessage{})
	r.write(m.Content, cmp.Or(m.ReasoningContent, m.Reasoning))
	for _, fragment := range m.Calls {
		r.extend(r.callFor(fragment), fragment)
	}
	if choice.Finish != "" {
		r.complete, r.cut = true, choice.Finish == "length"
	}
	return nil
}
