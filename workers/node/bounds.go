package node

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

// The hub does not trust a node, so it holds what one reports to what a local run could.
const (
	maxWorkers    = 100
	maxNameLength = 300 // of a session or a model
	// A failure's JSON has at most this many bytes, and this many levels of objects and arrays.
	maxFailureSize  = 8 * api.MaxMessage
	maxFailureDepth = 32
)

var workerName = text.Regexp(`^[\pL\pN][\pL\pN_.-]{0,63}$`)

// validWorkers returns the workers whose names AGENT.yaml could hold, since names reach briefs and tables.
func (o Offer) validWorkers() []workers.Worker {
	offered := o.Workers[:min(len(o.Workers), maxWorkers)]
	return slices.DeleteFunc(offered, func(w workers.Worker) bool { return !workerName().MatchString(w.Name) })
}

func boundProgress(p workers.Progress) workers.Progress {
	p.Step = text.Line(p.Step, workers.StepLength)
	p.Repeating = text.Line(p.Repeating, workers.StepLength)
	p.Session = text.Head(p.Session, maxNameLength)
	p.Model = text.Head(p.Model, maxNameLength)
	p.Usage.InputTokens = max(p.Usage.InputTokens, 0)
	p.Usage.OutputTokens = max(p.Usage.OutputTokens, 0)
	p.Usage.CachedTokens = max(p.Usage.CachedTokens, 0)
	p.Usage.CostUSD = max(p.Usage.CostUSD, 0)
	return p
}

// boundObstacle drops an obstacle that this version does not know, or that comes with a success. It drops a
// reset that is not a usage limit's, or is further from now than any vendor's.
func boundObstacle(o workers.Outcome, now time.Time) workers.Outcome {
	if o.Reason == "" || o.Obstacle != api.UsageLimit && !o.Obstacle.NeedsOperator() {
		o.Obstacle = ""
	}
	if o.Obstacle != api.UsageLimit || o.ResetAt.Sub(now).Abs() > workers.MaxResetDelay {
		o.ResetAt = time.Time{}
	}
	return o
}

// readFailure decodes a phrase. One that is malformed, too large or too deep becomes clipped text, so
// that the ending which holds it is still taken. It checks the JSON first, because decoding a phrase
// takes time in proportion to its size times its depth.
func readFailure(data json.RawMessage) phrase.Phrase {
	var failure phrase.Phrase
	var prose string
	switch {
	case len(data) == 0:
	case json.Unmarshal(data, &prose) == nil:
		failure = phrase.Text(prose)
	case len(data) > maxFailureSize || tooDeep(data) || json.Unmarshal(data, &failure) != nil:
		failure = phrase.Text(string(data))
	}
	return clipPhrase(failure)
}

func tooDeep(data json.RawMessage) bool {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for depth := 0; depth <= maxFailureDepth; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return true
}

// clipPhrase replaces with clipped text each part of p that is too long in either language. It works
// from the inside out, so that an entry which repeats an argument cannot multiply the length.
func clipPhrase(p phrase.Phrase) phrase.Phrase {
	for i, arg := range p.Args {
		p.Args[i] = clipPhrase(arg)
	}
	if english := p.String(); max(len(english), len(p.In(phrase.Japanese))) > api.MaxMessage {
		const noteLength = 50 // of what Clip puts in place of the middle
		return phrase.Text(text.Clip(english, api.MaxMessage-noteLength))
	}
	return p
}
