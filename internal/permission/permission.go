// Package permission asks the operator, through the hub, for something that a running task may not do by
// itself. It imports little, since a sandbox's supervisor uses it.
package permission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"oyakata/internal/phrase"
	"oyakata/internal/wait"
)

// Kind is what sort of thing is asked for.
type Kind string

// The kinds, with what the Subject of each is.
const (
	Host    Kind = "host"    // a host, or host:port
	Command Kind = "command" // a command line
	Edit    Kind = "edit"    // paths, one to a line
	Tool    Kind = "tool"    // the name and the input of any other call
)

// Noun names the kind.
func (k Kind) Noun() phrase.Fixed {
	return map[Kind]phrase.Fixed{Host: "host", Command: "command", Edit: "edit", Tool: "tool"}[k]
}

// Describe says what a request of this kind asks for.
func (k Kind) Describe(subject string) phrase.Phrase {
	codes := map[Kind]phrase.Code{Host: phrase.AsksForHost, Command: phrase.AsksForCommand, Edit: phrase.AsksForEdit, Tool: phrase.AsksForTool}
	return codes[k].With(subject)
}

// MaxSubject bounds a Subject. A longer one is denied, since the operator could not read all of it.
const MaxSubject = 4000

// Request is what a task asks for. Asking for the same again waits for the same answer.
type Request struct {
	Kind    Kind   `json:"kind" enum:"host,command,edit,tool"`
	Subject string `json:"subject"`
}

// State is what has come of a request.
type State string

// The states.
const (
	Pending    State = "pending"
	Allowed    State = "allowed"
	Denied     State = "denied"
	Unanswered State = "unanswered" // which counts as denied
)

// Answer is the hub's.
type Answer struct {
	State State  `json:"state" enum:"pending,allowed,denied,unanswered"`
	Why   string `json:"why,omitempty"` // for the worker to read
}

// Hub is where a task's requests go. The zero value denies everything.
type Hub struct{ URL, Token string }

// longestAbsence is how long a request waits for a hub that does not answer.
const longestAbsence = time.Minute

var errRefused = errors.New("the hub takes no request of this task")

// Ask returns once the request is no longer pending, or ctx has ended. It waits through a restart of the hub.
func (h Hub) Ask(ctx context.Context, r Request) Answer {
	for heard := time.Now(); h.URL != "" && ctx.Err() == nil && time.Since(heard) < longestAbsence; {
		answer, err := h.post(ctx, r)
		switch {
		case errors.Is(err, errRefused):
			return Answer{State: Denied}
		case err != nil:
			_ = wait.Sleep(ctx, 500*time.Millisecond) // the loop looks at ctx
		case answer.State != Pending:
			return answer
		default:
			heard = time.Now()
		}
	}
	return Answer{State: Unanswered}
}

// client goes through no proxy, since the hub is on loopback. The hub answers within half of its timeout.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: longestAbsence}

func (h Hub) post(ctx context.Context, r Request) (answer Answer, err error) {
	body, _ := json.Marshal(r) // it has only strings
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL+"/api/v1/permissions", bytes.NewReader(body))
	if err != nil {
		return answer, errRefused
	}
	request.Header.Set("Authorization", "Bearer "+h.Token)
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode >= http.StatusInternalServerError:
		return answer, errors.New(response.Status)
	case response.StatusCode >= http.StatusMultipleChoices:
		return answer, errRefused
	}
	return answer, json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
}
