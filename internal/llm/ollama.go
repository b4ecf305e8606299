package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"oyakata/internal/phrase"
)

const ollamaWindow = 16384

// ollama is Ollama's native protocol, the only one in which it can be told not to cut a prompt.
type ollama struct {
	*server
	model  string
	window int // fixed, as a change reloads the model
}

func (o ollama) request(r Request) (string, any) {
	messages := make([]object, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = object{"role": m.Role, "content": m.Content}
		var calls []object
		for _, c := range m.Calls {
			calls = append(calls, object{"id": c.ID, "function": object{"name": c.Name, "arguments": json.RawMessage(wireArguments(c))}})
		}
		if calls != nil {
			messages[i]["tool_calls"] = calls
		}
		if m.Role == ToolRole {
			messages[i]["tool_name"], messages[i]["tool_call_id"] = m.Name, m.CallID
		}
	}
	// Ollama up to 0.24 at least penalises a token that it has just seen. Both agents must copy text exactly.
	options := object{"num_ctx": o.window, "repeat_penalty": 1}
	if r.MaxTokens > 0 {
		options["num_predict"] = r.MaxTokens
	}
	if r.Temperature != nil {
		options["temperature"] = *r.Temperature
	}
	body := object{"model": o.model, "messages": messages, "stream": true, "truncate": false, "shift": false, "options": options}
	if len(r.Tools) > 0 {
		body["tools"] = wireTools(r.Tools)
	}
	if len(r.Schema) > 0 {
		body["format"] = r.Schema
	}
	return o.root + "/api/chat", body
}

func (o ollama) read(line []byte, r *reply) *Error {
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	var chunk struct {
		Error   json.RawMessage
		Message struct {
			Content, Thinking string
			Calls             []wireCall `json:"tool_calls"`
		}
		Done   bool
		Reason string `json:"done_reason"`
		Input  int64  `json:"prompt_eval_count"`
		Output int64  `json:"eval_count"`
	}
	if err := json.Unmarshal(line, &chunk); err != nil {
		return o.outage("sent a garbled reply: %v", err)
	}
	if hasValue(chunk.Error) {
		return o.classify(200, line)
	}
	r.write(chunk.Message.Content, chunk.Message.Thinking)
	for _, call := range chunk.Message.Calls {
		r.extend(r.newCall(0), call)
	}
	if chunk.Done {
		r.complete, r.end, r.cut = true, true, chunk.Reason == "length"
		r.input, r.output = chunk.Input, chunk.Output
	}
	return nil
}

// listOllama returns no catalog, and no error, for a server of another kind.
func listOllama(ctx context.Context, s *server) (*catalog, *Error) {
	var tags struct {
		Models *[]struct {
			Name   string
			Remote string `json:"remote_host"`
		}
		Data json.RawMessage // llama-server may answer here too, with both lists
	}
	if e := s.requestJSON(ctx, s.root+"/api/tags", nil, &tags); e != nil || tags.Models == nil || hasValue(tags.Data) {
		return nil, e
	}
	c := &catalog{server: s, provider: providerOllama, install: func(name string) phrase.Phrase {
		command := "ollama pull " + cmp.Or(name, suggestedModel)
		if s.hostport != "127.0.0.1:"+ollamaPort {
			command = "OLLAMA_HOST=" + s.root + " " + command
		}
		return phrase.Sprintf("Run `%s`.", command)
	}}
	for _, m := range *tags.Models {
		c.models = append(c.models, modelInfo{id: m.Name, forwarded: m.Remote != "" || Forwarded(m.Name)})
	}
	return c, nil
}

// withDetails adds what Ollama's list of models does not say. Other servers have no more to tell.
func (c *catalog) withDetails(ctx context.Context, m modelInfo) (modelInfo, *Error) {
	if c.provider != providerOllama {
		return m, nil
	}
	var show struct {
		Capabilities []string
		Remote       string         `json:"remote_host"`
		Info         map[string]any `json:"model_info"`
	}
	if e := c.requestJSON(ctx, c.root+"/api/show", object{"model": m.id}, &show); e != nil {
		return m, e
	}
	unknown := len(show.Capabilities) == 0 // an old server; a request will tell
	m.tools = unknown || slices.Contains(show.Capabilities, "tools")
	m.embedding = !unknown && !slices.Contains(show.Capabilities, "completion")
	m.forwarded = m.forwarded || show.Remote != ""
	trained, _ := show.Info[fmt.Sprint(show.Info["general.architecture"], ".context_length")].(float64)
	m.trained = int(trained)
	return m, nil
}

func ollamaModel(s *server, m modelInfo, o Options) *Model {
	window := cmp.Or(o.Window, ollamaWindow)
	raise := phrase.Sprintf("Set a larger window in oyakata's settings for this model; Ollama needs no change, but more memory.")
	if m.trained > 0 && window >= m.trained {
		window = m.trained
		raise = phrase.Sprintf("%s was trained for no more than %d tokens; choose a model with a larger window.", m.id, window)
	}
	return &Model{
		ContentGenerator: &generator{server: s, protocol: ollama{s, m.id, window}, options: o, silentDuringCalls: true},
		URL:              s.root, Provider: providerOllama, Name: m.id, Window: window, Tools: m.tools, Raise: raise,
	}
}
