package workers

import (
	"bytes"
	"encoding/json"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	// A failure's JSON has at most this many bytes, and this many levels of objects and arrays.
	maxFailureSize  = 8 * api.MaxMessage
	maxFailureDepth = 32
	// maxFormatSize bounds how often a format can repeat an argument.
	maxFormatSize = 1000
)

// ReadFailure decodes a phrase that a node or an agent has sent. One that is malformed, too large or too deep becomes clipped text, so
// that the ending which holds it is still taken. It checks the JSON first, because decoding a phrase
// takes time in proportion to its size times its depth.
func ReadFailure(data json.RawMessage) phrase.Phrase {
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
	if len(p.Format) > maxFormatSize {
		p = phrase.Text(p.Format)
	}
	if english := p.String(); max(len(english), len(p.In(phrase.Japanese))) > api.MaxMessage {
		const noteLength = 50 // of what Clip puts in place of the middle
		return phrase.Text(text.Clip(english, api.MaxMessage-noteLength))
	}
	return p
}
