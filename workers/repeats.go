package workers

import (
	"crypto/sha256"

	"oyakata/internal/text"
)

const (
	// repeatLimit is how often one call must fail, with no success of it between, to count as repeating.
	repeatLimit = 5
	// maxFailingCalls bounds the different calls whose failures are remembered.
	maxFailingCalls = 1024
)

// Call is one use of a tool.
type Call struct {
	Description string
	digest      [sha256.Size]byte
}

// NewCall returns a call. Two calls count as the same if their identities are equal.
func NewCall(description, identity string) Call {
	return Call{Description: text.Line(text.Head(description, 4*maxOwnWords), maxOwnWords), digest: sha256.Sum256([]byte(identity))}
}

// Repeats is for a Parser. It notices a call that fails over and over. The zero value is ready to use.
type Repeats struct{ failures map[Call]int }

// Record notes how a call ended, and sets the report's Repeating if the call has now failed too often.
func (r *Repeats) Record(call Call, failed bool, report *Report) {
	if !failed {
		delete(r.failures, call)
		return
	}
	if r.failures == nil || len(r.failures) >= maxFailingCalls {
		r.failures = map[Call]int{}
	}
	r.failures[call]++
	if r.failures[call] >= repeatLimit {
		report.Repeating = call.Description
	}
}
