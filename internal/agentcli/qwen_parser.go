package agentcli

import (
	"strconv"
	"time"

	"oyakata/internal/text"
)

// qwenParser reads Qwen Code's stream, which copies Claude Code's.
type qwenParser struct {
	claudeParser
	failures int // consecutive
}

// Qwen retries for minutes without a word, and has no setting for it. The request log of the OpenAI
// client inside it is the only sign.
var (
	qwenRequestLog    = text.Regexp(`^\[log_[0-9a-f]+[],]`)
	qwenRequestStatus = text.Regexp(`failed with status (\d+)`)
	qwenRequestLost   = text.Regexp(`connection (failed|timed out)`)
)

func (p *qwenParser) Line(line []byte, stderr bool) []Step {
	if qwenRequestLog().Match(line) {
		return p.request(line)
	}
	steps := p.claudeParser.Line(line, stderr)
	// A result sets Cost. In Qwen's it is the tokens that count the whole conversation.
	p.report.Cumulative.Tokens = p.report.Cumulative.Cost
	return steps
}

func (p *qwenParser) request(line []byte) []Step {
	var failure Failure
	switch status := qwenRequestStatus().FindSubmatch(line); {
	case status != nil:
		code, _ := strconv.Atoi(string(status[1]))
		failure = classify(code, "")
	case qwenRequestLost().Match(line):
		failure = classify(0, "connection failed")
	default:
		p.failures = 0
		return nil
	}
	p.failures++
	return p.retry(p.failures, 1500*time.Millisecond, failure) // about the mean of its first waits
}
