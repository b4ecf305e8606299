package acp

import (
	"encoding/json"
	"io"
	"strings"
	"sync"

	"oyakata/internal/api"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// maxLine is the most of the model's words that wait for the end of their line.
const maxLine = 64 << 10

// Reporter prints the client's events, and keeps what the turn has come to. It is safe for concurrent use.
type Reporter struct {
	mu  sync.Mutex
	out *json.Encoder
	// unprinted waits for the end of its line. The shim finds a secret only if it is in one piece.
	unprinted strings.Builder
	// answer is what the model has said since its last call, and lastPiece is how that ended.
	answer    strings.Builder
	lastPiece string
	problem   *Problem
	spent     spent
}

func newReporter(out io.Writer) *Reporter {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return &Reporter{out: encoder}
}

func (r *Reporter) print(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.printLocked(e)
}

func (r *Reporter) printLocked(e event) {
	r.flushLocked()
	_ = r.out.Encode(e) // with nobody to read it, the run is lost anyway
}

func (r *Reporter) flushLocked() {
	if r.unprinted.Len() > 0 {
		_ = r.out.Encode(event{Type: eventSay, Text: r.unprinted.String()})
		r.unprinted.Reset()
	}
}

// Note logs a remark of the agent's own.
func (r *Reporter) Note(words string) { r.print(event{Type: eventNote, Text: words}) }

// Retry reports a request that has failed, and may be sent again.
func (r *Reporter) Retry(p Problem) { r.print(event{Type: eventRetry, Problem: p.clipped()}) }

// Fail records why the turn is failing. That is forgotten if the model answers afterwards.
func (r *Reporter) Fail(p Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problem = &p
}

func (p Problem) clipped() *Problem {
	p.Words = agentcli.Clip(p.Words, 8*agentcli.MaxMessage)
	return &p
}

// Spend adds the tokens and the cost of one reply. The input tokens include the cached ones.
func (r *Reporter) Spend(model string, reply api.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent.CostUSD += reply.CostUSD
	reply.CostUSD = 0
	r.spent.ByModel = workers.AddUsage(r.spent.ByModel, model, reply)
	_ = r.out.Encode(event{Type: eventUsage, Spent: &r.spent})
}

// setConversationCost records what the conversation has cost, in its earlier runs too.
func (r *Reporter) setConversationCost(dollars float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent.CostUSD, r.spent.WholeConversation = dollars, true
	_ = r.out.Encode(event{Type: eventUsage, Spent: &r.spent})
}

func (r *Reporter) say(piece string) {
	if piece == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problem, r.lastPiece = nil, piece
	if r.answer.Len() <= agentcli.MaxAnswer {
		r.answer.WriteString(piece)
	}
	lineEnd := strings.LastIndexByte(piece, '\n') + 1
	r.unprinted.WriteString(piece[:lineEnd])
	if lineEnd > 0 || r.unprinted.Len() > maxLine {
		r.flushLocked()
	}
	r.unprinted.WriteString(piece[lineEnd:])
}

// turn is what a turn has come to.
type turn struct {
	answer, lastPiece string
	problem           *Problem
}

// takeTurn returns what has been said and recorded since it was last called.
func (r *Reporter) takeTurn() turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushLocked()
	t := turn{answer: r.answer.String(), lastPiece: r.lastPiece, problem: r.problem}
	r.answer.Reset()
	r.lastPiece, r.problem = "", nil
	return t
}
