package codex

import (
	"bytes"
	"time"

	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// TranscriptFormat describes Codex's rollout files. They are the only place that names its model, and they have the
// tokens of a turn that did not complete.
func (cli) TranscriptFormat() *workers.TranscriptFormat {
	return &workers.TranscriptFormat{
		Pattern: func(thread string) string { return "*/*/*/rollout-*-" + thread + ".jsonl" },
		Reply:   recordedReply,
	}
}

func recordedReply(line []byte) (workers.Reply, bool) {
	const usageRecord = "token_usage_record"
	var record struct {
		Type      string
		Timestamp time.Time
		Payload   struct {
			Model string
			Usage tokens
		}
	}
	if !bytes.Contains(line, []byte(usageRecord)) || !agentcli.DecodeEvent(line, &record) || record.Type != usageRecord {
		return workers.Reply{}, false
	}
	return workers.Reply{
		Time:       record.Timestamp,
		ModelUsage: workers.ModelUsage{Model: record.Payload.Model, Usage: record.Payload.Usage.usage()},
	}, true
}
