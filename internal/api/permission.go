package api

import (
	"time"

	"oyakata/internal/permission"
)

// Permission is what a waiting task asks the operator to allow.
type Permission struct {
	ID   int64           `json:"id"`
	Kind permission.Kind `json:"kind" enum:"host,command,edit,tool"`
	// Subject is the host, the command, the paths one to a line, or the call. Host repeats it, if it is a host.
	Subject string `json:"subject"`
	Host    string `json:"host,omitempty"`
	// Grant is the line of AGENT.yaml that would allow it for good.
	Grant string `json:"grant,omitempty"`
	// ExpiresAt is when it is denied, if nobody has answered.
	ExpiresAt time.Time `json:"expires_at"`
}

// Decision is the operator's answer to a permission request.
type Decision struct {
	// Request is the id of the one that they saw. Without it, the answer is for the task's present one.
	Request int64  `json:"request,omitempty"`
	Why     string `json:"why,omitempty"` // what the worker is told of a denial
}

// Decided is a request that has been answered, and its task afterwards.
type Decided struct {
	Task
	Answered Permission `json:"answered"`
}

// AsksQuestion reports whether t waits for an answer in words. It may wait for a permission instead, or too.
func (t Task) AsksQuestion() bool {
	return t.State == Waiting && (t.QuestionID != 0 || t.Permission == nil)
}
