package modelserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The requests that Hermes makes.
const (
	AskQueries    = "queries"
	AskEnglish    = "english"
	AskFindings   = "findings"
	AskDraft      = "draft"
	AskValidation = "validation"
	AskReflection = "reflection"
)

// Asks says which of Hermes's requests r is, or "".
func (r *Request) Asks() string {
	for _, kind := range [][2]string{
		{AskEnglish, "queries in English for"}, {AskQueries, `{"queries": [`}, {AskFindings, `{"findings": [`},
		{AskValidation, `{"problems": [`}, {AskReflection, `{"knowledge_gap": `},
		{AskDraft, "You write the summary of a research report"}, {AskDraft, "調査レポートの概要を、日本語の"},
	} {
		if strings.Contains(r.System, kind[1]) {
			return kind[0]
		}
	}
	return ""
}

// Researcher plays Hermes's model. Left alone, it searches for the topic, quotes the best passage,
// cites every finding, and is satisfied.
type Researcher struct {
	server  *Server
	mu      sync.Mutex
	replies map[string][]Step
}

// Researcher makes the server answer Hermes. Call it before any request.
func (s *Server) Researcher() *Researcher {
	s.researcher = &Researcher{server: s, replies: map[string][]Step{}}
	return s.researcher
}

// Next gives the replies to the next requests of a kind, in order.
func (m *Researcher) Next(kind string, steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies[kind] = append(m.replies[kind], steps...)
}

// Asked returns the requests of a kind so far.
func (m *Researcher) Asked(kind string) []*Request {
	return slices.DeleteFunc(m.server.Requests(), func(r *Request) bool { return r.Asks() != kind })
}

// JSON answers with an object: by a call if a tool was offered, and else as text.
func JSON(args Args) Step {
	return Func(func(r *Request) Step {
		if len(r.Tools) > 0 {
			return Call(r.Tools[0].Name, args)
		}
		return Say(encode(args))
	})
}

var (
	topicLine   = regexp.MustCompile(`(?m)^(?:Topic|テーマ): (.*)$`)
	passageHead = regexp.MustCompile(`(?m)^\[(\d+)\] (.*)\n(.*)`)
)

func (m *Researcher) answer(r *Request) Step {
	kind := r.Asks()
	m.mu.Lock()
	if steps := m.replies[kind]; len(steps) > 0 {
		m.replies[kind] = steps[1:]
		m.mu.Unlock()
		return steps[0]
	}
	m.mu.Unlock()
	topic, n := topicLine.FindStringSubmatch(r.Prompt)[1], len(m.Asked(kind))
	numbered := passageHead.FindAllStringSubmatch(strings.ReplaceAll(r.Prompt, "\n[", "\n\n\n["), -1)
	switch kind {
	case AskQueries:
		return JSON(Args{"queries": []string{topic + strings.Repeat(" more", n-1)}})
	case AskEnglish:
		return JSON(Args{"queries": []string{fmt.Sprint("pelican english ", n)}})
	case AskFindings:
		best := numbered[len(numbered)-1]
		return JSON(Args{"findings": []Args{{"source": best[1], "quote": best[3], "claim": "A page says so."}}})
	case AskValidation:
		return JSON(Args{"problems": []string{}, "sufficient": true, "follow_up_queries": []string{}})
	case AskReflection:
		return JSON(Args{"knowledge_gap": "details", "follow_up_query": fmt.Sprint(topic, " gap ", n)})
	}
	draft := "It is so"
	for _, finding := range numbered {
		draft += " [" + finding[1] + "]"
	}
	return Say("<think>Let me see.</think>" + draft + ".")
}
