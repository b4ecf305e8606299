package qwen

import (
	"strconv"

	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// parser reads Qwen Code's stream, which copies Claude Code's.
type parser struct {
	agentcli.StreamJSONParser
}

// Qwen retries for minutes without a word, and has no setting for it. The request log of the OpenAI
// client inside it is the only sign.
var (
	requestLog    = text.Regexp(`^\[log_[0-9a-f]+[],]`)
	requestStatus = text.Regexp(`failed with status (\d+)`)
	requestLost   = text.Regexp(`connection (failed|timed out)`)
)

func (p *parser) Line(line []byte, stderr bool) []workers.Step {
	if requestLog().Match(line) {
		return p.request(line)
	}
	steps := p.StreamJSONParser.Line(line, stderr)
	// Qwen's last words may hide why its last request failed: a lost connection can read
	// `Value of "this" must be of DOMException`.
	if f, last := p.State.Failure, p.State.Retrying; f != nil && f.Cause == workers.CauseOther && last != nil && last.Cause != workers.CauseOther {
		p.State.Failure = last
	}
	// Cumulative.Cost turns true at the result event, whose tokens in Qwen count the whole conversation.
	p.State.Cumulative.Tokens = p.State.Cumulative.Cost
	return steps
}

func (p *parser) request(line []byte) []workers.Step {
	var failure workers.Failure
	switch status := requestStatus().FindSubmatch(line); {
	case status != nil:
		code, _ := strconv.Atoi(string(status[1]))
		failure = agentcli.Classify(code, "")
	case requestLost().Match(line):
		failure = agentcli.Classify(0, "connection failed")
	default:
		p.ClearRetries()
		return nil
	}
	return p.Retry(failure)
}
