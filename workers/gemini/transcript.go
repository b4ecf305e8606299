package gemini

import (
	"bytes"
	"time"

	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// TranscriptFormat describes Gemini's chat files, which have the tokens of a run that sent no result. They leave out
// the small call by which it chooses a model.
func (cli) TranscriptFormat() *workers.TranscriptFormat {
	return &workers.TranscriptFormat{
		Pattern: func(session string) string { return "*/chats/session-*-" + session[:min(len(session), 8)] + ".jsonl" },
		Reply:   recordedReply,
	}
}

// recordedReply reads a message. Gemini writes one again, under the same id, whenever its calls move on.
func recordedReply(line []byte) (workers.Reply, bool) {
	var message struct {
		ID, Type, Model string
		Timestamp       time.Time
		Tokens          *struct{ Input, Output, Cached, Total int64 }
	}
	if !bytes.Contains(line, []byte(`"tokens"`)) || !agentcli.DecodeEvent(line, &message) || message.Type != "gemini" || message.Tokens == nil {
		return workers.Reply{}, false
	}
	t := message.Tokens
	used := tokens{Total: t.Total, Input: t.Input, Output: t.Output, Cached: t.Cached}
	return workers.Reply{ID: message.ID, Time: message.Timestamp, ModelUsage: workers.ModelUsage{Model: message.Model, Usage: used.usage()}}, true
}
